//! An object as it is printed, with the origin of each line.

use serde::Serialize;

use super::variables::ValueRead;
use crate::base::diag::{Files, Location, Result, Span};
use crate::data::kube::Manifest;
use crate::data::yaml::{self, Dialect, Node, Trip};
use crate::engines::secrecy::Screen;
use crate::engines::secrecy::View;
use crate::render::Rendered;

/// The answer to `explain UNIT OBJECT`.
#[derive(Serialize)]
pub struct Listing {
    pub unit: String,
    pub object: String,
    pub lines: Vec<Line>,
}

/// One printed line, and where it was written.
#[derive(Serialize)]
pub struct Line {
    pub text: String,
    #[serde(skip)]
    pub(super) span: Span,
    pub place: Option<Location>,
    /// The variables that were substituted into the line.
    pub variables: Vec<String>,
    /// The values that a template read for the line.
    pub values: Vec<ValueRead>,
}

pub fn listing(unit: &Rendered, manifest: &Manifest, files: &Files) -> Result<Listing> {
    let view = unit.view(manifest);
    let mut shown = view.masked(&manifest.node);
    yaml::settle(&mut shown, Trip::Output)?;
    let text = yaml::emit(&shown);
    // The printed text is parsed again, which gives a tree whose spans are offsets into that text.
    let printed = yaml::parse_first(&text, Span::NONE, Dialect::Config)?;
    let starts = std::iter::once(0).chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1)).collect();
    let line = |text: &str| Line {
        text: text.to_owned(),
        span: Span::NONE,
        place: None,
        variables: Vec::new(),
        values: Vec::new(),
    };
    let mut origins = Origins { unit, view: &view, files, starts, lines: text.lines().map(line).collect() };
    origins.visit(&manifest.node, &printed);
    let mut lines = origins.lines;
    // A line that has no place yet continues a folded value, so it takes the place of the line above.
    for at in 1..lines.len() {
        if lines[at].place.is_none() {
            (lines[at].span, lines[at].place) = (lines[at - 1].span, lines[at - 1].place.clone());
        }
    }
    Ok(Listing { unit: unit.unit.label.to_string(), object: view.id().to_string(), lines })
}

struct Origins<'a> {
    unit: &'a Rendered,
    view: &'a View<'a>,
    files: &'a Files,
    starts: Vec<usize>,
    lines: Vec<Line>,
}

impl Origins<'_> {
    fn line_of(&self, printed: Span) -> usize {
        self.starts.partition_point(|start| *start <= printed.offset as usize) - 1
    }

    /// Records the origin of a line. The innermost node on a line is noted last, so its place wins.
    fn note(&mut self, line: usize, span: Span, written: &str) {
        let Some(line) = self.lines.get_mut(line) else { return };
        line.span = span.or(line.span);
        line.place = Screen::locate(span, self.files).or(line.place.take());
        line.variables.extend(self.view.substituted.read_by(written).into_iter().map(|(name, _)| name.to_owned()));
    }

    fn visit(&mut self, node: &Node, printed: &Node) {
        let view = self.view;
        let written = view.change_of(node).map_or("", |change| &change.written);
        let line = self.line_of(printed.span);
        if printed.children().next().is_none() {
            let is_block =
                self.lines.get(line).is_some_and(|line| line.text.trim_end_matches(['-', '+', '2']).ends_with('|'));
            let source = if written.is_empty() { node.text() } else { written };
            let by_line = is_block && source.contains('\n') && printed.text() == node.text();
            self.note(line, node.span, if by_line { "" } else { written });
            if let Some(line) = self.lines.get_mut(line) {
                line.values = ValueRead::all_at(self.unit, [node.span], self.files);
            }
            if by_line {
                self.block(line + 1, node, source);
            }
            return;
        }
        self.note(line, Span::NONE, written);
        node.items().iter().zip(printed.items()).for_each(|(item, printed)| self.visit(item, printed));
        let Some(index) = printed.as_map() else { return };
        let index: foldhash::HashMap<_, _> = index.iter().map(|entry| (&entry.key, entry)).collect();
        for entry in node.entries() {
            let Some(printed) = index.get(&view.show_key(entry)) else { continue };
            let written = view.key_change_of(entry).map_or("", |change| &change.written);
            self.note(self.line_of(printed.key_span), entry.key_span, written);
            self.visit(&entry.value, &printed.value);
        }
    }

    /// Notes each line of a block scalar. A variable's value has no line break, so the block has the lines of its
    /// source.
    fn block(&mut self, first_line: usize, node: &Node, source: &str) {
        let is_substituted = self.view.change_of(node).is_some();
        // Locating a line reads the value from its start, so only the lines in this many bytes are located.
        const MOST_LOCATED_BYTES: usize = 32 << 10;
        let mut offset = 0;
        for (at, text) in source.split_inclusive('\n').take(node.text().lines().count()).enumerate() {
            let start = offset + text.len() - text.trim_start().len();
            let is_located = offset < MOST_LOCATED_BYTES && !text.trim().is_empty();
            let span = if is_located { self.files.inside(node.span, source, start) } else { Span::NONE };
            self.note(first_line + at, span, if is_substituted { text } else { "" });
            offset += text.len();
        }
    }
}
