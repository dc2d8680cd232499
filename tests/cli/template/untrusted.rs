//! A chart is somebody else's input. `benches/charts.rs` has the cases that take long to refuse.

use super::{CHART_YAML, archive};
use crate::support::{Scratch, assert_mentions};

const ABOUT: (&str, &str) = ("web/Chart.yaml", CHART_YAML.1);

fn refusal_of(bytes: Vec<u8>) -> String {
    let scratch = Scratch::new(&[]);
    scratch.write("web.tgz", bytes);
    let message = scratch.line("template web.tgz --output-dir out").refusal();
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 1);
    message
}

#[test]
fn an_archive_cannot_name_a_place_outside() {
    for name in ["web/../../x.yaml", "web/templates/../../../x.yaml", r"web\..\..\x.yaml", "web//x.yaml", "web/c:/x"] {
        assert_mentions(&refusal_of(archive(&[ABOUT, (name, "a: 1")])), &["web.tgz", "leads outside the chart"]);
    }
    let renamed = archive(&[("web/Chart.yaml", "name: ../x\nversion: 1.0.0\n"), ("web/templates/a.yaml", "a: 1")]);
    assert_mentions(&refusal_of(renamed), &["Chart.yaml:1:7", "must not be a path"]);
}

#[test]
fn an_archive_cannot_expand_without_bound() {
    let large = " ".repeat(6 << 20);
    assert_mentions(&refusal_of(archive(&[ABOUT, ("web/large", &large)])), &["`large`", "5 MiB"]);
    let mut nested = archive(&[ABOUT]);
    for _ in 0..40 {
        nested = archive(&[(ABOUT.0, ABOUT.1.as_bytes()), ("web/charts/web.tgz", &nested)]);
    }
    assert_mentions(&refusal_of(nested), &["nested more than 32 levels"]);
}

#[test]
fn a_cut_archive_is_refused() {
    let whole = archive(&[ABOUT, ("web/templates/a.yaml", "a: 1")]);
    assert_mentions(&refusal_of(whole[..whole.len() / 2].to_vec()), &["not a whole tar archive"]);
}

#[test]
#[cfg(unix)]
fn a_symlink_leads_outside_only_below_the_root() {
    let scratch = Scratch::new(&[ABOUT, ("web/templates/a.yaml", "a: {{ .Files.Get `link` }}"), ("own.txt", "mine")]);
    std::os::unix::fs::symlink("../own.txt", scratch.path("web/link")).unwrap();
    assert_mentions(&scratch.line("template web").refusal(), &["web/link", "--root"]);
    assert_mentions(&scratch.line("template web --root .").success(), &["a: mine"]);
}

#[test]
fn a_schema_finds_references_in_its_chart_and_in_no_other_file() {
    let scratch = Scratch::new(&[
        ABOUT,
        ("web/schemas/port.json", r#"{"$id": "http://127.0.0.1:1/port", "type": "integer"}"#),
        ("web/schemas/near.json", r#"{"type": "boolean"}"#),
        ("own.json", "{}"),
    ]);
    let refusal = |reference: &str| {
        let schema =
            format!(r#"{{"$id": "http://127.0.0.1:1/top", "properties": {{"a": {{"$ref": "{reference}"}}}}}}"#);
        scratch.write("web/values.schema.json", schema);
        scratch.line("template web --offline --set a=x").refusal()
    };
    assert_mentions(&refusal("http://127.0.0.1:1/port"), &["must be integer", "web/schemas/port.json:1:"]);
    assert_mentions(&refusal("schemas/near.json"), &["must be boolean"]);
    assert_mentions(&refusal("http://127.0.0.1:1/other"), &["--offline", "values.schema.json:1:"]);
    assert_mentions(&refusal(&format!("file://{}", scratch.path("own.json").display())), &["may read no other file"]);
}
