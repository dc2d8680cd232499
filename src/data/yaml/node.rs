//! The tree. Cloning shares, and changing a node copies only the path to it.

use super::Size;
use super::collection::{CollectionStyle, List, Map, Unsettled};
use super::scalar::{Quote, Scalar, Tag};
use crate::base::diag::{Diagnostic, Result, Span, Str};

/// A YAML value and where it was written. Aliases are expanded, so a tree has no cycles.
#[derive(Clone, Debug)]
pub struct Node {
    pub data: Data,
    pub span: Span,
}

/// The three shapes of a node.
#[derive(Clone, Debug, PartialEq)]
pub enum Data {
    Scalar(Scalar),
    List(List),
    Map(Map),
}

/// One key of a map, and its value.
#[derive(Clone, Debug)]
pub struct Entry {
    pub key: Str,
    pub key_span: Span,
    /// A key that is not known to be a string is typed by its text, as a plain scalar is.
    pub key_is_string: bool,
    pub value: Node,
}

/// Spans and styles are left out. Keys are compared in order, so settle both sides first.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        self.data == other.data
    }
}

impl PartialEq for Entry {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key && self.value == other.value
    }
}

impl Entry {
    /// An entry as kustomize adds one: its key is unquoted.
    pub fn new(key: impl Into<Str>, value: Node) -> Self {
        Self { key: key.into(), key_span: value.span, key_is_string: false, value }
    }

    pub fn with_string_key(key: impl Into<Str>, value: Node) -> Self {
        Self { key_is_string: true, ..Self::new(key, value) }
    }
}

impl Node {
    pub fn scalar(scalar: Scalar, span: Span) -> Self {
        Self { data: Data::Scalar(scalar), span }
    }

    pub fn string(text: impl Into<Str>, span: Span) -> Self {
        Self::scalar(Scalar::new(text, Tag::Str, Quote::Plain), span)
    }

    /// A scalar that takes its type from its text when it is printed.
    pub fn untyped(text: impl Into<Str>, span: Span) -> Self {
        Self::scalar(Scalar::new(text, Tag::None, Quote::Plain), span)
    }

    pub fn null(span: Span) -> Self {
        Self::scalar(Scalar::new("null", Tag::Null, Quote::Plain), span)
    }

    pub fn list(items: impl IntoIterator<Item = Node>, span: Span) -> Self {
        Self { data: Data::List(items.into_iter().collect()), span }
    }

    pub fn map(entries: impl IntoIterator<Item = Entry>, span: Span) -> Self {
        Self { data: Data::Map(entries.into_iter().collect()), span }
    }

    /// A map with string keys, for objects that are built in code.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Node)>, span: Span) -> Self {
        Self::map(fields.into_iter().map(|(key, value)| Entry::with_string_key(key, value)), span)
    }

    pub fn as_scalar(&self) -> Option<&Scalar> {
        if let Data::Scalar(scalar) = &self.data { Some(scalar) } else { None }
    }

    pub fn as_scalar_mut(&mut self) -> Option<&mut Scalar> {
        if let Data::Scalar(scalar) = &mut self.data { Some(scalar) } else { None }
    }

    pub fn as_list(&self) -> Option<&List> {
        if let Data::List(list) = &self.data { Some(list) } else { None }
    }

    pub fn as_list_mut(&mut self) -> Option<&mut List> {
        if let Data::List(list) = &mut self.data { Some(list) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Data::Map(map) = &self.data { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Data::Map(map) = &mut self.data { Some(map) } else { None }
    }

    /// The text of a scalar that is a string.
    pub fn as_str(&self) -> Option<&str> {
        self.as_scalar().filter(|scalar| scalar.is_string()).map(|scalar| scalar.text.as_str())
    }

    /// A scalar's text as written, whatever its type. Empty for a collection.
    pub fn text(&self) -> &str {
        self.as_scalar().map_or("", |scalar| &scalar.text)
    }

    /// Like [`Self::text`], but shared, and empty for a null.
    pub fn value_text(&self) -> Str {
        self.as_scalar().filter(|scalar| scalar.tag != Tag::Null).map(|scalar| scalar.text.clone()).unwrap_or_default()
    }

    pub fn is_null(&self) -> bool {
        self.as_scalar().is_some_and(|scalar| scalar.tag == Tag::Null)
    }

    /// Null, `{}` or `[]`.
    pub fn is_empty(&self) -> bool {
        match &self.data {
            Data::Scalar(scalar) => scalar.tag == Tag::Null,
            Data::List(list) => list.is_empty(),
            Data::Map(map) => map.is_empty(),
        }
    }

    /// A list's items. Anything else has none.
    pub fn items(&self) -> &[Node] {
        self.as_list().map_or(&[], |list| list)
    }

    /// A map's entries. Anything else has none.
    pub fn entries(&self) -> &[Entry] {
        self.as_map().map_or(&[], |map| map)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.as_map_mut()?.get_mut(key)
    }

    pub fn at(&self, keys: &[&str]) -> Option<&Node> {
        keys.iter().try_fold(self, |node, key| node.get(key))
    }

    /// The value at `keys` as text; empty if it is absent or null.
    pub fn text_at(&self, keys: &[&str]) -> &str {
        self.at(keys).filter(|node| !node.is_null()).map_or("", Node::text)
    }

    /// The map at `keys`. Whatever else is on the way is replaced by a map.
    pub fn ensure_map(&mut self, keys: &[&str]) -> &mut Map {
        let span = self.span;
        if self.as_map().is_none() {
            self.data = Data::Map(Map::default());
        }
        let Data::Map(map) = &mut self.data else { unreachable!("it was just made a map") };
        match keys.split_first() {
            Some((key, rest)) => map.get_or_insert(key, || Node::null(span)).ensure_map(rest),
            None => map,
        }
    }

    /// Takes `new`'s value but keeps this node's style, as kyaml's `FieldSetter` does.
    pub fn overwrite(&mut self, mut new: Node) {
        match (&self.data, &mut new.data) {
            (Data::Scalar(old), Data::Scalar(scalar)) => {
                scalar.style = old.style;
                scalar.link = old.link.rewritten();
            }
            _ => new.set_collection_style(self.collection_style()),
        }
        *self = new;
    }

    /// Whether `settle` is known to leave this node unchanged, whichever conversion it imitates.
    pub fn is_settled(&self) -> bool {
        matches!(
            self.data,
            Data::List(List { unsettled: Unsettled::NONE, .. }) | Data::Map(Map { unsettled: Unsettled::NONE, .. })
        )
    }

    /// `Block` for a scalar.
    pub fn collection_style(&self) -> CollectionStyle {
        match self.data {
            Data::List(List { style, .. }) | Data::Map(Map { style, .. }) => style,
            Data::Scalar(_) => CollectionStyle::Block,
        }
    }

    /// Does nothing to a scalar.
    pub fn set_collection_style(&mut self, new: CollectionStyle) {
        if let Data::List(List { style, .. }) | Data::Map(Map { style, .. }) = &mut self.data {
            *style = new;
        }
    }

    /// A list's items or a map's values.
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        self.items().iter().chain(self.entries().iter().map(|entry| &entry.value))
    }

    pub fn child_mut(&mut self, index: usize) -> Option<&mut Node> {
        match &mut self.data {
            Data::List(list) if index < list.len() => Some(list.item_mut(index)),
            Data::Map(map) if index < map.len() => Some(&mut map.item_mut(index).value),
            _ => None,
        }
    }

    /// Changes every node, parents first.
    pub fn for_each_mut(&mut self, change: &mut impl FnMut(&mut Node)) {
        change(self);
        match &mut self.data {
            Data::Scalar(_) => {}
            Data::List(list) => list.items_mut().iter_mut().for_each(|item| item.for_each_mut(change)),
            Data::Map(map) => map.items_mut().iter_mut().for_each(|entry| entry.value.for_each_mut(change)),
        }
    }

    /// Visits each key and each scalar that is not null, with its place.
    pub fn for_each_text(&self, visit: &mut impl FnMut(Span, &Str)) {
        match &self.data {
            Data::Scalar(scalar) if scalar.tag == Tag::Null => {}
            Data::Scalar(scalar) => visit(self.span, &scalar.text),
            Data::List(list) => list.iter().for_each(|item| item.for_each_text(visit)),
            Data::Map(map) => {
                for entry in map.iter() {
                    visit(entry.key_span, &entry.key);
                    entry.value.for_each_text(visit);
                }
            }
        }
    }

    /// A copy of this node in which each child is replaced by what `change` returns for it. If `change` replaces no
    /// child, the result is `None` and nothing is copied.
    pub fn map_children(&self, mut change: impl FnMut(usize, &Node) -> Result<Option<Node>>) -> Result<Option<Node>> {
        let mut changed: Option<Node> = None;
        for (index, child) in self.children().enumerate() {
            if let Some(new) = change(index, child)?
                && let Some(slot) = changed.get_or_insert_with(|| self.clone()).child_mut(index)
            {
                *slot = new;
            }
        }
        Ok(changed)
    }

    /// For messages: "a map", "a number".
    pub fn describe(&self) -> &'static str {
        match &self.data {
            Data::List(_) => "a list",
            Data::Map(_) => "a map",
            Data::Scalar(scalar) => match scalar.tag {
                Tag::Int | Tag::Float => "a number",
                Tag::Bool | Tag::OldBool => "a boolean",
                Tag::Null => "null",
                _ => "a string",
            },
        }
    }

    /// The error for a node of the wrong shape.
    pub fn expected(&self, wanted: &str) -> Diagnostic {
        Diagnostic::error(self.span, format!("expected {wanted}, found {}", self.describe()))
    }

    pub fn size(&self) -> Size {
        let keys = self.entries().iter().map(|entry| entry.key.len()).sum::<usize>();
        let without_children = Size { nodes: 1, bytes: keys + self.text().len(), depth: 0 };
        self.children().map(Node::size).fold(without_children, |total, child| total.with(child, 1))
    }
}
