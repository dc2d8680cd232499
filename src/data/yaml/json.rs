//! Conversions between trees and JSON.

use serde_json::Value as Json;

use super::node::{Data, Entry, Node};
use super::scalar::{Quote, Scalar, Value};
use crate::base::diag::Span;

/// Converts a tree that has been through `settle` or was read as configuration.
pub fn to_json(node: &Node) -> Json {
    match &node.data {
        Data::List(list) => list.iter().map(to_json).collect(),
        Data::Map(map) => map.iter().map(|entry| (entry.key.as_str(), to_json(&entry.value))).collect(),
        Data::Scalar(scalar) => match scalar.value() {
            Some(Value::Null) => Json::Null,
            Some(Value::Bool(boolean)) => boolean.into(),
            Some(Value::Int(integer)) => serde_json::Number::from_i128(integer).map_or(Json::Null, Json::Number),
            Some(Value::Float(float)) => float.into(),
            _ => scalar.text.as_str().into(),
        },
    }
}

/// Every node gets `span`.
pub fn from_json(json: &Json, span: Span) -> Node {
    match json {
        Json::Array(items) => Node::list(items.iter().map(|item| from_json(item, span)), span),
        Json::Object(map) => {
            Node::map(map.iter().map(|(key, value)| Entry::with_string_key(key.as_str(), from_json(value, span))), span)
        }
        Json::String(text) => Node::scalar(Scalar::new(text.as_str(), super::Tag::Str, Quote::Double), span),
        other => {
            let text = other.to_string();
            Node::scalar(Scalar::new(text.as_str(), Value::of(&text).tag(), Quote::Plain), span)
        }
    }
}

/// Parses JSON that is not valid YAML, such as a string with a surrogate pair. Every node gets `span`.
pub fn parse(text: &str, span: Span) -> Option<Node> {
    Some(from_json(&serde_json::from_str(text).ok()?, span))
}
