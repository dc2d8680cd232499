//! Where charts come from.

use serde_json::json;
use sha2::{Digest, Sha256};

use super::{about, data, installed, names, printing, release, repository, with_chart};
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
        let digits = &digest(&packaged(version))[7..];
        format!("  - name: web\n    version: {version}\n    digest: {digits}\n    urls: [files/web-{version}.tgz]\n")
    };
    let (path, name) = request.target.rsplit_once('/').unwrap();
    let found = match (path, name) {
        ("/charts", "index.yaml") => {
            Some(format!("apiVersion: v1\nentries:\n  web:\n{}", VERSIONS.map(entry).concat()).into())
        }
        ("/charts/files", _) => VERSIONS.into_iter().find(|it| name == format!("web-{it}.tgz")).map(packaged),
        ("/v2/charts/web/tags", _) => Some(json!({"tags": VERSIONS.map(|it| it.replace('+', "_"))}).to_string().into()),
        ("/v2/charts/web/manifests", "9.9.9" | "9" | "9.9" | "9.9.9_b" | "stable") => Some(manifest("1.0.0")),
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
    let kind = if url.starts_with("oci:") { "oci" } else { "default" };
    repository(&(release("web", &spec) + &source("HelmRepository", &format!("url: '{url}', type: {kind}"))))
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
        scratch.write(
            "mirror/index.yaml",
            "apiVersion: v1\nentries: {web: [{name: web, version: 1.0.0, urls: [old/a.tgz]}]}",
        );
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
    for tag in ["9.9.9", "9", "9.9", "9.9.9_b"] {
        let refusal = at(&format!("'{tag}'")).on_flux("render --helm").refusal();
        assert_mentions(&refusal, &[&format!("the tag `{tag}` holds version 1.0.0")]);
    }
    assert_mentions(data(&at("stable"), "")["version"].as_str().unwrap(), &["1.0.0+"]);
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
    assert_mentions(&local.on_flux("render --helm").refusal(), &["fails since it has none", "app/objects.yaml:6:"]);
    local.write("chart/values.yaml", "");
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

    // Nothing completes such a chart, and Helm's library does not miss the dependency.
    scratch.write(
        "chart/Chart.yaml",
        about("web", "1.0.0") + "dependencies: [{name: db, version: 1.0.0, repository: 'file://../db'}]",
    );
    write_database(&scratch, "db", "1.0.0");
    assert_eq!(names(&installed(&scratch, "")), ["out"]);
    scratch.edit("app/objects.yaml", "@repo/chart", "@repo/chart/**");
    assert_mentions(&scratch.on_flux("render --helm").refusal(), &["has `Chart.yaml` at its top"]);
}

/// The chart `db`, whose ConfigMap is named after its alias and its version.
fn write_database(scratch: &Scratch, folder: &str, version: &str) {
    scratch.write(&format!("{folder}/Chart.yaml"), about("db", version));
    let template = object("v1", "ConfigMap", "'{{ .Chart.Name }}-{{ .Chart.Version }}'", "");
    scratch.write(&format!("{folder}/templates/a.yaml"), template);
}

#[test]
fn dependencies_are_added_by_alias_and_local_ones_need_a_version() {
    let scratch = with_chart("", "");
    write_database(&scratch, "one", "1.0.0");
    write_database(&scratch, "two", "2.0.0");
    let depend_on = |entries: &[(&str, &str)]| {
        let entries =
            entries.iter().map(|(folder, rest)| format!("- {{name: db, repository: 'file://../{folder}', {rest}}}\n"));
        scratch.write("chart/Chart.yaml", about("web", "1.0.0") + "dependencies:\n" + &String::from_iter(entries));
    };
    depend_on(&[("one", "version: 1.x, alias: a"), ("two", "version: 2.x, alias: b")]);
    assert_eq!(names(&installed(&scratch, "")), ["a-1.0.0", "b-2.0.0"]);
    depend_on(&[("one", "version: 1.x, alias: a"), ("one", "version: 1.x")]);
    assert_eq!(names(&installed(&scratch, "")), ["a-1.0.0", "db-1.0.0"]);
    depend_on(&[("one", "")]);
    assert_mentions(&scratch.on_flux("render --helm").refusal(), &["has no `version`", "chart/Chart.yaml:5:"]);
}

#[test]
fn the_type_of_a_repository_must_fit_its_url() {
    for (url, right, wrong) in
        [("oci://charts.example", "oci", "default"), ("https://charts.example", "default", "oci")]
    {
        let scratch = from_repository(url, "chart: web");
        scratch.edit("app/objects.yaml", &format!("type: {right}"), &format!("type: {wrong}"));
        assert_mentions(&scratch.on_flux("render --helm --offline").refusal(), &["Flux refuses", "type"]);
    }
}

/// A Deployment of helm-controller with these lines for its arguments.
fn helm_controller(arguments: &str) -> String {
    let spec = format!(
        "spec:\n  template:\n    spec:\n      containers:\n      - name: manager\n        args:\n        {arguments}"
    );
    object("apps/v1", "Deployment", "helm-controller, namespace: flux", &spec)
}

#[test]
fn a_feature_gate_keeps_the_digest_out_of_the_version() {
    let scratch = referring("OCIRepository", &source("OCIRepository", "url: 'oci://charts.example/web'"));
    scratch.write("mirror/web/Chart.yaml", about("web", "1.0.0"));
    let template = object(
        "v1",
        "ConfigMap",
        "out, labels: {version: '{{ .Chart.Version }}'}",
        "data: {is: '{{ .Chart.Version }}'}",
    );
    scratch.write("mirror/web/templates/out.yaml", template);
    let flags = "--offline --mirror oci://charts.example=mirror";
    assert_mentions(
        &scratch.on_flux(&format!("check --helm {flags}")).findings(),
        &["adds the digest of the `chartRef`"],
    );
    scratch.write("gate.yaml", helm_controller("- --feature-gates=OOMWatch=true,DisableChartDigestTracking=true"));
    assert_eq!(data(&scratch, &format!("{flags} -f gate.yaml"))["is"], "1.0.0");

    // In a repository whose clusters are found, any file that the cluster loads can set it.
    scratch.write(
        "app/root.yaml",
        object(
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            "flux-system, namespace: flux-system",
            "spec: {path: ./app, sourceRef: {kind: GitRepository, name: flux-system}}",
        ),
    );
    std::fs::remove_file(scratch.path("flux.yaml")).unwrap();
    for (arguments, is_off) in [
        ("- --feature-gates=DisableChartDigestTracking=True", true),
        ("- --feature-gates=DisableChartDigestTracking=false", false),
        ("- --log-level=info # --feature-gates=DisableChartDigestTracking=true", false),
    ] {
        scratch.write("app/controller.yaml", helm_controller(arguments));
        let printed = scratch.line(&format!("render --helm --root . {flags}")).success();
        assert_eq!(printed.contains("is: 1.0.0\n"), is_off, "{arguments}");
    }
}

#[test]
fn the_defaults_of_helm_3_keep_hooks_from_post_renderers() {
    let hook = object("v1", "ConfigMap", "out, annotations: {helm.sh/hook: pre-install}", "");
    let scratch = with_chart("commonMetadata: {labels: {team: shop}}", &hook);
    let instance = |version| {
        object(
            "fluxcd.controlplane.io/v1",
            "FluxInstance",
            "flux",
            &format!("spec: {{distribution: {{version: {version}}}}}"),
        )
    };
    for (setup, is_post_rendered) in [
        (instance("2.x"), true),
        (instance("2.7.x"), false),
        (helm_controller("- --feature-gates=UseHelm3Defaults=true"), false),
    ] {
        scratch.write("setup.yaml", &setup);
        let printed = scratch.on_flux("render --helm web -f setup.yaml").success();
        assert_eq!(printed.contains("team: shop"), is_post_rendered, "{setup}");
    }
}
