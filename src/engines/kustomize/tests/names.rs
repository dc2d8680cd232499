//! Prefixes, namespaces, and the references that follow a name.

use serde_json::json;

use super::{build, field, transform};

const ACCOUNT: &str = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web}}";
const POD: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: web}, spec: {serviceAccountName: web, serviceAccount: web}}";

#[test]
fn only_the_fields_in_the_table_follow_a_name() {
    let objects = transform(&[ACCOUNT, POD], "namePrefix: p-");
    assert_eq!(field(&objects, "Pod", "/spec"), json!({"serviceAccountName": "p-web", "serviceAccount": "web"}));
}

#[test]
fn a_reference_does_not_reach_another_kind_or_namespace() {
    let elsewhere = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: web, namespace: other}}";
    let objects = transform(&[elsewhere, POD], "namePrefix: p-");
    assert_eq!(field(&objects, "Pod", "/metadata/name"), "p-web");
    assert_eq!(field(&objects, "Pod", "/spec/serviceAccountName"), "web");
}

#[test]
fn in_a_diamond_each_side_refers_to_its_own_copy() {
    let files = [
        ("base/objects.yaml", &*format!("{ACCOUNT}\n---\n{POD}")),
        ("base/kustomization.yaml", "resources: [objects.yaml]"),
        ("left/kustomization.yaml", "{resources: [../base], namePrefix: left-}"),
        ("right/kustomization.yaml", "{resources: [../base], namePrefix: right-}"),
    ];
    let objects = build("resources: [left, right]", &files);
    let pods = objects.iter().filter(|object| object.text_at(&["kind"]) == "Pod");
    let accounts: Vec<_> = pods.map(|pod| pod.text_at(&["spec", "serviceAccountName"])).collect();
    assert_eq!(accounts, ["left-web", "right-web"]);
}

#[test]
fn references_follow_a_rename_under_patches_but_not_under_patches_json_6902() {
    let entry =
        "{target: {kind: ServiceAccount, name: web}, patch: '- {op: replace, path: /metadata/name, value: new}'}";
    for (list, expected) in [("patches", "new"), ("patchesJson6902", "web")] {
        let objects = transform(&[ACCOUNT, POD], &format!("{list}: [{entry}]"));
        assert_eq!(field(&objects, "Pod", "/spec/serviceAccountName"), expected, "{list}");
    }
}

#[test]
fn a_namespace_takes_no_prefix_but_is_renamed_by_namespace() {
    let namespace = ["{apiVersion: v1, kind: Namespace, metadata: {name: old}}"];
    assert_eq!(field(&transform(&namespace, "namePrefix: p-"), "Namespace", "/metadata"), json!({"name": "old"}));
    assert_eq!(field(&transform(&namespace, "namespace: new"), "Namespace", "/metadata"), json!({"name": "new"}));
}

#[test]
fn namespace_moves_the_subjects_that_are_in_the_build_or_called_default() {
    let binding = "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: web}, subjects: [
      {kind: ServiceAccount, name: web}, {kind: User, name: default}, {kind: ServiceAccount, name: outsider}]}";
    let objects = transform(&[ACCOUNT, binding], "namespace: shop");
    let namespaces = [0, 1, 2].map(|index| field(&objects, "RoleBinding", &format!("/subjects/{index}/namespace")));
    assert_eq!(namespaces, [json!("shop"), json!("shop"), json!(null)]);
}
