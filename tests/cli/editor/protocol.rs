//! The life of the server, and what must not end it.

use serde_json::{Value, json};

use super::client::Editor;
use super::{JOB, JOB_TEXT, SITE, SITE_TEXT, fleet};
use crate::support::{Scratch, assert_mentions};

#[test]
fn the_exit_status_says_whether_shutdown_came_first_and_no_temporary_file_stays() {
    let (scratch, temporary) = (fleet(), Scratch::new(&[]));
    let count_temporary = || std::fs::read_dir(temporary.path("")).unwrap().count();
    let mut editor = Editor::start_with(&scratch, "--offline", |command| _ = command.env("TMPDIR", temporary.path("")));
    editor.edit(JOB, "backoffLimit", "backofLimit");
    assert_eq!(count_temporary(), usize::from(cfg!(unix)));
    assert_eq!(editor.request("shutdown", Value::Null), Value::Null);
    assert_eq!(editor.exchange("textDocument/hover", json!({}))["error"]["code"], -32600);
    assert_eq!((editor.exit(), count_temporary()), (0, 0));
    assert_eq!(Editor::start(&scratch, "--offline").exit(), 1);
    assert_eq!(scratch.line("server").status, 1);
}

#[test]
fn a_bad_message_gets_an_error_and_the_next_one_an_answer() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    for body in ["{", "[1]", "{\"id\": {}}", ""] {
        editor.send(body);
    }
    for bytes in [
        &b"Content-Length: 2\r\n\r\n\xff\xfe"[..],
        b"Content-Length: many\r\n\r\n{}",
        b"Content-Length: 99999999999999\r\n\r\n{}",
        b"noise\n",
    ] {
        editor.send_bytes(bytes);
    }
    editor.notify("textDocument/didOpen", json!({"textDocument": 1}));
    editor.notify("no/such", json!({}));
    assert_eq!(editor.exchange("no/such", json!({}))["error"]["code"], -32601);
    assert_eq!(editor.exchange("textDocument/hover", json!({"position": "x"}))["error"]["code"], -32602);
    assert_eq!(editor.received.iter().filter(|message| message["error"]["code"] == -32700).count(), 7);
    editor.edit(JOB, "backoffLimit", "backofLimit");
    assert_eq!(editor.findings(), [format!("{JOB} schema")]);
}

#[test]
fn every_position_has_an_answer() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline --no-helm --cluster prod");
    let lines = ["é: &a '😀${É}$<'\r", "b: [*a, \"$\", {c: }]", "---", "dependsOn: [é, $]$"];
    editor.set("notes.yaml", &lines.join("\n"));
    for line in 0..=lines.len() {
        for character in 0..22 {
            let params = json!({"textDocument": {"uri": editor.uri("notes.yaml")}, "position": {"line": line, "character": character}});
            for method in ["hover", "definition", "completion"] {
                editor.request(&format!("textDocument/{method}"), params.clone());
            }
        }
    }
    let untitled = json!({"textDocument": {"uri": "untitled:one"}, "position": {"line": 0, "character": 0}});
    assert_eq!(editor.request("textDocument/hover", untitled), Value::Null);
}

#[test]
fn a_huge_file_is_a_finding() {
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline");
    editor.set(SITE, &format!("{SITE_TEXT}#{}\n", "x".repeat(33 << 20)));
    assert_mentions(&format!("{:?}", editor.received), &["over the limit of 32 MiB"]);
    editor.set(SITE, SITE_TEXT);
    editor.set(JOB, JOB_TEXT);
    assert_eq!(editor.findings(), [""; 0]);
}

#[test]
fn a_wrong_flag_is_shown_once_and_a_folder_without_units_is_only_logged() {
    let sent = |editor: &Editor, method: &str| {
        let messages = editor.received.iter().filter(|message| message["method"] == method);
        messages.map(|message| message["params"]["message"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let scratch = fleet();
    let mut editor = Editor::start(&scratch, "--offline --cluster prd");
    editor.set(JOB, JOB_TEXT);
    editor.set(JOB, JOB_TEXT);
    assert_eq!(sent(&editor, "window/showMessage"), ["unitize: there is no cluster `prd`\nhelp: did you mean `prod`?"]);

    let scratch = Scratch::new(&[]);
    let mut editor = Editor::start(&scratch, "--offline");
    editor.set("notes.yaml", "a: b\n");
    assert_eq!(sent(&editor, "window/showMessage"), [""; 0]);
    assert_mentions(&sent(&editor, "window/logMessage")[0], &["there is no units.yaml"]);
}

#[test]
fn decrypting_and_reading_stdin_are_refused() {
    let scratch = Scratch::new(&[]);
    assert_mentions(&scratch.line("server --sops decrypt").refusal(), &["never decrypts"]);
    assert_mentions(&scratch.line("server -f -").refusal(), &["it carries the protocol"]);
}
