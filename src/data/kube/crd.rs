//! How the API server reads a CustomResourceDefinition, and what it makes of an object before it validates it.

use super::pods::list;
use crate::data::yaml::{Data, Entry, Node};

/// The items of `spec.versions` that are served.
pub fn served_versions(crd: &Node) -> impl Iterator<Item = &Node> {
    let versions = crd.at(&["spec", "versions"]).map_or(&[][..], Node::items);
    versions.iter().filter(|version| is_set(version, "served"))
}

pub fn schema_of(version: &Node) -> Option<&Node> {
    version.at(&["schema", "openAPIV3Schema"])
}

/// Whether the CRD version has a status subresource. If so, the API server discards the `status` of an applied object.
pub fn has_status_subresource(version: &Node) -> bool {
    version.at(&["subresources", "status"]).is_some()
}

pub fn is_set(schema: &Node, flag: &str) -> bool {
    schema.text_at(&[flag]) == "true"
}

/// The schema of the value under `key`, in a map that has `schema`.
pub fn schema_under<'a>(schema: &'a Node, key: &str) -> Option<&'a Node> {
    schema.at(&["properties", key]).or_else(|| schema.get("additionalProperties").filter(|own| own.as_map().is_some()))
}

/// The fields that tell the items of a list apart. Empty unless the list's `x-kubernetes-list-type` is `map`.
pub fn list_keys(schema: &Node) -> Vec<&str> {
    list(schema, "x-kubernetes-list-map-keys").iter().map(Node::text).collect()
}

/// `node` with the defaults of `schema`, and without the nulls that it does not allow.
pub fn with_defaults(node: &Node, schema: &Node) -> Node {
    Defaulting { room: MOST_DEFAULTS }.fill(node, schema)
}

/// The most defaults that one object gets. A default may hold lists whose items have defaults, and so on without bound.
/// No server stores an object with this many.
const MOST_DEFAULTS: usize = 200_000;

struct Defaulting {
    room: usize,
}

impl Defaulting {
    fn fill(&mut self, node: &Node, schema: &Node) -> Node {
        match (&node.data, schema.get("items")) {
            (Data::List(items), Some(inner)) => {
                Node::list(items.iter().map(|item| self.value(item, inner).unwrap_or_else(|| item.clone())), node.span)
            }
            (Data::Map(map), _) => {
                let given = map.iter().filter_map(|entry| match schema_under(schema, &entry.key) {
                    Some(inner) => Some(Entry { value: self.value(&entry.value, inner)?, ..entry.clone() }),
                    None => Some(entry.clone()),
                });
                let mut entries: Vec<_> = given.collect();
                for property in schema.get("properties").map_or(&[][..], Node::entries) {
                    if property.value.get("default").is_some() && map.get(&property.key).is_none() {
                        let default = self.default(&property.value);
                        entries.extend(default.map(|value| Entry::with_string_key(property.key.clone(), value)));
                    }
                }
                Node::map(entries, node.span)
            }
            _ => node.clone(),
        }
    }

    /// The node with its defaults filled in, or `None` for a null that is dropped.
    fn value(&mut self, node: &Node, schema: &Node) -> Option<Node> {
        if node.is_null() && !is_set(schema, "nullable") { self.default(schema) } else { Some(self.fill(node, schema)) }
    }

    fn default(&mut self, schema: &Node) -> Option<Node> {
        let default = schema.get("default")?;
        self.room = self.room.checked_sub(default.size().nodes)?;
        Some(self.fill(default, schema))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::{node, printed};

    #[test]
    fn defaults_nest_and_replace_nulls() {
        let schema = node(
            "properties: {a: {default: {}, properties: {b: {default: 1}}}, c: {default: 2}, d: {}, e: {nullable: true}}",
        );
        let filled = with_defaults(&node("{c: null, d: null, e: null}"), &schema);
        assert_eq!(printed(filled), "a:\n  b: 1\nc: 2\ne: null\n");
    }

    #[test]
    fn defaults_that_double_at_each_level_come_to_an_end() {
        let nest = |inner: String, _| format!("{{properties: {{a: {{default: [{{}}, {{}}], items: {inner}}}}}}}");
        let schema = node(&(0..40).fold("{}".to_owned(), nest));
        assert!(with_defaults(&node("{}"), &schema).size().nodes <= MOST_DEFAULTS + 1);
    }
}
