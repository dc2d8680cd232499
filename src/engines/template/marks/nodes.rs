//! Carries marks between a YAML or JSON text and the keys and scalars that it holds.

use std::ops::Range;

use foldhash::HashMap;

use super::{Mark, Marks, Source};
use crate::base::diag::{Span, Str, aligned_characters};
use crate::data::yaml::{self, Data, Dialect, Node};
use crate::engines::template::map::{Entry, Map};
use crate::engines::template::value::Value;

/// The marks of the keys and scalars of some trees. Each is known by its place and its text, since places are shared:
/// by the nodes that one substitution made, or that one template printed for several inputs.
#[derive(Clone, Default)]
pub struct NodeMarks(HashMap<(Span, Str), Marks>);

impl NodeMarks {
    /// `tree` was parsed from `source`, which has these `marks`.
    pub fn of_parsed(source: &str, marks: &Marks, tree: &Node) -> Self {
        let mut found = Self::default();
        if marks.is_empty() {
            return found;
        }
        let mut texts = Vec::new();
        tree.for_each_text(&mut |span, text| texts.push((span, text.clone())));
        texts.sort_by_key(|(span, _)| span.offset);
        for (span, text) in &texts {
            let next = texts.get(texts.partition_point(|(other, _)| other.offset <= span.offset));
            let extent = span.offset as usize..next.map_or(source.len(), |(next, _)| next.offset as usize);
            let inside = marks.slice(extent.clone());
            if !inside.is_empty() {
                found.insert(*span, text, marks_of_scalar(source.get(extent).unwrap_or_default(), &inside, text));
            }
        }
        found
    }

    /// Asks `marks_of` for each key and scalar of `tree` that has no marks yet.
    pub fn add(&mut self, tree: &Node, marks_of: impl Fn(&Str) -> Marks) {
        tree.for_each_text(&mut |span, text| {
            if self.get(span, text).is_none() {
                self.insert(span, text, marks_of(text));
            }
        });
    }

    /// Empty `marks` remove those that the text had.
    pub fn insert(&mut self, span: Span, text: &Str, marks: Marks) {
        if !marks.is_empty() {
            self.0.insert((span, text.clone()), marks);
        } else if !self.0.is_empty() {
            self.0.remove(&(span, text.clone()));
        }
    }

    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Marks as a whole each text of `trees` that has the place of a marked one, and that a later step has changed.
    pub fn follow_changes<'a>(&mut self, trees: impl IntoIterator<Item = &'a Node>) {
        if self.is_empty() {
            return;
        }
        let joined = self.iter().filter_map(|(span, text, marks)| Some((span, marks.joined(text.as_bytes())?)));
        let by_place: HashMap<Span, Mark> = joined.collect();
        for tree in trees {
            tree.for_each_text(&mut |span, text| {
                if let (Some(mark), None) = (by_place.get(&span), self.get(span, text)) {
                    self.insert(span, text, Marks::whole(text.len(), mark.clone()));
                }
            });
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, span: Span, text: &Str) -> Option<&Marks> {
        if self.is_empty() { None } else { self.0.get(&(span, text.clone())) }
    }

    /// `None` for a list or map.
    pub fn of_node(&self, node: &Node) -> Option<&Marks> {
        self.get(node.span, &node.as_scalar()?.text)
    }

    pub fn is_secret(&self, span: Span, text: &Str) -> bool {
        self.get(span, text).is_some_and(|marks| marks.has(&Source::Secret))
    }

    /// The place, text and marks of each marked key and scalar, in no particular order.
    pub fn iter(&self) -> impl Iterator<Item = (Span, &Str, &Marks)> {
        self.0.iter().map(|((span, text), marks)| (*span, text, marks))
    }

    pub fn retain(&mut self, keeps: impl Fn(&Marks) -> bool) {
        self.0.retain(|_, marks| keeps(marks));
    }

    /// `node` as a template sees it, with these marks on its keys and scalars.
    pub fn value_of(&self, node: &Node) -> Value {
        if self.is_empty() { node.into() } else { self.value_with(node, |scalar| scalar.into()) }
    }

    /// Like `value_of`, with `of_scalar` in place of Helm's reading of a scalar.
    pub fn value_with(&self, node: &Node, of_scalar: fn(&Node) -> Value) -> Value {
        let marked = |value: Value, span, text| value.with_marks(self.get(span, text).cloned().unwrap_or_default());
        match &node.data {
            Data::Scalar(scalar) => marked(of_scalar(node), node.span, &scalar.text),
            Data::List(list) => list.iter().map(|item| self.value_with(item, of_scalar)).collect(),
            Data::Map(map) => {
                let entries = map.iter().map(|entry| {
                    let key = marked(entry.key.as_str().into(), entry.key_span, &entry.key);
                    Entry::with_key(key, self.value_with(&entry.value, of_scalar), Entry::span_of(entry))
                });
                entries.collect::<Map>().into()
            }
        }
    }
}

/// `source` starts at a scalar whose value is `text`, and `marks` are those of `source`.
fn marks_of_scalar(source: &str, marks: &Marks, text: &str) -> Marks {
    let Some(characters) = aligned_characters(source, text) else {
        return marks.joined(source.as_bytes()).map(|mark| Marks::whole(text.len(), mark)).unwrap_or_default();
    };
    let (mut found, mut rest) = (Marks::default(), &characters[..]);
    for (range, mark) in marks.iter() {
        rest = &rest[rest.partition_point(|character| character.in_source.end <= range.start)..];
        let inside;
        (inside, rest) = rest.split_at(rest.partition_point(|character| character.in_source.start < range.end));
        if let (Some(first), Some(last)) = (inside.first(), inside.last()) {
            found.push(first.in_value.start..last.in_value.end, mark.clone());
        }
    }
    found
}

/// A key or scalar of a parsed text.
struct Written<'a> {
    span: Span,
    text: &'a Str,
}

/// Copies `value`, and has `change` replace each key and scalar. `node` is the same data, as it was parsed from text.
/// `None` if the two differ in shape, or if `change` gives up.
fn rewrite_beside(
    value: &Value,
    node: &Node,
    change: &mut dyn FnMut(&Value, Written) -> Option<Value>,
) -> Option<Value> {
    match (value, &node.data) {
        (Value::List(items, kind), Data::List(nodes)) if items.len() == nodes.len() => {
            let items = items.iter().zip(nodes.iter()).map(|(item, node)| rewrite_beside(item, node, change));
            Some(Value::list_of(*kind, items.collect::<Option<Vec<_>>>()?))
        }
        (Value::Map(map, kind), Data::Map(nodes)) => {
            let (index, mut entries) = (nodes.index(), Vec::with_capacity(map.len()));
            for entry in map.entries().iter() {
                let written = &nodes[index.position(str::from_utf8(&entry.key).ok()?)?];
                let key = change(&entry.key_value(), Written { span: written.key_span, text: &written.key })?;
                entries.push(Entry::with_key(key, rewrite_beside(&entry.value, &written.value, change)?, entry.span));
            }
            Some(Value::Map(entries.into(), *kind))
        }
        (Value::List(..) | Value::Map(..), _) => (!value.is_true()).then(|| value.clone()),
        (_, Data::Scalar(scalar)) => change(value, Written { span: node.span, text: &scalar.text }),
        _ => None,
    }
}

/// YAML reads JSON too, and gives the places that a JSON parser does not.
fn parse(text: &str) -> Option<Node> {
    yaml::parse_first(text, Span::NONE, Dialect::Config).ok()
}

/// `result`, which was decoded from the marked text `source`, with marks on its keys and scalars.
pub(super) fn decoded(source: &Value, result: &Value) -> Option<Value> {
    let text = source.as_str()?;
    let tree = parse(text)?;
    let found = NodeMarks::of_parsed(text, source.marks(), &tree);
    rewrite_beside(result, &tree, &mut |value, written| match found.get(written.span, written.text) {
        None => Some(value.clone()),
        Some(_) if value.as_str().is_some_and(|text| text != written.text.as_str()) => None,
        Some(marks) => Some(value.clone().with_marks(marks.clone())),
    })
}

/// Where the marked members of `value` are written in `source`, which is its YAML or JSON. `None` if they cannot be found.
pub fn marks_of_encoded(value: &Value, source: &str) -> Option<Marks> {
    let mut found: Vec<(Range<usize>, Mark)> = Vec::new();
    rewrite_beside(value, &parse(source)?, &mut |value, written| {
        let Value::Marked(marked) = value else { return Some(value.clone()) };
        let start = written.span.offset as usize;
        let characters = aligned_characters(source.get(start..)?, written.text)?;
        if marked.text().is_some_and(|text| **text != *written.text.as_bytes()) {
            return None;
        }
        for (range, mark) in marked.marks.iter() {
            let range = if marked.text().is_some() { range } else { 0..written.text.len() };
            let first = characters.partition_point(|character| character.in_value.start < range.start);
            let end = characters.partition_point(|character| character.in_value.start < range.end);
            if first < end {
                let in_source = start + characters[first].in_source.start..start + characters[end - 1].in_source.end;
                found.push((in_source, mark.clone()));
            }
        }
        Some(value.clone())
    })?;
    found.sort_by_key(|(range, _)| range.start);
    Some(Marks(found))
}
