//! How the API server reads a CustomResourceDefinition, and what it makes of an object before it validates it.

use super::pods::list;
use crate::yaml::{Data, Entry, Node};

/// The items of `spec.versions` that are served.
pub fn served_versions(crd: &Node) -> impl Iterator<Item = &Node> {
    let versions = crd.at(&["spec", "versions"]).map_or(&[][..], Node::items);
    versions.iter().filter(|version| is_set(version, "served"))
}

pub fn schema_of(version: &Node) -> Option<&Node> {
    version.at(&["schema", "openAPIV3Schema"])
}

/// The server discards the status that is applied to such a version.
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

/// The fields that tell the items of a list apart. Empty unless its type is `map`.
pub fn list_keys(schema: &Node) -> Vec<&str> {
    list(schema, "x-kubernetes-list-map-keys").iter().map(Node::text).collect()
}

/// `node` with the defaults of `schema`, and without the nulls that it does not allow.
pub fn with_defaults(node: &Node, schema: &Node) -> Node {
    match &node.data {
        Data::Scalar(_) => node.clone(),
        Data::List(items) => match schema.get("items") {
            Some(inner) => {
                Node::list(items.iter().map(|item| filled(item, inner).unwrap_or_else(|| item.clone())), node.span)
            }
            None => node.clone(),
        },
        Data::Map(map) => {
            let given = map.iter().filter_map(|entry| match schema_under(schema, &entry.key) {
                Some(inner) => Some(Entry { value: filled(&entry.value, inner)?, ..entry.clone() }),
                None => Some(entry.clone()),
            });
            let defaults = schema.get("properties").map_or(&[][..], Node::entries).iter().filter_map(|property| {
                let default = property.value.get("default").filter(|_| map.get(&property.key).is_none())?;
                Some(Entry::with_string_key(property.key.clone(), with_defaults(default, &property.value)))
            });
            Node::map(given.chain(defaults), node.span)
        }
    }
}

/// `None` for a null that is dropped.
fn filled(node: &Node, schema: &Node) -> Option<Node> {
    let is_absent = node.is_null() && !is_set(schema, "nullable");
    Some(with_defaults(if is_absent { schema.get("default")? } else { node }, schema))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::yaml::testing::{node, printed};

    #[test]
    fn defaults_nest_and_replace_nulls() {
        let schema = node(
            "properties: {a: {default: {}, properties: {b: {default: 1}}}, c: {default: 2}, d: {}, e: {nullable: true}}",
        );
        let filled = with_defaults(&node("{c: null, d: null, e: null}"), &schema);
        assert_eq!(printed(filled), "a:\n  b: 1\nc: 2\ne: null\n");
    }
}
