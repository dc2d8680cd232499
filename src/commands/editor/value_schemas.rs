//! Reads the keys that a chart's `values.schema.json` knows, and what it says of them.

use foldhash::HashSet;
use serde_json::Value as Json;

use super::cursor::ITEM;

/// One key of a map, as a schema describes it.
pub struct Property<'a> {
    pub key: &'a str,
    pub description: Option<&'a str>,
    pub default: Option<&'a Json>,
}

/// The properties of the map that `keys` lead to. A key comes once for each part of the schema that names it.
pub fn properties<'a>(root: &'a Json, keys: &[&str]) -> Vec<Property<'a>> {
    let mut schemas = with_alternatives(root, vec![root]);
    for key in keys {
        let inner = |schema: &'a Json| match *key {
            ITEM => schema.get("items"),
            key => schema["properties"].get(key).or(schema.get("additionalProperties")),
        };
        schemas = with_alternatives(root, schemas.into_iter().filter_map(inner).collect());
    }
    let property = |(key, schema): (&'a String, &'a Json)| {
        let parts = with_alternatives(root, vec![schema]);
        Property {
            key,
            description: parts.iter().find_map(|part| part["description"].as_str()),
            default: parts.iter().find_map(|part| part.get("default")),
        }
    };
    schemas.iter().filter_map(|schema| schema["properties"].as_object()).flatten().map(property).collect()
}

/// Adds the schemas that `schemas` refer to or combine. Only references within the file are followed.
fn with_alternatives<'a>(root: &'a Json, mut schemas: Vec<&'a Json>) -> Vec<&'a Json> {
    let mut seen: HashSet<_> = schemas.iter().map(|schema| std::ptr::from_ref(*schema)).collect();
    let mut next = 0;
    while let Some(&schema) = schemas.get(next) {
        let target = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
        let combined = ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|word| schema[word].as_array()).flatten();
        schemas.extend(target.into_iter().chain(combined).filter(|other| seen.insert(std::ptr::from_ref(*other))));
        next += 1;
    }
    schemas
}
