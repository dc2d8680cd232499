//! Conversions between trees and JSON.

use serde_json::Value as Json;

use super::node::{Data, Entry, Node};
use super::scalar::{Quote, Scalar, Value};
use crate::diag::Span;

/// For a tree that is settled or was read as configuration.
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

/// For the JSON that is not YAML, such as a surrogate pair. Positions are lost.
pub fn parse(text: &str, span: Span) -> Option<Node> {
    Some(from_json(&serde_json::from_str(text).ok()?, span))
}

/// A number as Go's JSON encoder writes a float.
pub fn go_number(float: f64) -> String {
    if float == 0.0 || (1e-6..1e21).contains(&float.abs()) {
        return float.to_string();
    }
    let text = format!("{float:e}");
    if text.contains("e-") { text } else { text.replace('e', "e+") }
}

/// The bytes of Go's `json.Marshal`, or with `is_indented` of `MarshalIndent` with two spaces.
pub fn go_text(json: &Json, is_indented: bool) -> String {
    let mut text = String::new();
    write_go(json, is_indented.then_some(0), &mut text);
    text
}

fn write_go(json: &Json, depth: Option<usize>, out: &mut String) {
    let new_line =
        |out: &mut String, depth: Option<usize>| out.extend(depth.map(|depth| format!("\n{}", "  ".repeat(depth))));
    let (brackets, members): (_, Vec<_>) = match json {
        Json::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
        Json::Object(map) => (['{', '}'], map.iter().map(|(key, value)| (Some(key), value)).collect()),
        Json::String(text) => return write_go_string(text, out),
        Json::Number(number) if number.is_f64() => return out.extend(number.as_f64().map(go_number)),
        other => return out.push_str(&other.to_string()),
    };
    out.push(brackets[0]);
    let inner = depth.map(|depth| depth + 1);
    for (index, (key, value)) in members.iter().enumerate() {
        out.push_str(if index > 0 { "," } else { "" });
        new_line(out, inner);
        if let Some(key) = key {
            write_go_string(key, out);
            out.push_str(if depth.is_some() { ": " } else { ":" });
        }
        write_go(value, inner, out);
    }
    new_line(out, depth.filter(|_| !members.is_empty()));
    out.push(brackets[1]);
}

fn write_go_string(text: &str, out: &mut String) {
    for c in Json::from(text).to_string().chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => out.push(c),
        }
    }
}
