//! Which quoting a string needs.

use super::scalar::{Quote, Value, old_bool};
use super::{Data, Dialect, parse_first};
use crate::base::diag::Span;

/// What go-yaml's emitters look for in a string.
#[derive(Default)]
pub struct Analysis {
    pub has_newline: bool,
    /// Any line break, Unicode's included.
    pub is_multiline: bool,
    pub has_tab: bool,
    /// A character that only an escape can show. Tabs are counted apart.
    pub has_special: bool,
    pub has_space_before_break: bool,
    has_space_after_break: bool,
    has_block_indicator: bool,
}

pub fn is_break(c: char) -> bool {
    matches!(c, '\n' | '\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

pub fn is_printable(c: char) -> bool {
    matches!(c, '\n' | ' '..='~' | '\u{A0}'..='\u{D7FF}' | '\u{E000}'..='\u{FFFD}') && c != '\u{FEFF}'
}

/// Whether `text` is a single simple word. Most keys and values are, and they need no further analysis.
#[inline]
pub fn is_word(text: &str) -> bool {
    let is_inner = |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b'-' | b'.' | b'/' | b'_');
    text.as_bytes().first().is_some_and(u8::is_ascii_alphabetic)
        && text.bytes().fold(true, |all, byte| all & is_inner(byte))
}

impl Analysis {
    pub fn of(text: &str) -> Self {
        let bytes = text.as_bytes();
        let mut analysis = Self::default();
        // No early exit, so that the loop is vectorised.
        let (mut unusual, mut newline, mut space_break, mut break_space, mut indicator) =
            (false, false, false, false, false);
        for (&a, &b) in bytes.iter().zip(bytes.get(1..).unwrap_or_default()) {
            unusual |= (a > b'~') | ((a < b' ') & (a != b'\n'));
            newline |= a == b'\n';
            space_break |= (a == b' ') & (b == b'\n');
            break_space |= (a == b'\n') & (b == b' ');
            indicator |= ((a == b':') & (b == b' ')) | ((a == b' ') & (b == b'#'));
        }
        let last = bytes.last().copied().unwrap_or(b'x');
        analysis.has_newline = newline || last == b'\n';
        analysis.is_multiline = analysis.has_newline;
        analysis.has_space_before_break = space_break;
        analysis.has_space_after_break = break_space;
        analysis.has_block_indicator = indicator || last == b':' || starts_with_indicator(bytes);
        if unusual || last > b'~' || (last < b' ' && last != b'\n') {
            analysis.look_at_characters(text);
        }
        analysis
    }

    fn look_at_characters(&mut self, text: &str) {
        let mut previous = 'x';
        for c in text.chars() {
            self.has_tab |= c == '\t';
            self.has_special |= c != '\t' && !is_printable(c);
            self.is_multiline |= is_break(c);
            self.has_space_before_break |= previous == ' ' && is_break(c);
            self.has_space_after_break |= is_break(previous) && c == ' ';
            previous = c;
        }
    }

    /// Whether the text can be written as a block scalar. Tabs are not considered, since go-yaml v3 allows them in a
    /// block and v2 does not.
    pub fn allows_block(&self, text: &str) -> bool {
        !(text.is_empty() || text.ends_with(' ') || self.has_special || self.has_space_before_break)
    }

    pub fn allows_single(&self) -> bool {
        !(self.has_special || self.has_tab || self.has_space_before_break || self.has_space_after_break)
    }

    pub fn allows_plain(&self, text: &str) -> bool {
        self.allows_single()
            && !(self.is_multiline || self.has_block_indicator || text.starts_with(' ') || text.ends_with(' '))
    }

    /// The quoting that go-yaml v2 gives a string.
    pub fn quote(&self, text: &str) -> Quote {
        if self.has_newline {
            return if self.allows_block(text) && !self.has_tab { Quote::Literal } else { Quote::Double };
        }
        match (looks_typed(text), self.allows_plain(text), self.allows_single()) {
            (false, true, _) => Quote::Plain,
            (false, false, true) => Quote::Single,
            _ => Quote::Double,
        }
    }
}

fn starts_with_indicator(bytes: &[u8]) -> bool {
    match bytes {
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => true,
        [b'?' | b':' | b'-'] | [b'?' | b':' | b'-', b' ' | b'\t', ..] => true,
        [first, ..] => b"#,[]{}&*!|>'\"%@`".contains(first),
        [] => false,
    }
}

/// Whether some YAML 1.1 reader would not take the plain text for a string.
#[inline]
pub fn looks_typed(text: &str) -> bool {
    Value::of(text) != Value::Str || old_bool(text).is_some() || is_sexagesimal(text)
}

#[inline]
fn is_sexagesimal(text: &str) -> bool {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let Some((first, rest)) = whole.split_once(':') else { return false };
    let is_sixtieth = |part: &str| matches!(part.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']);
    is_digits(first) && is_digits(fraction) && rest.split(':').all(is_sixtieth)
}

/// Whether `text`, read as a whole YAML 1.1 document, is something other than a string.
pub fn reads_as_non_string(text: &str) -> bool {
    if is_word(text) {
        return looks_typed(text);
    }
    let analysis = Analysis::of(text);
    if text.is_empty() || analysis.has_newline {
        return false;
    }
    if analysis.allows_plain(text) {
        return !matches!(Value::of(text), Value::Str | Value::Timestamp);
    }
    parse_first(text, Span::NONE, Dialect::Config)
        .is_ok_and(|node| !matches!(&node.data, Data::Scalar(scalar) if scalar.is_string()))
}
