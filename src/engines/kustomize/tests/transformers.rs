//! Images, labels, replicas and vars.

use serde_json::json;

use super::{field, transform, try_transform};

const DEPLOYMENT: &str = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 1}}";

#[test]
fn an_images_entry_changes_the_parts_that_it_names() {
    for (image, entry, expected) in [
        ("app:1", "name: app, newName: other", "other:1"),
        ("app:1@sha256:0a", "name: app, newTag: v2", "app:v2"),
        ("app:1", "name: app, digest: 'sha256:0b'", "app@sha256:0b"),
        ("app:1", "name: app, newTag: v2, digest: 'sha256:0b'", "app:v2@sha256:0b"),
        ("host:5000/app", "name: 'host:5000/app', newTag: v2", "host:5000/app:v2"),
        ("team/app:1", "name: app, newTag: v2", "team/app:1"),
        // The name is a regex.
        ("axb:1", "name: a.b, newTag: v2", "axb:v2"),
        // Both of kustomize's filters add the suffix.
        ("app:1", "name: app, tagSuffix: -x", "app:1-x-x"),
    ] {
        let pod = format!(
            "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{image: '{image}'}}]}}}}"
        );
        let objects = transform(&[&pod], &format!("images: [{{{entry}}}]"));
        assert_eq!(field(&objects, "Pod", "/spec/containers/0/image"), expected, "{image} with {entry}");
    }
}

#[test]
fn images_change_in_the_containers_of_any_kind_but_not_in_ephemeral_ones() {
    let object = "{apiVersion: v1, kind: Box, metadata: {name: a},
      deep: {initContainers: [{image: app}], ephemeralContainers: [{image: app}], image: app}}";
    assert_eq!(
        field(&transform(&[object], "images: [{name: app, newTag: v2}]"), "Box", "/deep"),
        json!({"initContainers": [{"image": "app:v2"}], "ephemeralContainers": [{"image": "app"}], "image": "app"})
    );
}

#[test]
fn labels_reach_templates_and_selectors_only_when_asked() {
    let places = ["/metadata/labels/a", "/spec/template/metadata/labels/a", "/spec/selector/matchLabels/a"];
    for (option, expected) in [
        ("", [true, false, false]),
        ("includeTemplates: true", [true, true, false]),
        ("includeSelectors: true", [true, true, true]),
    ] {
        let objects = transform(&[DEPLOYMENT], &format!("labels: [{{pairs: {{a: b}}, {option}}}]"));
        assert_eq!(places.map(|place| field(&objects, "Deployment", place) == "b"), expected, "{option}");
    }
}

#[test]
fn replicas_find_an_object_by_an_earlier_name_and_must_find_one() {
    let objects = transform(&[DEPLOYMENT], "namePrefix: p-\nreplicas: [{name: web, count: 3}]");
    assert_eq!(field(&objects, "Deployment", "/spec/replicas"), 3);
    let error = try_transform(&[DEPLOYMENT], "replicas: [{name: other, count: 3}]").unwrap_err();
    assert!(error.message.ends_with("named `other`"), "{}", error.message);
}

#[test]
fn a_lone_var_keeps_its_type_and_unlisted_fields_are_left() {
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: a},
      spec: {hostname: $(N), containers: [{args: [$(N), n=$(N), $$(N), $(OTHER)]}]}}";
    let var =
        "{name: 'N', objref: {apiVersion: apps/v1, kind: Deployment, name: web}, fieldref: {fieldPath: spec.replicas}}";
    assert_eq!(
        field(&transform(&[DEPLOYMENT, pod], &format!("vars: [{var}]")), "Pod", "/spec"),
        json!({"hostname": "$(N)", "containers": [{"args": [1, "n=1", "$(N)", "$(OTHER)"]}]})
    );
}
