//! Completion, on text that is half written.

use serde_json::Value;

use super::client::Editor;
use super::{PROD_UNITS, RELEASE, RELEASE_TEXT, SITE, SITE_TEXT, fleet, jobs};
use crate::fixtures::{object, rows};
use crate::support::assert_mentions;

/// Replaces `old` with `new`, and takes the first completion at its cursor. Returns the labels of all.
#[track_caller]
fn complete(editor: &mut Editor, file: &str, old: &str, new: &str) -> Vec<String> {
    let items = editor.ask("completion", file, old, new);
    editor.apply(file, &items[0]["textEdit"]);
    rows(&items, &["label"])
}

#[test]
fn variables_come_after_either_opener() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    for (typed, completed) in
        [("${‸", "${DOMAIN}"), ("${D‸}", "${DOMAIN}"), ("${‸:-x}", "${DOMAIN:-x}"), ("$<DO‸", "$<DOMAIN>")]
    {
        editor.set(SITE, SITE_TEXT);
        assert_eq!(complete(&mut editor, SITE, "${DOMAIN}", typed), ["DOMAIN", "TOKEN"], "{typed}");
        assert_eq!(editor.texts[SITE], SITE_TEXT.replace("${DOMAIN}", completed));
    }
    assert_eq!(editor.ask("completion", SITE, "www.", "$${‸"), Value::Null);
}

#[test]
fn a_charts_values_come_at_their_own_depth_without_those_that_are_set() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    for (old, typed, labels, completed) in [
        ("replicas: 2\n", "replicas: 2\n    co‸\n", &["colour"][..], "    colour: \n"),
        ("    replicas: 2\n", "    ‸\n", &["colour", "replicas"], "    colour: \n"),
        ("      tag: '1.4'\n", "      ‸\n", &["repository", "tag"], "      repository: \n"),
        ("\n      tag: '1.4'", " {tag: a, r‸}", &["repository"], "{tag: a, repository: }"),
        ("tag:", "re‸p:", &["repository", "tag"], "repository: '1.4'"),
    ] {
        editor.set(RELEASE, RELEASE_TEXT);
        assert_eq!(complete(&mut editor, RELEASE, old, typed), labels, "{typed}");
        assert_mentions(&editor.texts[RELEASE], &[completed]);
    }
    assert_eq!(editor.ask("completion", RELEASE, "replicas: 2", "replicas: ‸"), Value::Null);
}

#[test]
fn a_release_that_does_not_render_still_has_its_charts_values() {
    let scratch = fleet();
    scratch.edit(RELEASE, "replicas: 2", "replicas: null");
    let mut editor = Editor::start(&scratch, "--offline");
    let items = editor.ask("completion", RELEASE, "tag: '1.4'", "‸");
    assert_eq!(editor.findings().len(), 1, "{:?}", editor.findings());
    assert_mentions(items[0]["documentation"]["value"].as_str().unwrap(), &["Without the registry", "repository: web"]);
}

#[test]
fn values_come_from_a_schema_and_from_subcharts_too() {
    let scratch = fleet();
    let schema = r##"{"properties": {"routes": {"additionalProperties": {"$ref": "#/$defs/route"}}},
        "$defs": {"route": {"allOf": [{"properties": {"host": {"description": "Its DNS name"}, "next": {"$ref": "#/$defs/route"}}}]}}}"##;
    scratch.write("charts/web/values.schema.json", schema);
    scratch.edit(
        "charts/web/Chart.yaml",
        "name: web",
        "name: web\ndependencies: [{name: db, version: 1.0.0, alias: store}]",
    );
    scratch.write("charts/web/charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    scratch.write("charts/web/charts/db/values.yaml", "size: 1Gi\n");
    let mut editor = Editor::start(&scratch, "--offline");
    for (typed, labels) in [
        ("‸", &["colour", "replicas", "routes", "store"][..]),
        ("routes: {main: {‸}}", &["host", "next"]),
        ("store:\n      ‸", &["size"]),
    ] {
        editor.set(RELEASE, RELEASE_TEXT);
        assert_eq!(complete(&mut editor, RELEASE, "replicas: 2", typed), labels, "{typed}");
    }
}

#[test]
fn an_application_gets_the_values_of_the_chart_of_each_source() {
    const FILE: &str = "argo/shop.yaml";
    let source = |chart: &str, values: &str| {
        format!("  - repoURL: https://git.example/fleet.git\n    path: charts/{chart}\n    helm:\n      {values}\n")
    };
    let sources = source("web", "valuesObject:\n        replicas: 2") + &source("db", "values: |\n        size: 2Gi");
    let spec = format!(
        "spec:\n  project: default\n  destination: {{name: in-cluster, namespace: default}}\n  sources:\n{sources}"
    );
    let scratch = fleet();
    scratch.git(&["remote", "add", "origin", "https://git.example/fleet.git"]);
    scratch.write(FILE, object("argoproj.io/v1alpha1", "Application", "shop, namespace: argocd", &spec));
    scratch.write("charts/db/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n");
    scratch.write("charts/db/values.yaml", "size: 1Gi\nuser: app\n");
    let mut editor = Editor::start(&scratch, "--offline --argocd -f argo");
    assert_eq!(complete(&mut editor, FILE, "2Gi\n", "2Gi\n        u‸\n"), ["user"]);
    assert_eq!(complete(&mut editor, FILE, "replicas: 2\n", "replicas: 2\n        ‸\n"), ["colour", "image"]);
    assert_eq!(editor.definitions(FILE, "charts/d‸b"), ["charts/db/Chart.yaml"]);
}

#[test]
fn depends_on_gets_the_other_units() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    assert_eq!(complete(&mut editor, PROD_UNITS, "- name: site", "- name: ‸"), ["flux-system", "site"]);
    assert_eq!(complete(&mut editor, PROD_UNITS, "- name: flux-system", "- fl‸"), ["flux-system", "site"]);
    assert_mentions(&editor.texts[PROD_UNITS], &["dependsOn:\n  - name: flux-system\n"]);

    let scratch = jobs();
    let mut editor = Editor::start(&scratch, "--offline");
    assert_eq!(complete(&mut editor, "units.yaml", "pivot: true", "p‸"), ["pivot"]);
    assert_eq!(editor.texts["units.yaml"], scratch.read("units.yaml"));
    assert_eq!(complete(&mut editor, "units.yaml", "\n      pivot: true", " [‸]"), ["pivot"]);
    assert_mentions(&editor.texts["units.yaml"], &["depends_on: [pivot]"]);
}
