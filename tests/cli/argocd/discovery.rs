//! Where Argo CD starts in a repository.

use super::{application, checkout};
use crate::fixtures::{config_map, object, rows};
use crate::support::{Scratch, assert_mentions};

fn listed(scratch: &Scratch) -> Vec<String> {
    rows(&scratch.line("list --offline -o json").json(), &["cluster", "name", "parent"])
}

#[test]
fn what_a_root_loads_or_has_switched_off_is_no_root() {
    let scratch = checkout(&[
        ("root.yaml", &application("root", "path: apps", "").replace("namespace: site", "namespace: argocd")),
        ("apps/kustomization.yaml", "resources:\n- site.yaml\n# - paused.yaml\n"),
        ("apps/site.yaml", &application("site", "path: chart", "")),
        ("apps/paused.yaml", &application("paused", "path: gone", "")),
        ("docs/sample.yaml", &application("sample", "path: gone", "")),
    ]);
    assert_eq!(listed(&scratch), ["argocd root null", "argocd site root"]);
}

#[test]
fn overlays_of_one_root_are_a_cluster_each() {
    let overlay = "resources: [../base]";
    let scratch = checkout(&[
        ("start/base/kustomization.yaml", "resources: [site.yaml]"),
        ("start/base/site.yaml", &application("site", "path: chart", "")),
        ("start/prod/kustomization.yaml", overlay),
        ("start/test/kustomization.yaml", overlay),
    ]);
    let expected = [
        "prod bootstrap-start-prod null",
        "test bootstrap-start-test null",
        "prod site bootstrap-start-prod",
        "test site bootstrap-start-test",
    ];
    assert_eq!(listed(&scratch), expected);
}

#[test]
fn a_root_in_a_chart_is_named_by_the_lines_that_the_message_gives() {
    let scratch = checkout(&[
        ("start/Chart.yaml", "{apiVersion: v2, name: start, version: 1.0.0}"),
        ("start/templates/site.yaml", &application("'{{ .Values.name }}'", "path: chart", "")),
        ("start/values-prod.yaml", "name: big"),
        ("start/values-test.yaml", "name: small"),
    ]);
    let message = scratch.line("list --offline").refusal();
    scratch.write(".unitize.yaml", message.split_once(".unitize.yaml: ").unwrap().1);
    assert_mentions(&listed(&scratch).join("\n"), &["prod big bootstrap-start", "test small bootstrap-start"]);
}

#[test]
fn flux_may_install_applications_and_another_root_may_stand_beside_it() {
    let spec = "spec: {interval: 5m, prune: true, path: cluster, sourceRef: {kind: GitRepository, name: flux-system}}";
    let flux = object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system, namespace: flux-system", spec);
    let scratch = checkout(&[
        ("cluster/flux.yaml", &flux),
        ("cluster/site.yaml", &application("site", "path: chart", "")),
        ("other/root.yaml", &application("alone", "path: plain", "")),
        ("plain/a.yaml", &config_map("a", "")),
    ]);
    assert_eq!(
        listed(&scratch),
        ["cluster flux-system null", "argocd alone null", "cluster site flux-system/flux-system"]
    );
}

#[test]
fn a_root_that_cannot_be_read_is_an_error() {
    let scratch = checkout(&[
        ("good.yaml", &application("site", "path: chart", "")),
        ("bad.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: [\n"),
    ]);
    assert_mentions(&scratch.line("list --offline").refusal(), &["bad.yaml", "Argo CD may start in this file"]);
}
