//! Objects from the text of a manifest.

use std::collections::VecDeque;

use super::Object;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::data::yaml::{self, CollectionStyle, Node, Quote, Trip};

pub fn read_objects(text: &str, start: Span) -> Result<Vec<Object>> {
    let parts = yaml::parse_resources(text, start)?;
    let is_alone = parts.len() == 1;
    let mut queue = VecDeque::with_capacity(parts.len());
    for document in parts.into_iter().flatten() {
        let is_wrapper = is_alone && matches!(document.text_at(&["kind"]), "List" | "ResourceList");
        match document.get("items") {
            Some(items) if is_wrapper => queue.extend(items.items().iter().cloned()),
            _ => queue.push_back(document),
        }
    }
    let mut objects = Vec::with_capacity(queue.len());
    while let Some(node) = queue.pop_front() {
        if node.is_empty() {
            continue;
        }
        check_identity(&node)?;
        let items = if node.text_at(&["kind"]).ends_with("List") { node.get("items") } else { None };
        match items {
            None => objects.push(Object::new(with_one_annotations_map(node))),
            Some(items) if items.is_null() || items.as_list().is_some() => {
                for item in items.items() {
                    queue.push_back(as_json_text(item.clone())?);
                }
            }
            Some(items) => return Err(items.expected("a list of objects")),
        }
    }
    Ok(objects)
}

/// Merges a repeated `annotations` key. kustomize removes the first map and writes its entries back, which puts them
/// into the second map.
fn with_one_annotations_map(mut node: Node) -> Node {
    let metadata = node.get("metadata").map_or(&[][..], Node::entries);
    if metadata.iter().filter(|entry| entry.key == "annotations").nth(1).is_some() {
        let first = node.ensure_map(&["metadata"]).remove("annotations");
        let second = node.ensure_map(&["metadata", "annotations"]);
        first.iter().flat_map(Node::entries).for_each(|entry| second.put(entry.clone()));
    }
    node
}

pub fn check_identity(node: &Node) -> Result<()> {
    if node.as_map().is_none() {
        return Err(node.expected("a Kubernetes object"));
    }
    let kind = node.text_at(&["kind"]);
    if kind.is_empty() {
        return Err(Diagnostic::error(node.span, "the object has no `kind`")
            .with_help("only Kubernetes objects can be loaded here"));
    }
    if node.text_at(&["metadata", "name"]).is_empty() && !kind.ends_with("List") {
        let place = node.at(&["metadata", "name"]).or(node.get("metadata")).unwrap_or(node).span;
        let error = Diagnostic::error(place, format!("the {kind} has no `metadata.name`"));
        return Err(if place.file == node.span.file { error } else { error.with_related(node.span, "the object") });
    }
    Ok(())
}

/// kustomize's `inlineAnyEmbeddedLists` (api/resource/factory.go) writes each item as JSON and reads that as YAML.
fn as_json_text(mut item: Node) -> Result<Node> {
    let restyle = |item: &mut Node, style: CollectionStyle, applies: fn(&yaml::Scalar) -> bool| {
        item.for_each_mut(&mut |node| {
            node.set_collection_style(style);
            node.as_scalar_mut()
                .into_iter()
                .filter(|scalar| applies(scalar))
                .for_each(|scalar| scalar.style.quote = Quote::Double);
        });
    };
    restyle(&mut item, CollectionStyle::Block, |scalar| scalar.tag == yaml::Tag::Str);
    yaml::settle(&mut item, Trip::JsonText)?;
    restyle(&mut item, CollectionStyle::Flow, yaml::Scalar::is_string);
    Ok(item)
}
