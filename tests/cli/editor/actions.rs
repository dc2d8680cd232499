//! Quick fixes and previews.

use serde_json::{Value, json};

use super::client::Editor;
use super::{JOB, JOB_TEXT, PROD_UNITS, RELEASE, SITE, fleet, jobs};
use crate::fixtures::rows;
use crate::support::{assert_mentions, objects};

/// Makes a mistake, and returns the edit of the action whose title starts with `title`.
#[track_caller]
fn fix_for(editor: &mut Editor, title: &str, file: &str, old: &str, new: &str) -> Option<Value> {
    let actions = editor.ask("codeAction", file, old, new);
    assert!(!editor.diagnostics(file).is_empty(), "{new} raises nothing");
    let action = actions.as_array().unwrap().iter().find(|it| it["title"].as_str().unwrap().starts_with(title))?;
    Some(action["edit"]["changes"][editor.uri(file).as_str()][0].clone())
}

#[track_caller]
fn assert_corrects(editor: &mut Editor, file: &str, right: &str, wrong: &str) {
    let edit = fix_for(editor, "Change to", file, right, wrong);
    editor.apply(file, &edit.unwrap_or_else(|| panic!("no fix for {wrong}: {:#?}", editor.diagnostics(file))));
    assert_mentions(&editor.texts[file], &[right]);
    assert_eq!(editor.findings(), [""; 0], "{wrong}");
}

#[test]
fn a_did_you_mean_is_taken() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    for (file, right, wrong) in [
        (JOB, "backoffLimit", "backof‸Limit"),
        (JOB, "kind: Job", "kind: J‸ov"),
        (SITE, "${DOMAIN}", "${DOM‸IAN}"),
        (RELEASE, "replicas", "rep‸lica"),
        (RELEASE, "tag:", "ta‸gs:"),
        (RELEASE, "kind: ConfigMap\n    name: shop-values", "kind: ConfigMap‸\n    name: shop-valeus"),
        (PROD_UNITS, "- name: site", "- name: si‸tes"),
        (PROD_UNITS, "postBuild", "post‸Biuld"),
        ("charts/web/templates/web.yaml", "| quote", "| qu‸oet"),
    ] {
        assert_corrects(&mut editor, file, right, wrong);
    }
    let scratch = jobs();
    let mut editor = Editor::start(&scratch, "--offline");
    for (right, wrong) in [("script:", "scr‸pit:"), ("pivot: true", "pi‸vto: true"), ("[job]", "[j‸obs]")] {
        assert_corrects(&mut editor, "units.yaml", right, wrong);
    }
}

#[test]
fn a_finding_is_silenced_by_a_comment_with_the_files_own_line_ends() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.set(JOB, &JOB_TEXT.replace('\n', "\r\n"));
    let edit = fix_for(&mut editor, "Allow `schema`", JOB, "backoffLimit", "backof‸Limit").unwrap();
    editor.apply(JOB, &edit);
    assert_mentions(&editor.texts[JOB], &["spec:\r\n  # unitize: allow schema\r\n  backofLimit: 2\r\n"]);
    assert_eq!(editor.findings(), [""; 0]);
}

#[test]
fn no_comment_is_offered_that_would_change_a_value_or_silence_nothing() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    let in_block = "command:\n        - |\n          echo one\n          echo ${‸NOTHING}\n";
    let container = format!("\n      - name: main\n        image: app\n        {in_block}");
    assert_eq!(fix_for(&mut editor, "Allow", JOB, " [{name: main, image: 'app:1'}]\n", &container), None);
    assert_eq!(fix_for(&mut editor, "Allow", "apps/site/kustomization.yaml", "job.yaml", "‸gone.yaml"), None);
}

/// Runs the source action with this title, and returns the text of the file that the editor is asked to open.
#[track_caller]
fn preview(editor: &mut Editor, title: &str, file: &str) -> String {
    let actions = editor.ask("codeAction", file, "", "‸");
    let command = &actions.as_array().unwrap().iter().find(|action| action["title"] == title).unwrap()["command"];
    let result = editor.request("workspace/executeCommand", command.clone());
    let shown = editor.received.iter().rfind(|message| message["method"] == "window/showDocument").unwrap();
    let path = lsp_types::Url::parse(shown["params"]["uri"].as_str().unwrap()).unwrap().to_file_path().unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), result);
    result.as_str().unwrap().to_owned()
}

#[test]
fn a_file_shows_what_it_renders_to_with_secrets_masked() {
    const TITLE: &str = "Show what this file renders to";
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline --cluster prod");
    editor.edit(SITE, "www.", "shop.");
    let text = preview(&mut editor, TITLE, SITE);
    assert_mentions(&text, &["# Kustomization unit site in prod\n", "host: shop.prod.example"]);
    assert!(!text.contains("hunter2") && !text.contains("open-sesame"), "{text}");
    for (file, kinds) in [
        (SITE, &["ConfigMap", "Secret"][..]),
        ("apps/site/kustomization.yaml", &["ConfigMap", "Secret", "Job"]),
        (RELEASE, &["HelmRelease", "ConfigMap"]),
        ("charts/web/values.yaml", &["ConfigMap"]),
    ] {
        assert_eq!(rows(&json!(objects(&preview(&mut editor, TITLE, file))), &["kind"]), kinds, "{file}");
    }
    let text = preview(&mut editor, TITLE, PROD_UNITS);
    assert!(text.contains("DOMAIN: prod.example") && !text.contains("hunter2"), "{text}");
}

#[test]
fn a_file_shows_the_diff_of_its_units_against_head() {
    const TITLE: &str = "Show its diff against HEAD";
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit(RELEASE, "replicas: 2", "replicas: 3");
    assert_mentions(&preview(&mut editor, TITLE, SITE), &["No difference"]);
    editor.edit(SITE, "www.", "shop.");
    editor.edit(SITE, "open-sesame", "open-barley");
    let text = preview(&mut editor, TITLE, SITE);
    assert_mentions(&text, &["www.prod.example", "shop.staging.example", "Secret"]);
    assert!(!text.contains("replicas") && !text.contains("open-"), "{text}");
    assert_eq!(scratch.git(&["status", "--porcelain", "--ignored"]), "");
}
