//! OCIRepositories from a registry on loopback.

use std::sync::Barrier;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use sha2::{Digest, Sha256};

use super::servers::{LOGIN, Request, Server, Trap, response};
use super::{archive, cluster, maps, render, source, unit_on};
use crate::fixtures::{config_map, secret};
use crate::support::{Outcome, Scratch, assert_mentions, run};

const PAGES: [&[&str]; 2] = [&["1.2.0", "1.11", "latest", "escapes"], &["1.10.0", "1.12.0-rc.1", "2.0.0"]];

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

/// The first has a ConfigMap that is named after the tag, and one that Flux ignores.
fn layers(tag: &str) -> [Vec<u8>; 2] {
    let path = if tag == "escapes" { "../map.yaml" } else { "deploy/map.yaml" };
    let first =
        archive(&[(path, &config_map(&format!("v{tag}"), "")), ("deploy/.sops.yaml", &config_map("ignored", ""))]);
    [first, archive(&[("deploy/map.yaml", &config_map("second", ""))])]
}

fn manifest(tag: &str) -> Vec<u8> {
    let [first, second] = layers(tag).map(|layer| digest(&layer));
    json!({"layers": [{"mediaType": "a/first", "digest": first}, {"mediaType": "a/second", "digest": second}]})
        .to_string()
        .into()
}

/// What a registry with no login says.
fn answer(request: &Request) -> Vec<u8> {
    let tags = PAGES.concat();
    let found = match request.target.strip_prefix("/v2/team/app/").and_then(|rest| rest.split_once('/')) {
        Some(("tags", "list")) => {
            let head = "200 OK\nLink: </v2/team/app/tags/list?last=a>; rel=\"next\"";
            return response(head, json!({"tags": PAGES[0]}).to_string());
        }
        Some(("tags", _)) => Some(json!({"tags": PAGES[1]}).to_string().into()),
        Some(("manifests", name)) => {
            tags.iter().find(|tag| **tag == name || digest(&manifest(tag)) == name).map(|tag| manifest(tag))
        }
        Some(("blobs", name)) => tags.iter().flat_map(|tag| layers(tag)).find(|layer| digest(layer) == name),
        _ => None,
    };
    match found {
        Some(body) => response(&format!("200 OK\nDocker-Content-Digest: {}", digest(&body)), body),
        None => response("404 Not Found", ""),
    }
}

fn using(server: &Server, spec: &str) -> Scratch {
    let spec = format!("url: 'oci://{}/team/app', {spec}", server.address);
    cluster(&(source("OCIRepository", "far", &spec) + &unit_on("app", "OCIRepository/far", "deploy")))
}

/// With the logins of the scratch folder, and none of the user's.
fn fetch(scratch: &Scratch) -> Outcome {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.env("DOCKER_CONFIG", scratch.path("docker")).env("HELM_REGISTRY_CONFIG", scratch.path("helm.json"));
    run(command.env("PATH", scratch.path("bin")).args(["render", "-r", "-o", "name", "--fetch", "-f", "flux.yaml"]), "")
}

fn logins(server: &Server, entry: serde_json::Value) -> String {
    json!({"auths": {&server.address: entry}}).to_string()
}

#[test]
fn each_kind_of_ref_is_fetched_and_then_cached() {
    let server = Server::start(answer);
    for (spec, expected) in [
        ("", &["vlatest"][..]),
        ("ref: {tag: 1.2.0}", &["v1.2.0"]),
        ("ref: {semver: 1.x, tag: latest}", &["v1.10.0"]),
        ("ref: {semver: '>=1.0.0-0', semverFilter: rc}", &["v1.12.0-rc.1"]),
        ("layerSelector: {mediaType: a/second}", &["second"]),
        ("layerSelector: {operation: copy}", &["ignored", "vlatest"]),
        ("ignore: map.yaml", &["ignored"]),
    ] {
        let scratch = using(&server, spec);
        assert_mentions(&render(&scratch, "--fetch --offline").stderr, &["`app` is not rendered", "not in the cache"]);
        assert_eq!(maps(fetch(&scratch)), expected, "{spec}");
        let asked = server.requests("").len();
        assert_eq!(maps(render(&scratch, "--fetch --offline")), expected, "{spec}");
        assert_eq!(server.requests("").len(), asked);
    }
}

#[test]
fn what_has_a_digest_is_asked_for_once() {
    let server = Server::start(answer);
    let pinned = using(&server, &format!("ref: {{digest: '{}', tag: latest}}", digest(&manifest("2.0.0"))));
    assert_eq!(maps(fetch(&pinned)), ["v2.0.0"]);
    assert_mentions(&render(&pinned, "--fetch -v").stderr, &["from the cache: the layer of oci://"]);
    assert_eq!(server.requests("").len(), 2);
    let moving = using(&server, "");
    moving.commit_all();
    for _ in 0..2 {
        moving.on_flux("diff -r --fetch").success();
    }
    let methods = Vec::from_iter(server.requests("manifests/latest").into_iter().map(|request| request.method));
    assert_eq!(methods, ["GET", "HEAD"]);
    assert_eq!(server.requests("blobs").len(), 2);
}

#[test]
fn what_is_missing_or_malformed_is_an_error() {
    let server = Server::start(answer);
    for (spec, reason) in [
        ("ref: {tag: none}", "404 Not Found"),
        ("ref: {tag: ../a}", "not a valid tag"),
        ("ref: {digest: 'sha256:../a'}", "not a sha256"),
        ("ref: {semver: 3.x}", "no tag of"),
        ("ref: {tag: escapes}", "leads out of it"),
        ("layerSelector: {mediaType: a/third}", "no layer of the type a/third"),
    ] {
        assert_mentions(&fetch(&using(&server, spec)).refusal(), &[reason, "root/objects.yaml:5:"]);
    }
}

#[test]
fn content_that_does_not_fit_its_digest_is_refused_and_not_kept() {
    let pinned = format!("ref: {{digest: '{}'}}", digest(&manifest("2.0.0")));
    for (part, spec) in [("blobs", ""), ("manifests", ""), ("manifests", &pinned)] {
        let server = Server::start(move |request| {
            let mut bytes = answer(request);
            *bytes.last_mut().unwrap() ^= u8::from(request.target.contains(part));
            bytes
        });
        let scratch = using(&server, spec);
        assert_mentions(&fetch(&scratch).refusal(), &["its digest is sha256:"]);
        assert_mentions(&render(&scratch, "--fetch --offline").stderr, &["not in the cache"]);
    }
}

#[test]
fn a_secret_in_a_url_or_a_tag_is_not_shown() {
    let server = Server::start(answer);
    let scratch = using(&server, "");
    scratch.edit("root/objects.yaml", "/team/", "/${TEAM}/");
    scratch.edit("flux.yaml", "spec: {", "spec: {postBuild: {substituteFrom: [{kind: Secret, name: s}]}, ");
    scratch.write("flux.yaml", scratch.read("flux.yaml") + &secret("s, namespace: flux", "TEAM: hunter2"));
    let stderr = render(&scratch, "--fetch -v").refusal();
    assert!(stderr.contains("/app at latest: the server answered 404") && !stderr.contains("hunter2"), "{stderr}");
    assert_eq!(server.requests("/hunter2/").len(), 1);

    scratch.edit("root/objects.yaml", "/${TEAM}/app',", "/team/app', ref: {tag: '${TEAM}'}");
    let stderr = render(&scratch, "--fetch -v").refusal();
    assert!(stderr.contains("/app at ***: the server answered 404") && !stderr.contains("hunter2"), "{stderr}");
}

#[test]
fn two_sources_are_fetched_at_once() {
    let both = Barrier::new(2);
    let server = Server::start(move |request| {
        if request.target.contains("manifests") {
            both.wait();
        }
        answer(request)
    });
    let scratch = using(&server, "");
    let other =
        source("OCIRepository", "other", &format!("url: 'oci://{}/team/app', ref: {{tag: 2.0.0}}", server.address));
    scratch.write("root/more.yaml", other + &unit_on("more", "OCIRepository/other", "deploy"));
    assert_eq!(maps(render(&scratch, "--fetch --jobs 2")), ["v2.0.0", "vlatest"]);
}

#[test]
fn a_token_is_got_with_the_users_login() {
    let tokens = Server::start(|request| {
        let has_login = request.header("authorization") == LOGIN || request.body.ends_with(b"refresh_token=hunter2");
        if has_login { response("200 OK", r#"{"access_token": "granted"}"#) } else { response("401 Unauthorized", "") }
    });
    let challenge = format!(
        "401 Unauthorized\nWWW-Authenticate: Bearer realm=\"http://{}/token\",service=\"test\"",
        tokens.address
    );
    let server = Server::start(move |request| {
        if request.header("authorization") == "Bearer granted" { answer(request) } else { response(&challenge, "") }
    });
    for (file, entry) in [
        ("docker/config.json", json!({"auth": LOGIN.trim_start_matches("Basic ")})),
        ("docker/config.json", json!({"identitytoken": "hunter2"})),
        ("helm.json", json!({"username": "me", "password": "hunter2"})),
    ] {
        let scratch = using(&server, "ref: {semver: 1.x}");
        scratch.write(file, logins(&tokens, entry.clone()));
        assert_mentions(&fetch(&scratch).refusal(), &["401", &format!("docker login {}", server.address)]);
        scratch.write(file, logins(&server, entry));
        let asked = tokens.requests("").len();
        assert_eq!(maps(fetch(&scratch)), ["v1.10.0"]);
        assert_eq!(tokens.requests("").len(), asked + 1);
    }
    assert_eq!(tokens.requests("")[0].target, "/token?scope=repository%3Ateam%2Fapp%3Apull&service=test");
    let scratch = using(&server, "");
    scratch.write("helm.json", r#"{"auths": "hunter2"}"#);
    let stderr = fetch(&scratch).refusal();
    assert!(stderr.contains("helm.json: line 1") && !stderr.contains("hunter2"), "{stderr}");
}

/// Wants a password, and then says what `inner` does.
fn guarded(inner: impl Fn(&Request) -> Vec<u8> + Send + Sync + 'static) -> Server {
    let challenge = response("401 Unauthorized\nWWW-Authenticate: Basic realm=\"test\"", "");
    Server::start(
        move |request| if request.header("authorization") == LOGIN { inner(request) } else { challenge.clone() },
    )
}

#[cfg(unix)]
#[test]
fn a_credential_helper_is_asked() {
    let server = guarded(answer);
    let scratch = using(&server, "");
    scratch.write(
        "docker/config.json",
        json!({"credsStore": "none", "credHelpers": {&server.address: "test"}}).to_string(),
    );
    assert_mentions(&fetch(&scratch).refusal(), &["401"]);
    // The shell reads `get` as its script, so that no file has to be made executable.
    scratch.write(
        "get",
        format!(
            "read host; test $host = {} && echo '{{\"Username\": \"me\", \"Secret\": \"hunter2\"}}'",
            server.address
        ),
    );
    std::fs::create_dir(scratch.path("bin")).unwrap();
    std::os::unix::fs::symlink("/bin/sh", scratch.path("bin/docker-credential-test")).unwrap();
    assert_eq!(maps(fetch(&scratch)), ["vlatest"]);
}

#[test]
fn a_login_follows_no_redirect_link_or_challenge_to_another_server() {
    let tokens = Server::start(|_| response("200 OK", r#"{"token": "granted"}"#));
    let challenge = format!("401 Unauthorized\nWWW-Authenticate: Bearer realm=\"http://{}/\"", tokens.address);
    for (storage, status) in [(Server::start(answer), 0), (Server::start(move |_| response(&challenge, "")), 2)] {
        let elsewhere = format!("http://{}", storage.address);
        let server = guarded(move |request| match &request.target {
            target if target.contains("blobs") => response(&format!("307 Moved\nLocation: {elsewhere}{target}"), ""),
            target if target.contains("tags") && status == 0 => {
                response(&format!("200 OK\nLink: <{elsewhere}{target}?last=a>; rel=next"), "{}")
            }
            _ => answer(request),
        });
        let scratch = using(&server, "ref: {semver: 2.x}");
        scratch.write("helm.json", logins(&server, json!({"username": "me", "password": "hunter2"})));
        assert_eq!(fetch(&scratch).status, status);
        assert!(!storage.requests("blobs").is_empty());
        assert!(storage.requests("").iter().all(|request| request.header("authorization") != LOGIN));
    }
    let logins = Vec::from_iter(tokens.requests("").iter().map(|request| request.header("authorization").to_owned()));
    assert_eq!(logins, [""]);
}

#[test]
fn a_busy_registry_is_asked_again_when_it_says() {
    let count = AtomicUsize::new(0);
    let server = Server::start(move |request| match count.fetch_add(1, Ordering::SeqCst) {
        0 => response("429 Too Many Requests\nRetry-After: 1", ""),
        1 => response("503 Busy", ""),
        3 => answer(request).into_iter().take(200).collect(),
        _ => answer(request),
    });
    let started = Instant::now();
    assert_eq!(maps(fetch(&using(&server, ""))), ["vlatest"]);
    assert!(started.elapsed() >= Duration::from_secs(1));
    for (head, reason, requests) in [
        ("429 Too Many Requests\nRetry-After: 3600", "asks to wait 3600 s", 1),
        ("503 Busy\nRetry-After: 0", "503", 6),
        ("302 Found\nLocation: again", "redirects more than 10 times", 11),
        ("200 OK\nLink: <list>; rel=\"next\"", "the list has no end", 2),
    ] {
        let server = Server::start(move |_| response(head, "{}"));
        assert_mentions(&fetch(&using(&server, "ref: {semver: 1.x}")).refusal(), &[reason]);
        assert_eq!(server.requests("").len(), requests, "{head}");
    }
}

#[test]
fn a_killed_run_and_runs_at_once_leave_the_cache_sound() {
    let trap = Trap::new();
    let set = trap.clone();
    let server =
        Server::start(
            move |request| if request.target.contains("blobs") { set.pass(answer(request)) } else { answer(request) },
        );
    let scratch = using(&server, "");
    trap.kill_a_run(&scratch);
    assert_mentions(&render(&scratch, "--fetch --offline").stderr, &["not in the cache"]);
    std::thread::scope(|scope| {
        (0..3).for_each(|_| drop(scope.spawn(|| assert_eq!(maps(fetch(&scratch)), ["vlatest"]))))
    });
}
