//! Generated ConfigMaps and Secrets: their data and the hash on their names.

use serde_json::json;

use super::{build, field, try_build};

fn config_map_name(settings: &str) -> serde_json::Value {
    field(&build(&format!("configMapGenerator: [{{{settings}}}]"), &[]), "ConfigMap", "/metadata/name")
}

#[test]
fn the_hash_depends_on_the_data_and_not_on_name_or_labels() {
    assert_eq!(config_map_name("name: a, literals: [a=1]"), "a-h29d89cmmt");
    assert_eq!(config_map_name("name: b, literals: [a=1], options: {labels: {x: z}}"), "b-h29d89cmmt");
    assert_ne!(config_map_name("name: a, literals: [a=2]"), "a-h29d89cmmt");
    assert_eq!(config_map_name("name: a, literals: [a=1], options: {disableNameSuffixHash: true}"), "a");
}

#[test]
fn the_hash_is_of_the_patched_data() {
    let kustomization = "configMapGenerator: [{name: a, literals: [a=0]}]
patches: [{target: {name: a}, patch: '- {op: replace, path: /data/a, value: \"1\"}'}]";
    assert_eq!(field(&build(kustomization, &[]), "ConfigMap", "/metadata/name"), "a-h29d89cmmt");
}

#[test]
fn the_hash_of_a_secret_depends_on_its_type() {
    let name = |settings: &str| {
        let objects = build(&format!("secretGenerator: [{{name: a, literals: [a=1], {settings}}}]"), &[]);
        field(&objects, "Secret", "/metadata/name")
    };
    assert_eq!(name(""), name("type: Opaque"));
    assert_ne!(name(""), name("type: other"));
}

#[test]
fn an_env_file_keeps_quotes_and_trailing_comments() {
    let text = "\u{FEFF}A=\"x\"\r\n# comment\n\n  B=b # note\nC=a=b\nBARE\n";
    let objects = build("configMapGenerator: [{name: a, envs: [.env]}]", &[(".env", text)]);
    assert_eq!(field(&objects, "ConfigMap", "/data"), json!({"A": "\"x\"", "B": "b # note", "C": "a=b", "BARE": ""}));
}

#[test]
fn a_literal_loses_one_matching_pair_of_quotes() {
    let objects = build("configMapGenerator:\n- name: a\n  literals:\n  - a=\"'x'\"\n  - b='x\"", &[]);
    assert_eq!(field(&objects, "ConfigMap", "/data"), json!({"a": "'x'", "b": "'x\""}));
}

#[test]
fn a_key_may_not_come_from_two_sources() {
    let outcome = try_build("configMapGenerator: [{name: a, envs: [.env], literals: [A=2]}]", &[(".env", "A=1")]);
    assert_eq!(outcome.unwrap_err().message, "the key `A` appears twice");
}

#[test]
fn a_long_secret_is_wrapped_at_70_characters() {
    let objects = build("secretGenerator: [{name: a, files: [key=file]}]", &[("file", &"\0".repeat(54))]);
    assert_eq!(field(&objects, "Secret", "/data/key"), format!("{}\nAA\n", "A".repeat(70)));
}

#[test]
fn merge_keeps_the_old_data_and_replace_only_the_old_labels() {
    let base = "configMapGenerator: [{name: a, literals: [kept=1, both=1], options: {labels: {from: base}}}]";
    for (behavior, data) in [("merge", json!({"kept": "1", "both": "2"})), ("replace", json!({"both": "2"}))] {
        let overlay =
            format!("resources: [base]\nconfigMapGenerator: [{{name: a, behavior: {behavior}, literals: [both=2]}}]");
        let objects = build(&overlay, &[("base/kustomization.yaml", base)]);
        assert_eq!(field(&objects, "ConfigMap", "/data"), data);
        assert_eq!(field(&objects, "ConfigMap", "/metadata/labels/from"), "base");
    }
}
