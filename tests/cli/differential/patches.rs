//! Strategic merge and JSON patches, and the selectors that aim them.

use serde_json::{Value, json};

use super::dice::Dice;
use super::objects::{Bodies, CONTAINERS, Object};
use super::scalars::{annotations, anything, key, labels, map, scalar, text, word};
use super::tree::Layer;
use super::yaml;

pub fn add(layer: &mut Layer) {
    let dice = layer.dice;
    for _ in 0..dice.pick(&[0, 0, 1, 1, 2, 3]) {
        let preferred = layer.choose(|object| object.pod_path().is_some()).filter(|_| dice.chance(40));
        let Some(object) = preferred.or_else(|| layer.choose(|_| true)) else { return };
        if dice.chance(62) {
            add_merge(layer, &object)
        } else {
            add_operations(layer, &object)
        }
        layer.objects.iter_mut().filter(|other| other.kind == object.kind).for_each(|other| other.patched = true);
    }
}

/// Selects the object and no other of another name.
pub fn exact_selector(dice: &Dice, object: &Object) -> Value {
    let api_version = object.body["apiVersion"].as_str().unwrap();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    let selector = json!({"kind": object.kind, "name": object.name});
    let selector = dice.extend(selector, 30, json!({"group": group, "version": version}));
    object.namespace().map_or(selector.clone(), |namespace| dice.extend(selector, 30, json!({"namespace": namespace})))
}

/// Selects objects of its kind, perhaps not the object itself.
pub fn loose_selector(dice: &Dice, object: &Object) -> Value {
    let by_label = ["app", "!tier", "env=prod", "app!=alpha", "tier in (alpha, beta,dev)", "env notin (dev),app"];
    dice.extend(
        json!({"kind": object.kind}),
        22,
        json!({
            "name": dice.pick(&[".*", "web.*|x.*", "[a-m].*[0-9]", "web", "(pre-)?db-\\d+"]),
            "namespace": dice.pick(&["default", "team", "te.*|prod"]),
            "labelSelector": dice.pick(&by_label),
            "annotationSelector": dice.pick(&["note", "!owner"]),
        }),
    )
}

fn add_merge(layer: &mut Layer, object: &Object) {
    let dice = layer.dice;
    let mut patch =
        Object::new(object.body["apiVersion"].as_str().unwrap(), object.kind, object.name.clone(), object.namespace())
            .body;
    if dice.chance(3) && layer.objects.len() > 3 {
        patch["$patch"] = "delete".into();
        layer.objects.retain(|other| (other.kind, &other.name) != (object.kind, &object.name));
    } else {
        let bodies = Bodies { dice, known: &layer.objects, namespace: layer.namespace };
        patch = dice.extend(patch, 100, changes(&bodies, object));
        let metadata =
            json!({"labels": with_removal(dice, labels(dice)), "annotations": with_removal(dice, annotations(dice))});
        patch["metadata"] =
            dice.extend(dice.extend(patch["metadata"].take(), 30, metadata), 8, json!({"finalizers": ["e/f", "a/b"]}));
    }
    let mut entry = json!({});
    if object.repeated || dice.chance(40) {
        let is_exact = patch.get("$patch").is_some() || dice.chance(50);
        entry["target"] = if is_exact { exact_selector(dice, object) } else { loose_selector(dice, object) };
        patch["metadata"]["name"] = dice.unique("other").into();
        if is_exact && !object.repeated && dice.chance(15) {
            entry["options"] = json!({"allowNameChange": true});
        }
    }
    let text = if dice.chance(5) { yaml::json(&patch) } else { yaml::document(dice, &patch) };
    if entry.get("target").is_none() && dice.chance(30) {
        let name = layer.file("patch", "yaml", text);
        if dice.chance(80) {
            layer.push("patchesStrategicMerge", name);
        } else {
            layer.plugin("transformers", "PatchStrategicMergeTransformer", json!({"paths": [name]}));
        }
    } else {
        attach(layer, entry, text, ("patches", "PatchTransformer"));
    }
}

fn attach(layer: &mut Layer, mut entry: Value, text: String, (field, plugin): (&str, &str)) {
    let as_plugin = layer.dice.chance(8);
    if layer.dice.chance(50) {
        entry["path"] = layer.file("patch", if text.starts_with(['[', '{']) { "json" } else { "yaml" }, text).into();
    } else {
        entry[if as_plugin && field != "patches" { "jsonOp" } else { "patch" }] = text.into();
    }
    if as_plugin { layer.plugin("transformers", plugin, entry) } else { layer.push(field, entry) }
}

fn with_removal(dice: &Dice, mut map: Value) -> Value {
    match dice.between(0..=11) {
        0..=2 => *map.as_object_mut().unwrap().values_mut().next().unwrap() = Value::Null,
        3 => map["$patch"] = "replace".into(),
        _ => {}
    }
    map
}

/// Now and then puts a directive into a list that is merged by `key`, or takes an element's key away.
fn with_directive(dice: &Dice, mut list: Value, key: &str) -> Value {
    match dice.between(0..=39) {
        0..=4 => list[0] = json!({key: list[0][key], "$patch": "delete"}),
        5..=7 => list.as_array_mut().unwrap().push(json!({"$patch": "replace"})),
        8 => list[0]["$patch"] = dice.pick(&["replace", "merge"]).into(),
        9 => drop(list[0].as_object_mut().unwrap().remove(key)),
        10 => list = dice.pick(&[json!([]), Value::Null]),
        _ => {}
    }
    list
}

fn changes(bodies: &Bodies, object: &Object) -> Value {
    let dice = bodies.dice;
    match (object.kind, object.pod_path()) {
        ("ConfigMap", _) => {
            let data = map(dice, || if dice.chance(15) { scalar(dice) } else { text(dice).into() });
            json!({"data": with_removal(dice, data)})
        }
        ("Secret", _) => json!({"stringData": map(dice, || text(dice).into())}),
        ("Service", _) => json!({"spec": {"ports": with_directive(dice, bodies.ports("port"), "port")}}),
        ("ServiceAccount", _) => json!({"secrets": [{"name": bodies.name("Secret")}]}),
        ("Widget", _) => {
            // A value keeps its shape, because a patch that changes it is refused.
            let mut values = json!({dice.unique("new"): anything(dice, 2)});
            for (key, old) in object.body["spec"]["values"].as_object().unwrap() {
                values[key] = match old {
                    _ if dice.chance(15) => Value::Null,
                    Value::Object(_) if dice.chance(20) => json!({"$patch": "delete"}),
                    Value::Object(_) => with_removal(dice, json!({"added": scalar(dice)})),
                    Value::Array(_) => dice.repeat(0..=2, || scalar(dice)).into(),
                    _ => scalar(dice),
                };
            }
            json!({"spec": dice.extend(json!({"size": scalar(dice)}), 60, json!({"values": values}))})
        }
        (_, Some(path)) => {
            path.rsplit('/').filter(|key| !key.is_empty()).fold(pod_changes(bodies), |inner, key| json!({key: inner}))
        }
        _ => json!({"status": {"phase": scalar(dice)}}),
    }
}

fn pod_changes(bodies: &Bodies) -> Value {
    let dice = bodies.dice;
    let container = |name| {
        let container = if dice.chance(40) { bodies.container(name) } else { json!({"name": name}) };
        dice.extend(
            container,
            45,
            json!({
                "env": with_directive(dice, bodies.environment(), "name"),
                "ports": with_directive(dice, bodies.ports("containerPort"), "containerPort"),
            }),
        )
    };
    let containers = dice.several(1..=2, CONTAINERS).into_iter().map(container).collect();
    let pod = dice.extend(
        json!({"containers": with_directive(dice, containers, "name")}),
        25,
        json!({
            "volumes": with_directive(dice, bodies.volumes(), "name"),
            "nodeSelector": with_removal(dice, labels(dice)),
            "tolerations": [{"key": word(dice)}],
            "securityContext": dice.pick(&[Value::Null, json!({"$patch": "delete"}), json!({"fsGroup": 2})]),
        }),
    );
    dice.extend(pod, 2, json!({"$setElementOrder/containers": [{"name": "app"}], "$retainKeys": ["containers"]}))
}

fn add_operations(layer: &mut Layer, object: &Object) {
    let dice = layer.dice;
    let is_legacy = dice.chance(25);
    let is_exact = is_legacy || dice.chance(70);
    let mut body = if is_exact && (!object.patched || dice.chance(30)) { object.body.clone() } else { json!({}) };
    let mut operations: Vec<_> = dice.repeat(1..=3, || operations(dice, &mut body)).concat();
    if !is_legacy && dice.chance(25) {
        operations
            .push(json!({"op": "add", "path": "/metadata/annotations/example.com~1patched", "value": scalar(dice)}));
    }
    if is_exact && !object.repeated && dice.chance(6) {
        operations.push(json!({"op": "replace", "path": "/metadata/name", "value": dice.unique("renamed")}));
    }
    let operations = Value::from(operations);
    let text = if dice.chance(20) { yaml::json(&operations) } else { yaml::document(dice, &operations) };
    let entry = json!({"target": if is_exact { exact_selector(dice, object) } else { loose_selector(dice, object) }});
    attach(
        layer,
        entry,
        text,
        if is_legacy { ("patchesJson6902", "PatchJson6902Transformer") } else { ("patches", "PatchTransformer") },
    );
}

/// Operations that apply to `body`. What they touch is taken out of it, so that later ones keep away.
fn operations(dice: &Dice, body: &mut Value) -> Vec<Value> {
    let mut places = Vec::new();
    for section in ["spec", "data", "rules", "subjects"] {
        collect_pointers(&body[section], format!("/{section}"), &mut places);
    }
    let fresh = format!("/{}", dice.unique("extra"));
    let Some(path) = dice.choose(&places).filter(|_| dice.chance(75)) else {
        let follower = dice.pick(&[
            json!({
                "op": "add",
                "path": format!("{fresh}/list/{}", dice.pick(&["-", "0", "2", "-1", "01"])),
                "value": scalar(dice),
            }),
            json!({"op": "remove", "path": format!("{fresh}/list/{}", dice.pick(&["0", "-1"]))}),
            json!({"op": "replace", "path": format!("{fresh}/{}", key(dice)), "value": anything(dice, 1)}),
            json!({"op": "move", "from": format!("{fresh}/list/0"), "path": format!("{fresh}/a~0b")}),
            json!({"op": "copy", "from": format!("{fresh}/missing"), "path": format!("{fresh}/copied")}),
            json!({"op": "test", "path": format!("{fresh}/list"), "value": [1, "two"]}),
        ]);
        return vec![
            json!({"op": "add", "path": fresh, "value": {"list": [1, "two"], "any": anything(dice, 2)}}),
            follower,
        ];
    };
    let old = body.pointer_mut(path).unwrap().take();
    let is_free = path.contains("/values/") || path.starts_with("/data/");
    let in_a_list = path.rsplit('/').next().unwrap().parse::<u32>().is_ok();
    vec![match (&old, dice.between(0..=9)) {
        (_, 0) => json!({"op": "copy", "from": path, "path": fresh}),
        (_, 1) if !in_a_list && !path.ends_with("name") => json!({"op": "move", "from": path, "path": fresh}),
        (_, 2) if !in_a_list && !path.ends_with("name") => json!({"op": "remove", "path": path}),
        (Value::Array(items), _) if !items.is_empty() => {
            json!({"op": "add", "path": format!("{path}/{}", dice.pick(&["-", "0"])), "value": items[0]})
        }
        (Value::Object(_), _) => {
            json!({"op": dice.pick(&["add", "replace"]), "path": format!("{path}/added"), "value": text(dice)})
        }
        (Value::String(_), _) if !is_free => json!({"op": "replace", "path": path, "value": word(dice)}),
        (Value::Array(_), _) => json!({"op": "add", "path": format!("{path}/-"), "value": scalar(dice)}),
        _ => json!({"op": "replace", "path": path, "value": scalar(dice)}),
    }]
}

fn collect_pointers(value: &Value, path: String, places: &mut Vec<String>) {
    for (key, item) in value.as_object().into_iter().flatten() {
        collect_pointers(item, format!("{path}/{}", key.replace('~', "~0").replace('/', "~1")), places);
    }
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        collect_pointers(item, format!("{path}/{index}"), places);
    }
    if !value.is_null() && path.rfind('/') != Some(0) {
        places.push(path);
    }
}
