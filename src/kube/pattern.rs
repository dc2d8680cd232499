//! Go regular expressions. Nearly all are plain names, which are matched without compiling anything.

use regex_lite::Regex;

use crate::diag::{Diagnostic, Result, Span, Str};

#[derive(Clone, Debug)]
pub enum Pattern {
    /// Literal text in which a `.` stands for any character.
    Dotted(Str),
    Regex(Regex),
}

const SPECIAL: &str = r"\+*?()|[]{}^$";

/// The pattern that matches just `text`.
pub fn escape_pattern(text: &str) -> String {
    text.chars().flat_map(|c| (c == '.' || SPECIAL.contains(c)).then_some('\\').into_iter().chain([c])).collect()
}

impl Pattern {
    /// `wrap` gives the whole expression, if `pattern` turns out to need one.
    pub fn new(pattern: &Str, span: Span, wrap: impl FnOnce(&str) -> String) -> Result<Self> {
        if !pattern.contains(|c| SPECIAL.contains(c)) {
            return Ok(Self::Dotted(pattern.clone()));
        }
        Regex::new(&from_go_syntax(&wrap(pattern))).map(Self::Regex).map_err(|error| {
            let error = Diagnostic::error(span, format!("`{pattern}` is not a valid regular expression: {error}"));
            error.with_help("this field is a regular expression; put `\\` before special characters")
        })
    }

    /// A pattern for whole texts.
    pub fn anchored(pattern: &Str, span: Span) -> Result<Self> {
        Self::new(pattern, span, |pattern| format!("^(?:{pattern})$"))
    }

    /// The one text that an anchored pattern matches, if it is that simple.
    pub fn literal(&self) -> Option<&str> {
        match self {
            Self::Dotted(text) if !text.contains('.') => Some(text),
            _ => None,
        }
    }

    /// Whether a dotted pattern matches the start of `text` and `accepts` the rest. A regex decides alone.
    pub fn matches_start(&self, text: &str, accepts: impl FnOnce(&str) -> bool) -> bool {
        match self {
            Self::Regex(regex) => regex.is_match(text),
            Self::Dotted(pattern) => {
                let mut rest = text.chars();
                let fits = |wanted| rest.next().is_some_and(|c| c == wanted || wanted == '.' && c != '\n');
                pattern.chars().all(fits) && accepts(rest.as_str())
            }
        }
    }

    pub fn matches_whole(&self, text: &str) -> bool {
        self.matches_start(text, str::is_empty)
    }

    pub fn matches_anywhere(&self, text: &str) -> bool {
        match self {
            Self::Regex(regex) => regex.is_match(text),
            Self::Dotted(pattern) => {
                pattern.is_empty() || text.char_indices().any(|(at, _)| self.matches_start(&text[at..], |_| true))
            }
        }
    }
}

/// Escapes what is text to Go and syntax to Rust: a brace that starts no count, and `[`, `&&` or `~~` in a class.
fn from_go_syntax(pattern: &str) -> String {
    let mut translated = String::with_capacity(pattern.len() + 8);
    let (mut rest, mut class_start) = (pattern, None);
    while let Some(c) = rest.chars().next() {
        let mut taken = c.len_utf8();
        let after = &rest[taken..];
        match (c, class_start) {
            ('\\', _) if after.starts_with('Q') => {
                let (quoted, following) = after[1..].split_once(r"\E").unwrap_or((&after[1..], ""));
                translated.push_str(&escape_pattern(quoted));
                rest = following;
                continue;
            }
            ('\\', _) if after.starts_with(['<', '>']) => {
                rest = after;
                continue;
            }
            ('\\', _) if after.starts_with("x{") => taken += after.find('}').map_or(0, |end| end + 1),
            // A class such as `\w` cannot start a range, so the dash is text.
            ('\\', Some(_)) if after.starts_with(['d', 'D', 's', 'S', 'w', 'W']) && after[1..].starts_with('-') => {
                translated.extend([&rest[..2], r"\-"]);
                rest = &rest[3..];
                continue;
            }
            ('\\', _) => taken += after.chars().next().map_or(0, char::len_utf8),
            ('[', None) => {
                taken += usize::from(after.starts_with('^'));
                class_start = Some(rest.len() - taken);
            }
            ('[', Some(_)) if after.starts_with(':') && after.contains(":]") => {
                taken += after.find(":]").map_or(0, |end| end + 2)
            }
            (']', Some(start)) if start != rest.len() => class_start = None,
            ('[' | ']' | '&' | '~', Some(_)) => translated.push('\\'),
            ('{', None) if !starts_with_count(after) => translated.push('\\'),
            _ => {}
        }
        translated.push_str(&rest[..taken]);
        rest = &rest[taken..];
    }
    translated
}

fn starts_with_count(text: &str) -> bool {
    let is_digits = |part: &str| part.bytes().all(|byte| byte.is_ascii_digit());
    let bounds = text.split_once('}').map(|(count, _)| count.split_once(',').unwrap_or((count, "")));
    bounds.is_some_and(|(least, most)| !least.is_empty() && is_digits(least) && is_digits(most))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_patterns_as_go_does() {
        for (pattern, text, expected) in [
            ("a.c", "abc", true),
            ("a.c", "abcd", false),
            ("a|b", "ab", false),
            ("${X}", "${X}", false),
            (r"\$\{X\}", "${X}", true),
            (r"\${X}", "${X}", true),
            ("a{2}[[&]", "aa&", true),
            (r"\Qa.b\E", "axb", false),
            (r"[\w-.]+", "a-b.c", true),
        ] {
            assert_eq!(
                Pattern::anchored(&pattern.into(), Span::NONE).unwrap().matches_whole(text),
                expected,
                "{pattern}"
            );
        }
    }
}
