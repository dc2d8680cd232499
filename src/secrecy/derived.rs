//! What a chart's templates made of a secret or of chance, as two runs with different inputs show it.

use std::ops::Range;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};

use super::tokenize::SHORTEST_SOUGHT;
use crate::diag::{Span, Str};
use crate::yaml::Node;

/// Stands for a value that is random or tells the time.
const GENERATED: &str = "**GENERATED**";

/// Texts that depend on a secret.
#[derive(Default)]
pub struct Derived {
    /// Secret wherever they occur.
    pub(super) parts: HashSet<Str>,
    /// Secret as a whole value, and not sought in others.
    pub(super) wholes: HashSet<Str>,
}

impl Derived {
    pub fn add_value(&mut self, text: &str) {
        if text.len() >= SHORTEST_SOUGHT {
            self.parts.insert(text.into());
        }
    }

    pub fn add_whole(&mut self, text: &Str) {
        self.wholes.insert(text.clone());
    }

    /// `other` is what `real` became with another secret. The rest of a long text can still be shown.
    pub fn add_difference(&mut self, real: &Str, other: &str) {
        for part in differing_parts(real, other).into_iter().map(|part| &real[part]) {
            if part.len() >= SHORTEST_SOUGHT { self.add_value(part) } else { self.add_whole(real) }
        }
    }
}

/// The values of a release that differ from one installation to the next, by their places.
#[derive(Default)]
pub struct Generated(HashMap<Span, Masked>);

struct Masked {
    real: Str,
    /// With [`GENERATED`] for each such part. Of base64, this is the decoded text.
    pattern: Str,
    is_encoded: bool,
}

impl Generated {
    /// `runs` are the texts that two runs gave in place of `real`.
    pub fn add(&mut self, span: Span, real: &Str, runs: [&str; 2]) {
        let (texts, is_encoded) = match runs.map(decoded) {
            [Some(one), Some(other)] => ([one, other], true),
            _ => (runs.map(str::to_owned), false),
        };
        let [mut pattern, other] = texts;
        let parts =
            if pattern == other { Vec::from_iter(Some(0..pattern.len())) } else { differing_parts(&pattern, &other) };
        parts.into_iter().rev().for_each(|part| pattern.replace_range(part, GENERATED));
        self.0.insert(span, Masked { real: real.clone(), pattern: pattern.into(), is_encoded });
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, node: &Node) -> Option<&Masked> {
        self.0.get(&node.span).filter(|masked| masked.real == node.text())
    }

    pub fn is_in(&self, tree: &Node) -> bool {
        !self.is_empty() && (self.find(tree).is_some() || tree.children().any(|child| self.is_in(child)))
    }

    /// What to show and compare in place of `node`, if it is generated.
    pub fn pattern_of(&self, node: &Node) -> Option<&Str> {
        self.find(node).map(|masked| &masked.pattern)
    }

    /// Whether another run could have given `other` in place of the tree `node`.
    pub fn could_give(&self, node: &Node, other: &Node) -> bool {
        if let Some(Masked { pattern, is_encoded, .. }) = self.find(node) {
            let text = if *is_encoded { decoded(other.text()) } else { Some(other.text().to_owned()) };
            return other.as_scalar().is_some() && text.is_some_and(|text| fits(pattern, &text));
        }
        let has_same_shape = node.describe() == other.describe()
            && node.text() == other.text()
            && node.items().len() == other.items().len()
            && node.entries().iter().map(|entry| &entry.key).eq(other.entries().iter().map(|entry| &entry.key));
        has_same_shape && node.children().zip(other.children()).all(|(node, other)| self.could_give(node, other))
    }
}

fn decoded(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok()
}

fn fits(pattern: &str, text: &str) -> bool {
    let mut literals = Vec::from_iter(pattern.split(GENERATED)).into_iter();
    let (first, last) = (literals.next().unwrap_or_default(), literals.next_back().unwrap_or_default());
    let middle = text.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    middle.and_then(|middle| literals.try_fold(middle, |rest, literal| Some(rest.split_once(literal)?.1))).is_some()
}

/// The stretches of `text` in which `other` differs: one for each line, or for each run of lines that differ throughout.
fn differing_parts(text: &str, other: &str) -> Vec<Range<usize>> {
    if text.split('\n').count() != other.split('\n').count() {
        return vec![differing_words(text, other)];
    }
    let (mut parts, mut start) = (Vec::<Range<usize>>::new(), 0);
    for (line, other) in text.split('\n').zip(other.split('\n')) {
        if line != other {
            let words = differing_words(line, other);
            match parts.last_mut() {
                Some(last) if text[last.end..start + words.start].trim().is_empty() => last.end = start + words.end,
                _ => parts.push(start + words.start..start + words.end),
            }
        }
        start += line.len() + 1;
    }
    parts
}

/// From the first word that differs to the last. Two random words may well start alike.
fn differing_words(text: &str, other: &str) -> Range<usize> {
    let is_in_word = |c: char| c.is_alphanumeric() || "+/".contains(c);
    let common = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
        pairs.take_while(|(one, two)| one == two).map(|(one, _)| one.len_utf8()).sum()
    };
    let start = common(&mut text.chars().zip(other.chars()));
    let end = text.len() - common(&mut text[start..].chars().rev().zip(other[start..].chars().rev()));
    let rest = text[end..].trim_start_matches(is_in_word).trim_start_matches('=');
    text[..start].trim_end_matches(is_in_word).len()..text.len() - rest.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_are_generated() {
        for (one, other, expected) in [
            ("db://u:aB3x@host", "db://u:aZZx@host", "db://u:**GENERATED**@host"),
            ("BEGIN\nab\ncd==\nEND\n", "BEGIN\nef\ngh==\nEND\n", "BEGIN\n**GENERATED**\nEND\n"),
            ("BEGIN\nab\ncd\nEND\n", "BEGIN\nef\nEND\n", "BEGIN\n**GENERATED**\nEND\n"),
            ("a: é1\nb: 2\nc: 3", "a: é4\nb: 2\nc: 5", "a: **GENERATED**\nb: 2\nc: **GENERATED**"),
            ("cHc6IDEyMw==", "cHc6IDQ1Ng==", "pw: **GENERATED**"),
        ] {
            let (mut generated, node) = (Generated::default(), |text| Node::string(text, Span::NONE));
            generated.add(Span::NONE, &one.into(), [one, other]);
            assert_eq!(generated.pattern_of(&node(one)).unwrap(), expected);
            assert!(generated.could_give(&node(one), &node(other)), "{other}");
            assert!(!generated.could_give(&node(one), &node("else")), "{one}");
        }
    }
}
