//! What changes in the settings file. Both sides are rendered with the new settings, so no object would show the
//! change.

use std::collections::BTreeSet;
use std::path::Path;

use crate::base::diag::{Files, Span};
use crate::data::yaml::{self, Dialect, Node, json};
use crate::files::remote;
use crate::files::vfs::{Kind, Source, SourceText};

/// One setting that is new, gone or different.
pub struct ChangedSetting {
    /// Such as `clusters.prod.skip`.
    pub key: String,
    /// As JSON. `None` where the side lacks the setting.
    pub old: Option<String>,
    pub new: Option<String>,
}

pub fn between(file: &Path, sides: [&dyn Source; 2]) -> Vec<ChangedSetting> {
    let files = Files::new(Default::default());
    let read = |side: &dyn Source| {
        let bytes = side.kind(file).ok().filter(|kind| *kind == Kind::File).and_then(|_| side.read(file).ok())?;
        let source = SourceText::decode(&files, file, bytes).ok()?;
        yaml::parse_first(&source.text, source.start, Dialect::Config).ok()
    };
    let [old, new] = sides.map(|side| read(side).unwrap_or_else(|| Node::map([], Span::NONE)));
    let mut changes = Vec::new();
    compare(&mut Vec::new(), [Some(&old), Some(&new)], &mut changes);
    changes
}

fn compare<'a>(keys: &mut Vec<&'a str>, nodes: [Option<&'a Node>; 2], changes: &mut Vec<ChangedSetting>) {
    let entries = nodes.iter().flatten().flat_map(|node| node.entries());
    let inner_keys: BTreeSet<_> = entries.map(|entry| entry.key.as_str()).collect();
    for key in &inner_keys {
        keys.push(key);
        compare(keys, nodes.map(|node| node?.get(key)), changes);
        keys.pop();
    }
    let values = nodes.map(|node| node.map(json::to_json));
    if inner_keys.is_empty() && values[0] != values[1] && keys[..] != ["version"] {
        // Variables are always masked here. A variable may be a password, and that cannot be found out for an old
        // value, which neither side is rendered with.
        let is_variable = keys.contains(&"vars");
        let show = |value: serde_json::Value| match value.as_str() {
            _ if is_variable => crate::base::diag::MASK.to_owned(),
            Some(text) => remote::redact(text),
            None => value.to_string(),
        };
        let [old, new] = values.map(|value| value.map(show));
        let key = keys.iter().map(|key| remote::redact(key)).collect::<Vec<_>>().join(".");
        changes.push(ChangedSetting { key, old, new });
    }
}
