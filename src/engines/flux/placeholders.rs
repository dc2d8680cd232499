//! Finds the source of a placeholder in an object's printed text.

use crate::base::diag::{Files, Span};
use crate::data::yaml::Node;

/// Printing keeps every `$`, in order. So the n-th `$` of the text is the n-th `$` of the tree.
pub struct Placeholders<'a> {
    in_text: Vec<usize>,
    /// The key or scalar that holds each `$`, and the offset in it.
    in_tree: Vec<(Span, &'a str, usize)>,
}

impl<'a> Placeholders<'a> {
    pub fn new(printed: &str, node: &'a Node) -> Self {
        let mut placeholders =
            Self { in_text: memchr::memchr_iter(b'$', printed.as_bytes()).collect(), in_tree: Vec::new() };
        placeholders.visit(node);
        placeholders
    }

    fn visit(&mut self, node: &'a Node) {
        self.add(node.span, node.text());
        node.items().iter().for_each(|item| self.visit(item));
        for entry in node.entries() {
            self.add(entry.key_span, &entry.key);
            self.visit(&entry.value);
        }
    }

    fn add(&mut self, span: Span, text: &'a str) {
        self.in_tree.extend(memchr::memchr_iter(b'$', text.as_bytes()).map(|at| (span, text, at)));
    }

    /// The source of the `$` at `offset` of the printed text.
    pub fn span(&self, offset: usize, files: &Files) -> Span {
        let found = self.in_text.binary_search(&offset).ok().and_then(|index| self.in_tree.get(index));
        found.map_or(Span::NONE, |(span, text, at)| files.inside(*span, text, *at))
    }
}
