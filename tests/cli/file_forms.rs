//! Files as editors and Windows save them.

use crate::fixtures::{config_map, on_kube_job, one_unit, substituting};
use crate::support::{Scratch, assert_mentions};

const FILES: [(&str, &str); 6] = [
    ("units.yaml", "units:\n  first:\n    kustomization_spec: {path: ./mes été}\n    vars:\n      A: é\n"),
    (
        "flux.yaml",
        "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata:\n  name: second\nspec:\n  path: ./mes été\n  \
         nameSuffix: -two\n  postBuild:\n    substitute:\n      A: a\n",
    ),
    ("mes été/kustomization.yaml", "resources:\n- map é.yaml\npatches:\n- path: patch.yaml\n"),
    (
        "mes été/map é.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  text: |\n    ${A}\n    ${B}\n",
    ),
    ("mes été/patch.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: web\ndata:\n  added: ü\n"),
    ("vars.yaml", "B: 004\n"),
];

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{FEFF}{text}").encode_utf16().flat_map(bytes).collect()
}

fn forms(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = text.replace('\n', "\r\n");
    let mut json = Vec::new();
    let mut printer =
        serde_json::Serializer::with_formatter(&mut json, serde_json::ser::PrettyFormatter::with_indent(b"\t"));
    serde::Serialize::serialize(&crate::support::objects(&text.replace("004", "'004'"))[0], &mut printer).unwrap();
    vec![
        ("byte order mark", format!("\u{FEFF}{text}").into()),
        ("CRLF", windows.clone().into()),
        ("UTF-16 LE", utf16(&windows, u16::to_le_bytes)),
        ("UTF-16 BE", utf16(text, u16::to_be_bytes)),
        ("leading ---", format!("---\n{text}").into()),
        ("trailing ---", format!("{text}---\n").into()),
        ("doubled ---", format!("{text}---\n---\n").into()),
        ("comments", format!("# one\n\n{text}# two").into()),
        ("JSON with tabs", json),
    ]
}

#[test]
fn each_form_of_each_file_gives_the_clean_result() {
    let scratch = Scratch::new(&FILES);
    let render = || scratch.line("render -f units.yaml -f flux.yaml --vars vars.yaml");
    let expected = render().success();
    assert_mentions(&expected, &["é\n    004\n", "web-two", "added: ü"]);
    for (path, _) in FILES {
        let clean = scratch.read(path);
        for (form, bytes) in forms(&clean) {
            scratch.write(path, bytes);
            let outcome = render();
            assert_eq!(outcome.stdout, expected, "{path} with {form}: {}", outcome.stderr);
        }
        scratch.write(path, clean);
    }
}

#[test]
fn what_cannot_be_read_is_named() {
    let scratch = one_unit("", "");
    let latin1 = b"kind: ConfigMap\nmetadata: {name: caf\xE9}\n".to_vec();
    let unmarked = utf16("kind: ConfigMap\n", u16::to_le_bytes)[2..].to_vec();
    for (bytes, parts) in [
        (latin1, ["UTF-8", "app/objects.yaml:2:21"]),
        (unmarked, ["byte order mark", "app/objects.yaml:1:2"]),
        (b"metadata:\n\tname: web\n".to_vec(), ["tab", "app/objects.yaml:2:1"]),
        ("kind: Pod\nmetadata:\n  name:\u{A0}web\n".into(), ["no-break space", "app/objects.yaml:3:3"]),
        ("a: b\nkind:\u{A0}Pod\nc: d\n".into(), ["no-break space", "app/objects.yaml:"]),
        (b"```yaml\nkind: Pod\n```\n".to_vec(), ["Markdown fence", "app/objects.yaml:1:1"]),
    ] {
        scratch.write("app/objects.yaml", bytes);
        assert_mentions(&scratch.on_flux("render").refusal(), &parts);
    }
}

#[test]
fn a_secret_in_an_unknown_encoding_is_not_quoted() {
    let scratch = one_unit("", "");
    let secret = utf16(r#"{"data": {"a": "QQQ"}, "kind": "Secret"}"#, u16::to_le_bytes);
    scratch.write("app/objects.yaml", &secret[2..]);
    let error = scratch.on_flux("render").refusal();
    assert!(error.contains("byte order mark") && !error.contains('Q'), "{error}");
}

#[test]
fn a_dotenv_file_takes_export_quotes_and_comments() {
    let scratch = one_unit(&config_map("web", "all: '<${A}|${B}|${C}|${D}|${E}>'"), &substituting(""));
    let text = "# settings\nexport A=one two # note\nB=\"x\\\"y\"\n\nC='$HOME\\n'\nD = a=b\nE=\n";
    for bytes in [
        text.into(),
        text.replace('\n', "\r\n").into(),
        format!("\u{FEFF}{text}").into(),
        utf16(text, u16::to_le_bytes),
    ] {
        scratch.write(".env", bytes);
        assert_eq!(scratch.on_flux("render --vars .env").objects()[0]["data"]["all"], r#"<one two|x"y|$HOME\n|a=b|>"#);
    }
    scratch.write(".env", "A=1\nB=\"hunter2\n");
    let error = scratch.on_flux("render --vars .env").refusal();
    assert!(error.contains(".env:2:3") && !error.contains("hunter2"), "{error}");
}

#[test]
fn a_script_with_crlf_is_kept_and_warned_of() {
    let scratch = on_kube_job("units:\n  a: {unit_templates: [job], script: a.sh}\n");
    scratch.write("a.sh", "set -e\r\ndate\r\n");
    let outcome = scratch.line("render");
    assert_mentions(&outcome.stderr, &["CRLF", "a.sh:1:7"]);
    assert_eq!(crate::shipped::only(&outcome.objects(), "ConfigMap")["data"]["kube-job.sh"], "set -e\r\ndate\r\n");
}

#[test]
fn what_a_doubled_separator_hides_from_kustomize_is_pointed_out() {
    let scratch = one_unit(&config_map("web", ""), "");
    let operations = "- {op: add, path: /data/a, value: b}\n";
    let kustomization = "resources: [objects.yaml]\npatches: [{path: patch.yaml, target: {name: web}}]\n";
    for (path, text) in [("app/patch.yaml", operations), ("app/kustomization.yaml", kustomization)] {
        scratch.write("app/patch.yaml", format!("# note\n---\n{operations}---\n"));
        scratch.write("app/kustomization.yaml", kustomization);
        assert_eq!(scratch.on_flux("render").stderr, "");
        scratch.write(path, format!("---\n---\n{text}"));
        assert_mentions(&scratch.on_flux("render").stderr, &["never read", &format!("{path}:3:1")]);
    }
}
