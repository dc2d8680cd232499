//! Charts arrive in the background.

use std::sync::{Mutex, mpsc};

use super::client::Editor;
use super::{CHART_TEMPLATE, CHART_VALUES, RELEASE, SITE, fleet};
use crate::fixtures::object;
use crate::sources::archive;
use crate::sources::servers::{Server, response};
use crate::support::{Scratch, assert_mentions};

/// Serves the chart `web`, which has an archive for the versions 1.0.0 and 2.0.0 but none for 3.0.0.
fn chart_server(before_answer: impl Fn() + Send + Sync + 'static) -> Server {
    Server::start(move |request| {
        before_answer();
        let chart = |version: &str, template: &str| {
            let about = format!("apiVersion: v2\nname: web\nversion: {version}\n");
            archive(&[
                ("web/Chart.yaml", &about),
                ("web/values.yaml", CHART_VALUES),
                ("web/templates/web.yaml", template),
            ])
        };
        let entry = |version| format!("  - {{name: web, version: {version}, urls: [web-{version}.tgz]}}\n");
        match request.target.as_str() {
            "/index.yaml" => response(
                "200 OK",
                format!("apiVersion: v1\nentries:\n  web:\n{}", ["1.0.0", "2.0.0", "3.0.0"].map(entry).concat()),
            ),
            "/web-1.0.0.tgz" => response("200 OK", chart("1.0.0", CHART_TEMPLATE)),
            "/web-2.0.0.tgz" => response("200 OK", chart("2.0.0", "{{ fail \"version two is broken\" }}")),
            _ => response("404 Not Found", ""),
        }
    })
}

/// The fleet, with the chart of `shop` in the Helm repository that `spec` describes.
fn fleet_on(spec: &str) -> Scratch {
    let scratch = fleet();
    let spec = format!("spec: {{interval: 1h, {spec}}}");
    scratch.write(
        "apps/shop/source.yaml",
        object("source.toolkit.fluxcd.io/v1", "HelmRepository", "charts, namespace: default", &spec),
    );
    scratch.edit(RELEASE, "./charts/web", "web\n      version: 1.0.0");
    scratch.edit(RELEASE, "GitRepository, name: flux-system, namespace: flux-system", "HelmRepository, name: charts");
    scratch
}

fn release_says(editor: &Editor, words: &str) -> bool {
    editor.diagnostics(RELEASE).iter().any(|finding| finding["message"].as_str().unwrap().contains(words))
}

#[test]
fn nothing_waits_for_a_chart_and_its_findings_come_when_it_does() {
    let (release, held) = mpsc::channel::<()>();
    let held = Mutex::new(held);
    let server = chart_server(move || _ = held.lock().unwrap().recv());
    let scratch = fleet_on(&format!("url: 'http://{}'", server.address));
    let mut editor = Editor::start(&scratch, "");
    editor.edit(RELEASE, "replicas: 2", "replica: 2");
    assert!(release_says(&editor, "fetched in the background"), "{:#?}", editor.diagnostics(RELEASE));
    while server.requests("index").is_empty() {
        assert_mentions(&editor.ask_at("hover", SITE, "${DOM‸AIN}").to_string(), &["prod.example"]);
    }
    assert_mentions(&editor.ask_at("hover", SITE, "${DOM‸AIN}").to_string(), &["prod.example"]);
    drop(release);
    editor.wait_until(|editor| editor.findings() == [format!("{RELEASE} unused-value")]);
    editor.edit(RELEASE, "replica: 2", "replicas: 2");
    assert_eq!((editor.findings().len(), server.requests("").len()), (0, 2));

    // A fault in a fetched chart, which cannot be opened, is shown at the release.
    editor.edit(RELEASE, "1.0.0", "2.0.0");
    editor.wait_until(|editor| release_says(editor, "version two is broken"));
    editor.edit(RELEASE, "2.0.0", "3.0.0");
    editor.wait_until(|editor| release_says(editor, "web-3.0.0.tgz"));
}

#[test]
fn offline_reads_the_cache_and_asks_no_server() {
    let server = chart_server(|| {});
    let scratch = fleet_on(&format!("url: 'http://{}'", server.address));
    scratch.line("check").success();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit(RELEASE, "replicas: 2", "replica: 2");
    assert_eq!(editor.findings(), [format!("{RELEASE} unused-value")]);
    editor.edit(RELEASE, "1.0.0", "2.0.0");
    assert!(release_says(&editor, "--offline is set"));
    // The poll that finds this change is also the one that would have started a fetch.
    scratch.edit(SITE, "name: site", "name: Site");
    editor.wait_until(|editor| !editor.diagnostics(SITE).is_empty());
    assert_eq!(server.requests("").len(), 2);
}

#[test]
#[cfg(unix)]
fn no_credential_helper_is_run() {
    use std::os::unix::fs::PermissionsExt;

    let registry = Server::start(|_| response("401 Unauthorized\nWWW-Authenticate: Basic realm=\"test\"", ""));
    let scratch = fleet_on(&format!("type: oci, insecure: true, url: 'oci://{}/charts'", registry.address));
    let home = Scratch::new(&[("config.json", r#"{"credsStore": "test"}"#)]);
    home.write("docker-credential-test", format!("#!/bin/sh\n: > '{}'\n", home.path("was-run").display()));
    std::fs::set_permissions(home.path("docker-credential-test"), PermissionsExt::from_mode(0o755)).unwrap();
    let with_helper = |command: &mut std::process::Command| {
        command.env("PATH", format!("{}:{}", home.path("").display(), std::env::var("PATH").unwrap()));
        command.env("DOCKER_CONFIG", home.path("")).env("HELM_REGISTRY_CONFIG", home.path("absent"));
    };
    let mut editor = Editor::start_with(&scratch, "", with_helper);
    editor.wait_until(|editor| release_says(editor, "runs no program but git"));
    assert!(!home.path("was-run").exists());

    let mut check = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    with_helper(check.arg("check"));
    check.output().unwrap();
    assert!(home.path("was-run").exists());
}
