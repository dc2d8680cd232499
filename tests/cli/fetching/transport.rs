//! Certificates and proxies.

use std::io::Write;
use std::net::TcpListener;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};

use super::{plain_repository, registry, render, run_with, with_release};
use crate::sources::servers::{LOGIN, Request, Server, response};
use crate::support::{Outcome, assert_mentions, project};

fn sample(name: &str) -> String {
    project().join("tests/data/tls").join(name).to_str().unwrap().to_owned()
}

/// Returns the address of a server with this certificate. `client` is a certificate that it demands.
fn serve_tls(certificate: &str, client: Option<&str>, answer: fn(&Request) -> Vec<u8>) -> String {
    #[allow(deprecated, reason = "it is the provider that the product uses")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let read = |name| CertificateDer::from_pem_file(sample(name)).unwrap();
    let builder = ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions().unwrap();
    let builder = match client {
        Some(name) => {
            let mut roots = RootCertStore::empty();
            roots.add(read(name)).unwrap();
            builder.with_client_cert_verifier(
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider).build().unwrap(),
            )
        }
        None => builder.with_no_client_auth(),
    };
    let key = PrivateKeyDer::from_pem_file(sample("key.pem")).unwrap();
    let config = Arc::new(builder.with_single_cert(vec![read(certificate)], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let mut stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            if let Some(request) = Request::read(&mut stream) {
                stream.write_all(&answer(&request)).and_then(|()| stream.flush()).ok();
            }
        }
    });
    address
}

fn trusting(url: &str, certificate: &str) -> Outcome {
    run_with(&with_release(url), "render --helm -f flux.yaml", &[("SSL_CERT_FILE", &sample(certificate))])
}

#[cfg(target_os = "linux")]
#[test]
fn a_self_signed_certificate_works_if_it_is_trusted_current_and_for_this_host() {
    let url = |certificate| format!("https://{}", serve_tls(certificate, None, plain_repository));
    assert_mentions(&trusting(&url("server.pem"), "server.pem").success(), &["web-one"]);
    assert_mentions(&trusting(&url("server.pem"), "other-host.pem").refusal(), &["SSL_CERT_FILE"]);
    assert_mentions(&trusting(&url("other-host.pem"), "other-host.pem").refusal(), &["not valid for name"]);
    assert_mentions(&trusting(&url("expired.pem"), "expired.pem").refusal(), &["expired"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_registry_on_loopback_may_want_tls() {
    let url = format!(
        "oci://{}/team",
        serve_tls("server.pem", None, |request| match request.target.as_str() {
            "/v2/" => response("200 OK", ""),
            _ => registry(request, "one"),
        })
    );
    assert_mentions(&trusting(&url, "server.pem").success(), &["web-one"]);
    assert_mentions(&trusting(&url, "expired.pem").refusal(), &["certificate"]);
}

#[test]
fn a_saved_repository_has_its_own_certificates() {
    let saving = |client, mut saved: Value| {
        let url = format!("https://{}", serve_tls("server.pem", client, plain_repository));
        let scratch = with_release(&url);
        saved["url"] = url.into();
        scratch.write("repositories.yaml", json!({"repositories": [saved]}).to_string());
        render(&scratch, "")
    };
    let trusted = json!({"caFile": sample("server.pem")});
    saving(None, trusted.clone()).success();
    saving(None, json!({"insecure_skip_tls_verify": true})).success();
    assert_mentions(&saving(None, json!({"caFile": sample("other-host.pem")})).refusal(), &["certificate"]);
    assert_mentions(&saving(None, json!({"caFile": sample("key.pem")})).refusal(), &["key.pem", "PEM"]);
    saving(Some("client.pem"), trusted).refusal();
    let with_identity =
        json!({"caFile": sample("server.pem"), "certFile": sample("client.pem"), "keyFile": sample("key.pem")});
    saving(Some("client.pem"), with_identity).success();
}

#[test]
fn plain_http_goes_to_a_proxy_without_a_tunnel() {
    let proxy = Server::start(|request| {
        let is_allowed = request.method == "GET" && request.header("proxy-authorization") == LOGIN;
        if is_allowed { plain_repository(request) } else { response("403 Forbidden", "") }
    });
    let address = format!("http://me:hunter2@{}", proxy.address);
    let variables = [("HTTP_PROXY", address.as_str()), ("NO_PROXY", "charts.invalid:8080")];
    let outcome = run_with(&with_release("http://charts.invalid"), "render --helm -f flux.yaml", &variables);
    assert_mentions(&outcome.success(), &["web-one"]);
    assert_eq!(proxy.requests("")[0].target, "http://charts.invalid/index.yaml");
}
