//! The HTTP client.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::{RemoteError, credentials, strip_prefix_ignoring_case};

const SIZE_LIMIT: u64 = 128 << 20;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const TIME_LIMIT: Duration = Duration::from_secs(300);

/// What people leave unescaped in a URL, though a request cannot carry it.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// Fetches files over HTTP, within limits of time and size.
pub(super) struct Client {
    agent: Agent,
    size_limit: u64,
}

impl Default for Client {
    fn default() -> Self {
        Self::new(SIZE_LIMIT, SILENCE_LIMIT)
    }
}

impl Client {
    pub(super) fn new(size_limit: u64, silence_limit: Duration) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds much faster than aws-lc")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("unitize/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .timeout_connect(Some(silence_limit))
            .timeout_per_read(Some(silence_limit))
            .timeout_global(Some(TIME_LIMIT));
        Self { agent: config.build().new_agent(), size_limit }
    }

    pub(super) fn get(&self, url: &str) -> Result<Vec<u8>, RemoteError> {
        let userinfo = credentials::userinfo(url);
        credentials::check_encoding(userinfo)?;
        let url = utf8_percent_encode(&credentials::without_userinfo(url, userinfo), UNSAFE).to_string();
        let proxy = proxy_for(&url, |name| std::env::var(name).ok())?;
        let mut request = self.agent.get(&url).config().proxy(proxy).build();
        if let Some(userinfo) = userinfo {
            // ureq would send the escapes as they are.
            let mut pair: Vec<u8> = percent_decode_str(userinfo).collect();
            pair.extend((!userinfo.contains(':')).then_some(b':'));
            request = request.header("Authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)));
        }
        let response = request.call().map_err(failure)?;
        if !response.status().is_success() {
            return Err(RemoteError::new(format!("the server answered {}", response.status())));
        }
        // The limit is on what comes out of decompression.
        let mut reader = response.into_body().into_reader().take(self.size_limit + 1);
        let mut body = Vec::new();
        reader.read_to_end(&mut body).map_err(|error| failure(error.into()))?;
        if body.len() as u64 > self.size_limit {
            return Err(RemoteError::new(format!("it is larger than the limit of {} MiB", self.size_limit >> 20)));
        }
        Ok(body)
    }
}

fn failure(error: ureq::Error) -> RemoteError {
    let reason = match error {
        ureq::Error::Timeout(_) => "the request timed out".to_owned(),
        ureq::Error::Io(error) => error.to_string(),
        error => error.to_string(),
    };
    let error = RemoteError::new(&reason);
    if reason.contains("certificate") {
        return error.with_help("the server's certificate must be valid, and its authority trusted by this system");
    }
    error
}

/// Chooses as kustomize does: by the URL's scheme, and never for loopback. ureq's own choice heeds neither.
fn proxy_for(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, RemoteError> {
    let setting = |name: &str| {
        [name, &name.to_ascii_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty())
    };
    let name = if strip_prefix_ignoring_case(url, "https:").is_some() { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let Some(address) = setting(name) else { return Ok(None) };
    let invalid = |_| RemoteError::new(format!("{name} is not the URL of a proxy"));
    let parsed = Proxy::new(&address).map_err(invalid)?;
    let mut proxy = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
    if let Some(username) = parsed.username() {
        proxy = proxy.username(username);
    }
    if let Some(password) = parsed.password() {
        proxy = proxy.password(password);
    }
    let exceptions = setting("NO_PROXY").unwrap_or_default();
    let exceptions = exceptions.split(',').map(str::trim).filter(|host| !host.is_empty());
    for host in exceptions.chain(["localhost", "127.0.0.1", "[::1]"]) {
        proxy = proxy.no_proxy(host);
        if host.starts_with(char::is_alphanumeric) {
            // A name stands for its subdomains too.
            proxy = proxy.no_proxy(&format!(".{host}"));
        }
    }
    proxy.build().map(Some).map_err(invalid)
}

#[cfg(test)]
mod tests {
    use super::proxy_for;

    #[test]
    fn chooses_a_proxy_by_scheme_and_host() {
        let variable = |name: &str| match name {
            "https_proxy" => Some("http://me:pw@proxy.test:3128".to_owned()),
            "NO_PROXY" => Some("other.test, inside.test".to_owned()),
            _ => None,
        };
        let chosen = |url: &str| {
            let proxy = proxy_for(url, variable).unwrap().filter(|proxy| !proxy.is_no_proxy(&url.parse().unwrap()))?;
            Some(format!("{} {} {}", proxy.password()?, proxy.host(), proxy.port()))
        };
        assert_eq!(chosen("https://outside.test/a").as_deref(), Some("pw proxy.test 3128"));
        for url in ["http://outside.test/", "https://inside.test/", "https://a.inside.test/", "https://127.0.0.1:1/"] {
            assert_eq!(chosen(url), None, "{url}");
        }
    }
}
