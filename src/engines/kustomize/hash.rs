//! The suffix on the name of a generated ConfigMap or Secret.

use serde_json::Value as Json;
use sha2::{Digest, Sha256};

use crate::base::diag::{Result, bail};
use crate::base::go;
use crate::data::yaml::{self, Node, Trip, Value, json};
use crate::engines::kustomize::resources::Object;

pub fn is_needed(object: &Object) -> bool {
    // People set kustomize's own bookkeeping by hand, to have a plain ConfigMap hashed.
    object.lineage.needs_hash || object.annotation("internal.config.kubernetes.io/needsHashSuffix") == Some("enabled")
}

pub fn add_suffix(object: &mut Object) -> Result<()> {
    if !is_needed(object) {
        return Ok(());
    }
    let (name, span) = (
        format!("{}-{}", object.id().name, suffix(object).map_err(|error| error.in_object(object.id()))?),
        object.span(),
    );
    object.remember_id();
    object.edit(|node| {
        node.ensure_map(&["metadata"]).get_or_insert("name", || Node::null(span)).overwrite(Node::untyped(name, span));
        Ok(())
    })
}

fn suffix(object: &Object) -> Result<String> {
    let field = |key: &str| -> Result<Json> {
        let Some(mut node) = object.node().get(key).cloned() else { return Ok("".into()) };
        if node.as_scalar().is_some() {
            return Ok(node.text().into());
        }
        let is_minus_zero = |value: &Node| match value.as_scalar().and_then(yaml::Scalar::value) {
            Some(Value::Float(float)) => float == 0.0 && float.is_sign_negative(),
            _ => false,
        };
        // kustomize hashes `-0.0` as `-0`, a sign that the conversion to JSON below would lose.
        let minus_zeros: Vec<_> =
            node.entries().iter().filter(|entry| is_minus_zero(&entry.value)).map(|entry| entry.key.clone()).collect();
        yaml::settle(&mut node, Trip::JsonValue)?;
        let mut json = if node.as_map().is_some() { json::to_json(&node) } else { Json::Null };
        minus_zeros.iter().for_each(|key| json[key.as_str()] = (-0.0).into());
        Ok(json)
    };
    // kustomize (api/hasher/hasher.go) means to hash the name too, but looks up `metadata/name` as a single key.
    let mut hashed = serde_json::json!({"kind": object.id().kind.as_str(), "name": "", "data": field("data")?});
    let optional = match object.id().kind.as_str() {
        "ConfigMap" => "binaryData",
        "Secret" => {
            hashed["type"] = field("type")?;
            "stringData"
        }
        kind => bail!(object.span(), "a name hash for a {kind} is not supported, only for a ConfigMap or Secret"),
    };
    if let map @ Json::Object(_) = field(optional)? {
        hashed[optional] = map;
    }
    let digest = format!("{:x}", Sha256::digest(go::json::marshal(&hashed)));
    // No vowels, and no digits that pass for them, so that no word can form.
    let respelled = |c| "013ae".find(c).map_or(c, |at| char::from(b"ghkmt"[at]));
    Ok(digest.chars().take(10).map(respelled).collect())
}
