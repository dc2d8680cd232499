//! The keywords that a JSON Schema keeps from the CRD that it was made from.

use foldhash::HashSet;
use serde_json::Value as Json;

/// Whether the server takes a null here: as a value, or by putting the default in its place.
pub fn takes_null(schema: &Json) -> bool {
    schema["nullable"] == true || schema.get("default").is_some()
}

/// The server fills in a default before it looks for the required fields.
pub fn has_default(schema: &Json, property: &str) -> bool {
    schema["properties"][property].get("default").is_some()
}

/// Whether the schema has `x-kubernetes-preserve-unknown-fields`. The programs that convert CRDs forbid unknown fields
/// in every object that has `properties`, even one with this keyword.
pub fn keeps_unknown_fields(schema: &Json) -> bool {
    schema["x-kubernetes-preserve-unknown-fields"] == true
}

/// What is wrong with `items` by the schema's `x-kubernetes-list-type`.
pub fn list_complaint(schema: &Json, items: &[Json]) -> Option<String> {
    let keys = schema["x-kubernetes-list-map-keys"].as_array().into_iter().flatten().filter_map(Json::as_str);
    let (identities, complaint): (HashSet<String>, _) = match schema["x-kubernetes-list-type"].as_str()? {
        "set" => (items.iter().map(Json::to_string).collect(), "must not have an item twice".into()),
        "map" => {
            let identity = |item: &Json| {
                let value_of = |key| item.get(key).unwrap_or(&schema["items"]["properties"][key]["default"]).clone();
                Json::from_iter(keys.clone().map(value_of)).to_string()
            };
            let names = keys.clone().collect::<Vec<_>>().join("` and `");
            (items.iter().map(identity).collect(), format!("must not have two items with the same `{names}`"))
        }
        _ => return None,
    };
    (identities.len() < items.len()).then_some(complaint)
}
