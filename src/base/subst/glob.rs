//! The patterns of `${v#p}`: `*`, `?`, `[a-z]`, `[^a]` and `\x`.

use std::ops::RangeInclusive;
use std::str::Chars;

use bstr::ByteSlice;

/// Pattern length times value length, which bounds the work of one match.
const MOST_STEPS: usize = 200_000_000;

enum Token {
    Star,
    Class { ranges: Vec<RangeInclusive<char>>, is_negated: bool },
}

/// Which of several matches to take: `#` or `##`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Shortest,
    Longest,
}

/// The shell pattern of a trimming operator. A malformed one has no tokens, and so matches nothing.
pub struct Glob(Vec<Token>);

impl Glob {
    pub fn new(pattern: &[u8]) -> Self {
        Self(tokens(&String::from_utf8_lossy(pattern)).unwrap_or_default())
    }

    /// The length of the shortest or longest non-empty prefix that matches, or 0. `None` if it is too much work.
    pub fn prefix_length(&self, value: &[u8], wanted: Match) -> Option<usize> {
        if self.0.len().saturating_mul(value.len()) > MOST_STEPS {
            return None;
        }
        // `ends[n]`: the tokens so far can match exactly the first n bytes.
        let mut ends = vec![false; value.len() + 1];
        ends[0] = true;
        for token in &self.0 {
            let mut next = vec![false; ends.len()];
            match token {
                Token::Star => next[ends.iter().position(|end| *end).unwrap_or(ends.len())..].fill(true),
                Token::Class { ranges, is_negated } => {
                    for (_, end, c) in value.char_indices().filter(|(start, ..)| ends[*start]) {
                        next[end] = ranges.iter().any(|range| range.contains(&c)) != *is_negated;
                    }
                }
            }
            ends = next;
        }
        let mut lengths = (1..=value.len()).filter(|length| ends[*length]);
        Some(if wanted == Match::Longest { lengths.next_back() } else { lengths.next() }.unwrap_or(0))
    }
}

fn tokens(pattern: &str) -> Option<Vec<Token>> {
    let mut chars = pattern.chars();
    let mut tokens = Vec::new();
    let literal = |c| Token::Class { ranges: vec![c..=c], is_negated: false };
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' => Token::Star,
            '?' => Token::Class { ranges: Vec::new(), is_negated: true },
            '[' => class(&mut chars)?,
            '\\' => literal(chars.next()?),
            _ => literal(c),
        });
    }
    Some(tokens)
}

fn class(chars: &mut Chars) -> Option<Token> {
    let eat = |chars: &mut Chars, wanted: char| chars.as_str().starts_with(wanted) && chars.next().is_some();
    let member = |chars: &mut Chars| match chars.next()? {
        '-' | ']' => None,
        '\\' => chars.next(),
        c => Some(c),
    };
    let is_negated = eat(chars, '^');
    let mut ranges = Vec::new();
    while ranges.is_empty() || !eat(chars, ']') {
        let low = member(chars)?;
        ranges.push(low..=if eat(chars, '-') { member(chars)? } else { low });
    }
    Some(Token::Class { ranges, is_negated })
}
