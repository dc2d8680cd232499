//! Finds where the marked ranges of a function's arguments are in its result.
//!
//! The function is applied to its arguments with one placeholder character for each marked range. Whatever else that
//! result holds was made from unmarked text alone, so it needs no mark where the real result has it too. This serves
//! `printf`, `quote`, `replace` and dozens of others, none of which has to know about marks.

use std::ops::Range;

use bstr::ByteSlice;

use super::{Mark, Marks, Source};
use crate::engines::template::budget::Budget;
use crate::engines::template::map::{Entry, Map};
use crate::engines::template::print;
use crate::engines::template::value::Value;

/// Rare Chinese characters. They are printable and have no case, so no function escapes or changes them.
const PLACEHOLDERS: Range<u32> = 0x20000..0x2A6D0;

/// A stretch of unknown text in a pattern, and the known text that follows it.
pub struct Gap<'a> {
    pub likely_length: usize,
    pub followed_by: &'a [u8],
}

/// The ranges of `text` that fill the gaps of a pattern. `None` if the pattern does not fit.
pub fn fill_gaps(text: &[u8], start: &[u8], gaps: &[Gap]) -> Option<Vec<Range<usize>>> {
    let mut rest = text.strip_prefix(start)?;
    let mut ranges = Vec::with_capacity(gaps.len());
    for (at, Gap { likely_length, followed_by }) in gaps.iter().enumerate() {
        let length = if at + 1 == gaps.len() {
            rest.strip_suffix(*followed_by)?.len()
        } else if rest.get(*likely_length..).is_some_and(|after| after.starts_with(followed_by)) {
            *likely_length
        } else {
            rest.find(followed_by)?
        };
        let offset = text.len() - rest.len();
        ranges.push(offset..offset + length);
        rest = &rest[length + followed_by.len()..];
    }
    rest.is_empty().then_some(ranges)
}

/// What the placeholders of one call stand for, by their numbers.
#[derive(Default)]
pub(super) struct Placeholders {
    lines: Vec<Line>,
    /// There were more marked lines than there are placeholders.
    pub has_run_out: bool,
}

/// One line of a marked range. Lines are replaced one by one, since `indent` puts text between them.
struct Line {
    length: usize,
    mark: Mark,
    continues_range: bool,
}

impl Placeholders {
    /// A scalar or key with placeholders for its marked ranges.
    pub fn insert_into(&mut self, value: &Value, budget: &Budget) -> Value {
        let Value::Marked(marked) = value else { return value.clone() };
        match marked.text() {
            Some(text) => marked.marks.replace(text, |part, mark| Some(self.replace_lines(part, mark))).into(),
            None => {
                let text = print::to_text(&marked.value, budget).unwrap_or_default();
                self.replace_lines(&text, &marked.marks.0[0].1).into()
            }
        }
    }

    fn replace_lines(&mut self, part: &[u8], mark: &Mark) -> Vec<u8> {
        let (first, mut replaced) = (self.lines.len(), Vec::new());
        for line in part.split_inclusive(|byte| *byte == b'\n') {
            let content = line.strip_suffix(b"\n").unwrap_or(line);
            if !content.is_empty() {
                let number = PLACEHOLDERS.start + self.lines.len().min(PLACEHOLDERS.len()) as u32;
                self.has_run_out |= !PLACEHOLDERS.contains(&number);
                replaced.extend(char::from_u32(number).unwrap_or_default().encode_utf8(&mut [0; 4]).bytes());
                let continues_range = self.lines.len() > first;
                self.lines.push(Line { length: content.len(), mark: mark.clone(), continues_range });
            }
            replaced.extend_from_slice(&line[content.len()..]);
        }
        replaced
    }

    /// The real `result` with marks where `pattern` has placeholders. `None` if the two differ in anything else.
    pub fn mark(&self, result: &Value, pattern: &Value, new_mark: &dyn Fn(&Mark) -> Mark) -> Option<Value> {
        match (result, pattern) {
            (Value::Text(text), Value::Text(pattern)) => {
                Some(result.clone().with_marks(self.marks_of(text, pattern, new_mark)?))
            }
            (Value::List(items, kind), Value::List(patterns, _)) if items.len() == patterns.len() => {
                let items = items.iter().zip(patterns.iter()).map(|(item, pattern)| self.mark(item, pattern, new_mark));
                Some(Value::list_of(*kind, items.collect::<Option<Vec<_>>>()?))
            }
            (Value::Map(map, kind), Value::Map(patterns, _)) => {
                let mark_entry = |entry: &Entry| {
                    Some(Entry {
                        value: self.mark(&entry.value, &patterns.get(&entry.key)?, new_mark)?,
                        ..entry.clone()
                    })
                };
                Some(Value::Map(map.entries().iter().map(mark_entry).collect::<Option<Map>>()?, *kind))
            }
            _ => None,
        }
    }

    fn marks_of(&self, text: &[u8], pattern: &[u8], new_mark: &dyn Fn(&Mark) -> Mark) -> Option<Marks> {
        let found = self.find_in(pattern);
        let start_of = |at: usize| found.get(at).map_or(pattern.len(), |(range, _)| range.start);
        let gaps = found.iter().enumerate().map(|(at, (range, number))| Gap {
            likely_length: self.lines[*number].length,
            followed_by: &pattern[range.end..start_of(at + 1)],
        });
        let ranges = fill_gaps(text, &pattern[..start_of(0)], &gaps.collect::<Vec<_>>())?;
        let lines = || found.iter().map(|(_, number)| &self.lines[*number]);
        // Where lengths have changed, the border between two ranges is a guess, and either side may hold the secret.
        let is_guess = lines().zip(&ranges).any(|(line, range)| line.length != range.len());
        let are_all_secret = is_guess && lines().any(|line| line.mark.is_secret());
        let (mut marks, mut previous) = (Marks::default(), None);
        for (range, (_, number)) in ranges.into_iter().zip(&found) {
            let line = &self.lines[*number];
            match marks.0.last_mut() {
                Some((last, _)) if line.continues_range && previous == Some(number - 1) => last.end = range.end,
                _ if range.is_empty() => continue,
                _ if are_all_secret => marks.push(range, new_mark(&line.mark).with(Source::Secret)),
                _ => marks.push(range, new_mark(&line.mark)),
            }
            previous = Some(*number);
        }
        Some(marks)
    }

    /// The place and number of each placeholder in `pattern`.
    fn find_in(&self, pattern: &[u8]) -> Vec<(Range<usize>, usize)> {
        const FIRST_BYTE: u8 = 0xF0;
        let placeholder_at = |at: usize| {
            let (character, length) = bstr::decode_utf8(&pattern[at..]);
            let number = u32::from(character?).checked_sub(PLACEHOLDERS.start)? as usize;
            (number < self.lines.len()).then_some((at..at + length, number))
        };
        memchr::memchr_iter(FIRST_BYTE, pattern).filter_map(placeholder_at).collect()
    }
}
