//! What a chart's templates made of a secret, as two runs with different inputs show it.

use std::ops::Range;

use foldhash::HashSet;

use super::tokenize::SHORTEST_SOUGHT;
use crate::diag::Str;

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

/// From the first word that differs to the last. Two secret words may well start alike.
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
