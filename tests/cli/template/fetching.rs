//! Charts from a repository on loopback, for `template` and for `helmCharts`.

use super::archive;
use crate::sources::servers::{Server, response};
use crate::support::{Scratch, assert_mentions};

const TEMPLATE: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata: {is: '{{ .Chart.Version }} {{ .Values.size }}'}\n";

fn packed(version: &str) -> Vec<u8> {
    let about = format!("apiVersion: v2\nname: web\nversion: {version}\n");
    let files = [("web/values.yaml", "size: s"), ("web/large.yaml", "size: l"), ("web/templates/a.yaml", TEMPLATE)];
    archive(&[&[("web/Chart.yaml", about.as_str())], &files[..]].concat())
}

fn repository() -> (Server, String) {
    let server = Server::start(|request| match request.target.strip_prefix("/web-") {
        Some(name) => response("200 OK", packed(name.trim_end_matches(".tgz"))),
        None => {
            let listed = ["1.0.0", "1.1.0", "2.0.0-rc.1"]
                .map(|one| format!("  - {{name: web, version: {one}, urls: [web-{one}.tgz]}}\n"));
            response("200 OK", format!("apiVersion: v1\nentries:\n  web:\n{}", listed.concat()))
        }
    });
    let url = format!("http://{}", server.address);
    (server, url)
}

#[test]
fn a_chart_comes_from_a_repository_or_a_url_and_then_from_the_cache() {
    let ((_server, url), scratch) = (repository(), Scratch::new(&[]));
    assert_mentions(&scratch.line(&format!("template web --repo {url} --offline")).refusal(), &["not in the cache"]);
    for (arguments, expected) in [
        (format!("web --repo {url}"), "1.1.0 s"),
        (format!("web --repo {url} --offline"), "1.1.0 s"),
        (format!("shop web --repo {url} --version ~1.0"), "1.0.0 s"),
        (format!("web --repo {url} --devel"), "2.0.0-rc.1 s"),
        (format!("{url}/web-3.0.0.tgz --set size=m"), "3.0.0 m"),
    ] {
        assert_mentions(&scratch.line(&format!("template {arguments}")).success(), &[expected]);
    }
    assert_mentions(&scratch.line(&format!("template web --repo {url} --version 5")).refusal(), &["it has 2.0.0-rc.1"]);
}

#[test]
fn a_registry_is_read_through_a_mirror() {
    let scratch = Scratch::new(&[]);
    ["1.0.0", "1.1.0"].iter().for_each(|version| scratch.write(&format!("mirror/web-{version}.tgz"), packed(version)));
    let template = |rest| {
        scratch.line(&format!("template --offline --mirror oci://charts.example=mirror oci://charts.example/{rest}"))
    };
    for (rest, expected) in [("web", "1.1.0 s"), ("web:1.0.0", "1.0.0 s"), ("web --version 1.0.x", "1.0.0 s")] {
        assert_mentions(&template(rest).success(), &[expected]);
    }
    assert_mentions(&template("web:1.0.0 --version 1.1.0").refusal(), &["differ"]);
    assert_mentions(&template("web@sha256:00").refusal(), &["digest is not supported"]);
}

#[test]
fn a_kustomization_pulls_its_chart_and_writes_nothing() {
    let ((_server, url), scratch) = (repository(), Scratch::new(&[]));
    for (fields, expected) in [
        ("", "1.0.0 s"),
        ("valuesInline: {size: m}", "1.0.0 m"),
        ("valuesFile: charts/web-1.0.0/web/large.yaml", "1.0.0 l"),
    ] {
        scratch.write(
            "kustomization.yaml",
            format!("helmCharts: [{{name: web, repo: '{url}', version: 1.0.0, {fields}}}]"),
        );
        assert_mentions(&scratch.line("build --helm-command builtin").success(), &[expected]);
    }
    assert!(!scratch.path("charts").exists());
}
