//! The reports for GitLab, JUnit and code scanning.

use super::{child, cluster};
use crate::fixtures::{config_map, rows};
use crate::support::{Scratch, assert_golden};

fn with_a_strange_name() -> Scratch {
    cluster(&(config_map("'<a&{0}>', namespace: apps", "") + &child("one", "")))
}

#[test]
fn a_gitlab_fingerprint_survives_a_move_down_the_file() {
    let scratch = with_a_strange_name();
    let before = scratch.on_flux("check -o gitlab").json();
    assert_eq!(
        rows(&before, &["check_name", "severity", "location"]),
        [r#"invalid-name major {"lines":{"begin":4},"path":"root/objects.yaml"}"#]
    );
    scratch.write("root/objects.yaml", "# a comment\n".to_owned() + &scratch.read("root/objects.yaml"));
    assert_eq!(scratch.on_flux("check -o gitlab").json()[0]["fingerprint"], before[0]["fingerprint"]);
}

#[test]
fn junit_has_a_test_for_each_unit() {
    assert_golden("check/junit.xml", &with_a_strange_name().on_flux("check -r -o junit").findings());
}

#[test]
fn a_brace_starts_no_placeholder_in_sarif() {
    let report = with_a_strange_name().on_flux("check -o sarif").json();
    let text = report["runs"][0]["results"][0]["message"]["text"].as_str().unwrap();
    assert!(text.contains("{{0}}") && !text.replace("{{", "").replace("}}", "").contains(['{', '}']), "{text}");
}
