//! What `diff` says that a sync will do.

use super::{application, checkout};
use crate::fixtures::{config_map, job, object, rows};
use crate::support::{Scratch, assert_mentions};

const PRUNES: &str = "syncPolicy: {automated: {prune: true}}";

fn claim(metadata: &str) -> String {
    object(
        "v1",
        "PersistentVolumeClaim",
        metadata,
        "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}",
    )
}

/// The Application `site`, with a ConfigMap in `site/a.yaml` and `others` in `site/b.yaml`.
fn site(spec: &str, others: &str) -> Scratch {
    let apps = application("site", "path: site", spec);
    checkout(&[("apps.yaml", &apps), ("site/a.yaml", &config_map("a", "k: old")), ("site/b.yaml", others)])
}

fn effects(scratch: &Scratch) -> Vec<String> {
    let changes = scratch.line("diff --offline -o json").json();
    let mut found = rows(&changes, &["name", "effect", "causes"]);
    found.sort();
    found
}

#[test]
fn a_hook_runs_with_a_sync_and_starts_none() {
    let scratch = site(PRUNES, &job("migrate, annotations: {helm.sh/hook: pre-upgrade}", "args: [one]"));
    scratch.edit("site/b.yaml", "one", "two");
    assert_eq!(effects(&scratch), [r#"migrate update ["a change to a hook alone starts no sync"]"#]);
    scratch.edit("site/a.yaml", "old", "new");
    assert_eq!(effects(&scratch), ["a update null", r#"migrate run ["PreSync"]"#]);
}

#[test]
fn a_manual_application_holds_its_changes_but_shows_what_would_be_refused() {
    let scratch = site("", &job("once", "args: [one]"));
    scratch.edit("site/a.yaml", "old", "new");
    scratch.edit("site/b.yaml", "one", "two");
    assert_mentions(&effects(&scratch).join("\n"), &["a update [\"no syncPolicy.automated", "once refused"]);
    assert_mentions(&scratch.line("diff --offline").findings(), &["Argo CD will"]);
}

#[test]
fn force_with_replace_recreates_an_unchanged_claim() {
    let scratch =
        site(PRUNES, &claim("data, annotations: {argocd.argoproj.io/sync-options: 'Force=true,Replace=true'}"));
    scratch.edit("site/a.yaml", "old", "new");
    let changes = scratch.line("diff --offline -o json").json();
    assert_eq!(rows(&changes, &["name", "effect", "data_loss"])[0], "data recreate true");
}

#[test]
fn an_ignored_field_starts_no_sync_and_is_written_by_one() {
    let rule = "ignoreDifferences: [{kind: ConfigMap, name: a, jqPathExpressions: [.data.k]}]";
    let scratch = site(&format!("{PRUNES}, {rule}"), &config_map("b", "k: one"));
    scratch.edit("site/a.yaml", "old", "new");
    assert_eq!(effects(&scratch), [r#"a update ["ignoreDifferences: /data/k"]"#]);
    scratch.edit("site/b.yaml", "one", "two");
    assert_eq!(effects(&scratch), ["a update null", "b update null"]);
}

#[test]
fn a_deleted_application_takes_its_claim_along_only_with_the_finalizer() {
    let root = application("root", "path: apps", PRUNES) + &application("other", "path: chart", PRUNES);
    for (metadata, is_lost) in [("db", false), ("db, finalizers: [resources-finalizer.argocd.argoproj.io]", true)] {
        let (db, keep) = (application(metadata, "path: db", ""), config_map("keep", ""));
        let scratch = checkout(&[
            ("root.yaml", &root),
            ("apps/db.yaml", &db),
            ("apps/keep.yaml", &keep),
            ("db/claim.yaml", &claim("data")),
        ]);
        scratch.git(&["rm", "-q", "apps/db.yaml"]);
        let rules = rows(&scratch.line("check --base HEAD --offline -o json").json(), &["rule"]);
        assert_eq!(rules.contains(&"data-loss".into()), is_lost, "{rules:?}");
    }
}

#[test]
fn a_change_to_the_files_of_a_plugin_is_not_passed_over() {
    let apps = application("baked", "path: site, plugin: {name: oven}", PRUNES);
    let scratch = checkout(&[("apps.yaml", &apps), ("site/recipe.txt", "one")]);
    scratch.write("site/recipe.txt", "two");
    let outcome = scratch.line("diff --offline");
    assert_ne!(outcome.status, 0);
    assert_mentions(&(outcome.stdout + &outcome.stderr), &["site/recipe.txt"]);
}

#[test]
fn a_value_that_goes_only_into_a_secret_is_masked_in_the_application_and_its_set() {
    let helm = r#"path: chart, helm: {values: "a: old-alpha-value\nb: '{{b}}'", parameters: [{name: c, value: 'old-gamma,value'}]}"#;
    let set =
        super::sets::set("{list: {elements: [{b: old-beta-value}]}}", "site", "", "").replace("path: chart", helm);
    let secret = object(
        "v1",
        "Secret",
        "login",
        "stringData:\n  a: {{ .Values.a }}\n  b: {{ .Values.b }}\n  c: {{ .Values.c }}",
    );
    let root = application("root", "path: apps", PRUNES);
    let scratch = checkout(&[("root.yaml", &root), ("apps/set.yaml", &set), ("chart/templates/site.yaml", &secret)]);
    scratch.edit("apps/set.yaml", "old-", "new-");
    let shown = scratch.line("diff --offline").findings();
    assert_mentions(&shown, &["ApplicationSet/argocd/all", "Application/argocd/site", "Secret/site/login"]);
    assert!(!shown.contains("old-") && !shown.contains("new-"), "{shown}");
}
