//! Findings as the user types.

use serde_json::json;

use super::client::Editor;
use super::{JOB, JOB_TEXT, PROD_UNITS, RELEASE, SITE, SITE_TEXT, fleet};
use crate::support::assert_mentions;

const NONE: [&str; 0] = [];

#[test]
fn unsaved_text_is_checked_and_closing_it_goes_back_to_the_disk() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.set(JOB, JOB_TEXT);
    assert_eq!(editor.findings(), NONE);
    editor.edit(JOB, "backoffLimit", "backofLimit");
    assert_eq!(editor.findings(), [format!("{JOB} schema")]);
    let finding = editor.diagnostics(JOB)[0].clone();
    assert_eq!((editor.text_in(JOB, &finding["range"]).as_str(), &finding["severity"]), ("backofLimit", &json!(1)));
    assert_mentions(
        finding["message"].as_str().unwrap(),
        &["did you mean `backoffLimit`?", "unit site in prod, staging"],
    );
    let page = lsp_types::Url::parse(finding["codeDescription"]["href"].as_str().unwrap()).unwrap();
    assert_mentions(&std::fs::read_to_string(page.to_file_path().unwrap()).unwrap(), &["**schema**"]);
    editor.close(JOB);
    editor.wait_until(|editor| editor.findings().is_empty());
    assert_eq!(scratch.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_finding_is_in_the_file_at_fault_which_need_not_be_open() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit(PROD_UNITS, "DOMAIN", "REGION");
    assert_eq!(editor.findings(), [format!("{SITE} render-error")]);
    assert_eq!(editor.text_in(SITE, &editor.diagnostics(SITE)[0]["range"]), "${DOMAIN}");
    editor.edit(PROD_UNITS, "REGION", "DOMAIN");
    assert_eq!(editor.findings(), NONE);
}

#[test]
fn a_file_that_was_never_saved_is_in_its_folder() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    let file = "apps/shop/new folder/jöb [1].yaml";
    editor.set(file, &JOB_TEXT.replace("warm-up", "Warm_Up"));
    assert_eq!(editor.findings(), [format!("{file} invalid-name")]);
}

#[test]
fn while_a_file_does_not_parse_the_rest_of_its_unit_keeps_its_findings() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit(JOB, "backoffLimit", "backofLimit");
    for (old, new) in [("data:", "data: {"), ("data: {", "data: {[")] {
        editor.edit(SITE, old, new);
        assert_eq!(editor.findings(), [format!("{JOB} schema"), format!("{SITE} render-error")]);
    }
    // The finding was made on another text, so its place no longer holds.
    editor.edit(JOB, "backofLimit", "backoffLimit");
    assert_eq!(editor.findings(), [format!("{SITE} render-error")]);
    editor.set(SITE, SITE_TEXT);
    assert_eq!(editor.findings(), NONE);
}

#[test]
fn findings_stay_while_the_file_that_defines_their_unit_does_not_parse() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline --cluster prod");
    editor.edit(JOB, "backoffLimit", "backofLimit");
    editor.edit(PROD_UNITS, "prune: true", "prune: 'true");
    assert_eq!(editor.findings(), [format!("{JOB} schema"), format!("{PROD_UNITS} render-error")]);
}

#[test]
fn a_checkout_is_noticed() {
    let scratch = fleet();
    scratch.edit(JOB, "backoffLimit", "backofLimit");
    let mut editor = Editor::start(&scratch, "--offline");
    editor.wait_until(|editor| editor.findings() == [format!("{JOB} schema")]);
    scratch.git(&["checkout", "--", "."]);
    editor.wait_until(|editor| editor.findings().is_empty());
    scratch.write("apps/shop/job.yaml", JOB_TEXT.replace("warm-up", "Warm_Up"));
    editor.wait_until(|editor| editor.findings() == ["apps/shop/job.yaml invalid-name"]);
}

#[test]
fn newer_edits_overtake_older_ones() {
    const EDITS: usize = 200;
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    for limit in 0..EDITS {
        editor.type_text(JOB, &JOB_TEXT.replace("backoffLimit: 2", &format!("backofLimit: {limit}")));
    }
    editor.set(JOB, JOB_TEXT);
    assert_eq!(editor.findings(), NONE);
    let published = editor.received.iter().filter(|message| message["method"] == "textDocument/publishDiagnostics");
    let published: Vec<_> = published.map(|message| message.to_string()).collect();
    assert!(published.len() < EDITS, "every edit was checked to the end");
    assert!(published.iter().all(|message| !message.contains("stopped")), "{published:#?}");
}

#[test]
fn positions_count_utf16_units_on_lines_that_end_in_crlf() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    let text =
        JOB_TEXT.replace("image: 'app:1'", "args: ['é日😀'], image: 'app:1', workingDri: /").replace('\n', "\r\n");
    editor.set(JOB, &format!("# 😀\r\n{text}"));
    let range = json!({"start": {"line": 9, "character": 64}, "end": {"line": 9, "character": 74}});
    assert_eq!(editor.diagnostics(JOB)[0]["range"], range);
    assert_eq!(editor.text_in(JOB, &range), "workingDri");
    let change = json!({"range": range, "text": "workingDir"});
    let document = json!({"uri": editor.uri(JOB), "version": 1000});
    editor.notify("textDocument/didChange", json!({"textDocument": document, "contentChanges": [change]}));
    editor.wait_until(|editor| editor.findings().is_empty());
}

#[test]
fn the_settings_file_counts_before_it_is_saved() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit(RELEASE, "replicas: 2", "replica: 2");
    assert_eq!(editor.findings(), [format!("{RELEASE} unused-value")]);
    editor.set(".unitize.yaml", "version: 1\nallow: [unused-value]\n");
    assert_eq!(editor.findings(), NONE);
}

#[test]
#[cfg(unix)]
fn a_buffer_that_is_opened_through_a_symlink_is_the_same_file() {
    let scratch = fleet();
    std::os::unix::fs::symlink(scratch.path("apps/site"), scratch.path("link")).unwrap();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.edit("link/job.yaml", "backoffLimit", "backofLimit");
    assert_eq!(editor.findings(), ["link/job.yaml schema"]);
}
