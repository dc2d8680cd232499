//! Refusals that need no API server to see. `apiserver_diff` has the whole table.

use super::verdicts;
use crate::diff_effects::between;
use crate::fixtures::{object, secret};

#[test]
fn a_refusal_names_its_field() {
    let stored = |name| format!("versions: [{{name: {name}, storage: true}}]");
    for (api_version, kind, old, new, field) in [
        ("apps/v1", "Deployment", "", "strategy: {type: Recreate}", "spec.strategy.type"),
        ("apps/v1", "StatefulSet", "", "updateStrategy: {type: OnDelete}", "spec.updateStrategy.type"),
        ("v1", "Service", "clusterIP: None", "type: NodePort", "spec.type"),
        ("apiextensions.k8s.io/v1", "CustomResourceDefinition", &stored("v1"), &stored("v2"), "spec.versions[name=v1]"),
    ] {
        let [old, new] = [old, new].map(|spec| object(api_version, kind, "web", &format!("spec: {{{spec}}}")));
        assert_eq!(verdicts(&between(&old, &new, "", "")), [format!(r#"refused web ["{field}"]"#)]);
    }
}

#[test]
fn flux_removes_a_key_that_leaves_string_data() {
    let [old, new] = ["a: x, b: z", "a: x"].map(|data| secret("login", data) + "immutable: true\n");
    assert_eq!(verdicts(&between(&old, &new, "", "")), [r#"refused login ["stringData.b"]"#]);
}

#[test]
fn a_custom_resource_is_held_to_the_transition_rules_of_its_definition() {
    let fields = "zone: {type: string, x-kubernetes-validations: [rule: self == oldSelf]}, \
                  size: {type: integer, x-kubernetes-validations: [rule: self >= oldSelf]}";
    let schema = format!("{{type: object, properties: {{spec: {{type: object, properties: {{{fields}}}}}}}}}");
    let version = format!("{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}");
    let spec = format!("spec: {{group: example.com, names: {{kind: Box}}, versions: [{version}]}}");
    let definition = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "boxes.example.com", &spec);
    let with = |spec: &str| definition.clone() + &object("example.com/v1", "Box", "web", &format!("spec: {{{spec}}}"));
    for (new, spec, expected) in [
        ("zone: b, size: 2", "", r#"refused web ["spec.zone"]"#),
        ("zone: b, size: 2", "force: true", r#"recreate web ["spec.zone"]"#),
        ("zone: a, size: 1", "", r#"refused web ["spec.size"]"#),
        ("zone: a, size: 3", "", "update web"),
        ("size: 2", "", "update web"),
    ] {
        assert_eq!(verdicts(&between(&with("zone: a, size: 2"), &with(new), spec, "")), [expected], "{new}");
    }
}
