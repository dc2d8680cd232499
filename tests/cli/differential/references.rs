//! `replacements` and `vars`, which copy a field of one object into others.

use serde_json::{Value, json};

use super::dice::Dice;
use super::objects::{Object, VARIABLES};
use super::patches::exact_selector;
use super::tree::Layer;
use super::yaml;

pub fn add_replacements(layer: &mut Layer) {
    let dice = layer.dice;
    while dice.chance(22) {
        let Some(source) = layer.choose(|object| !object.repeated) else { return };
        let targets = dice.repeat(1..=2, || {
            let patched = if dice.chance(50) { layer.choose(|object| object.patched) } else { None };
            target(dice, &patched.or_else(|| layer.choose(|_| true)).unwrap())
        });
        let mut replacement = json!({"source": source_field(dice, &source), "targets": targets});
        if dice.chance(20) {
            replacement = json!({"sourceValue": dice.pick(&["fixed", "7", "true", "", ""]), "targets": targets});
        }
        match dice.between(0..=9) {
            0 => layer.plugin("transformers", "ReplacementTransformer", json!({"replacements": [replacement]})),
            1..=2 => {
                let content = if dice.chance(50) { json!([replacement]) } else { replacement };
                let path = layer.file("replacement", "yaml", yaml::document(dice, &content));
                layer.push("replacements", json!({"path": path}));
            }
            _ => layer.push("replacements", replacement),
        }
    }
}

/// Declares each variable at most once in a tree, as kustomize demands.
pub fn add_variable(layer: &mut Layer, index: usize) {
    let dice = layer.dice;
    let (Some(name), Some(object)) = (VARIABLES.get(index), layer.choose(|object| !object.repeated)) else { return };
    let mut reference = json!({"apiVersion": object.body["apiVersion"], "kind": object.kind, "name": object.name});
    if let Some(namespace) = object.namespace() {
        reference["namespace"] = namespace.into();
    }
    let paths = [
        ("metadata.name", "/metadata/name"),
        ("spec.replicas", "/spec/replicas"),
        ("spec.ports[0].port", "/spec/ports/0/port"),
    ];
    let present: Vec<_> = paths.into_iter().filter(|(_, pointer)| object.body.pointer(pointer).is_some()).collect();
    let field = json!({"fieldref": {"fieldpath": dice.pick(&present).0}});
    layer.push("vars", dice.extend(json!({"name": name, "objref": reference}), 70, field));
}

fn source_field(dice: &Dice, object: &Object) -> Value {
    let paths = [
        "metadata.name",
        "kind",
        "spec.replicas",
        "spec.ports.0.port",
        "spec.size",
        "data.a",
        "spec.template.spec.containers.0.image",
    ];
    let exists = |path: &&str| {
        object.body.pointer(&format!("/{}", path.replace('.', "/"))).is_some_and(|value| !value.is_null())
    };
    let source = exact_selector(dice, object);
    let source =
        dice.extend(source, 80, json!({"fieldPath": dice.pick(&paths.into_iter().filter(exists).collect::<Vec<_>>())}));
    dice.extend(source, 15, json!({"options": {"delimiter": dice.pick(&["-", ":", "."]), "index": 0}}))
}

fn target(dice: &Dice, object: &Object) -> Value {
    let anywhere = [
        "metadata.annotations.copied",
        "metadata.labels.[example.com/from]",
        "extra.list.0",
        "extra.items.[name=a].value",
    ];
    let mut created: Vec<_> = anywhere.map(str::to_owned).into();
    let mut existing = Vec::new();
    if let Some(pod) = object.pod_path() {
        let pod = pod[1..].replace('/', ".");
        created.push(format!("{pod}.containers.[name=app].env.[name=B].value"));
        created.push(format!("{pod}.containers.*.workingDir"));
        created.push(format!("{pod}.securityContext.runAsGroup"));
        existing.extend([format!("{pod}.containers.0.image"), format!("{pod}.containers.*.image")]);
    }
    for file in ["config.json", "config.yaml"].into_iter().filter(|file| object.body["data"].get(file).is_some()) {
        existing.push(format!("data.{}.server.host", file.replace('.', "\\.")));
    }
    if let Some(path) = dice.choose(&existing).filter(|_| dice.chance(if object.patched { 15 } else { 70 })) {
        let options = json!({"options": {"delimiter": dice.pick(&[":", "/"]), "index": dice.pick(&[-1, 0, 1, 5])}});
        return dice.extend(json!({"select": exact_selector(dice, object), "fieldPaths": [path]}), 50, options);
    }
    let select = match dice.between(0..=5) {
        0 => json!({"kind": object.kind, "labelSelector": dice.pick(&["app", "!env"])}),
        1..=2 => json!({"kind": object.kind}),
        _ => exact_selector(dice, object),
    };
    let target = json!({"select": select, "fieldPaths": dice.several(1..=2, &created), "options": {"create": true}});
    dice.extend(
        target,
        15,
        json!({"reject": [dice.pick(&[json!({"name": object.name}), json!({"namespace": "team"})])]}),
    )
}
