//! The scalars of the fast path.

use super::Reader;
use crate::base::diag::Span;
use crate::data::yaml::{Node, Quote, compose};

const fn byte_set(members: &[u8]) -> [bool; 256] {
    let (mut set, mut at) = ([false; 256], 0);
    while at < members.len() {
        set[members[at] as usize] = true;
        at += 1;
    }
    set
}

const INDICATORS: [bool; 256] = byte_set(b"?:,[]{}#&*!|>'\"%@` \t\n");
const MAY_END_PLAIN: [bool; 256] = byte_set(b":#\t\n");
const MAY_END_PLAIN_IN_FLOW: [bool; 256] = byte_set(b":#\t\n,[]{}?");

impl<'a> Reader<'a> {
    #[inline]
    pub(super) fn scalar(&self, text: &str, quote: Quote, span: Span) -> Node {
        Node::scalar(compose::typed(text, quote, None, self.dialect), span)
    }

    #[inline]
    fn starts_plain(&self) -> Option<()> {
        (!INDICATORS[usize::from(self.byte(self.at))] && !self.is_on_dash()).then_some(())
    }

    /// Plain text up to a line break, a comment, a key's colon or another of `stops`, where the cursor is left.
    #[inline]
    fn plain_run(&mut self, stops: &[bool; 256]) -> Option<&'a str> {
        let (bytes, start) = (self.text.as_bytes(), self.at);
        loop {
            self.at +=
                bytes[self.at..].iter().position(|byte| stops[usize::from(*byte)]).unwrap_or(bytes.len() - self.at);
            match self.byte(self.at) {
                b'\t' => return None,
                b':' if !self.is_blank(self.at + 1) => {}
                b'#' if self.byte(self.at - 1) != b' ' => {}
                _ => return Some(self.text[start..self.at].trim_ascii_end()),
            }
            self.at += 1;
        }
    }

    #[inline]
    pub(super) fn plain_line(&mut self) -> Option<Node> {
        self.starts_plain()?;
        let span = self.span();
        let text = self.plain_run(&MAY_END_PLAIN)?;
        Some(self.scalar(text, Quote::Plain, span))
    }

    pub(super) fn plain_in_flow(&mut self) -> Option<Node> {
        self.starts_plain()?;
        let span = self.span();
        let text = self.plain_run(&MAY_END_PLAIN_IN_FLOW).filter(|text| !text.ends_with(':'))?;
        // The cursor steps back onto the space, so that the next reader sees that the comment follows a space.
        self.at -= usize::from(self.byte(self.at) == b'#');
        Some(self.scalar(text, Quote::Plain, span))
    }

    /// Skips spaces and line breaks, and counts the breaks.
    #[inline]
    fn skip_breaks(&mut self) -> usize {
        let mut breaks = 0;
        while self.take_break() {
            breaks += 1;
            self.skip_spaces();
        }
        breaks
    }

    /// Folds line breaks as YAML does: a single break becomes a space, and a run of breaks loses one.
    fn push_folded(&mut self, breaks: usize) {
        if breaks == 1 { self.buffer.push(' ') } else { self.buffer.extend(std::iter::repeat_n('\n', breaks - 1)) }
    }

    /// A plain value, which goes on over the lines that are indented more than `outer`.
    #[inline]
    pub(super) fn plain(&mut self, outer: isize) -> Option<Node> {
        self.starts_plain()?;
        let span = self.span();
        let mut line = self.plain_run(&MAY_END_PLAIN)?;
        self.buffer.clear();
        loop {
            if self.byte(self.at) == b':' {
                return None;
            }
            let breaks = self.skip_breaks();
            if breaks == 0 || self.column() <= outer || self.byte(self.at) == b'#' {
                break;
            }
            self.buffer.push_str(line);
            self.push_folded(breaks);
            line = self.plain_run(&MAY_END_PLAIN)?;
        }
        self.skip_blank();
        if self.buffer.is_empty() {
            return Some(self.scalar(line, Quote::Plain, span));
        }
        self.buffer.push_str(line);
        Some(self.scalar(&self.buffer, Quote::Plain, span))
    }

    /// Leaves the cursor after the closing quote.
    pub(super) fn quoted(&mut self) -> Option<Node> {
        let (span, start, mark) = (self.span(), self.at, self.byte(self.at));
        let (quote, escape) = if mark == b'"' { (Quote::Double, b'\\') } else { (Quote::Single, mark) };
        self.at += 1;
        self.buffer.clear();
        loop {
            let run = &self.rest()[..memchr::memchr3(mark, escape, b'\n', self.rest().as_bytes())?];
            self.at += run.len();
            let byte = self.byte(self.at);
            self.buffer.push_str(if byte == b'\n' { run.trim_ascii_end() } else { run });
            match byte {
                b'\n' => {
                    let breaks = self.skip_breaks();
                    self.push_folded(breaks);
                }
                b'\\' => self.escape()?,
                b'\'' if self.byte(self.at + 1) == b'\'' => {
                    self.buffer.push('\'');
                    self.at += 2;
                }
                _ => break,
            }
        }
        self.at += 1;
        (!self.has_tab || !self.text[start..self.at].contains('\t')).then(|| self.scalar(&self.buffer, quote, span))
    }

    fn escape(&mut self) -> Option<()> {
        let letter = *self.text.as_bytes().get(self.at + 1)?;
        let (c, length) = match letter {
            b'\n' => {
                self.at += 1;
                let breaks = self.skip_breaks();
                self.buffer.extend(std::iter::repeat_n('\n', breaks - 1));
                return Some(());
            }
            b'"' | b'\\' | b' ' => (char::from(letter), 2),
            b'n' => ('\n', 2),
            b't' => ('\t', 2),
            b'r' => ('\r', 2),
            b'u' | b'U' => {
                let length = if letter == b'u' { 6 } else { 10 };
                let digits = self.text.get(self.at + 2..self.at + length).filter(|digits| !digits.starts_with('+'))?;
                (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, length)
            }
            _ => return None,
        };
        self.buffer.push(c);
        self.at += length;
        Some(())
    }

    /// Skips line breaks and up to `indent` spaces after each, and counts the breaks.
    #[inline]
    fn skip_block_breaks(&mut self, indent: isize) -> usize {
        let mut breaks = 0;
        while self.take_break() {
            breaks += 1;
            self.skip_spaces();
            self.at = self.at.min(self.line_start + indent as usize);
        }
        breaks
    }

    /// Moves to a block's first text. Gives its column, and the number of empty lines before it.
    fn find_block_start(&mut self, outer: isize, step: Option<u8>) -> Option<(isize, usize)> {
        let given = step.map(|step| outer.max(0) + isize::from(step));
        let breaks = self.skip_block_breaks(given.unwrap_or(0)).checked_sub(1)?;
        if let Some(indent) = given {
            return (self.column() == indent).then_some((indent, breaks));
        }
        self.skip_spaces();
        (self.column() > outer.max(0) && !matches!(self.byte(self.at), b'\n' | b'\t')).then(|| (self.column(), breaks))
    }

    /// `|` or `>`, with its indicators in the order that go-yaml prints them.
    pub(super) fn block_scalar(&mut self, outer: isize) -> Option<Node> {
        let (span, is_folded) = (self.span(), self.byte(self.at) == b'>');
        let step = self.byte(self.at + 1).checked_sub(b'0').filter(|step| (1..=9).contains(step));
        self.at += 1 + usize::from(step.is_some());
        let chomping = self.byte(self.at);
        self.at += usize::from(matches!(chomping, b'-' | b'+'));
        self.is_line_over().then(|| self.at = self.line_end())?;
        let (indent, mut breaks) = self.find_block_start(outer, step)?;
        self.buffer.clear();
        let (mut was_foldable, mut has_final_break) = (false, false);
        while self.column() == indent {
            let line = &self.text[self.at..self.line_end()];
            let is_foldable = is_folded && !line.starts_with([' ', '\t']);
            if was_foldable && is_foldable {
                self.push_folded(breaks);
            } else {
                self.buffer.extend(std::iter::repeat_n('\n', breaks));
            }
            self.buffer.push_str(line);
            self.at += line.len();
            (was_foldable, breaks) = (is_foldable, self.skip_block_breaks(indent));
            has_final_break = breaks > 0;
        }
        let kept = match chomping {
            b'-' => 0,
            b'+' => breaks,
            _ => usize::from(has_final_break),
        };
        self.buffer.extend(std::iter::repeat_n('\n', kept));
        self.skip_blank();
        Some(self.scalar(&self.buffer, if is_folded { Quote::Folded } else { Quote::Literal }, span))
    }
}
