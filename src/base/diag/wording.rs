//! Wording that several messages share.

use super::{Str, closest};

/// Stands for a secret value.
pub const MASK: &str = "***";

/// Escapes the characters in users' text that a terminal would obey as control codes, or that would break a line or
/// reverse its direction.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let steers = matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && c != '\t' || steers { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

/// Keeps a CI runner from acting on text that is printed to its log. GitHub's takes a line for a command if it starts
/// with `::` after any white space, or holds `##[` anywhere (actions/runner, `ActionCommand.cs`).
pub fn without_commands(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let (indent, rest) = line.split_at(line.len() - line.trim_start().len());
        safe.extend([indent, if rest.starts_with("::") { "\\" } else { "" }, rest]);
    }
    safe.replace("##[", "##\\[")
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few items, and how many more there are.
pub fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    const MOST_LISTED: usize = 10;
    let mut items = items.into_iter();
    let first = items.by_ref().take(MOST_LISTED).map(|item| item.to_string()).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// A word as it is written, and the word that was probably meant.
#[derive(Clone, Debug)]
pub struct Suggestion {
    pub written: Str,
    pub meant: Str,
}

impl Suggestion {
    pub fn new(written: &str, meant: &str) -> Self {
        Self { written: written.into(), meant: meant.into() }
    }

    pub fn closest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<Self> {
        closest(written, candidates).map(|meant| Self::new(written, meant))
    }
}

impl std::fmt::Display for Suggestion {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "did you mean `{}`?", self.meant)
    }
}

/// For a word that is in no file, such as a flag's value. A word in a file gets a [`Suggestion`], which can be applied.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<String> {
    Suggestion::closest(name, candidates).map(|suggestion| suggestion.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_line_is_left_that_a_runner_would_obey() {
        let safe = without_commands("a::b\n \u{A0}::error::x\nsee ##[error]y");
        assert_eq!(safe, "a::b\n \u{A0}\\::error::x\nsee ##\\[error]y");
        assert_eq!(without_commands(&safe), safe);
    }
}
