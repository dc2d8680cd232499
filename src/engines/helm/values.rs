//! The values that a user gives a release.

use super::set::{self, SetForm};
use crate::base::diag::{Diagnostic, Result};
use crate::data::yaml::{self, Node};
use crate::engines::template::{self, Budget, Entry, Map, Value};
use crate::files::vfs::SourceText;

/// Values files and `--set`s, merged in the order added. Each value keeps the place where it was written.
#[derive(Default)]
pub struct Values(pub(super) Map);

/// The documents of a values file, which must be maps.
pub fn read_documents(source: &SourceText) -> Result<Vec<Node>> {
    let documents = yaml::parse_all(&source.text, source.start)?;
    match documents.iter().find(|document| document.as_map().is_none()) {
        Some(other) => Err(other.expected("a map of values")),
        None => Ok(documents),
    }
}

impl From<Map> for Values {
    fn from(map: Map) -> Self {
        Self(map)
    }
}

impl Values {
    /// `document` is a map that was read as configuration.
    pub fn add(&mut self, document: &Node) {
        match Value::from(document) {
            Value::Map(map, _) if self.0.is_empty() => self.0 = map,
            Value::Map(map, _) => self.0 = merged(&self.0, &map),
            _ => {}
        }
    }

    pub fn add_file(&mut self, source: &SourceText) -> Result<()> {
        read_documents(source).map(|documents| documents.iter().for_each(|document| self.add(document)))
    }

    /// Applies the argument of a `--set` flag. All the flags of a release share one `budget`.
    pub fn set(&mut self, source: &SourceText, form: SetForm, budget: &Budget) -> Result<()> {
        if matches!(form, SetForm::Json) && source.text.trim_start().starts_with('{') {
            let object = template::from_json(source.text.as_bytes());
            let object = object.map_err(|_| Diagnostic::error(source.start, "this is not valid JSON"))?;
            self.0 = merged(&self.0, &object.as_map().cloned().unwrap_or_default());
            return Ok(());
        }
        set::apply(&self.0, source, form, budget)
    }
}

/// Helm's `MergeMaps`: maps merge, and anything else replaces. A null stays, to remove the chart's default later.
///
/// The result is a new map, which shares with `base` or `over` what only one of them has.
pub fn merged(base: &Map, over: &Map) -> Map {
    let mut entries = base.entries().to_vec();
    for entry in over.entries().iter() {
        entries.push(match (base.get(&entry.key), &entry.value) {
            (Some(Value::Map(old, _)), Value::Map(new, _)) => {
                Entry { value: merged(&old, new).into(), ..entry.clone() }
            }
            _ => entry.clone(),
        });
    }
    entries.into()
}
