//! Every node of some trees with the keys that lead to it, indexed so that many findings can each look theirs up.

use foldhash::HashMap;

use crate::base::diag::{Span, Str};
use crate::data::yaml::Node;
use crate::engines::template::Read;

/// A node, with the way to it.
pub struct Field {
    pub node: Node,
    /// Each key above it, and where that is written. An item of a list has the key of the list.
    pub keys: Vec<(Str, Span)>,
    /// The number of its tree.
    pub tree: usize,
}

impl Field {
    pub fn key_span(&self) -> Span {
        self.keys.last().map_or(Span::NONE, |(_, span)| *span)
    }

    pub fn shared_keys(&self, other: &Field) -> usize {
        self.keys.iter().rev().zip(other.keys.iter().rev()).take_while(|(one, other)| one.0 == other.0).count()
    }

    pub fn is_among(&self, reads: &[Read]) -> bool {
        reads.iter().any(|read| read.span == self.node.span || self.keys.iter().any(|(_, span)| *span == read.span))
    }
}

/// The fields are in the order of their trees, and parents come first. Every lookup keeps that order.
#[derive(Default)]
pub struct Fields {
    all: Vec<Field>,
    first_by_key: HashMap<Span, usize>,
    by_value: HashMap<Span, Vec<usize>>,
    /// The scalars by their text, and the lists and maps under `None`.
    by_text: HashMap<Option<Str>, Vec<usize>>,
    nulls: Vec<usize>,
}

impl Fields {
    /// Adds `node` and all fields below it.
    pub fn add(&mut self, node: &Node, keys: Vec<(Str, Span)>, tree: usize) {
        let (at, field) = (self.all.len(), Field { node: node.clone(), keys: keys.clone(), tree });
        self.first_by_key.entry(field.key_span()).or_insert(at);
        self.by_value.entry(node.span).or_default().push(at);
        self.by_text.entry(text_of(node)).or_default().push(at);
        self.nulls.extend(node.is_null().then_some(at));
        self.all.push(field);
        node.items().iter().for_each(|item| self.add(item, keys.clone(), tree));
        for entry in node.entries() {
            self.add(&entry.value, [&keys[..], &[(entry.key.clone(), entry.key_span)]].concat(), tree);
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &Field> {
        self.all.iter()
    }

    pub fn with_key_at(&self, span: Span) -> Option<&Field> {
        self.first_by_key.get(&span).map(|at| &self.all[*at])
    }

    pub fn with_value_at(&self, spans: impl IntoIterator<Item = Span>) -> Vec<&Field> {
        self.in_order(spans.into_iter().filter_map(|span| self.by_value.get(&span)).flatten())
    }

    /// The fields that `printed` may be a copy of.
    pub fn like(&self, printed: &Node) -> Vec<&Field> {
        let nulls = if printed.is_null() { &self.nulls[..] } else { &[] };
        self.in_order(self.by_text.get(&text_of(printed)).into_iter().flatten().chain(nulls))
    }

    fn in_order<'a>(&self, places: impl Iterator<Item = &'a usize>) -> Vec<&Field> {
        let mut places: Vec<_> = places.collect();
        places.sort_unstable();
        places.dedup();
        places.into_iter().map(|at| &self.all[*at]).collect()
    }
}

fn text_of(node: &Node) -> Option<Str> {
    node.as_scalar().map(|scalar| scalar.text.clone())
}
