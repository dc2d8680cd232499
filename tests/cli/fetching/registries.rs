//! Rate limits, counted pulls, scopes and logins.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use serde_json::json;

use super::{plain_repository, registry, releases, render, run_with, with_release};
use crate::fixtures::config_map;
use crate::sources::servers::{LOGIN, Request, Server, response};
use crate::support::{Scratch, assert_mentions};

fn url_of(server: &Server) -> String {
    format!("oci://{}/team", server.address)
}

fn with_releases(server: &Server, count: usize) -> Scratch {
    Scratch::new(&[("flux.yaml", &releases(&url_of(server), (0..count).map(|at| format!("chart{at}")), "1.0.0"))])
}

/// Lets requests through only once this many are waiting at the same time, and is a 404 if that never happens.
fn gathering(count: usize) -> impl Fn(Vec<u8>) -> Vec<u8> {
    let (arrived, changed) = (Mutex::new(0), Condvar::new());
    move |answer| {
        let mut arrived = arrived.lock().unwrap();
        *arrived += 1;
        changed.notify_all();
        let (_arrived, waited) =
            changed.wait_timeout_while(arrived, Duration::from_secs(25), |it| *it < count).unwrap();
        if waited.timed_out() { response("404 Not Found", "") } else { answer }
    }
}

#[test]
fn one_thread_fetches_many_charts_and_files_at_once() {
    let gather = gathering(20);
    let charts = Server::start(move |request| gather(registry(request, "one")));
    assert_eq!(render(&with_releases(&charts, 20), "--jobs 1").success().matches("-one").count(), 20);

    let gather = gathering(20);
    let files = Server::start(move |request| gather(response("200 OK", config_map(&request.target[1..], ""))));
    let urls = String::from_iter((0..20).map(|at| format!("- http://{}/{at}.yaml\n", files.address)));
    let scratch = Scratch::new(&[("kustomization.yaml", &format!("resources:\n{urls}"))]);
    assert_eq!(run_with(&scratch, "build --jobs 1", &[]).objects().len(), 20);
}

#[test]
fn a_request_outlasts_its_retries_while_others_get_through() {
    // The first chart is turned away eight times, and before each of its tries another chart gets through.
    let waiting = (Mutex::new(0), Condvar::new());
    let server = Server::start(move |request| {
        let Some(turn) = request.target.strip_prefix("/v2/team/chart").filter(|rest| rest.contains("manifests")) else {
            return registry(request, "one");
        };
        let turn: usize = turn.split('/').next().unwrap().parse().unwrap();
        let (mut tries, changed) = (waiting.0.lock().unwrap(), &waiting.1);
        if turn > 0 {
            drop(changed.wait_timeout_while(tries, Duration::from_secs(25), |tries| *tries < turn));
        } else if *tries < 8 {
            *tries += 1;
            changed.notify_all();
            return response("429 Too Many Requests", "");
        }
        registry(request, "one")
    });
    assert_eq!(render(&with_releases(&server, 9), "").success().matches("-one").count(), 9);
    assert_eq!(server.requests("chart0/manifests").len(), 9);
}

#[test]
fn every_server_error_is_tried_again() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |request| match count.fetch_add(1, Ordering::SeqCst) {
        0 => response("520 Unknown", ""),
        2 => response("522 Timed Out", ""),
        _ => plain_repository(request),
    });
    assert_mentions(&render(&with_release(&format!("http://{}", server.address)), "").success(), &["web-one"]);
}

#[test]
fn a_cached_tag_costs_no_pull_until_it_moves() {
    let has_moved = Arc::new(AtomicBool::new(false));
    let moved = has_moved.clone();
    let server =
        Server::start(move |request| registry(request, if moved.load(Ordering::SeqCst) { "two" } else { "one" }));
    let scratch = with_release(&url_of(&server));
    let methods = || Vec::from_iter(server.requests("manifests").into_iter().map(|request| request.method));
    for _ in 0..2 {
        assert_mentions(&render(&scratch, "").success(), &["web-one"]);
    }
    assert_eq!(methods(), ["GET", "HEAD"]);
    has_moved.store(true, Ordering::SeqCst);
    assert_mentions(&render(&scratch, "").success(), &["web-two"]);
    assert_eq!(methods()[2..], ["HEAD", "GET"]);
}

#[test]
fn a_registry_that_knows_no_head_is_asked_with_get() {
    for refusal in ["405 Not Allowed", "501 Not Implemented", "200 OK"] {
        let server =
            Server::start(
                move |request| {
                    if request.method == "HEAD" { response(refusal, "") } else { registry(request, "one") }
                },
            );
        let scratch = with_release(&url_of(&server));
        render(&scratch, "").success();
        assert_mentions(&render(&scratch, "").success(), &["web-one"]);
        assert_eq!(server.requests("manifests").len(), 3, "{refusal}");
    }
}

/// Wants the token `granted`, which its token service gives to anyone who asks for the scope of its challenge.
fn mapping_names(request: &Request) -> Vec<u8> {
    if request.target.starts_with("/token") {
        let token = if request.target.contains("scope=repository%3Abacking") { "granted" } else { "useless" };
        return response("200 OK", json!({"token": token}).to_string());
    }
    if request.header("authorization") == "Bearer granted" {
        return registry(request, "one");
    }
    let realm = format!("http://{}/token", request.header("host"));
    response(&format!("401 No\nWWW-Authenticate: Bearer realm=\"{realm}\",scope=\"repository:backing/web:pull\""), "")
}

#[test]
fn the_scope_of_a_challenge_is_asked_for_also_after_a_redirect() {
    let backing = Server::start(mapping_names);
    let address = backing.address.clone();
    let front =
        Server::start(move |request| response(&format!("307 Moved\nLocation: http://{address}{}", request.target), ""));
    for server in [&backing, &front] {
        assert_mentions(&render(&with_release(&url_of(server)), "").success(), &["web-one"]);
    }
}

#[test]
fn a_docker_config_may_have_nulls_and_a_registry_token() {
    let server = Server::start(mapping_names);
    for (config, token_requests) in [
        (json!({"auths": {&server.address: {"auth": null, "registrytoken": "granted"}}}), 0),
        (json!({"auths": null, "credHelpers": null, "credsStore": null}), 1),
    ] {
        let scratch = with_release(&url_of(&server));
        scratch.write("docker/config.json", config.to_string());
        assert_mentions(&render(&scratch, "").success(), &["web-one"]);
        assert_eq!(server.requests("/token").len(), token_requests);
    }
}

#[cfg(unix)]
#[test]
fn a_failed_credential_helper_is_quoted_only_if_the_registry_refuses() {
    let private = Server::start(|request| match request.header("authorization") {
        LOGIN => registry(request, "one"),
        _ => response("401 No\nWWW-Authenticate: Basic realm=\"test\"", ""),
    });
    let with_helper = |server: &Server, complaint: &str| {
        let scratch = with_release(&url_of(server));
        scratch.write("docker/config.json", json!({"credsStore": "cloud"}).to_string());
        // The shell reads `get` as its script, so that no file has to be made executable.
        scratch.write("get", format!("echo '{complaint}'; exit 1"));
        std::os::unix::fs::symlink("/bin/sh", scratch.path("docker-credential-cloud")).unwrap();
        run_with(&scratch, "render --helm -f flux.yaml", &[("PATH", scratch.path("").to_str().unwrap())])
    };
    let refusal = with_helper(&private, "the session has expired").refusal();
    assert_mentions(&refusal, &["401", "docker-credential-cloud failed: the session has expired"]);
    assert_mentions(&with_helper(&private, "credentials not found in native keychain").refusal(), &["docker login"]);
    assert!(!with_helper(&private, r#"{"Secret": "hunter2"}"#).refusal().contains("hunter2"));
    assert_eq!(with_helper(&Server::start(mapping_names), "the session has expired").status, 0);
}
