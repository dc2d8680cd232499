//! Prints a settled tree with the bytes that go-yaml v2 gives.

use std::fmt::Write;

use super::node::{Data, Entry, Node};
use super::quoting::{self, Analysis, is_break};
use super::scalar::Quote;

const WIDTH: usize = 80;
const LONGEST_SIMPLE_KEY: usize = 128;

/// Prints `node`. Deep nesting makes the indentation grow although the tree does not. So once the text is longer than
/// `limits::EXPANDED_BYTES`, the rest is left unindented, and the caller must refuse the text.
pub fn emit(node: &Node) -> String {
    let mut printer = Printer::new(WIDTH);
    printer.item(node, if node.as_scalar().is_some() { 2 } else { 0 });
    printer.finish()
}

/// Whether a long scalar may go on over several lines. A key may not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wrap {
    AtWidth,
    Never,
}

/// Lays out text. Every `indent` is the column at which a node's further lines start.
pub(super) struct Printer {
    pub out: String,
    line_start: usize,
    width: usize,
}

impl Printer {
    pub fn new(width: usize) -> Self {
        Self { out: String::with_capacity(512), line_start: 0, width }
    }

    pub fn finish(mut self) -> String {
        self.start_line(0);
        self.out
    }

    /// Moves to `indent` on a fresh line. A block scalar may have ended its line already.
    #[inline]
    pub fn start_line(&mut self, indent: usize) {
        if self.out.len() > self.line_start {
            self.line_break('\n');
        }
        self.pad(indent);
    }

    #[inline]
    pub fn line_break(&mut self, c: char) {
        self.out.push(c);
        self.line_start = self.out.len();
    }

    #[inline]
    fn pad(&mut self, mut width: usize) {
        const SPACES: &str = "                                                                ";
        if self.out.len() > crate::base::limits::EXPANDED_BYTES {
            return;
        }
        while width > SPACES.len() {
            self.out.push_str(SPACES);
            width -= SPACES.len();
        }
        self.out.push_str(&SPACES[..width]);
    }

    fn column(&self) -> usize {
        self.out[self.line_start..].chars().count()
    }

    /// A node that starts where the cursor is.
    fn item(&mut self, node: &Node, indent: usize) {
        match &node.data {
            Data::Scalar(scalar) => self.scalar(&scalar.text, scalar.style.quote, indent, Wrap::AtWidth),
            Data::List(list) if list.is_empty() => self.out.push_str("[]"),
            Data::Map(map) if map.is_empty() => self.out.push_str("{}"),
            Data::List(list) => {
                for (index, item) in list.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.out.push_str("- ");
                    self.item(item, indent + 2);
                }
            }
            Data::Map(map) => {
                for (index, entry) in map.iter().enumerate() {
                    if index > 0 {
                        self.start_line(indent);
                    }
                    self.entry(entry, indent);
                }
            }
        }
    }

    fn entry(&mut self, Entry { key, value, .. }: &Entry, indent: usize) {
        if key.len() <= LONGEST_SIMPLE_KEY && quoting::is_word(key) && !quoting::looks_typed(key) {
            self.out.push_str(key);
        } else {
            let analysis = Analysis::of(key);
            if analysis.is_multiline || key.len() > LONGEST_SIMPLE_KEY {
                self.out.push_str("? ");
                self.scalar(key, analysis.quote(key), indent + 2, Wrap::AtWidth);
                self.start_line(indent);
                self.out.push_str(": ");
                return self.item(value, indent + 2);
            }
            self.scalar(key, analysis.quote(key), indent + 2, Wrap::Never);
        }
        self.out.push(':');
        match &value.data {
            Data::List(list) if !list.is_empty() => {
                self.start_line(indent);
                return self.item(value, indent);
            }
            Data::Map(map) if !map.is_empty() => self.start_line(indent + 2),
            _ => self.out.push(' '),
        }
        self.item(value, indent + 2);
    }

    #[inline]
    pub fn scalar(&mut self, text: &str, quote: Quote, indent: usize, wrap: Wrap) {
        let width = if wrap == Wrap::AtWidth { self.width } else { usize::MAX };
        match quote {
            Quote::Plain if self.out.len() - self.line_start + text.len() <= width => self.out.push_str(text),
            Quote::Plain => self.folded_plain(text, indent),
            Quote::Single => self.single_quoted(text, indent, width),
            Quote::Double => self.double_quoted(text, indent, width),
            Quote::Literal | Quote::Folded => {
                self.block_header('|', text);
                self.block_lines(text, indent);
            }
        }
    }

    fn folded_plain(&mut self, mut text: &str, indent: usize) {
        let mut column = self.column();
        let is_ascii = text.is_ascii();
        loop {
            let room = (self.width + 1).saturating_sub(column);
            let earliest = if is_ascii { room } else { text.char_indices().nth(room).map_or(text.len(), |(at, _)| at) };
            let bytes = text.as_bytes();
            let is_lone_space =
                |at: &usize| bytes[*at] == b' ' && bytes[at - 1] != b' ' && bytes.get(at + 1) != Some(&b' ');
            let Some(at) = (earliest.max(1)..bytes.len()).find(is_lone_space) else { return self.out.push_str(text) };
            self.out.push_str(&text[..at]);
            self.start_line(indent);
            (text, column) = (&text[at + 1..], indent);
        }
    }

    fn single_quoted(&mut self, text: &str, indent: usize, width: usize) {
        self.out.push('\'');
        let (mut column, mut previous) = (self.column(), '\'');
        for (at, c) in text.char_indices() {
            let is_inner = at > 0 && at + 1 < text.len();
            if c == ' ' && column > width && is_inner && previous != ' ' && text.as_bytes()[at + 1] != b' ' {
                self.start_line(indent);
                column = indent;
            } else if is_break(c) {
                if c == '\n' && !is_break(previous) {
                    self.line_break(c);
                }
                self.line_break(c);
                column = 0;
            } else {
                if is_break(previous) {
                    self.pad(indent);
                    column = indent;
                }
                if c == '\'' {
                    self.out.push(c);
                    column += 1;
                }
                self.out.push(c);
                column += 1;
            }
            previous = c;
        }
        self.out.push('\'');
    }

    fn double_quoted(&mut self, text: &str, indent: usize, width: usize) {
        // go-yaml's `is_bom` ignores the index it is given. So if a text starts with a byte order mark, every character
        // is escaped as if it were such a mark.
        let escapes_all = text.starts_with('\u{FEFF}');
        self.out.push('"');
        let (mut column, mut after_space) = (self.column(), false);
        for (at, c) in text.char_indices() {
            let is_escaped = escapes_all || !quoting::is_printable(c) || is_break(c) || c == '"' || c == '\\';
            if is_escaped {
                let before = self.out.len();
                self.escape(c);
                column += self.out.len() - before;
            } else if c == ' ' && column > width && !after_space && at > 0 && at + 1 < text.len() {
                self.start_line(indent);
                column = indent;
                if text.as_bytes()[at + 1] == b' ' {
                    self.out.push('\\');
                    column += 1;
                }
            } else {
                self.out.push(c);
                column += 1;
            }
            after_space = c == ' ' && !is_escaped;
        }
        self.out.push('"');
    }

    fn escape(&mut self, c: char) {
        let letter = match c {
            '\0' => '0',
            '\x07' => 'a',
            '\x08' => 'b',
            '\t' => 't',
            '\n' => 'n',
            '\x0B' => 'v',
            '\x0C' => 'f',
            '\r' => 'r',
            '\x1B' => 'e',
            '"' | '\\' => c,
            '\u{85}' => 'N',
            '\u{A0}' => '_',
            '\u{2028}' => 'L',
            '\u{2029}' => 'P',
            _ => {
                let _ = match u32::from(c) {
                    code @ ..=0xFF => write!(self.out, "\\x{code:02X}"),
                    code @ ..=0xFFFF => write!(self.out, "\\u{code:04X}"),
                    code => write!(self.out, "\\U{code:08X}"),
                };
                return;
            }
        };
        self.out.extend(['\\', letter]);
    }

    pub fn block_header(&mut self, indicator: char, text: &str) {
        self.out.push(indicator);
        if text.starts_with(|c| c == ' ' || is_break(c)) {
            self.out.push('2');
        }
        match text.strip_suffix(is_break) {
            None => self.out.push('-'),
            Some(rest) if rest.is_empty() || rest.ends_with(is_break) => self.out.push('+'),
            Some(_) => {}
        }
    }

    pub fn block_lines(&mut self, mut text: &str, indent: usize) {
        self.line_break('\n');
        while !text.is_empty() {
            // 0xE2 starts U+2028 and U+2029, the only other breaks that a block can hold.
            let mut candidates = memchr::memchr2_iter(b'\n', 0xE2, text.as_bytes());
            let (line, rest) =
                text.split_at(candidates.find(|at| text[*at..].starts_with(is_break)).unwrap_or(text.len()));
            if !line.is_empty() {
                self.pad(indent);
                self.out.push_str(line);
            }
            let mut rest = rest.chars();
            if let Some(c) = rest.next() {
                self.line_break(c);
            }
            text = rest.as_str();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::testing::{node, printed};
    use super::super::{Dialect, Node, parse_first};
    use crate::base::diag::Span;

    #[test]
    fn prints_as_kustomize_does() {
        for (input, expected) in [
            ("{b: [[1], {}], a10: ~, a2: 0755}", "a2: 493\na10: null\nb:\n- - 1\n- {}\n"),
            (
                "a: [yes, '1', 'a: b', 1.0, 1e20, 22:22]",
                "a:\n- \"yes\"\n- \"1\"\n- 'a: b'\n- 1\n- 1e+20\n- \"22:22\"\n",
            ),
            ("a: 2001-2-3\nb: {c: }", "a: \"2001-02-03T00:00:00Z\"\nb:\n  c: \"\"\n"),
            ("a: >\n  one\n    two\n", "a: |\n  one\n\n    two\n"),
            ("a: \"x\\n\\n\"\nb: \"\\tx 🚀\\Ny\"", "a: |+\n  x\n\nb: \"\\tx \\U0001F680 y\"\n"),
            ("x: &x {a: 1, b: 2}\nz: {b: 3, <<: *x}", "x:\n  a: 1\n  b: 2\nz:\n  a: 1\n  b: 3\n"),
        ] {
            assert_eq!(printed(node(input)), expected);
        }
    }

    #[test]
    fn folds_at_the_first_lone_space_past_column_80() {
        let long = "x".repeat(77);
        assert_eq!(printed(node(&format!("a: {long} b c"))), format!("a: {long} b\n  c\n"));
    }

    #[test]
    fn printed_strings_read_back_unchanged() {
        let pieces = [
            " ",
            " ",
            "\n",
            "'",
            "\"",
            ":",
            "#",
            "-",
            "é",
            "\t",
            "\\",
            "0",
            "no",
            "\u{2028}",
            "\r",
            "a-rather-long-word-to-reach-the-fold",
        ];
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..5000 {
            let text: String = (0..random.usize(..14)).map(|_| random.choice(pieces).unwrap()).collect();
            let value = Node::scalar(
                super::super::Scalar::new(text.as_str(), super::super::Tag::Str, super::Quote::Double),
                Span::NONE,
            );
            let yaml = printed(Node::record([(text.as_str(), Node::list([value], Span::NONE))], Span::NONE));
            let ours = parse_first(&yaml, Span::NONE, Dialect::Config).unwrap();
            assert_eq!(ours.get(&text).map(|list| list.items()[0].as_str()), Some(Some(text.as_str())), "{yaml}");
            let independent: serde_json::Value = yaml_serde::from_str(&yaml).unwrap();
            assert_eq!(independent[&text][0], text.as_str(), "{yaml}");
        }
    }
}
