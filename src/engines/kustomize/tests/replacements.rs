//! What a replacement writes, and where.

use serde_json::{Value, json};

use super::{field, try_transform};
use crate::base::diag::Result;

/// The `spec` of an object after `value` is written to the fields that `target` names.
fn replaced(spec: &str, value: &str, target: &str) -> Result<Value> {
    let object = format!("apiVersion: v1\nkind: Box\nmetadata: {{name: a}}\nspec: {spec}");
    let entry = format!("{{sourceValue: '{value}', targets: [{{select: {{kind: Box}}, {target}}}]}}");
    Ok(field(&try_transform(&[&object], &format!("replacements: [{entry}]"))?, "Box", "/spec"))
}

#[test]
fn a_field_keeps_its_type_and_a_new_one_takes_it_from_the_text() {
    let target = "fieldPaths: [spec.text, spec.number, spec.new], options: {create: true}";
    assert_eq!(replaced("{text: a, number: 1}", "7", target).unwrap(), json!({"text": "7", "number": 7, "new": 7}));
    assert!(replaced("{number: 1}", "word", "fieldPaths: [spec.number]").is_err());
}

#[test]
fn a_missing_field_is_an_error_without_create() {
    let error = replaced("{a: b}", "x", "fieldPaths: [spec.new]").unwrap_err();
    assert_eq!(error.message, "the target has no field `spec.new`");
}

#[test]
fn an_index_outside_the_parts_prepends_or_appends() {
    for (index, expected) in [(-1, "x/a/b"), (1, "a/x"), (5, "a/b/x")] {
        let target = format!("fieldPaths: [spec.path], options: {{delimiter: /, index: {index}}}");
        assert_eq!(replaced("{path: a/b}", "x", &target).unwrap()["path"], expected);
    }
}

#[test]
fn a_filter_is_an_unanchored_regex() {
    let spec = "[{name: app, v: old}, {name: my-app-init, v: old}, {name: db, v: old}]";
    let items = replaced(spec, "new", "fieldPaths: ['spec.[name=app].v']").unwrap();
    assert_eq!([0, 1, 2].map(|index| &items[index]["v"]), ["new", "new", "old"]);
}

#[test]
fn a_path_goes_on_into_json_in_a_string() {
    let spec = replaced(r#"{file: '{"port": 80, "host": "old"}'}"#, "new", "fieldPaths: [spec.file.host]").unwrap();
    assert_eq!(spec["file"], r#"{"host":"new","port":80}"#);
}

#[test]
fn empty_text_in_a_new_field_is_null_in_a_block_and_text_in_a_flow_map() {
    let target = "fieldPaths: [spec.new], options: {create: true}";
    assert_eq!(replaced("\n  a: 1", "", target).unwrap(), json!({"a": 1, "new": null}));
    assert_eq!(replaced("{a: 1}", "", target).unwrap(), json!({"a": 1, "new": ""}));
}

#[test]
fn a_rejected_object_is_left_alone() {
    assert_eq!(replaced("{a: old}", "new", "reject: [{name: a}], fieldPaths: [spec.a]").unwrap()["a"], "old");
}
