//! A fast path for the YAML that manifests are nearly always written in.
//!
//! libyaml took 70% of a large build. This reader gives the same tree, spans and styles included, or
//! gives up: on anchors, tags, tabs, CRLF, every oddity and every error. libyaml then reads the text,
//! and so stays the judge of what is valid. Tests and a fuzz target compare the two.

mod scalars;

use memchr::memmem;

use super::CollectionStyle;
use super::compose::{self, Dialect};
use super::node::{Entry, Node};
use crate::base::diag::Span;
use crate::base::limits;

/// libyaml looks only 1024 characters ahead for the `:` of a key, so a key that comes near that length is left to
/// libyaml.
const LONGEST_KEY: usize = 1000;

/// The only document of `text` and its number of nodes, or `None` if the fast path gives up. If the document has more
/// nodes than the limit, it is returned as a null whose span is where the limit was reached.
pub fn document(text: &str, start: Span, dialect: Dialect) -> Option<(Node, usize)> {
    let has_tab = check_characters(text)?;
    let (items, entries) = (Vec::new(), Vec::with_capacity(32));
    let mut reader =
        Reader { text, at: 0, line_start: 0, start, dialect, has_tab, nodes: 0, buffer: String::new(), items, entries };
    reader.skip_blank();
    if reader.column() == 0 && reader.rest().starts_with("---\n") {
        reader.at += "---".len();
        reader.skip_blank();
    }
    let rest = &text.as_bytes()[reader.line_start..];
    if ["\n---", "\n..."]
        .iter()
        .any(|marker| rest.starts_with(&marker.as_bytes()[1..]) || memmem::find(rest, marker.as_bytes()).is_some())
    {
        return None;
    }
    let node = reader.block_node(-1, 0);
    if reader.nodes > limits::NODES {
        return Some((Node::null(reader.span()), reader.nodes));
    }
    let node = node?;
    (reader.at == text.len() && node.as_scalar().is_none()).then_some((node, reader.nodes))
}

/// Whether the text has a tab. `None` if it has a control character, a byte order mark or a line break other than `\n`.
fn check_characters(text: &str) -> Option<bool> {
    let (mut control, mut tab, mut high) = (false, false, false);
    // No early exit, so that the loop is vectorised.
    for &byte in text.as_bytes() {
        control |= ((byte < b' ') & (byte != b'\n') & (byte != b'\t')) | (byte == 0x7F);
        tab |= byte == b'\t';
        high |= byte > 0x7F;
    }
    let is_odd = |at: usize| {
        text[at..].starts_with(|c| {
            matches!(c, '\u{80}'..='\u{9F}' | '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
        })
    };
    (!(control || high && memchr::memchr3_iter(0xC2, 0xE2, 0xEF, text.as_bytes()).any(is_odd))).then_some(tab)
}

/// What a block's value follows.
#[derive(Clone, Copy, PartialEq)]
enum Indicator {
    Colon,
    Dash,
}

/// Each method that reads a block node leaves the cursor on the next content, or at the end.
struct Reader<'a> {
    text: &'a str,
    at: usize,
    line_start: usize,
    start: Span,
    dialect: Dialect,
    has_tab: bool,
    nodes: usize,
    /// The text of a scalar that is not a slice of the source.
    buffer: String,
    /// The children of all open collections.
    items: Vec<Node>,
    entries: Vec<Entry>,
}

impl<'a> Reader<'a> {
    /// The end of the text reads as a line break.
    #[inline]
    fn byte(&self, at: usize) -> u8 {
        self.text.as_bytes().get(at).copied().unwrap_or(b'\n')
    }

    #[inline]
    fn is_blank(&self, at: usize) -> bool {
        matches!(self.byte(at), b' ' | b'\n')
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    /// The cursor's column. It is -1 at the end of the text, which closes every block.
    #[inline]
    fn column(&self) -> isize {
        if self.at == self.text.len() { -1 } else { (self.at - self.line_start) as isize }
    }

    #[inline]
    fn span(&self) -> Span {
        self.start.plus(self.at)
    }

    #[inline]
    fn skip_spaces(&mut self) {
        const EIGHT: u64 = u64::from_le_bytes([b' '; 8]);
        while let Some(chunk) = self.text.as_bytes()[self.at..].first_chunk() {
            let spaces = (u64::from_le_bytes(*chunk) ^ EIGHT).trailing_zeros() as usize / 8;
            self.at += spaces;
            if spaces < 8 {
                return;
            }
        }
        while self.byte(self.at) == b' ' {
            self.at += 1;
        }
    }

    #[inline]
    fn line_end(&self) -> usize {
        memchr::memchr(b'\n', &self.text.as_bytes()[self.at..]).map_or(self.text.len(), |length| self.at + length)
    }

    /// Steps over a line break, if the cursor is on one.
    #[inline]
    fn take_break(&mut self) -> bool {
        let is_break = self.text.as_bytes().get(self.at) == Some(&b'\n');
        if is_break {
            self.at += 1;
            self.line_start = self.at;
        }
        is_break
    }

    /// Skips spaces, line breaks and comments.
    #[inline]
    fn skip_blank(&mut self) {
        loop {
            self.skip_spaces();
            if self.byte(self.at) == b'#' {
                self.at = self.line_end();
            }
            if !self.take_break() {
                return;
            }
        }
    }

    /// Whether only spaces and a comment are left of the line. The spaces are skipped.
    #[inline]
    fn is_line_over(&mut self) -> bool {
        self.skip_spaces();
        self.byte(self.at) == b'\n' || self.byte(self.at) == b'#' && self.byte(self.at - 1) == b' '
    }

    #[inline]
    fn finish_line(&mut self) -> Option<()> {
        self.is_line_over().then(|| self.skip_blank())
    }

    #[inline]
    fn is_on_dash(&self) -> bool {
        self.byte(self.at) == b'-' && self.is_blank(self.at + 1)
    }

    #[inline]
    fn count(&mut self, depth: usize) -> Option<()> {
        self.nodes += 1;
        (depth < limits::NESTING && self.nodes <= limits::NODES).then_some(())
    }

    /// A node that starts a line or follows a dash, inside a block at column `outer`.
    fn block_node(&mut self, outer: isize, depth: usize) -> Option<Node> {
        if self.is_on_dash() {
            return self.block_list(depth);
        }
        let (at, line_start, column) = (self.at, self.line_start, self.column());
        if let Some(key) = self.key() {
            return self.block_map(key, column, depth);
        }
        (self.at, self.line_start) = (at, line_start);
        self.inline_node(outer, depth)
    }

    /// A scalar or a flow collection.
    fn inline_node(&mut self, outer: isize, depth: usize) -> Option<Node> {
        self.count(depth)?;
        let node = match self.byte(self.at) {
            b'|' | b'>' => return self.block_scalar(outer),
            b'"' | b'\'' => self.quoted()?,
            b'[' | b'{' => self.flow_collection(depth)?,
            _ => return self.plain(outer),
        };
        self.finish_line().map(|()| node)
    }

    /// A key and its colon.
    #[inline]
    fn key(&mut self) -> Option<Node> {
        let start = self.at;
        let key = if matches!(self.byte(start), b'"' | b'\'') { self.quoted()? } else { self.plain_line()? };
        let is_key = self.byte(self.at) == b':'
            && self.is_blank(self.at + 1)
            && self.line_start <= start
            && self.at - start < LONGEST_KEY;
        self.at += usize::from(is_key);
        is_key.then_some(key)
    }

    /// What follows a colon or dash when the rest of its line is empty: a block below, or else null.
    fn below(&mut self, column: isize, after: Indicator, null_span: Span, depth: usize) -> Option<Node> {
        self.skip_blank();
        // A map's value may be a list whose dashes stand in the column of the key.
        if self.column() > column || after == Indicator::Colon && self.column() == column && self.is_on_dash() {
            return self.block_node(column, depth);
        }
        self.count(depth).map(|()| self.scalar("", super::Quote::Plain, null_span))
    }

    fn block_map(&mut self, mut key: Node, column: isize, depth: usize) -> Option<Node> {
        self.count(depth)?;
        let (first, span) = (self.entries.len(), key.span);
        loop {
            self.count(depth)?;
            let after_colon = self.span();
            let value = if self.is_line_over() {
                self.below(column, Indicator::Colon, after_colon, depth + 1)?
            } else {
                self.inline_node(column, depth + 1)?
            };
            self.entries.push(compose::entry(key, value, self.dialect).ok()?);
            if self.column() != column {
                return if self.column() < column { self.close_map(first, span) } else { None };
            }
            key = self.key()?;
        }
    }

    fn close_map(&mut self, first: usize, span: Span) -> Option<Node> {
        compose::finish_entries(&mut self.entries, first, self.dialect).ok()?;
        Some(Node::map(self.entries.drain(first..), span))
    }

    fn block_list(&mut self, depth: usize) -> Option<Node> {
        self.count(depth)?;
        let (first, span, column) = (self.items.len(), self.span(), self.column());
        while self.column() == column && self.is_on_dash() {
            self.at += 1;
            let after_dash = self.span();
            let item = if self.is_line_over() {
                self.below(column, Indicator::Dash, after_dash, depth + 1)?
            } else {
                self.block_node(column, depth + 1)?
            };
            self.items.push(item);
        }
        (self.column() <= column).then(|| Node::list(self.items.drain(first..), span))
    }

    fn flow_node(&mut self, depth: usize) -> Option<Node> {
        self.count(depth)?;
        match self.byte(self.at) {
            b'[' | b'{' => self.flow_collection(depth),
            b'"' | b'\'' => self.quoted(),
            _ => self.plain_in_flow(),
        }
    }

    /// Skips to the next token. libyaml would take a `#` that follows no space for a comment or for text.
    fn skip_in_flow(&mut self) -> Option<()> {
        (self.byte(self.at) != b'#').then(|| self.skip_blank())
    }

    fn flow_collection(&mut self, depth: usize) -> Option<Node> {
        let (span, is_map) = (self.span(), self.byte(self.at) == b'{');
        let (closer, first) = if is_map { (b'}', self.entries.len()) } else { (b']', self.items.len()) };
        self.at += 1;
        self.skip_in_flow()?;
        while self.byte(self.at) != closer {
            let start = self.at;
            let node = self.flow_node(depth + 1)?;
            if is_map {
                (self.byte(self.at) == b':' && self.line_start <= start && self.at - start < LONGEST_KEY)
                    .then(|| self.at += 1)?;
                self.skip_in_flow()?;
                let value = self.flow_node(depth + 1)?;
                self.entries.push(compose::entry(node, value, self.dialect).ok()?);
            } else {
                self.items.push(node);
            }
            self.skip_in_flow()?;
            if self.byte(self.at) != closer {
                (self.byte(self.at) == b',').then(|| self.at += 1)?;
                self.skip_in_flow()?;
            }
        }
        self.at += 1;
        let mut node = if is_map { self.close_map(first, span)? } else { Node::list(self.items.drain(first..), span) };
        node.set_collection_style(self.dialect.kept_style(CollectionStyle::Flow));
        Some(node)
    }
}

/// Panics if this reader accepts `text` and libyaml reads it differently. Returns whether it accepted.
#[cfg(any(test, feature = "fuzzing"))]
pub fn assert_agrees(text: &str, dialect: Dialect) -> bool {
    let Some((quick, _)) = document(text, Span::NONE, dialect) else { return false };
    let budget = compose::Budget::default();
    let mut composer = compose::Composer::new(text, Span::NONE, dialect, &budget);
    let expected = format!("{:?}", (Ok::<_, ()>(Some(quick)), Ok::<Option<()>, ()>(None)));
    assert_eq!(format!("{:?}", (composer.document(), composer.document())), expected, "{text:?}");
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "---\n# c\na: 1 # c\n\"b\": 'x''y\n\n  z'\nlist:\n- a: \"q\\n\\\n   \\ r\\u00e9\"\n  b:\n-\n- - é\n  - [1, {k: v, \"j\":2}, 'a',]\n\
                          text: |+\n\n  one\n   \ttwo\n\nfold: >-\n  a\n  b\n\n   c\n  d\nlong:\n    first\n\n    - second # c\nstep: |2-\n\n    x\n  y\n<<: {m: no}\nz:";

    #[test]
    fn reads_ordinary_yaml_itself() {
        assert!(assert_agrees(SAMPLE, Dialect::Resource) && assert_agrees(SAMPLE, Dialect::Config));
    }

    #[test]
    fn agrees_with_libyaml_on_whatever_it_accepts() {
        let pieces = [
            "\n", "\n", " ", "  ", ":", ": ", "-", "- ", "#", " #", "'", "\"", "\\", "|", ">", "[", "]", "{", "}", ",",
            "?", "\t", "a", "...", "%", "1",
        ];
        let mut random = fastrand::Rng::with_seed(4);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let mut text: Vec<char> = SAMPLE.chars().collect();
            for _ in 0..random.usize(1..4) {
                let at = random.usize(..text.len());
                let piece = if random.bool() { random.choice(pieces).unwrap() } else { "" };
                text.splice(at..text.len().min(at + random.usize(..3)), piece.chars());
            }
            text.truncate(if random.bool() { usize::MAX } else { random.usize(..text.len()) });
            accepted += usize::from(assert_agrees(&text.into_iter().collect::<String>(), Dialect::Resource));
        }
        assert!(accepted > 4000, "{accepted}");
    }
}
