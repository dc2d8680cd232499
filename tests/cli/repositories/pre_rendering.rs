//! `--output-dir` loses nothing and leaks nothing.

use super::{fleet, site, unit, unit_from};
use crate::fixtures::{object, secret};
use crate::support::{Scratch, assert_mentions};

const RENDER: &str = "render --offline --output-dir out";
const PASSWORD: &str = "tiger-lily";

fn add_release(scratch: &Scratch, spec: &str, template: &str) {
    let chart = "{chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}";
    let spec = format!("spec: {{interval: 1h, chart: {{spec: {chart}}}, {spec}}}");
    scratch.write(
        "apps/prod/web.yaml",
        object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "web, namespace: flux-system", &spec),
    );
    scratch.write("chart/Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}");
    scratch.write("chart/templates/all.yaml", template);
}

#[test]
fn the_files_of_a_unit_that_is_not_rendered_stay() {
    let scratch = fleet("");
    scratch.write("clusters/prod/vendor.yaml", unit_from("vendor", "vendor", "./", ""));
    scratch.write("vendor/ledger.yaml", object("v1", "Namespace", "ledger", ""));
    add_release(&scratch, "", &site("of the chart").replace("site", "web"));
    let (source, helm) = ("--source GitRepository/vendor=vendor", "--helm");
    scratch.line(&format!("{RENDER} {source} {helm}")).success();
    assert_mentions(&scratch.line(&format!("{RENDER} {helm}")).refusal(), &["unit `vendor`", "not rendered"]);
    assert_mentions(&scratch.line(&format!("{RENDER} {source}")).refusal(), &["unit `helmrelease_web`", "--helm"]);
    scratch.write(".unitize.yaml", "version: 1\nskip: [vendor]");
    assert_mentions(&scratch.line(&format!("{RENDER} {source} {helm}")).refusal(), &["unit `vendor`", "skipped"]);
    assert!(scratch.path("out/prod/vendor/namespace_ledger.yaml").exists());
    std::fs::remove_dir_all(scratch.path("out/prod/vendor")).unwrap();
    std::fs::remove_file(scratch.path("apps/prod/web.yaml")).unwrap();
    scratch.line(RENDER).success();
    assert!(!scratch.path("out/prod/helmrelease_web").exists());
}

#[test]
fn a_cluster_that_is_gone_is_removed_and_other_output_is_not() {
    let scratch = fleet("");
    scratch.line(RENDER).success();
    scratch.line("render -f clusters/prod/apps.yaml --output-dir out/other").success();
    scratch.write(".unitize.yaml", "version: 1\nclusters: {prod: {path: clusters/prod}}");
    assert_mentions(&scratch.line(RENDER).stderr, &["`out/staging` has rendered files"]);
    std::fs::remove_dir_all(scratch.path("clusters/staging")).unwrap();
    assert_mentions(
        &scratch.line(&format!("{RENDER} --check")).findings(),
        &["obsolete  out/staging/kustomization.yaml"],
    );
    scratch.line(RENDER).success();
    assert!(!scratch.path("out/staging").exists() && scratch.path("out/other/kustomization.yaml").exists());
    scratch.line(&format!("{RENDER} --check")).success();
}

#[track_caller]
fn assert_is_refused(scratch: &Scratch, flags: &str, origin: &str) {
    let refusal = scratch.line(&format!("{RENDER} {flags}")).refusal();
    assert_mentions(&refusal, &[origin, "login", "--write-plaintext"]);
    assert!(!refusal.contains(PASSWORD) && !scratch.path("out").exists(), "{refusal}");
    scratch.line(&format!("{RENDER} {flags} --write-plaintext")).success();
    scratch.line(&format!("{RENDER} {flags}")).success();
    std::fs::remove_dir_all(scratch.path("out")).unwrap();
}

#[test]
fn a_secret_from_a_file_that_is_not_committed_as_it_is_is_refused() {
    let scratch = fleet("");
    scratch.write("apps/prod/login.env", format!("password={PASSWORD}"));
    scratch.write("apps/prod/login.yaml", secret("login", &format!("password: {PASSWORD}")));
    for listing in [
        "resources: [login.yaml]",
        "secretGenerator: [{name: login, envs: [login.env]}]",
        "secretGenerator: [{name: login, files: [login.env]}]",
    ] {
        scratch.write("apps/prod/kustomization.yaml", listing);
        for (file, rule) in [(".gitignore", "login.*"), (".gitattributes", "login.* filter=crypt")] {
            scratch.write(file, rule);
            assert_is_refused(&scratch, "", "git ignores or filters");
            std::fs::remove_file(scratch.path(file)).unwrap();
        }
        scratch.line(RENDER).success();
        std::fs::remove_dir_all(scratch.path("out")).unwrap();
    }
}

#[test]
fn a_secret_from_a_flag_or_a_stand_in_is_refused() {
    let scratch =
        fleet("postBuild: {substituteFrom: [{kind: Secret, name: vars, optional: true}], substitute: {A: b}}");
    scratch.write("apps/prod/login.yaml", secret("login", "password: '${PASSWORD}'"));
    assert_is_refused(&scratch, &format!("--set PASSWORD={PASSWORD}"), "from --set");
    scratch.write(".unitize.yaml", "version: 1\nstand_ins: [ci.yaml]");
    scratch.write("ci.yaml", secret("vars, namespace: flux-system", &format!("PASSWORD: {PASSWORD}")));
    assert_is_refused(&scratch, "", "which is a stand-in");
    std::fs::remove_file(scratch.path("apps/prod/login.yaml")).unwrap();
    let template = object("v1", "ConfigMap", "login", "data: {k: {{ .Values.password | upper }} }");
    add_release(
        &scratch,
        "valuesFrom: [{kind: Secret, name: vars, valuesKey: PASSWORD, targetPath: password}]",
        &template,
    );
    assert_is_refused(&scratch, "--helm", "which is a stand-in");
}

#[test]
fn what_a_chart_makes_up_is_refused_only_in_a_secret() {
    let scratch = fleet("");
    add_release(&scratch, "", &secret("login", "password: {{ randAlphaNum 12 | quote }} "));
    assert_is_refused(&scratch, "--helm", "made up by a template's `randAlphaNum`");
    add_release(&scratch, "", &object("v1", "ConfigMap", "roll", "data: {k: {{ randAlphaNum 12 | quote }} }"));
    scratch.line(&format!("{RENDER} --helm")).success();
}

#[test]
fn the_kustomization_applies_no_hook_for_removal_and_nothing_of_another_cluster() {
    let scratch = fleet("");
    let hook = |name: &str, events: &str| {
        object("v1", "ConfigMap", &format!("{name}, annotations: {{helm.sh/hook: '{events}'}}"), "")
    };
    add_release(
        &scratch,
        "",
        &(hook("wipe", "pre-delete, post-rollback") + &hook("prepare", "pre-install,pre-delete")),
    );
    scratch.write("clusters/prod/spoke.yaml", unit("spoke", "./spoke", "kubeConfig: {secretRef: {name: spoke}}"));
    scratch.write("spoke/all.yaml", site("prod") + &object("v1", "Namespace", "far", ""));
    scratch.line(&format!("{RENDER} --helm")).success();
    let names = |folder: &str| {
        Vec::from_iter(
            scratch.line(&format!("build {folder}")).objects().iter().map(|it| it["metadata"]["name"].to_string()),
        )
    };
    let has = |folder: &str, name: &str| names(folder).contains(&format!("{name:?}"));
    assert!(
        has("out/prod", "prepare") && has("out/prod", "site") && !has("out/prod", "wipe") && !has("out/prod", "far")
    );
    assert!(has("out/prod/spoke", "far") && has("out/prod/spoke", "site"));
    assert!(scratch.path("out/prod/helmrelease_web/configmap_flux-system_wipe.yaml").exists());
}
