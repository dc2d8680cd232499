//! A row of parameters is a map. Go templates see it as a tree; for the default syntax it is flat, with dotted keys.

use crate::base::diag::Str;
use crate::data::yaml::{self, Entry, Node, Value};

/// `row` with a key such as `a.b.0` for each scalar, whose value is the text that Go's `%v` prints.
pub fn flattened(row: &Node) -> Node {
    fn add(node: &Node, key: &str, flat: &mut Vec<Entry>) {
        let below = |step: &str| if key.is_empty() { step.to_owned() } else { format!("{key}.{step}") };
        if node.as_scalar().is_some() {
            flat.push(Entry::with_string_key(key, Node::string(printed(node), node.span)));
        }
        for entry in node.entries() {
            add(&entry.value, &below(&entry.key), flat);
        }
        for (index, item) in node.items().iter().enumerate() {
            add(item, &below(&index.to_string()), flat);
        }
    }
    let mut flat = Vec::new();
    add(row, "", &mut flat);
    Node::map(flat, row.span)
}

/// Parameters have been through JSON, so every number is a float.
pub fn printed(scalar: &Node) -> Str {
    match scalar.as_scalar().and_then(|scalar| scalar.value()) {
        Some(Value::Null) => "<nil>".into(),
        Some(Value::Bool(boolean)) => boolean.to_string().into(),
        Some(Value::Int(integer)) => yaml::format_float(integer as f64).into(),
        Some(Value::Float(float)) => yaml::format_float(float).into(),
        _ => scalar.text().into(),
    }
}

pub fn put(row: &mut Node, key: &str, value: Node) {
    row.ensure_map(&[]).put(Entry::with_string_key(key, value));
}

/// As Argo CD's `SanitizeName`, which makes a DNS name of any text.
pub fn normalized(name: &str) -> String {
    const LONGEST: usize = 253;
    let is_allowed = |c: &char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '.');
    let replaced: String =
        name.to_lowercase().chars().map(|c| if is_allowed(&c) { c } else { '-' }).take(LONGEST).collect();
    replaced.trim_matches(['-', '.']).to_owned()
}
