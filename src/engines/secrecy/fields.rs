//! The places in an object that hold secret values, whatever their content.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value as Json;

use super::Redactor;
use crate::base::diag::{Span, Str};
use crate::data::kube::LAST_APPLIED;
use crate::data::yaml::{Entry, Node};

/// The fields of a Secret that may be shown. All others are hidden, since a misspelt or badly indented field still
/// holds the password.
const OPEN_FIELDS: [&str; 6] = ["apiVersion", "kind", "metadata", "type", "immutable", "sops"];
const OPEN_METADATA: [&str; 10] = [
    "name",
    "namespace",
    "labels",
    "annotations",
    "generateName",
    "finalizers",
    "ownerReferences",
    "creationTimestamp",
    "resourceVersion",
    "uid",
];

/// Whether `text` is `word`, or a likely misspelling of it.
pub fn resembles(text: &str, word: &str) -> bool {
    text.len().abs_diff(word.len()) <= 1 && strsim::osa_distance(&text.to_lowercase(), &word.to_lowercase()) <= 1
}

/// Whether `object` is a Secret, or was meant to be one.
pub fn is_secret_like(object: &Node) -> bool {
    // A custom resource may be called Secret too, and then its `spec` is not secret.
    let is_custom = object.text_at(&["apiVersion"]).contains('.') && object.get("spec").is_some();
    let kind = object.text_at(&["kind"]);
    let is_secret_kind = resembles(kind, "Secret") || kind.split_whitespace().next() == Some("Secret");
    is_secret_kind && !is_custom || object.get("stringData").is_some()
}

/// Finds the entries of one object whose values are secret.
pub struct SecretFields<'a> {
    /// The object, if it is a Secret.
    secret: Option<&'a Node>,
}

impl<'a> SecretFields<'a> {
    pub fn of(object: &'a Node) -> Self {
        Self { secret: is_secret_like(object).then_some(object) }
    }

    /// `entry` is one of `map`, which is anywhere in the object.
    pub fn holds_secret(&self, map: &Node, entry: &Entry) -> bool {
        let key = entry.key.as_str();
        if let Some(secret) = self.secret {
            let is_at = |keys: &[&str]| secret.at(keys).is_some_and(|node| std::ptr::eq(node, map));
            if is_at(&[]) {
                return !OPEN_FIELDS.contains(&key) || is_misplaced(entry);
            } else if is_at(&["metadata"]) {
                return !OPEN_METADATA.contains(&key);
            } else if key == LAST_APPLIED {
                return true;
            }
        }
        match key {
            "stringData" => true,
            "data" => map.text_at(&["kind"]) == "Secret",
            "patch" if map.text_at(&["target", "kind"]).split('|').any(|kind| kind == "Secret") => true,
            _ => is_text_of_secret(entry.value.text()),
        }
    }
}

/// Indentation can put a Secret's values below a field that has a single value.
fn is_misplaced(entry: &Entry) -> bool {
    !matches!(entry.key.as_str(), "metadata" | "sops") && entry.value.as_scalar().is_none()
}

/// Whether `text` is YAML or JSON that sets a Secret's values, as an inline patch is.
fn is_text_of_secret(text: &str) -> bool {
    let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
    has_any(&["stringData:", "stringData\":", "/stringData"])
        || has_any(&[
            "kind: Secret\n",
            "kind: Secret,",
            "kind: \"Secret\"",
            "\"kind\":\"Secret\"",
            "\"kind\": \"Secret\"",
        ]) && has_any(&["\ndata:", " data:", "\"data\":"])
}

/// Whether a key or scalar may be shown, judged by its place alone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Visibility {
    Shown,
    Hidden,
}

/// Visits each key and scalar of `object`.
pub fn for_each_field(object: &Node, visit: &mut dyn FnMut(Span, &Str, Visibility)) {
    fn walk(fields: &SecretFields, node: &Node, place: Visibility, visit: &mut dyn FnMut(Span, &Str, Visibility)) {
        if let Some(scalar) = node.as_scalar().filter(|_| !node.is_null()) {
            visit(node.span, &scalar.text, place);
        }
        node.items().iter().for_each(|item| walk(fields, item, place, visit));
        for entry in node.entries() {
            visit(entry.key_span, &entry.key, Visibility::Shown);
            let place = if fields.holds_secret(node, entry) { Visibility::Hidden } else { place };
            walk(fields, &entry.value, place, visit);
        }
    }
    walk(&SecretFields::of(object), object, Visibility::Shown, visit);
}

/// A quick test on YAML that has not been parsed. It can miss a Secret only if the Secret's kind is misspelt.
pub fn may_print_secret(text: &str) -> bool {
    let is_kind = |(at, _)| text[..at].trim_end_matches([' ', '"', '\'', ':']).ends_with("kind");
    text.contains("stringData") || text.match_indices("Secret").any(is_kind)
}

/// A quick test on an object's printed text. It never misses a secret field.
pub fn may_hold_secret(object: &Node, text: &str) -> bool {
    is_secret_like(object) || text.contains("Secret") || text.contains("stringData")
}

/// Teaches `redactor` the values of a Secret, both as they are written and decoded.
pub fn add_secret(redactor: &mut Redactor, secret: &Json) {
    for field in ["data", "stringData"] {
        let values = secret[field].as_object().into_iter().flat_map(|map| map.values());
        for value in values.filter(|value| !value.is_null()) {
            let text = value.as_str().map_or_else(|| value.to_string(), String::from);
            redactor.add(&text);
            if field == "data"
                && let Ok(bytes) = BASE64_STANDARD.decode(text.replace(['\n', '\r'], ""))
            {
                redactor.add(&String::from_utf8_lossy(&bytes));
            }
        }
    }
}
