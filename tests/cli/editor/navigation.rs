//! Hover and go to definition.

use super::client::Editor;
use super::{JOB, PROD_UNITS, RELEASE, SITE, fleet, jobs, unit};
use crate::support::assert_mentions;

#[track_caller]
fn hover(editor: &mut Editor, file: &str, marked: &str) -> String {
    editor.ask_at("hover", file, marked)["contents"]["value"].as_str().unwrap_or_default().to_owned()
}

#[test]
fn a_placeholder_shows_its_value_in_each_cluster_and_where_it_is_set() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    let expected = "`DOMAIN`\n\n\
        - `unit site in prod`: `prod.example`, from `unit` at `clusters/prod/apps.yaml:14:7`\n\
        - `unit site in staging`: `staging.example`, from `unit` at `clusters/staging/apps.yaml:14:7`";
    assert_eq!(hover(&mut editor, SITE, "${DOM‸AIN}"), expected);
    assert_eq!(hover(&mut editor, SITE, "w‸ww"), "");
    // The unit no longer renders, which is when the user asks.
    editor.edit(PROD_UNITS, "DOMAIN", "DOMAINE");
    assert_mentions(&hover(&mut editor, SITE, "${DOM‸AIN}"), &["prod`: not set", "`staging.example`"]);
}

#[test]
fn no_answer_shows_a_secret() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    assert_mentions(&hover(&mut editor, SITE, "${TO‸KEN}"), &["`***` (secret)", "clusters/prod/apps.yaml:15:7"]);
    editor.ask("completion", SITE, "${DOMAIN}", "${‸DOMAIN}");
    editor.edit(SITE, "fixed: open-sesame", "fixed: *open-sesame");
    assert_eq!(editor.findings(), [format!("{SITE} render-error")]);
    let received = format!("{:?}", editor.received);
    assert!(!received.contains("hunter2") && !received.contains("open-sesame"), "{received}");
}

#[test]
fn a_chart_value_shows_its_default_and_its_comment() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    assert_mentions(&hover(&mut editor, RELEASE, "repl‸icas"), &["# How many pods run", "replicas: 1"]);
    editor.edit(RELEASE, "tag: '1.4'", "repository: shop");
    assert_mentions(&hover(&mut editor, RELEASE, "‸repository: shop"), &["# Without the registry", "repository: web"]);
}

#[test]
fn a_finding_shows_the_explanation_of_its_rule() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit(JOB, "warm-up", "Warm_Up");
    let explanation = scratch.line("rule invalid-name").success();
    assert_mentions(&hover(&mut editor, JOB, "Wa‸rm_Up"), &[explanation.split_once(": ").unwrap().1]);
}

#[test]
fn references_of_a_flux_repository_lead_to_their_definitions() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    let sources = ["prod", "staging"].map(|name| format!("clusters/{name}/flux-system/gotk-sync.yaml flux-system"));
    for (file, marked, expected) in [
        (SITE, "${DO‸MAIN}", &["clusters/prod/apps.yaml DOMAIN", "clusters/staging/apps.yaml DOMAIN"][..]),
        (PROD_UNITS, "./apps/si‸te", &["apps/site/kustomization.yaml"]),
        (PROD_UNITS, "./apps/sh‸op", &[RELEASE]),
        (PROD_UNITS, "- name: si‸te", &["clusters/prod/apps.yaml site"]),
        (PROD_UNITS, "    name: flux-‸system", &[&sources[0]]),
        (PROD_UNITS, "prune: tr‸ue", &[]),
        ("apps/site/kustomization.yaml", "- j‸ob.yaml", &[JOB]),
        (RELEASE, "kind: Git‸Repository", &[&sources[0], &sources[1]]),
        (RELEASE, "name: shop-val‸ues", &["apps/shop/values.yaml shop-values"]),
        (RELEASE, "./charts/w‸eb", &["charts/web/Chart.yaml"]),
        (RELEASE, "ta‸g:", &["charts/web/values.yaml tag"]),
    ] {
        assert_eq!(editor.definitions(file, marked), expected, "{marked}");
    }
}

#[test]
fn references_in_a_file_that_no_unit_reads_are_taken_as_written() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline --cluster prod");
    editor.set("draft.yaml", &unit("draft", "apps/site", "  dependsOn:\n  - name: shop\n"));
    for (marked, expected) in [
        ("./apps/si‸te", "apps/site/kustomization.yaml"),
        ("name: sh‸op", "clusters/prod/apps.yaml shop"),
        ("source‸Ref", "clusters/prod/flux-system/gotk-sync.yaml flux-system"),
    ] {
        assert_eq!(editor.definitions("draft.yaml", marked), [expected], "{marked}");
    }
}

#[test]
fn references_of_a_units_file_lead_to_their_definitions() {
    let scratch = jobs();
    let mut editor = Editor::start(&scratch, "--offline");
    for (marked, expected) in [
        ("scripts/hel‸lo.sh", "scripts/hello.sh"),
        ("piv‸ot: true", "units.yaml pivot"),
        ("./kube‸-job", "kube-job/kustomization.yaml"),
    ] {
        assert_eq!(editor.definitions("units.yaml", marked), [expected], "{marked}");
    }
}
