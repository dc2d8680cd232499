//! Nothing is left out in silence: failures, skipped units, selection and clusters.

use crate::fixtures::{config_map, job, object, one_unit, rows, substituting, unit};
use crate::support::{Scratch, assert_mentions};

const SOURCE: &str = "sourceRef: {kind: GitRepository, name: flux-system}\n";
const BUCKET: &str = "spec: {interval: 5m, bucketName: vendor, endpoint: store.example}";

/// `broken` does not render, and `typo` has a finding.
fn two_units() -> Scratch {
    let labelled = unit("typo", "").replace("namespace: flux", "namespace: flux, labels: {tier: app}");
    Scratch::new(&[
        ("flux.yaml", &(unit("broken", &substituting("A: a")) + &labelled)),
        ("broken/map.yaml", &config_map("a", "k: '${UNSET}'")),
        ("typo/job.yaml", &job("web, namespace: default", "imagePullPolcy: Always")),
    ])
}

fn findings(stdout: &str) -> Vec<String> {
    rows(&serde_json::from_str(stdout).unwrap(), &["rule", "unit", "file"])
}

#[test]
fn check_goes_on_past_a_unit_that_fails() {
    let scratch = two_units();
    let outcome = scratch.on_flux("check -o json");
    assert_eq!(outcome.stderr, "2 errors, 0 warnings in 1 unit; 1 more failed\n");
    assert_eq!(findings(&outcome.failure()), ["render-error broken broken/map.yaml", "schema typo typo/job.yaml"]);
    assert_mentions(&scratch.on_flux("check").failure(), &["error[render-error]", "error[schema]"]);
    assert_mentions(&scratch.on_flux("check -o github").failure(), &["::error file=broken/map.yaml,line=5,"]);
    assert_mentions(&scratch.on_flux("check -o sarif").failure(), &[r#""ruleId": "render-error""#]);
    assert_mentions(&scratch.on_flux("check --allow render-error").refusal(), &["--skip"]);
}

#[test]
fn an_input_that_cannot_be_read_is_a_finding_too() {
    let scratch = Scratch::new(&[("flux.yaml", "a: [")]);
    assert_eq!(findings(&scratch.on_flux("check -o json").failure()), ["render-error null flux.yaml"]);
}

#[test]
fn units_are_chosen_by_name_label_and_skip() {
    let scratch = two_units();
    for flags in ["--skip broken", "-l tier=app", "Kustomization/flux/typo"] {
        assert_eq!(scratch.on_flux(&format!("render -o name {flags}")).success(), "job.batch/web\n", "{flags}");
    }
    let outcome = scratch.on_flux("check --skip broken --allow schema --deny warnings");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, "0 errors, 0 warnings in 1 unit; 1 more skipped\n"));
    assert_mentions(&scratch.on_flux("render --skip brokn").refusal(), &["did you mean `broken`"]);
    assert_mentions(&scratch.on_flux("render -l tier=db").refusal(), &["no unit has the labels `tier=db`"]);
}

#[test]
fn keep_going_prints_what_rendered_and_still_fails() {
    let scratch = two_units();
    scratch.on_flux("render -o name").refusal();
    let outcome = scratch.on_flux("render -o name --keep-going");
    assert_mentions(&outcome.stderr, &["UNSET", "rendered 1 unit; 1 more failed"]);
    assert_eq!(outcome.failure(), "job.batch/web\n");
    // What a rule refuses is never printed.
    scratch.on_flux("render --keep-going --validate").refusal();
}

#[test]
fn a_failed_parent_is_one_error() {
    let children = ["a", "b"].map(|name| unit(name, SOURCE).replace(&format!("./{name}"), "./${ENV}")).concat();
    let scratch = Scratch::new(&[
        ("cluster/self.yaml", &unit("cluster", &format!("{SOURCE}{}", substituting("ENV: prod")))),
        ("cluster/children.yaml", &(children + &config_map("notes", "k: '${OOPS}'"))),
        ("prod/map.yaml", &config_map("web", "")),
    ]);
    let outcome = scratch.line("check -f cluster -r -o json");
    assert_mentions(&outcome.stderr, &["in 0 units; 1 more failed, 2 more skipped"]);
    assert_eq!(findings(&outcome.failure()), ["render-error cluster cluster/children.yaml"]);
    assert_eq!(scratch.line("render -f cluster -r --keep-going").failure(), "");
    assert_mentions(
        &scratch.line("list -f cluster -r -v").stderr,
        &["root: ", "Kustomization/flux/a: 1 object from ./prod"],
    );
    assert_mentions(&scratch.line("check -f cluster -r -v").stderr, &["flux/a: waits for `cluster`"]);
}

#[test]
fn a_unit_waits_for_the_failed_dependency_that_has_its_variables() {
    let reader = "dependsOn: [{name: settings}]\npostBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}";
    let scratch = one_unit(&config_map("web", "k: '${A}'"), reader);
    scratch.write("flux.yaml", scratch.read("flux.yaml") + &unit("settings", ""));
    scratch.write("settings/map.yaml", "[");
    for selection in ["", "app"] {
        let stdout = scratch.on_flux(&format!("check -o json {selection}")).failure();
        assert_eq!(findings(&stdout), ["render-error settings settings/map.yaml"]);
    }
}

fn with_foreign_child() -> Scratch {
    let far = unit("far", "interval: 5m\nprune: true\nsourceRef: {kind: Bucket, name: vendor}");
    let bucket = object("source.toolkit.fluxcd.io/v1", "Bucket", "vendor, namespace: flux", BUCKET);
    one_unit(&(far + &bucket), SOURCE)
}

#[test]
fn a_unit_that_is_not_rendered_is_a_warning_that_deny_sees() {
    let scratch = with_foreign_child();
    let outcome = scratch.on_flux("check -r -o json");
    assert_mentions(&outcome.stderr, &["0 errors, 1 warning in 1 unit; 1 more skipped"]);
    assert_eq!(findings(&outcome.success()), ["not-rendered far app/objects.yaml"]);
    scratch.on_flux("check -r --deny not-rendered").findings();
    assert_eq!(scratch.on_flux("render -r --validate --deny warnings").findings(), "");
    assert_eq!(scratch.on_flux("check -r -o json --allow not-rendered").success(), "[]\n");
}

#[test]
fn diff_and_check_say_what_they_did_not_look_at() {
    let scratch = with_foreign_child();
    scratch.commit_all();
    assert_mentions(&scratch.on_flux("check").stderr, &["defines 1 more unit", "--recursive"]);
    assert_mentions(&scratch.on_flux("diff").stderr, &["Not compared without --recursive: 1 unit"]);
    let summary = "No changes in the other units; 1 unit not compared";
    assert_mentions(&scratch.on_flux("diff -r").stderr, &["skipped: far", summary]);
    assert_mentions(&scratch.on_flux("diff -r -o markdown").success(), &["skipped: far", summary]);
    assert_mentions(&scratch.on_flux("diff -r -o json").stderr, &["skipped: far"]);
}

fn bound_for(cluster: &str) -> String {
    unit(cluster, &format!("kubeConfig: {{secretRef: {{name: {cluster}}}}}")).replace(&format!("./{cluster}"), "./app")
}

#[test]
fn the_same_object_in_two_clusters_is_two_objects() {
    let scratch = one_unit(&config_map("web", "k: v"), "");
    scratch.write("flux.yaml", bound_for("east") + &bound_for("west"));
    scratch.commit_all();
    scratch.write("flux.yaml", bound_for("east") + &bound_for("north"));
    let changes = rows(&scratch.on_flux("diff -o json").json(), &["unit", "kube_config", "effect"]);
    assert_eq!(changes, ["north flux/north create", "west flux/west delete"]);
}

#[test]
fn an_object_bound_for_another_cluster_gives_this_one_no_variables() {
    let scratch = one_unit(&config_map("settings, namespace: flux", "A: a"), "");
    let reader = unit("web", "postBuild: {substituteFrom: [{kind: ConfigMap, name: settings}]}");
    scratch.write("web/map.yaml", config_map("web", "k: '${A}'"));
    scratch.write("flux.yaml", unit("app", "") + &reader);
    assert_eq!(scratch.on_flux("render web").objects()[0]["data"]["k"], "a");
    scratch.write("flux.yaml", bound_for("east") + &reader);
    assert_mentions(&scratch.on_flux("render web").refusal(), &["no ConfigMap `settings`"]);
}

#[test]
fn a_source_can_be_mapped_by_its_namespace() {
    let in_namespace =
        |namespace| unit("app", SOURCE).replace("namespace: flux}", &format!("namespace: {namespace}}}"));
    let scratch = Scratch::new(&[
        ("flux.yaml", &(in_namespace("red") + &in_namespace("blue"))),
        ("red/app/map.yaml", &config_map("red", "")),
        ("any/app/map.yaml", &config_map("any", "")),
    ]);
    let flags = "--source GitRepository/red/flux-system=red --source GitRepository/flux-system=any";
    assert_eq!(scratch.on_flux(&format!("render -o name {flags}")).success(), "configmap/red\nconfigmap/any\n");
}

#[test]
fn users_text_is_no_command_and_no_control_code() {
    const TEXT: &str = r#""a\n::error::b\n  ::stop-commands::c\r::d ##[error]e\e[1m""#;
    let objects =
        |version| config_map(TEXT, &format!("k: {TEXT}, {TEXT}: v")).replace("k: \"a", &format!("k: \"{version}"));
    let scratch = one_unit(&(objects("old") + &config_map("plain", "k: \"old\\n::error::b\"")), "");
    scratch.write("flux.yaml", unit("app", "") + &unit("app", "").replace("name: app", "name: '::error::u'"));
    scratch.commit_all();
    scratch.write("app/objects.yaml", objects("new") + &config_map("plain", "k: \"new\\n::error::b\""));
    let formats = ["diff", "diff -o unified", "diff -o markdown", "check", "render -o name -v", "list", "list -o name"];
    for line in formats.into_iter().chain(["explain app", "explain app ConfigMap/plain data.k", "check -o github"]) {
        let outcome = scratch.on_flux(line);
        let text = outcome.stdout + &outcome.stderr;
        assert!(outcome.status < 2 && text.contains("::error"), "{line}: {text}");
        assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{line}: {text:?}");
        for printed in text.lines().filter(|printed| !printed.starts_with("::error file=app/")) {
            assert!(!printed.trim_start().starts_with("::") && !printed.contains("##["), "{line}: {printed}");
        }
    }
}
