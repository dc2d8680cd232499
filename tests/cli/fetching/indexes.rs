//! Which entry of an index is chosen, and how its archive is asked for.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

use super::{chart, entry, index, plain_repository, releases, render, repository, run_with, with_release};
use crate::sources::servers::{LOGIN, Request, Server, response};
use crate::support::{Outcome, Scratch, assert_mentions};

fn url_of(server: &Server) -> String {
    format!("http://{}", server.address)
}

fn with(mut entry: Value, key: &str, value: Value) -> Value {
    entry[key] = value;
    entry
}

/// What a HelmRelease and `template` make of this index.
fn by_flux_and_helm(index: String, version: &str) -> [Outcome; 2] {
    let url = url_of(&Server::start(move |request| repository(request, &index)));
    let scratch = Scratch::new(&[("flux.yaml", &releases(&url, ["web"], version))]);
    [render(&scratch, ""), run_with(&scratch, &format!("template web --repo {url} --version {version}"), &[])]
}

#[track_caller]
fn assert_chosen(entries: &[Value], version: &str, marks: [&str; 2]) {
    let as_yaml = yaml_serde::to_string(&json!({"apiVersion": "v1", "entries": {"web": entries}})).unwrap();
    for text in [index(entries), as_yaml] {
        for (outcome, mark) in by_flux_and_helm(text, version).into_iter().zip(marks) {
            assert_mentions(&outcome.success(), &[&format!("web-{mark}")]);
        }
    }
}

#[test]
fn invalid_entries_are_passed_over() {
    let entries = [
        with(entry("1.4.0", "kind"), "type", json!("service")),
        with(entry("1.3.0", "nameless"), "name", json!(null)),
        with(entry("1.2.0", "alias"), "dependencies", json!([{"name": "db", "alias": "a.b"}])),
        json!(null),
        entry("1.0.0", "valid"),
    ];
    assert_chosen(&entries, "1.x", ["valid"; 2]);
    for outcome in by_flux_and_helm(format!("entries:\n  web: [{}]\n", entry("1.0.0", "one")), "1.0.0") {
        assert_mentions(&outcome.refusal(), &["no `apiVersion`"]);
    }
}

#[test]
fn the_first_exact_match_wins_and_only_flux_reads_the_dates() {
    let dated = |mark, year: u32| with(entry("1.0.0", mark), "created", json!(format!("{year}-01-01T00:00:00Z")));
    let entries = [dated("first", 2020), dated("newest", 2024), dated("last", 2022)];
    assert_chosen(&entries, "1.0.0", ["first"; 2]);
    assert_chosen(&entries, "1.x", ["newest", "first"]);
    assert_chosen(&[entry("1.0.0", "whole"), entry("1.2", "short")], "1.x", ["whole", "short"]);
}

#[test]
fn a_json_index_may_have_nulls_beside_escaped_emoji() {
    let text = index(&[with(with(entry("1.0.0", "one"), "created", json!(null)), "description", json!("EMOJI"))]);
    for outcome in by_flux_and_helm(text.replace("EMOJI", r"\ud83d\ude80"), "1.0.0") {
        assert_mentions(&outcome.success(), &["web-one"]);
    }
}

#[test]
fn only_helm_follows_an_index_into_a_registry() {
    let registry = Server::start(|request| super::registry(request, "one"));
    let url = format!("oci://{}/team/web:1.0.0", registry.address);
    let [flux, helm] = by_flux_and_helm(index(&[with(entry("1.0.0", "one"), "urls", json!([url]))]), "1.0.0");
    assert_mentions(&flux.refusal(), &["Flux cannot follow", "type: oci"]);
    assert_mentions(&helm.success(), &["web-one"]);
}

#[test]
fn an_archive_is_asked_for_as_one_and_taken_as_it_comes() {
    let server = Server::start(|request| {
        if request.target.ends_with("index.yaml") {
            let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
            packed.write_all(index(&[entry("1.0.0", "one")]).as_bytes()).unwrap();
            return response("200 OK\nContent-Encoding: gzip", packed.finish().unwrap());
        }
        let wants_bytes = request.header("accept").contains("application/octet-stream");
        if wants_bytes {
            response("200 OK\nContent-Encoding: gzip", chart("web", "one"))
        } else {
            response("200 OK", "{}")
        }
    });
    let scratch = with_release(&url_of(&server));
    assert_mentions(&render(&scratch, "").success(), &["web-one"]);
    assert_mentions(&run_with(&scratch, &format!("template {}/a.tgz", url_of(&server)), &[]).success(), &["web-one"]);
}

#[test]
fn an_archive_is_kept_for_good_only_if_it_has_its_digest() {
    for (first, status) in [(b"<html>Please sign in</html>".to_vec(), 2), (chart("web", "stale"), 0)] {
        let is_first = AtomicBool::new(true);
        let server = Server::start(move |request| match request.target.ends_with(".tgz") {
            true if is_first.swap(false, Ordering::SeqCst) => response("200 OK", &first),
            _ => plain_repository(request),
        });
        let scratch = with_release(&url_of(&server));
        assert_eq!([render(&scratch, "").status, render(&scratch, "--offline").status], [status; 2]);
        for flags in ["", "", "--offline"] {
            assert_mentions(&render(&scratch, flags).success(), &["web-one"]);
        }
        assert_eq!(server.requests(".tgz").len(), 2);
    }
}

fn guarded(request: &Request, answer: Vec<u8>) -> Vec<u8> {
    if request.header("authorization") == LOGIN { answer } else { response("401 Unauthorized", "") }
}

#[test]
fn a_saved_login_reaches_another_server_only_with_pass_credentials() {
    let archives = Server::start(|request| guarded(request, plain_repository(request)));
    let listing = index(&[with(entry("1.0.0", "one"), "urls", json!([format!("{}/one.tgz", url_of(&archives))]))]);
    let url = url_of(&Server::start(move |request| guarded(request, repository(request, &listing))));
    let scratch = with_release(&url);
    let save = |passes: bool| {
        let saved =
            json!({"name": "own", "url": url, "username": "me", "password": "hunter2", "pass_credentials_all": passes});
        scratch.write("repositories.yaml", json!({"repositories": [saved]}).to_string());
    };
    save(false);
    assert_mentions(&render(&scratch, "").refusal(), &["one.tgz", "401"]);
    assert_eq!(archives.requests("")[0].header("authorization"), "");
    save(true);
    assert_mentions(&render(&scratch, "").success(), &["web-one"]);
}

#[test]
fn template_finds_a_saved_repository_by_name_unless_the_path_exists() {
    let url = url_of(&Server::start(plain_repository));
    let scratch = Scratch::new(&[("other.yaml", &format!("repositories: [{{name: own, url: '{url}'}}]"))]);
    assert_mentions(&run_with(&scratch, "template own/web", &[]).refusal(), &["helm repo add"]);
    let template = || run_with(&scratch, "template own/web --repository-config other.yaml", &[]).success();
    assert_mentions(&template(), &["web-one"]);
    scratch.write("own/web", chart("web", "local"));
    assert_mentions(&template(), &["web-local"]);
}

#[test]
fn template_takes_its_namespace_as_helm_does() {
    let contexts = "contexts: [{name: a, context: {namespace: one}}, {name: b, context: {namespace: two}}]";
    let scratch = Scratch::new(&[
        ("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("chart/templates/a.yaml", "in: {{ .Release.Namespace }}"),
        ("first", &format!("current-context: a\n{contexts}")),
        ("second", "current-context: b"),
        ("broken", "["),
    ]);
    for (flags, named, context, files, expected) in [
        ("-n given", "named", "", &["first"][..], "given"),
        ("", "named", "", &["first"], "named"),
        ("--namespace=", "named", "", &["first"], "one"),
        ("", "", "b", &["first"], "two"),
        ("", "", "", &["absent", "second", "first"], "two"),
        ("", "", "", &["second"], "default"),
        ("", "", "", &["first", "broken"], "default"),
    ] {
        let files = std::env::join_paths(files).unwrap();
        let variables =
            [("HELM_NAMESPACE", named), ("HELM_KUBECONTEXT", context), ("KUBECONFIG", files.to_str().unwrap())];
        let outcome = run_with(&scratch, &format!("template chart {flags}"), &variables);
        assert_eq!(outcome.stderr.contains("is not YAML"), files.to_str().unwrap().contains("broken"));
        assert_mentions(&outcome.success(), &[&format!("in: {expected}\n")]);
    }
}
