//! Converts between offsets in bytes and the protocol's positions, which count lines and UTF-16 code units.

use std::ops::Range;

use lsp_types::Position;

use crate::base::diag::char_start;

/// The lines of a text. A line ends with `\n`, `\r\n` or `\r`.
pub struct Lines<'a> {
    text: &'a str,
    starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|at| !bytes[*at..].starts_with(b"\r\n"));
        Self { text, starts: std::iter::once(0).chain(ends.map(|end| end + 1)).collect() }
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = char_start(self.text, offset);
        let line = self.starts.partition_point(|start| *start <= offset) - 1;
        let before = &self.text[self.starts[line]..offset];
        let character = if before.is_ascii() { before.len() } else { before.encode_utf16().count() };
        Position::new(line as u32, character as u32)
    }

    pub fn range(&self, range: &Range<usize>) -> lsp_types::Range {
        lsp_types::Range::new(self.position(range.start), self.position(range.end))
    }

    /// A position past the end of its line stands for that end, and one past the last line for the end of the text.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.starts.get(position.line as usize) else { return self.text.len() };
        let mut units = 0;
        for (at, character) in self.text[start..].char_indices() {
            units += character.len_utf16();
            if units > position.character as usize || matches!(character, '\n' | '\r') {
                return start + at;
            }
        }
        self.text.len()
    }
}
