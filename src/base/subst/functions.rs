//! What each operator does to a value. Flux counts bytes, so these work on bytes.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::memmem;

use super::glob::Glob;
use super::parse::{Letters, Operator};
use super::{Error, check_size};
use crate::base::go::strings;

pub fn apply<'v>(
    operator: Operator,
    value: &'v [u8],
    arguments: &[Vec<u8>],
    offset: usize,
) -> Result<Cow<'v, [u8]>, Error> {
    let first = arguments.first().map_or(&[][..], Vec::as_slice);
    let second = arguments.get(1).map(Vec::as_slice);
    let failure = |message: &str| Error { offset, message: message.into() };
    let trimmed = |value: &[u8], pattern: &[u8], wanted| {
        Glob::new(pattern).prefix_length(value, wanted).ok_or_else(|| failure("the pattern is too long for this value"))
    };
    Ok(match operator {
        Operator::Default if value.is_empty() => arguments.concat().into(),
        Operator::Value | Operator::Default | Operator::Unchanged => value.into(),
        Operator::Length => value.len().to_string().into_bytes().into(),
        Operator::Upper(letters) => recased(value, letters, strings::to_upper).into(),
        Operator::Lower(letters) => recased(value, letters, strings::to_lower).into(),
        Operator::Substring => {
            substring(value, first, second).ok_or_else(|| failure("the length is out of range"))?.into()
        }
        Operator::TrimPrefix(wanted) => value[trimmed(value, first, wanted)?..].into(),
        Operator::TrimSuffix(wanted) => {
            let reversed = |text: &[u8]| {
                ByteSlice::char_indices(text)
                    .rev()
                    .flat_map(|(start, end, _)| &text[start..end])
                    .copied()
                    .collect::<Vec<_>>()
            };
            let length = trimmed(&reversed(value), &reversed(first), wanted)?;
            value[..value.len() - length].into()
        }
        Operator::ReplaceFirst => replaced(value, first, second.unwrap_or_default(), 1, offset)?.into(),
        Operator::ReplaceAll => replaced(value, first, second.unwrap_or_default(), usize::MAX, offset)?.into(),
        Operator::ReplacePrefix => match (value.strip_prefix(first), second) {
            (Some(rest), Some(new)) => [new, rest].concat().into(),
            _ => value.into(),
        },
        Operator::ReplaceSuffix => match (value.strip_suffix(first), second) {
            (Some(rest), Some(new)) => [rest, new].concat().into(),
            _ => value.into(),
        },
    })
}

fn recased(value: &[u8], letters: Letters, map: fn(char) -> char) -> Vec<u8> {
    let length = match letters {
        Letters::All => value.len(),
        Letters::First => strings::runes(value).next().map_or(0, |(_, bytes)| bytes.len()),
    };
    let (changed, rest) = value.split_at(length);
    [strings::chars(changed).map(map).collect::<String>().as_bytes(), rest].concat()
}

fn substring<'v>(value: &'v [u8], start: &[u8], length: Option<&[u8]>) -> Option<&'v [u8]> {
    let integer = |text: &[u8]| str::from_utf8(text).ok()?.parse::<i64>().ok();
    let size = value.len() as i64;
    let Some(start) = integer(start) else { return Some(value) };
    let start = if start < 0 { (size + start).max(0) } else { start };
    let end = match length.map(integer) {
        None => size,
        Some(None) => return Some(value),
        Some(Some(length)) => start.checked_add(length)?,
    };
    value.get(start.min(size) as usize..usize::try_from(end.min(size)).ok()?)
}

fn replaced(value: &[u8], old: &[u8], new: &[u8], most: usize, offset: usize) -> Result<Vec<u8>, Error> {
    let (mut output, mut copied) = (Vec::new(), 0);
    let is_inside_character = |at: usize| value.get(at).is_some_and(|byte| byte >> 6 == 0b10);
    let places = memmem::find_iter(value, old).filter(|at| !(old.is_empty() && is_inside_character(*at)));
    for at in places.take(most) {
        output.extend_from_slice(&value[copied..at]);
        output.extend_from_slice(new);
        check_size(output.len(), offset)?;
        copied = at + old.len();
    }
    output.extend_from_slice(&value[copied..]);
    Ok(output)
}
