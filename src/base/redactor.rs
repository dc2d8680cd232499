//! Takes known secret values out of text that has no structure, such as messages, logs and URLs.
//!
//! `engines::secrecy` decides what is secret. The search for the values is here, since fetching prints URLs too.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD, Engine};

use super::diag::{Diagnostic, MASK};

/// Whether a secret value is too short to be searched for inside other words, as `1` and `true` are.
///
/// This is the one rule for such values. In free text a short value is masked only as a whole word. In objects a short
/// value is masked only in the unit that the value is known to have reached.
pub fn is_short(value: &str) -> bool {
    const SHORTEST_SOUGHT: usize = 6;
    value.len() < SHORTEST_SOUGHT
}

/// Secret values, in each spelling that is likely to be printed. Letters match in either case.
#[derive(Clone, Default)]
pub struct Redactor {
    spellings: BTreeSet<String>,
    /// Built on first use. It holds `None` if there are too many spellings to search for.
    finder: OnceLock<Option<AhoCorasick>>,
}

impl Redactor {
    pub fn add(&mut self, value: &str) {
        let in_json = serde_json::Value::from(value).to_string();
        self.add_spelling(&in_json[1..in_json.len() - 1]);
        self.add_spelling(&BASE64_STANDARD.encode(value));
        // Logs are masked line by line, so each line of a value is a secret by itself, unless the line is only
        // punctuation.
        for line in value.lines().filter(|line| line.contains(char::is_alphanumeric)) {
            self.add_spelling(line.trim());
        }
    }

    /// Adds a secret part of a URL, whose host and path segments a message may quote one at a time.
    pub fn add_part_of_url(&mut self, part: &str) {
        self.add(part);
        let without_scheme = part.split_once("://").map_or(part, |(_, rest)| rest);
        for segment in without_scheme.split(['/', ':', '@', '?', '&', '=', '#']) {
            self.add_spelling(segment);
        }
    }

    pub fn add_all(&mut self, other: &Self) {
        other.spellings.iter().for_each(|spelling| self.add_spelling(spelling));
    }

    fn add_spelling(&mut self, spelling: &str) {
        if !spelling.trim().is_empty() && self.spellings.insert(spelling.to_owned()) {
            self.finder.take();
        }
    }

    /// `text` with a mask in the place of each secret value.
    pub fn text(&self, text: &str) -> String {
        if self.spellings.is_empty() {
            return text.to_owned();
        }
        let build = || AhoCorasick::builder().ascii_case_insensitive(true).build(&self.spellings).ok();
        let Some(finder) = self.finder.get_or_init(build) else { return MASK.to_owned() };
        let mut found: Vec<_> = finder.find_overlapping_iter(text).map(|found| found.range()).collect();
        found.retain(|range| !is_short(&text[range.clone()]) || is_whole_word(text, range));
        found.sort_unstable_by_key(|range| range.start);
        let (mut shown, mut done) = (String::new(), 0);
        for range in found {
            if range.start >= done {
                shown.extend([&text[done..range.start], MASK]);
            }
            done = done.max(range.end);
        }
        shown + &text[done..]
    }

    /// Masks every text of `diagnostic`.
    pub fn diagnostic(&self, diagnostic: &mut Diagnostic) {
        texts_of(diagnostic).for_each(|text| *text = self.text(text));
    }

    /// Masks a parser's error. A parser quotes the piece of input that it fails on, so this also masks each quotation
    /// that is part of a secret.
    pub fn parser_error(&self, error: &mut Diagnostic) {
        let is_secret = |quoted: &str| {
            quoted.contains(char::is_alphanumeric) && self.spellings.iter().any(|secret| secret.contains(quoted))
        };
        for text in texts_of(error) {
            let parts = text.split('`').enumerate();
            let shown = parts.map(|(at, part)| if at % 2 == 1 && is_secret(part) { MASK } else { part });
            *text = self.text(&shown.collect::<Vec<_>>().join("`"));
        }
    }
}

fn texts_of(diagnostic: &mut Diagnostic) -> impl Iterator<Item = &mut String> {
    let details = &mut **diagnostic;
    let labels = details.related.iter_mut().map(|(_, label)| label);
    [&mut details.message].into_iter().chain(&mut details.help).chain(&mut details.object).chain(labels)
}

impl<T: AsRef<str>> FromIterator<T> for Redactor {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut redactor = Self::default();
        values.into_iter().for_each(|value| redactor.add(value.as_ref()));
        redactor
    }
}

fn is_whole_word(text: &str, range: &Range<usize>) -> bool {
    !text[..range.start].ends_with(char::is_alphanumeric) && !text[range.end..].starts_with(char::is_alphanumeric)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_in_each_spelling_and_where_values_overlap() {
        let redactor = Redactor::from_iter(["hunter2", "{\n  first line\n}", "a\"b\\c", "7", "pin", "er2-more", ""]);
        for (line, expected) in [
            ("postgres://app:hunter2@db aHVudGVyMg== HUNTER2", "postgres://app:***@db *** ***"),
            ("{ first line }", "{ *** }"),
            (r#"Invalid value: "a\"b\\c""#, r#"Invalid value: "***""#),
            ("7 of 17", "*** of 17"),
            ("x/pin is not pinned", "x/*** is not pinned"),
            ("hunter2-more!", "***!"),
        ] {
            assert_eq!(redactor.text(line), expected);
        }
    }

    #[test]
    fn a_secret_url_is_masked_in_its_parts() {
        let mut redactor = Redactor::default();
        redactor.add_part_of_url("https://git.corp.example:8443/team/fleet");
        assert_eq!(redactor.text("https: cannot reach git.corp.example"), "https: cannot reach ***");
    }
}
