//! Upper and lower case, and the ways to join words.

use super::{Call, Function, Outcome, exactly};
use crate::base::go::strings::{to_lower, to_upper};
use crate::engines::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "upper", |call| map(call, |_, c| to_upper(c))),
    exactly(1, "lower", |call| map(call, |_, c| to_lower(c))),
    exactly(1, "title", |call| map(call, |before, c| if separates_words(before) { to_upper(c) } else { c })),
    exactly(1, "untitle", |call| map(call, |before, c| if before.is_whitespace() { to_lower(c) } else { c })),
    exactly(1, "swapcase", |call| map(call, |_, c| if c.is_uppercase() { to_lower(c) } else { to_upper(c) })),
    // Sprig's goutils treats each byte as a character.
    exactly(1, "initials", |call| {
        let letters: String = call.text(0)?.iter().copied().map(char::from).collect();
        Ok(letters.split_whitespace().filter_map(|word| word.chars().next()).collect::<String>().into())
    }),
    exactly(1, "camelcase", |call| Ok(pascal_case(&call.string(0)?).into())),
    exactly(1, "snakecase", |call| lower_words(call, '_')),
    exactly(1, "kebabcase", |call| lower_words(call, '-')),
];

/// Maps each character. `change` also gets the character before it.
fn map(call: &Call, change: fn(char, char) -> char) -> Outcome {
    let text = call.string(0)?;
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    Ok(pairs.map(|(before, c)| change(before, c)).collect::<String>().into())
}

fn separates_words(c: char) -> bool {
    c.is_whitespace() || (c.is_ascii() && !c.is_ascii_alphanumeric() && c != '_')
}

fn is_connector(c: char) -> bool {
    c == '-' || c == '_' || c.is_whitespace()
}

/// Drops the one connector before each word. A word's leading capitals become one.
fn pascal_case(text: &str) -> String {
    let words = text.trim_start_matches(is_connector);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        // xstrings writes the last connector twice.
        out.extend(text.chars().next_back());
    }
    let (mut before, mut is_in_capitals) = (None, false);
    for c in words.chars() {
        let starts_word = before.is_none_or(is_connector) && !is_connector(c);
        if starts_word && before.is_some() {
            out.pop();
        }
        is_in_capitals = c.is_uppercase() && (starts_word || is_in_capitals);
        out.push(match c {
            _ if starts_word => to_upper(c),
            _ if is_in_capitals => to_lower(c),
            _ => c,
        });
        before = Some(c);
    }
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Connector,
    Punctuation,
    Upper,
    Lower,
    Number,
    Other,
}

impl Class {
    fn of(c: char) -> Self {
        match c {
            _ if is_connector(c) => Self::Connector,
            _ if "!\"#%&'()*,./:;?@[\\]{}".contains(c) => Self::Punctuation,
            _ if c.is_uppercase() => Self::Upper,
            // Chinese characters have no case, and do not form words here.
            '\u{3400}'..='\u{9FCC}' => Self::Other,
            _ if c.is_alphabetic() => Self::Lower,
            _ if c.is_numeric() => Self::Number,
            _ => Self::Other,
        }
    }
}

/// Splits text into runs of one class of character. The last capital before small letters belongs with those letters,
/// so `HTTPServer` gives `HTTP` and `Server`.
fn words(text: &str) -> Vec<(Class, String)> {
    let mut words: Vec<(Class, String)> = Vec::new();
    let (mut before, mut rest) = (None, text.chars().peekable());
    while let Some(c) = rest.next() {
        let class = Class::of(c);
        let goes_on = match (before, class) {
            (Some(Class::Upper), Class::Upper) => rest.peek().is_none_or(|next| Class::of(*next) != Class::Lower),
            (Some(Class::Upper), Class::Lower) => true,
            _ => before == Some(class),
        };
        match words.last_mut() {
            Some((_, word)) if goes_on => word.push(c),
            _ => words.push((class, c.into())),
        }
        before = Some(class);
    }
    words
}

/// A number joins the word before it (`bld4_floor`), unless small letters follow it (`http_2xx`).
fn lower_words(call: &Call, connector: char) -> Outcome {
    let text = call.string(0)?;
    call.spend(text.len() * crate::engines::template::budget::ITEM)?;
    let words = words(&text);
    let (mut out, mut is_after_number) = (String::new(), false);
    for (index, (class, word)) in words.iter().enumerate() {
        let is_gap = |class: Class| matches!(class, Class::Connector | Class::Punctuation);
        let before = index.checked_sub(1).map_or(Class::Connector, |at| words[at].0);
        let is_separated = match class {
            _ if is_gap(before) || is_gap(*class) => false,
            Class::Number | Class::Lower if is_after_number => false,
            Class::Number => words.get(index + 1).is_some_and(|(next, _)| *next == Class::Lower),
            _ => true,
        };
        is_after_number = *class == Class::Number || is_after_number && *class == Class::Lower;
        out.extend(is_separated.then_some(connector));
        out.extend(word.chars().map(|c| if is_connector(c) { connector } else { to_lower(c) }));
    }
    Ok(Value::from(out))
}
