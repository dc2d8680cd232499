//! Finds the key or the scalar of a YAML text that a position is on.

use std::ops::Range;

use super::places::line_around;
use crate::base::diag::{Span, Str};
use crate::data::yaml::{self, Node};

/// Stands for an item of a list in [`Cursor::keys`].
pub const ITEM: &str = "[]";

/// A position in one document. The offset of each span in `document` is an offset into the whole text.
pub struct Cursor {
    pub document: Node,
    pub document_range: Range<usize>,
    /// The way from the top of the document to the key or the scalar.
    steps: Vec<Step>,
    pub part: Part,
    /// Where the key or the scalar is written.
    pub range: Range<usize>,
}

#[derive(Clone)]
struct Step {
    key: Str,
    /// Among the entries or items of the parent.
    index: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Key,
    Value,
}

impl Cursor {
    /// `None` if the position is on neither a key nor a scalar, or if its own document does not parse.
    pub fn at(text: &str, offset: usize) -> Option<Self> {
        let document_range = document_around(text, offset);
        let parse = |document: &str| yaml::parse_all(document, Span::NONE.plus(document_range.start)).ok();
        let written = &text[document_range.clone()];
        let document = parse(&with_values_as_maps(written)).or_else(|| parse(written))?.into_iter().next()?;
        let mut search = Search { text, offset, steps: Vec::new() };
        let (part, range) = search.find(&document)?;
        Some(Self { document, document_range, steps: search.steps, part, range })
    }

    /// The keys that lead to the position, its own included.
    pub fn keys(&self) -> Vec<&str> {
        self.steps.iter().map(|step| step.key.as_str()).collect()
    }

    /// The node that the first `depth` keys lead to.
    pub fn node_at(&self, depth: usize) -> &Node {
        self.steps.iter().take(depth).fold(&self.document, |node, step| node.children().nth(step.index).unwrap_or(node))
    }

    /// The scalar at the position, or the value of the key at the position.
    pub fn node(&self) -> &Node {
        self.node_at(self.steps.len())
    }

    pub fn text(&self) -> &str {
        match (self.part, self.steps.last()) {
            (Part::Key, Some(step)) => &step.key,
            _ => self.node().text(),
        }
    }
}

/// An Application may have its values as a block of text. With a space in place of the `|`, the same bytes are a map.
fn with_values_as_maps(document: &str) -> String {
    document.replace(" values: |-", " values:   ").replace(" values: |", " values:  ")
}

/// The lines between the `---` before `offset` and the one after it.
pub fn document_around(text: &str, offset: usize) -> Range<usize> {
    let start = text[..offset].rfind("\n---").map_or(0, |at| at + 1);
    let end = text[offset..].find("\n---").map_or(text.len(), |at| offset + at + 1);
    start..end
}

struct Search<'a> {
    text: &'a str,
    offset: usize,
    steps: Vec<Step>,
}

impl Search<'_> {
    /// Leaves the way to what it finds in `steps`.
    fn find(&mut self, node: &Node) -> Option<(Part, Range<usize>)> {
        if node.as_scalar().is_some() {
            return self.range_if_hit(node.span, &node.value_text()).map(|range| (Part::Value, range));
        }
        for (index, child) in node.children().enumerate() {
            let entry = node.entries().get(index);
            self.steps.push(Step { key: entry.map_or(ITEM.into(), |entry| entry.key.clone()), index });
            let on_key = entry.and_then(|entry| self.range_if_hit(entry.key_span, &entry.key));
            if let Some(found) = on_key.map(|range| (Part::Key, range)).or_else(|| self.find(child)) {
                return Some(found);
            }
            self.steps.pop();
        }
        None
    }

    /// A span holds only a start. The end is taken from the length of `value`, and is on the first line.
    fn range_if_hit(&self, span: Span, value: &str) -> Option<Range<usize>> {
        let start = span.offset as usize;
        let quotes = if self.text.get(start..)?.starts_with(['"', '\'']) { 2 } else { 0 };
        let end = start + value.len() + quotes;
        if value.is_empty() || !(start..=end).contains(&self.offset) {
            return None;
        }
        let end = end.min(line_around(self.text, start).end);
        (self.offset <= end).then_some(start..end)
    }
}
