//! Where charts come from.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{about, data, printing, release, repository, with_chart};
use crate::fixtures::object;
use crate::sources::archive;
use crate::sources::servers::{LOGIN, Request, Server, response};
use crate::support::{Scratch, assert_mentions, run};

const VERSIONS: [&str; 4] = ["1.0.0", "1.2.0", "1.10.0+b", "2.0.0-rc.1"];

fn template() -> String {
    printing("version: '{{ .Chart.Version }}', size: '{{ .Values.size }}', own: '{{ .Values.own }}'")
}

fn packaged(version: &str) -> Vec<u8> {
    archive(&[
        ("web/Chart.yaml", &about("web", version)),
        ("web/values.yaml", "size: small\nown: kept"),
        ("web/large.yaml", "size: large"),
        ("web/templates/out.yaml", &template()),
    ])
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

fn manifest(version: &str) -> Vec<u8> {
    let layer = json!({"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": digest(&packaged(version))});
    json!({"layers": [layer]}).to_string().into()
}

/// An index at `/charts`, and a registry with the repository `charts/web`.
fn answer(request: &Request) -> Vec<u8> {
    let entry = |version: &str| {
        format!("  - version: {version}\n    digest: d{version}\n    urls: [files/web-{version}.tgz]\n")
    };
    let (path, name) = request.target.rsplit_once('/').unwrap();
    let found = match (path, name) {
        ("/charts", "index.yaml") => {
            Some(format!("apiVersion: v1\nentries:\n  web:\n{}", VERSIONS.map(entry).concat()).into())
        }
        ("/charts/files", _) => VERSIONS.into_iter().find(|it| name == format!("web-{it}.tgz")).map(packaged),
        ("/v2/charts/web/tags", _) => Some(json!({"tags": VERSIONS.map(|it| it.replace('+', "_"))}).to_string().into()),
        ("/v2/charts/web/manifests", "9.9.9") => Some(manifest("1.0.0")),
        ("/v2/charts/web/manifests", _) => VERSIONS.into_iter().find(|it| it.replace('+', "_") == name).map(manifest),
        ("/v2/charts/web/blobs", _) => VERSIONS.into_iter().map(packaged).find(|layer| digest(layer) == name),
        _ => None,
    };
    found.map_or_else(|| response("404 Not Found", ""), |body| response("200 OK", body))
}

/// `spec` is the inside of a flow map.
fn source(kind: &str, spec: &str) -> String {
    object("source.toolkit.fluxcd.io/v1", kind, "far, namespace: shop", &format!("spec: {{{spec}}}"))
}

/// `chart` is further fields of `spec.chart.spec`.
fn from_repository(url: &str, chart: &str) -> Scratch {
    let spec = format!("chart: {{spec: {{sourceRef: {{kind: HelmRepository, name: far}}, {chart}}}}}");
    repository(&(release("web", &spec) + &source("HelmRepository", &format!("url: '{url}'"))))
}

fn referring(kind: &str, objects: &str) -> Scratch {
    repository(&(release("web", &format!("chartRef: {{kind: {kind}, name: far}}")) + objects))
}

#[test]
fn an_index_and_a_registry_choose_alike_and_fill_the_cache() {
    let server = Server::start(answer);
    for scheme in ["http", "oci"] {
        for (wanted, expected) in [("", "1.10.0+b"), ("1.2.0", "1.2.0"), ("<1.3", "1.2.0"), (">=1.0.0-0", "2.0.0-rc.1")]
        {
            let scratch = from_repository(
                &format!("{scheme}://{}/charts/", server.address),
                &format!("chart: web, version: '{wanted}'"),
            );
            assert_mentions(
                &scratch.on_flux("render --helm --offline").stderr,
                &["`web` is not rendered", "not in the cache"],
            );
            assert_eq!(data(&scratch, "")["version"], expected, "{scheme} {wanted}");
            let asked = server.requests("").len();
            assert_eq!(data(&scratch, "--offline")["version"], expected);
            assert_eq!(server.requests("").len(), asked);
        }
    }
}

#[test]
fn an_index_is_read_once_in_a_run_and_a_chart_once_ever() {
    let server = Server::start(answer);
    let scratch = from_repository("https://charts.example", "chart: web");
    scratch.write(
        "app/second.yaml",
        release(
            "second",
            "targetNamespace: b\nchart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: far}}}",
        ),
    );
    for _ in 0..2 {
        data(&scratch, &format!("--mirror https://charts.example=http://{}/charts", server.address));
    }
    assert_eq!([server.requests("index.yaml").len(), server.requests(".tgz").len()], [2, 1]);
}

#[test]
fn a_private_index_takes_the_login_that_helm_saved() {
    let guarded = |request: &Request| {
        if request.header("authorization") == LOGIN { answer(request) } else { response("401 Unauthorized", "") }
    };
    let url = format!("http://{}/charts", Server::start(guarded).address);
    let scratch = from_repository(&url, "chart: web");
    for (password, status) in [("hunter3", 2), ("hunter2", 0)] {
        scratch.write(
            "saved.yaml",
            format!("repositories: [{{name: a, url: '{url}/', username: me, password: {password}}}]"),
        );
        let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
        let outcome = run(
            command.env("HELM_REPOSITORY_CONFIG", "saved.yaml").args(["render", "--helm", "-v", "-f", "flux.yaml"]),
            "",
        );
        assert_eq!((outcome.status, outcome.stderr.contains("hunter")), (status, false), "{}", outcome.stderr);
    }
}

#[test]
fn what_a_repository_lacks_is_an_error_that_says_what_it_has() {
    let server = Server::start(answer);
    for (chart, expected) in [
        ("chart: wed", "did you mean `web`?"),
        ("chart: web, version: 3.x", "it has 2.0.0-rc.1, 1.10.0+b"),
        ("chart: web, version: 'one'", "not a range"),
        ("chart: web, valuesFiles: [huge.yaml]", "no values file `huge.yaml`"),
    ] {
        let scratch = from_repository(&format!("http://{}/charts", server.address), chart);
        assert_mentions(&scratch.on_flux("render --helm").refusal(), &[expected, "app/objects.yaml:6:"]);
    }
    let undefined = referring("OCIRepository", "").on_flux("render --helm");
    assert_mentions(&undefined.stderr, &["`web` is not rendered", "defined by no unit"]);
}

#[test]
fn a_mirror_folder_has_archives_or_the_chart_itself() {
    for url in ["https://charts.example", "oci://charts.example/all"] {
        let (scratch, flags) =
            (from_repository(url, "chart: web, version: 1.x"), format!("--offline --mirror {url}=mirror"));
        scratch.write("mirror/web/Chart.yaml", about("web", "7.0.0"));
        scratch.write("mirror/web/templates/out.yaml", template());
        assert_eq!(data(&scratch, &flags)["version"], "7.0.0");
        scratch.write("mirror/web-1.2.0.tgz", packaged("1.2.0"));
        assert_eq!(data(&scratch, &flags)["version"], "1.2.0");
        scratch.write("mirror/index.yaml", "entries: {web: [{version: 1.0.0, urls: [old/a.tgz]}]}");
        scratch.write("mirror/old/a.tgz", packaged("1.0.0"));
        assert_eq!(data(&scratch, &flags)["version"], if url.starts_with("oci") { "1.2.0" } else { "1.0.0" });
    }
}

#[test]
fn an_oci_repository_puts_its_digest_into_the_version() {
    let server = Server::start(answer);
    let at = |tag: &str| {
        referring(
            "OCIRepository",
            &source("OCIRepository", &format!("url: 'oci://{}/charts/web', ref: {{tag: {tag}}}", server.address)),
        )
    };
    assert_eq!(data(&at("1.2.0"), "")["version"], format!("1.2.0+{}", &digest(&manifest("1.2.0"))[7..19]));
    assert_mentions(&at("9.9.9").on_flux("render --helm").refusal(), &["the tag `9.9.9` holds version 1.0.0"]);
}

#[test]
fn values_files_replace_the_defaults() {
    let server = Server::start(answer);
    let url = source("HelmRepository", &format!("url: 'http://{}/charts'", server.address));
    for (files, expected) in [
        ("[values.yaml]", json!({"version": "1.0.0", "size": "small", "own": "kept"})),
        ("[large.yaml]", json!({"version": "1.0.0+1", "size": "large", "own": ""})),
        (
            "[values.yaml, none.yaml, large.yaml], ignoreMissingValuesFiles: true",
            json!({"version": "1.0.0+1", "size": "large", "own": "kept"}),
        ),
    ] {
        let chart =
            format!("chart: web, version: 1.0.0, sourceRef: {{kind: HelmRepository, name: far}}, valuesFiles: {files}");
        assert_eq!(data(&referring("HelmChart", &(source("HelmChart", &chart) + &url)), ""), expected);
    }
    let local = with_chart("", &template());
    local.edit("app/objects.yaml", "./chart,", "./chart, reconcileStrategy: Revision, valuesFiles: [env/prod.yaml],");
    local.write("env/prod.yaml", "size: huge");
    assert_eq!(data(&local, ""), json!({"version": "1.0.0+000000000000.1", "size": "huge", "own": ""}));
}

#[test]
fn a_folder_gets_its_dependencies_by_its_lock() {
    let server = Server::start(answer);
    let scratch = with_chart("", "# {{ include \"shared.name\" . }}");
    let listed = |version: &str| {
        let far = format!("{{name: web, version: {version}, repository: 'http://{}/charts'}}", server.address);
        format!("dependencies: [{far}, {{name: shared, version: 1.x, repository: 'file://../shared'}}]")
    };
    scratch.write("chart/Chart.yaml", about("top", "1.0.0") + &listed("1.x"));
    scratch.write("shared/Chart.yaml", about("shared", "1.0.0") + "type: library");
    scratch.write("shared/templates/_name.tpl", "{{ define \"shared.name\" }}a{{ end }}");
    assert_eq!(data(&scratch, "")["version"], "1.10.0+b");
    scratch.write("chart/Chart.lock", listed("1.2.0"));
    assert_eq!(data(&scratch, "")["version"], "1.2.0");
    scratch.edit("shared/Chart.yaml", "1.0.0", "2.0.0");
    assert_mentions(&scratch.on_flux("render --helm").refusal(), &["not in the range `1.x`", "chart/Chart.lock:1:"]);
}

#[test]
fn a_generated_artifact_can_be_a_chart() {
    let sources = "sources: [{alias: repo, kind: GitRepository, name: fleet, namespace: flux}]";
    let spec =
        format!("spec: {{{sources}, artifacts: [{{name: far, copy: [{{from: '@repo/chart', to: '@artifact/'}}]}}]}}");
    let scratch = referring(
        "ExternalArtifact",
        &object("source.extensions.fluxcd.io/v1beta1", "ArtifactGenerator", "g, namespace: shop", &spec),
    );
    scratch.write("chart/Chart.yaml", about("web", "1.0.0"));
    scratch.write("chart/templates/out.yaml", template());
    let before = data(&scratch, "")["version"].as_str().unwrap().to_owned();
    assert!(before.starts_with("1.0.0+") && before.len() == 18, "{before}");
    scratch.write("chart/values.yaml", "size: 1");
    assert_ne!(data(&scratch, "")["version"], before);
}
