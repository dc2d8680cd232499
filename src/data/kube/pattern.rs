//! Go regular expressions. Nearly all are plain names, which are matched without compiling anything.

use crate::base::diag::{Diagnostic, Result, Span, Str};
use crate::base::go::regex::{self, Regex, SPECIAL};

#[derive(Clone, Debug)]
pub enum Pattern {
    /// Literal text in which a `.` stands for any character.
    Dotted(Str),
    Regex(Regex),
}

impl Pattern {
    /// `wrap` builds the full regular expression from `pattern`. It is called only if `pattern` has special characters.
    pub fn new(pattern: &Str, span: Span, wrap: impl FnOnce(&str) -> String) -> Result<Self> {
        if !pattern.contains(|c| SPECIAL.contains(c)) {
            return Ok(Self::Dotted(pattern.clone()));
        }
        regex::compile(&wrap(pattern)).map(Self::Regex).map_err(|error| {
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

    /// Whether a dotted pattern matches the start of `text`, and `accepts` is true of the rest. For a regex, `accepts`
    /// is not called.
    pub fn matches_start(&self, text: &str, accepts: impl FnOnce(&str) -> bool) -> bool {
        match self {
            Self::Regex(regex) => regex.is_match(text.as_bytes()),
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
            Self::Regex(regex) => regex.is_match(text.as_bytes()),
            Self::Dotted(pattern) => {
                pattern.is_empty() || text.char_indices().any(|(at, _)| self.matches_start(&text[at..], |_| true))
            }
        }
    }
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
