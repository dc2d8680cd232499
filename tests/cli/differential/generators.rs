//! ConfigMap and Secret generators.

use serde_json::{Value, json};

use super::objects::Object;
use super::scalars::{annotations, key, labels, short, text};
use super::tree::Layer;

pub fn add(layer: &mut Layer) {
    let dice = layer.dice;
    let inherited = layer.choose(|object| ["ConfigMap", "Secret"].contains(&object.kind) && !object.repeated);
    if let Some(object) = inherited.filter(|_| dice.chance(45)) {
        add_generator(layer, &object, Some(dice.pick(&["merge", "merge", "replace"])));
    }
    for _ in 0..dice.pick(&[0, 0, 1, 1, 2]) {
        let kind = dice.pick(&["ConfigMap", "ConfigMap", "Secret"]);
        let object = Object::new("v1", kind, dice.unique("made"), layer.namespace);
        add_generator(layer, &object, dice.chance(10).then_some("create"));
        layer.objects.push(object);
    }
    if dice.chance(12) {
        layer.kustomization["generatorOptions"] = options(layer);
    }
}

fn add_generator(layer: &mut Layer, object: &Object, behavior: Option<&str>) {
    let dice = layer.dice;
    let mut settings = dice.extend(sources(layer), 25, json!({"options": options(layer)}));
    if let Some(behavior) = behavior {
        settings["behavior"] = behavior.into();
    }
    if object.kind == "Secret" {
        settings = dice.extend(settings, 30, json!({"type": dice.pick(&["Opaque", "example.com/token"])}));
    }
    let mut identity = json!({"name": object.name});
    if let Some(namespace) = object.namespace() {
        identity["namespace"] = namespace.into();
    }
    if dice.chance(12) {
        settings["metadata"] = identity;
        layer.plugin("generators", &format!("{}Generator", object.kind), settings);
    } else {
        let field = if object.kind == "Secret" { "secretGenerator" } else { "configMapGenerator" };
        layer.push(field, dice.extend(settings, 100, identity));
    }
}

fn sources(layer: &mut Layer) -> Value {
    let (dice, mut settings) = (layer.dice, json!({}));
    if dice.chance(80) {
        let mut keys = dice.repeat(1..=3, || key(dice));
        keys.sort_unstable();
        keys.dedup();
        let literal = |key| format!("{key}={quote}{}{quote}", text(dice), quote = dice.pick(&["", "", "", "\"", "'"]));
        settings["literals"] = keys.into_iter().map(literal).collect();
    }
    if dice.chance(30) {
        let content = if dice.chance(20) { vec![0xff; dice.between(1..=120) as usize] } else { text(dice).into() };
        let name = layer.file("content", "txt", content);
        settings["files"] = json!([if dice.chance(40) { format!("renamed={name}") } else { name }]);
    }
    if dice.chance(20) {
        let value = format!("VALUE={}", short(dice));
        let lines = [&value, "# a remark", "", "  INDENTED=x ", "QUOTED=\"a b\"", "EMPTY=", "SUM=a=b # kept"];
        let content = dice.several(1..=5, &lines).join(dice.pick(&["\n", "\n", "\r\n"]));
        settings["envs"] = json!([layer.file("settings", "env", content)]);
    }
    settings
}

fn options(layer: &Layer) -> Value {
    let dice = layer.dice;
    dice.extend(
        json!({}),
        40,
        json!({
            "labels": labels(dice),
            "annotations": annotations(dice),
            "disableNameSuffixHash": dice.chance(70),
            "immutable": dice.chance(70),
        }),
    )
}
