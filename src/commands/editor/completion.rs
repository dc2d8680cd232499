//! Offers what may be written at a position: a variable, a chart's value, or a unit to depend on.
//!
//! Text that is being typed seldom parses or renders. So the word at the position is replaced by one that does.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::cursor::{Cursor, ITEM, Part};
use super::placeholder::Placeholder;
use super::{Buffer, Lookup, chart_values, print};
use crate::base::diag::Span;
use crate::data::yaml::Node;
use crate::engines::secrecy::Screen;

/// Takes the place of the word that is being typed.
const FILLER: &str = "unitizefiller";

/// One thing that may be written.
pub struct Completion {
    pub kind: CompletionKind,
    pub label: String,
    /// What replaces [`Gap::range`].
    pub new_text: String,
    pub detail: Option<String>,
    /// In Markdown.
    pub documentation: Option<String>,
}

#[derive(Clone, Copy)]
pub enum CompletionKind {
    Variable,
    ChartValue,
    Unit,
}

/// A word that is being typed, in a place where something can be offered.
pub struct Gap {
    pub range: Range<usize>,
    /// The buffer without the unfinished word, which is likelier to render.
    pub mended: Buffer,
    wanted: Wanted,
    /// The punctuation that the completed word still lacks.
    prefix: &'static str,
    suffix: String,
}

enum Wanted {
    /// For the placeholder at this offset.
    Variable(usize),
    ChartValue(Cursor),
    Unit(Cursor),
}

impl Gap {
    pub fn at(buffer: &Buffer, offset: usize) -> Option<Self> {
        match Placeholder::at(&buffer.text, offset) {
            Some(placeholder) if offset < placeholder.name.start => None,
            Some(placeholder) => Some(Self::in_placeholder(buffer, placeholder)),
            None => Self::in_yaml(buffer, offset),
        }
    }

    fn in_placeholder(buffer: &Buffer, Placeholder { start, name, closer }: Placeholder) -> Self {
        // An operator may stand between the name and the closer, as in `${NAME:-default}`.
        let rest = buffer.text[name.end..].split(['$', '\n']).next().unwrap_or_default();
        let is_closed = rest.starts_with([closer, ':', '=', '^', '#', '%', '/']) && rest.contains(closer);
        let end = rest.find(closer).filter(|_| is_closed).map_or(name.end, |at| name.end + at + 1);
        Self {
            range: name,
            mended: replaced(buffer, start..end, FILLER),
            wanted: Wanted::Variable(start),
            prefix: "",
            suffix: if is_closed { String::new() } else { closer.into() },
        }
    }

    fn in_yaml(buffer: &Buffer, offset: usize) -> Option<Self> {
        let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '/' | '-');
        let text = buffer.text.as_str();
        let range = text[..offset].trim_end_matches(is_in_word).len()
            ..text.len() - text[offset..].trim_start_matches(is_in_word).len();
        let has_colon = text[range.end..].trim_start_matches(['"', '\'']).starts_with(':');
        let cursor_with = |filler: &str| {
            let cursor = Cursor::at(&replaced(buffer, range.clone(), filler).text, range.start + 1)?;
            (cursor.text() == FILLER).then_some(cursor)
        };
        let as_new_key = if has_colon { None } else { cursor_with(&format!("{FILLER}: ")) };
        let mut cursors = as_new_key.into_iter().chain(cursor_with(FILLER));
        cursors.find_map(|cursor| {
            let colon = if has_colon { "" } else { ": " };
            let (prefix, suffix) = match (&cursor.keys()[..], cursor.part) {
                _ if chart_values::is_on_value_key(&cursor) => ("", colon),
                ([.., "dependsOn", ITEM], Part::Value) => ("name: ", ""),
                ([.., "dependsOn", ITEM, "name"] | [.., "depends_on", ITEM], Part::Value) => ("", ""),
                ([.., "depends_on", _], Part::Key) => ("", if has_colon { "" } else { ": true" }),
                _ => return None,
            };
            let is_value = chart_values::is_on_value_key(&cursor);
            Some(Self {
                range: range.clone(),
                mended: replaced(buffer, range.clone(), if has_colon { FILLER } else { "" }),
                wanted: if is_value { Wanted::ChartValue(cursor) } else { Wanted::Unit(cursor) },
                prefix,
                suffix: suffix.into(),
            })
        })
    }

    /// Sorted by their labels.
    pub fn completions(&self, lookup: &Lookup) -> Vec<Completion> {
        match &self.wanted {
            Wanted::Variable(offset) => self.variables(lookup, *offset),
            Wanted::ChartValue(cursor) => self.chart_values(lookup, cursor),
            Wanted::Unit(cursor) => self.units(lookup, cursor),
        }
    }

    fn completion(&self, kind: CompletionKind, name: &str) -> Completion {
        let word = match kind {
            CompletionKind::Variable => name.to_owned(),
            CompletionKind::ChartValue | CompletionKind::Unit => print(Node::string(name, Span::NONE)),
        };
        let new_text = format!("{}{}{}", self.prefix, word.trim_end(), self.suffix);
        Completion { kind, label: Screen::text(name), new_text, detail: None, documentation: None }
    }

    /// No value is shown, since only its use tells whether a value is secret.
    fn variables(&self, lookup: &Lookup, offset: usize) -> Vec<Completion> {
        let units = lookup.units_reading(&self.mended, offset);
        let variables = units.iter().flat_map(|unit| unit.substituted.variables.iter());
        let layers: BTreeMap<_, _> =
            variables.map(|variable| (&variable.setting.name, &variable.setting.layer)).collect();
        let completions = layers.into_iter().map(|(name, layer)| Completion {
            detail: Some(Screen::text(&layer.to_string())),
            ..self.completion(CompletionKind::Variable, name)
        });
        completions.collect()
    }

    fn chart_values(&self, lookup: &Lookup, cursor: &Cursor) -> Vec<Completion> {
        let map = cursor.node_at(cursor.keys().len() - 1);
        let mut completions = Vec::new();
        for (key, value) in chart_values::declared_beside(lookup, &self.mended.path, cursor) {
            if map.get(&key).is_none() {
                let documentation = Some(value.describe(&key)).filter(|text| !text.is_empty());
                completions.push(Completion { documentation, ..self.completion(CompletionKind::ChartValue, &key) });
            }
        }
        completions
    }

    /// The other units of the same kind and cluster, and of the entry's namespace if it names one.
    fn units(&self, lookup: &Lookup, cursor: &Cursor) -> Vec<Completion> {
        let own = lookup.units_defined_at(&self.mended.path, cursor);
        let is_in_template = cursor.keys().first() == Some(&"unit_templates");
        let entry = cursor.node_at(cursor.keys().len() - 1);
        let (kind, namespace) = (entry.text_at(&["kind"]), entry.text_at(&["namespace"]));
        let mut completions = BTreeMap::new();
        for other in lookup.units() {
            let waiting = own.iter().find(|unit| {
                let wanted_kind = if kind.is_empty() { unit.key.kind.name() } else { kind };
                (is_in_template || unit.key != other.key)
                    && unit.key.cluster == other.key.cluster
                    && wanted_kind == other.key.kind.name()
            });
            // A secret may have been substituted into a name.
            let is_shown = other.label.name == other.key.name && other.label.namespace == other.key.namespace;
            let Some(waiting) = waiting.filter(|_| is_shown) else { continue };
            let is_near =
                other.key.namespace == if namespace.is_empty() { waiting.key.namespace.as_str() } else { namespace };
            if is_near || namespace.is_empty() {
                let note = if is_near { "" } else { "; add its `namespace`" };
                let detail = Screen::text(&format!("{} in {}{note}", other.label.kind, other.label.namespace));
                let completion =
                    Completion { detail: Some(detail), ..self.completion(CompletionKind::Unit, &other.key.name) };
                completions.insert((&other.key.name, &other.key.namespace), completion);
            }
        }
        completions.into_values().collect()
    }
}

fn replaced(buffer: &Buffer, range: Range<usize>, new: &str) -> Buffer {
    let text = [&buffer.text[..range.start], new, &buffer.text[range.end..]].concat();
    Buffer { path: buffer.path.clone(), text: Arc::new(text) }
}
