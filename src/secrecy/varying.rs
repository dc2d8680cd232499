//! Tells the random parts of a text from the fixed ones between them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag};

/// Two longer pieces that start alike do so for their format, as keys do.
const LONGEST_WORD: usize = 40;

/// What is random as a whole, although two of a kind have parts in common: the body of a PEM block, which may be in a
/// JSON string; a long stretch of base64; a UUID.
static INDIVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
    let pem = r"-----BEGIN [A-Z0-9 ]+-----(?:[ \r\n]|\\n)*([^-]+?)(?:[ \r\n]|\\n)*-----END";
    let uuid = "[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}";
    Regex::new(&format!("{pem}|[A-Za-z0-9+/]{{100,}}=*|{uuid}")).expect("the expression is valid")
});

/// A text, cut into the pieces that are compared.
struct Pieces<'a> {
    text: &'a str,
    ranges: Vec<Range<usize>>,
    /// The places of those that are indivisible.
    wholes: Vec<Range<usize>>,
}

impl<'a> Pieces<'a> {
    fn new(text: &'a str) -> Self {
        let found = INDIVISIBLE.captures_iter(text).filter_map(|found| found.get(1).or(found.get(0)));
        let wholes = Vec::from_iter(found.map(|found| found.range()));
        let (mut ranges, mut start) = (Vec::new(), 0);
        let mut pending = wholes.iter().peekable();
        while let Some(first) = text[start..].chars().next() {
            let end = match pending.next_if(|whole| whole.start == start) {
                Some(whole) => whole.end,
                None => {
                    let rest = &text[start..pending.peek().map_or(text.len(), |whole| whole.start)];
                    start + rest.find(|c: char| !c.is_alphanumeric()).unwrap_or(rest.len()).max(first.len_utf8())
                }
            };
            ranges.push(start..end);
            start = end;
        }
        Self { text, ranges, wholes }
    }

    fn texts(&self) -> Vec<&'a str> {
        self.ranges.iter().map(|range| &self.text[range.clone()]).collect()
    }

    /// From the numbers of pieces to their bytes.
    fn place(&self, pieces: Range<usize>) -> Range<usize> {
        let start = |at: usize| self.ranges.get(at).map_or(self.text.len(), |range| range.start);
        start(pieces.start)..start(pieces.end)
    }

    fn is_word(&self, at: usize) -> bool {
        let piece = &self.ranges[at];
        piece.len() <= LONGEST_WORD && self.wholes.binary_search_by_key(&piece.start, |whole| whole.start).is_err()
    }

    /// The stretches in which `other` differs. One is empty where `other` only has more.
    fn differences(&self, other: &Self) -> Vec<Range<usize>> {
        let changes = similar::capture_diff_slices(Algorithm::Myers, &self.texts(), &other.texts());
        let changes = changes.iter().map(|change| change.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
        let narrow = |(_, own, theirs): (DiffTag, Range<usize>, Range<usize>)| {
            let (mut place, other) = (self.place(own.clone()), &other.text[other.place(theirs)]);
            let mut shared = 0;
            if !own.is_empty() && self.is_word(own.start) {
                shared = common(self.text[place.clone()].chars().zip(other.chars()));
                place.start += shared;
            }
            if !own.is_empty() && self.is_word(own.end - 1) {
                place.end -= common(self.text[place.clone()].chars().rev().zip(other[shared..].chars().rev()));
            }
            place
        };
        changes.map(narrow).collect()
    }
}

fn common(pairs: impl Iterator<Item = (char, char)>) -> usize {
    pairs.take_while(|(one, two)| one == two).map(|(one, _)| one.len_utf8()).sum()
}

/// The stretches of `text` in which any of `others` differs, in order. Bare punctuation does not divide two.
pub fn varying_parts(text: &str, others: &[String]) -> Vec<Range<usize>> {
    let pieces = Pieces::new(text);
    let mut found = Vec::from_iter(others.iter().flat_map(|other| pieces.differences(&Pieces::new(other))));
    found.sort_by_key(|part| part.start);
    let widened = joined(text, found).into_iter().map(|part| widened(text, part));
    joined(text, widened.collect())
}

fn joined(text: &str, mut parts: Vec<Range<usize>>) -> Vec<Range<usize>> {
    parts.dedup_by(|next, last| {
        let is_near = !text[last.end.min(next.start)..next.start].contains(char::is_alphanumeric);
        if is_near {
            *last = last.start.min(next.start)..last.end.max(next.end);
        }
        is_near
    });
    parts
}

/// Takes in what a few runs may well share: the other digits of a number, and the end of base64.
fn widened(text: &str, Range { mut start, mut end }: Range<usize>) -> Range<usize> {
    let (is_digit, part) = (|c: char| c.is_ascii_digit(), &text[start..end]);
    if starts_as_number(part.chars()) {
        start = text[..start].trim_end_matches(is_digit).len();
    }
    if starts_as_number(part.chars().rev()) {
        end = text.len() - text[end..].trim_start_matches(is_digit).len();
    }
    let padding = text[end..].strip_prefix(|c: char| c.is_ascii_alphanumeric()).unwrap_or(&text[end..]);
    if padding.starts_with('=') {
        end = text.len() - padding.trim_start_matches('=').len();
    }
    start..end
}

/// A random word seldom starts with so many digits.
fn starts_as_number(text: impl Iterator<Item = char>) -> bool {
    const TELLING_DIGITS: usize = 4;
    text.take_while(|c| c.is_alphanumeric()).take(TELLING_DIGITS).all(|c| c.is_ascii_digit())
}
