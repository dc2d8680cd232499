//! The cursor over a template's text, and its smallest parts.

use bstr::ByteSlice;
use memchr::memmem;

use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::base::go::strconv;
use crate::engines::template::syntax::Kind;
use crate::engines::template::value::{Text, text_of};

pub struct Scanner<'a> {
    pub text: &'a [u8],
    pub at: usize,
    start: Span,
    opener: &'static str,
    closer: &'static str,
    /// Where the action that is being read opened.
    action: Span,
}

const IS_IN_WORD: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || byte == b'_';
        byte += 1;
    }
    table
};

#[inline]
fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n')
}

/// `memmem` takes longer to set up than most of these searches take.
fn find(text: &[u8], wanted: &str) -> Option<usize> {
    let wanted = wanted.as_bytes();
    memchr::memchr_iter(wanted[0], text).find(|at| starts_with(&text[*at..], wanted))
}

/// Delimiters have two bytes, which are compared in less time than a call of `memcmp` takes.
#[inline]
fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    match prefix {
        [only] => text.first() == Some(only),
        [first, second] => matches!(text, [a, b, ..] if a == first && b == second),
        _ => text.starts_with(prefix),
    }
}

impl<'a> Scanner<'a> {
    pub fn new(text: &'a [u8], start: Span, [opener, closer]: [&'static str; 2]) -> Self {
        Self { text, at: 0, start, opener, closer, action: start }
    }

    #[inline]
    pub fn span(&self) -> Span {
        self.start.plus(self.at)
    }

    #[inline]
    fn rest(&self) -> &'a [u8] {
        &self.text[self.at..]
    }

    #[inline]
    pub fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    #[inline]
    pub fn take(&mut self, wanted: &str) -> bool {
        let is_next = starts_with(self.rest(), wanted.as_bytes());
        if is_next {
            self.at += wanted.len();
        }
        is_next
    }

    /// Skips white space, and returns whether there was any.
    #[inline]
    pub fn skip_space(&mut self) -> bool {
        let length = self.rest().iter().take_while(|byte| is_space(byte)).count();
        self.at += length;
        length > 0
    }

    /// The text up to the next action, less the space that the action trims.
    pub fn text(&mut self) -> (Span, &'a [u8]) {
        let (span, rest) = (self.span(), self.rest());
        let mut length = find(rest, self.opener).unwrap_or(rest.len());
        self.at += length;
        if self.opens_with_trim_marker() {
            length -= rest[..length].iter().rev().take_while(|byte| is_space(byte)).count();
        }
        (span, &rest[..length])
    }

    fn opens_with_trim_marker(&self) -> bool {
        matches!(self.rest().get(self.opener.len()..), Some([b'-', next, ..]) if is_space(next))
    }

    /// `None` at the end of the text.
    pub fn open_action(&mut self) -> Option<Span> {
        self.peek()?;
        self.action = self.span();
        self.at += self.opener.len() + if self.opens_with_trim_marker() { 2 } else { 0 };
        Some(self.action)
    }

    #[inline]
    fn is_at_trim_marker(&self) -> bool {
        self.peek() == Some(b'-')
            && is_space(&self.text[self.at - 1])
            && starts_with(&self.rest()[1..], self.closer.as_bytes())
    }

    #[inline]
    pub fn is_at_close(&self) -> bool {
        starts_with(self.rest(), self.closer.as_bytes()) || self.is_at_trim_marker()
    }

    pub fn close_action(&mut self) -> bool {
        if !self.is_at_trim_marker() {
            return self.take(self.closer);
        }
        self.at += 1 + self.closer.len();
        self.skip_space();
        true
    }

    /// Skips a comment and the end of its action.
    pub fn comment(&mut self) -> Result<bool> {
        if !self.take("/*") {
            return Ok(false);
        }
        let Some(length) = find(self.rest(), "*/") else { bail!(self.action, "this comment is never closed") };
        self.at += length + 2;
        if matches!(self.rest(), [space, b'-', ..] if is_space(space)) {
            self.at += 1;
        }
        if !self.close_action() {
            bail!(self.span(), "a comment must end with `*/{0}` or `*/ -{0}`", self.closer);
        }
        Ok(true)
    }

    /// Reads a run of letters, digits and underscores, which may be empty.
    pub fn word(&mut self) -> &'a [u8] {
        let start = self.at;
        loop {
            self.at += self.rest().iter().take_while(|byte| IS_IN_WORD[usize::from(**byte)]).count();
            if self.peek().is_none_or(|byte| byte.is_ascii()) {
                break;
            }
            match bstr::decode_utf8(self.rest()) {
                (Some(c), length) if c.is_alphanumeric() => self.at += length,
                _ => break,
            }
        }
        &self.text[start..self.at]
    }

    /// The keyword that comes next. If none does, it is empty and nothing is read.
    pub fn keyword(&mut self) -> &'static str {
        let start = self.at;
        match self.word() {
            b"if" => "if",
            b"end" => "end",
            b"else" => "else",
            b"with" => "with",
            b"range" => "range",
            b"define" => "define",
            b"template" => "template",
            b"block" => "block",
            b"break" => "break",
            b"continue" => "continue",
            _ => {
                self.at = start;
                ""
            }
        }
    }

    /// `$` and its name.
    pub fn variable(&mut self) -> &'a [u8] {
        let start = self.at;
        self.at += 1;
        self.word();
        &self.text[start..self.at]
    }

    /// A dot and a name. A dot before a digit starts a number.
    #[inline]
    pub fn field(&mut self) -> Option<&'a [u8]> {
        let [b'.', next, ..] = self.rest() else { return None };
        if next.is_ascii() && !next.is_ascii_alphabetic() && *next != b'_' {
            return None;
        }
        self.at += 1;
        Some(self.word())
    }

    pub fn is_at_number(&self) -> bool {
        matches!(self.rest(), [b'0'..=b'9' | b'+' | b'-', ..] | [b'.', b'0'..=b'9', ..])
    }

    pub fn number(&mut self) -> Result<Kind> {
        let (span, rest) = (self.span(), self.rest());
        let goes_on = |pair: &&[u8]| match pair {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-'] => true,
            _ => pair[1].is_ascii_alphanumeric() || matches!(pair[1], b'_' | b'.'),
        };
        let length = 1 + rest.windows(2).take_while(goes_on).count();
        self.at += length;
        let text = String::from_utf8_lossy(&rest[..length]);
        if let Some(integer) = strconv::parse_int(&text) {
            return Ok(Kind::Int(integer));
        }
        match strconv::parse_float(&text.replace('_', "")) {
            Some(float) if float.is_finite() && text.contains(['.', 'e', 'E', 'p', 'P']) => Ok(Kind::Float(float)),
            _ => bail!(span, "`{text}` is not a number that a template can hold"),
        }
    }

    /// What stands between two `"`, `'` or backticks.
    pub fn quoted(&mut self) -> Result<Text> {
        let (span, mark, rest) = (self.span(), self.text[self.at], &self.rest()[1..]);
        if mark == b'`' {
            let Some(length) = memchr::memchr(mark, rest) else { bail!(span, "this quote is never closed") };
            self.at += length + 2;
            let inside = &rest[..length];
            return Ok(if inside.contains(&b'\r') { text_of(&inside.replace("\r", "")) } else { text_of(inside) });
        }
        let (mut length, mut has_escape) = (0, false);
        loop {
            match rest.get(length) {
                Some(byte) if *byte == mark => break,
                None | Some(b'\n') => bail!(span, "this quote is never closed"),
                Some(b'\\') => (length, has_escape) = (length + 2, true),
                Some(_) => length += 1,
            }
        }
        self.at += length + 2;
        let inside = &rest[..length];
        if !has_escape {
            return Ok(text_of(inside));
        }
        strconv::unquote(inside, mark).map(|bytes| text_of(&bytes)).ok_or_else(|| {
            Diagnostic::error(span, "this string has an invalid escape").with_help("write `\\\\`, or use backticks")
        })
    }

    #[cold]
    pub fn unexpected(&self) -> Diagnostic {
        let Self { opener, closer, .. } = self;
        match bstr::decode_utf8(self.rest()) {
            _ if memmem::find(self.rest(), closer.as_bytes()).is_none() => {
                Diagnostic::error(self.action, format!("this `{opener}` is never closed"))
                    .with_help(format!("for the text `{opener}`, write `{opener} \"{opener}\" {closer}`"))
            }
            _ if self.is_at_close() => Diagnostic::error(self.span(), "invalid template: the action ends too early"),
            (c, _) => {
                let c = c.unwrap_or(char::REPLACEMENT_CHARACTER);
                let error = Diagnostic::error(self.span(), format!("invalid template: unexpected `{c}`"));
                if c == '-' { error.with_help("to read a key with a dash in it, use `index`") } else { error }
            }
        }
    }
}
