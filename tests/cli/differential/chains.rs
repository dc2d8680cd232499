//! Patches and replacements that work on the same few fields, one after the other.
//!
//! What a step writes depends on the style and type that the step before left in the field, which no output shows
//! until both meet. In a large tree they seldom do.

use serde_json::{Value, json};

use super::dice::Dice;
use super::scalars::{scalar, short};
use super::tree::Layer;
use super::yaml;

const KEYS: &[&str] = &["a", "b", "c"];

/// Values that read differently inside `{...}` than in a block.
const STYLE_SENSITIVE: &[&str] = &["", "", "", "2001-02-03T04:05:06Z", "1:30", "a,b", "two\nlines\n", "\tone\ntwo"];

pub fn add(layer: &mut Layer) {
    let dice = layer.dice;
    // Kept close to what the steps so far have made of it, so that most of their paths exist.
    let mut spec = json!({"a": shape(dice, 2), "b": shape(dice, 2), "c": shape(dice, 1)});
    let data =
        json!({"text": text(dice), "scalar": scalar(dice), "map": {"a": shape(dice, 1)}, "list": [shape(dice, 1)]});
    let (target, source) = (object("Widget", &spec), object("Source", &data));
    let file = match dice.between(0..=9) {
        0 => yaml::json(&json!({"apiVersion": "v1", "kind": "List", "items": [target, source]})),
        1 => yaml::document(dice, &json!({"apiVersion": "v1", "kind": "WidgetList", "items": [target, source]})),
        _ => format!("{}---\n{}", yaml::document(dice, &target), yaml::document(dice, &source)),
    };
    let name = layer.file("objects", "yaml", file);
    layer.push("resources", name);

    // Only `transformers` run in the order written.
    for _ in 0..dice.between(2..=5) {
        let patch = match dice.between(0..=9) {
            0..=3 => json_patch(dice, &mut spec),
            4..=5 => merge_patch(dice, &mut spec),
            _ => {
                let settings = json!({"replacements": [replacement(dice, &mut spec, &data)]});
                layer.plugin("transformers", "ReplacementTransformer", settings);
                continue;
            }
        };
        let path = layer.file("patch", "yaml", yaml::document(dice, &patch));
        layer.plugin("transformers", "PatchTransformer", json!({"path": path, "target": {"kind": "Widget"}}));
    }
}

fn object(kind: &str, spec: &Value) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "chain"}, "spec": spec})
}

fn text(dice: &Dice) -> &'static str {
    if dice.chance(65) { dice.pick(STYLE_SENSITIVE) } else { short(dice) }
}

fn shape(dice: &Dice, depth: u32) -> Value {
    match dice.between(0..=if depth == 0 { 5 } else { 9 }) {
        0..=1 => json!({}),
        2 => json!([]),
        3..=5 => scalar(dice),
        6..=8 => dice.several(1..=2, KEYS).into_iter().map(|key| (key, shape(dice, depth - 1))).collect(),
        _ => dice.repeat(1..=2, || shape(dice, depth - 1)).into(),
    }
}

/// The keys and indexes that lead to a field of `spec`, and the field. A collection often gets a new null for this.
fn some_field<'a>(dice: &Dice, spec: &'a mut Value) -> (Vec<String>, &'a mut Value) {
    let (mut path, mut field) = (Vec::new(), spec);
    while (field.is_object() || field.is_array()) && (path.is_empty() || dice.chance(80)) {
        let (part, child) = match field {
            Value::Array(items) => {
                let index = dice.between(0..=items.len() as u32) as usize;
                items.resize(items.len().max(index + 1), Value::Null);
                (index.to_string(), &mut items[index])
            }
            map => {
                let key = dice.pick(KEYS);
                (key.to_owned(), &mut map[key])
            }
        };
        path.push(part);
        field = child;
    }
    (path, field)
}

fn json_patch(dice: &Dice, spec: &mut Value) -> Value {
    if dice.chance(40) {
        return json!([{"op": "add", "path": "/elsewhere", "value": 1}]);
    }
    let (path, field) = some_field(dice, spec);
    let (pointer, value) = (format!("/spec/{}", path.join("/")), shape(dice, 1));
    let operation = if field.is_null() { "add" } else { "replace" };
    *field = value.clone();
    if dice.chance(20) {
        *field = json!({});
        return json!([
            {"op": operation, "path": pointer, "value": {"gone": value}},
            {"op": "remove", "path": format!("{pointer}/gone")},
        ]);
    }
    json!([{"op": operation, "path": pointer, "value": value}])
}

fn merge_patch(dice: &Dice, spec: &mut Value) -> Value {
    let key = dice.pick(KEYS);
    object("Widget", &json!({key: merged_change(dice, &mut spec[key])}))
}

/// A patch for `field` that keeps its shape, since kustomize refuses one that does not.
fn merged_change(dice: &Dice, field: &mut Value) -> Value {
    match field {
        Value::Object(_) if dice.chance(15) => json!({}),
        Value::Object(map) if dice.chance(20) => {
            std::mem::take(map).into_iter().map(|(key, _)| (key, Value::Null)).collect()
        }
        Value::Object(_) => {
            let key = dice.pick(KEYS);
            json!({key: merged_change(dice, &mut field[key])})
        }
        _ => {
            *field = match field {
                Value::Array(_) => dice.repeat(0..=2, || shape(dice, 0)).into(),
                Value::Null => shape(dice, 1),
                _ => scalar(dice),
            };
            field.clone()
        }
    }
}

fn replacement(dice: &Dice, spec: &mut Value, data: &Value) -> Value {
    let (path, field) = some_field(dice, spec);
    let targets = json!([{
        "select": {"kind": "Widget"},
        "fieldPaths": [format!("spec.{}", path.join("."))],
        "options": {"create": true},
    }]);
    if dice.chance(25) {
        *field = "text".into();
        return json!({"sourceValue": text(dice), "targets": targets});
    }
    let is_scalar = field.is_string() || field.is_number();
    let key =
        dice.pick(if is_scalar { &["text", "scalar"] } else { &["text", "text", "text", "scalar", "map", "list"][..] });
    *field = data[key].clone();
    json!({"source": {"kind": "Source", "fieldPath": format!("spec.{key}")}, "targets": targets})
}
