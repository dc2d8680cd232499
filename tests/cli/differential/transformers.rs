//! The transformers that have a field of their own, their plugin forms, and the options of the top layer.

use serde_json::{Value, json};

use super::dice::Dice;
use super::objects::IMAGES;
use super::scalars::{annotations, labels, short, word};
use super::tree::Layer;
use super::yaml;

pub fn add(layer: &mut Layer) {
    let dice = layer.dice;
    let label_entry = || {
        let entry = dice.extend(
            json!({"pairs": labels(dice)}),
            45,
            json!({"includeSelectors": dice.chance(75), "includeTemplates": dice.chance(75)}),
        );
        dice.extend(entry, 10, json!({"fields": [{"kind": "Widget", "path": "spec/extraLabels", "create": true}]}))
    };
    let fields = json!({
        "namespace": dice.pick(&["prod", "team", "default", "a-b"]),
        "namePrefix": dice.pick(&["pre-", "a", "dev-"]),
        "nameSuffix": dice.pick(&["-v2", "-s", "0"]),
        "labels": dice.repeat(1..=2, label_entry),
        "commonLabels": labels(dice),
        "commonAnnotations": annotations(dice),
        "images": dice.repeat(1..=2, || image(dice)),
    });
    layer.kustomization = dice.extend(layer.kustomization.take(), 24, fields);
    let scalable = layer.choose(|object| ["Deployment", "StatefulSet", "ReplicaSet"].contains(&object.kind));
    if let Some(object) = scalable.filter(|_| dice.chance(25)) {
        let replica = json!({"name": object.name, "count": dice.between(0..=9)});
        if dice.chance(80) {
            layer.push("replicas", replica);
        } else {
            let specs = json!([{"kind": object.kind, "path": "spec/replicas", "create": true}]);
            layer.plugin("transformers", "ReplicaCountTransformer", json!({"replica": replica, "fieldSpecs": specs}));
        }
    }
    while dice.chance(15) {
        let (kind, settings) = plugin(dice);
        layer.plugin("transformers", kind, settings);
    }
    if dice.chance(12) {
        let name = layer.file("configuration", "yaml", yaml::document(dice, &configuration(dice)));
        layer.push("configurations", name);
    }
}

fn image(dice: &Dice) -> Value {
    let name = if dice.chance(10) { "team.app" } else { dice.pick(IMAGES) };
    let image = dice.extend(json!({"name": name}), 50, json!({"newName": dice.pick(IMAGES), "newTag": short(dice)}));
    dice.extend(image, 12, json!({"digest": "sha256:ffff", "tagSuffix": "-debug"}))
}

fn plugin(dice: &Dice) -> (&'static str, Value) {
    let names = json!([dice.extend(
        json!({"path": "metadata/name"}),
        40,
        json!({"kind": dice.pick(&["Deployment", "ConfigMap"])})
    )]);
    let maps = |field: &str| {
        let specs = [
            json!({"path": format!("metadata/{field}"), "create": dice.chance(70)}),
            json!({"group": "apps", "path": format!("spec/template/metadata/{field}"), "create": true}),
            json!({"kind": "Service", "version": "v1", "path": "spec/selector"}),
            json!({"kind": "Widget", "path": "spec/containers[]/tags", "create": true}),
        ];
        dice.several(1..=3, &specs)
    };
    match dice.between(0..=6) {
        0 => ("PrefixTransformer", json!({"prefix": "p-", "fieldSpecs": names})),
        1 => ("SuffixTransformer", json!({"suffix": "-q", "fieldSpecs": names})),
        2 => ("PrefixSuffixTransformer", json!({"prefix": "r-", "suffix": "-t", "fieldSpecs": names})),
        3 => ("LabelTransformer", json!({"labels": labels(dice), "fieldSpecs": maps("labels")})),
        4 => ("AnnotationsTransformer", json!({"annotations": annotations(dice), "fieldSpecs": maps("annotations")})),
        5 => (
            "ImageTagTransformer",
            dice.extend(
                json!({"imageTag": image(dice)}),
                50,
                json!({"fieldSpecs": [{"kind": "Widget", "path": "spec/image"}]}),
            ),
        ),
        _ => (
            "NamespaceTransformer",
            dice.extend(
                json!({"metadata": {"name": dice.unique("plugin"), "namespace": word(dice)}}),
                60,
                json!({
                    "unsetOnly": dice.chance(60),
                    "setRoleBindingSubjects": dice.pick(&["defaultOnly", "allServiceAccounts", "none"]),
                    "fieldSpecs": [{"path": "metadata/namespace", "create": true}],
                }),
            ),
        ),
    }
}

/// Teaches the transformers about the custom kind.
fn configuration(dice: &Dice) -> Value {
    let widget = |path: &str, create: bool| json!([{"kind": "Widget", "path": path, "create": create}]);
    let secret_path = dice.pick(&["spec/secretRef/name", "spec/secretRef"]);
    let references = json!({"nameReference": [
        {"kind": "Secret", "version": "v1", "fieldSpecs": widget(secret_path, false)},
        {"kind": "ConfigMap", "fieldSpecs": widget("spec/settings", false)},
    ]});
    dice.extend(
        references,
        40,
        json!({
            "commonLabels": widget("spec/selector", true),
            "commonAnnotations": widget("spec/template/annotations", true),
            "images": widget("spec/image", false),
            "namespace": widget("spec/targetNamespace", true),
            "namePrefix": widget("spec/address", false),
            "varReference": widget("spec/address", false),
        }),
    )
}

pub fn add_output_options(top: &mut Layer) {
    let dice = top.dice;
    let order = dice.pick(&[
        json!({"order": "fifo"}),
        json!({"order": "fifo"}),
        json!({"order": "legacy"}),
        json!({
            "order": "legacy",
            "legacySortOptions": {"orderFirst": ["Widget", "Service"], "orderLast": ["ConfigMap"]},
        }),
    ]);
    let metadata = dice.several(1..=2, &["originAnnotations", "transformerAnnotations", "managedByLabel"]);
    top.kustomization =
        dice.extend(top.kustomization.take(), 14, json!({"sortOptions": order, "buildMetadata": metadata}));
}
