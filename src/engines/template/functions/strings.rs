//! Functions on strings. Lengths and positions count bytes, as in Go.

use bstr::ByteSlice;

use super::{Call, Function, Outcome, exactly};
use crate::base::go::strings::{chars, runes, trim_end, trim_space, trim_start};
use crate::engines::template::budget::{ITEM, STEP};
use crate::engines::template::map::{Entry, MapType};
use crate::engines::template::value::{ListType, Value};

pub const FUNCTIONS: &[Function] = &[
    exactly(0, "hello", |_| Ok("Hello!".into())),
    exactly(1, "trim", |call| Ok(trim_space(call.text(0)?).into())),
    exactly(2, "trimAll trimall", |call| {
        let unwanted: foldhash::HashSet<char> = call.string(0)?.chars().collect();
        let (text, is_unwanted) = (call.text(1)?, |c| unwanted.contains(&c));
        let trimmed = trim_end(trim_start(text, is_unwanted), is_unwanted);
        call.spend((text.len() - trimmed.len()) * STEP).map(|()| trimmed.into())
    }),
    exactly(2, "trimPrefix", |call| {
        let (prefix, text) = (call.text(0)?, call.text(1)?);
        Ok(text.strip_prefix(&**prefix).map_or_else(|| text.clone().into(), Value::from))
    }),
    exactly(2, "trimSuffix", |call| {
        let (suffix, text) = (call.text(0)?, call.text(1)?);
        Ok(text.strip_suffix(&**suffix).map_or_else(|| text.clone().into(), Value::from))
    }),
    exactly(1, "nospace", nospace),
    exactly(2, "contains", |call| Ok(call.text(1)?.contains_str(call.text(0)?).into())),
    exactly(2, "hasPrefix", |call| Ok(call.text(1)?.starts_with(call.text(0)?).into())),
    exactly(2, "hasSuffix", |call| Ok(call.text(1)?.ends_with(call.text(0)?).into())),
    exactly(2, "indent", |call| indent(call, b"")),
    exactly(2, "nindent", |call| indent(call, b"\n")),
    exactly(2, "repeat", |call| {
        let (count, text) = (call.count(0)?, call.text(1)?);
        call.budget().allocate(text.len().saturating_mul(count)).map(|()| text.as_slice().repeat(count).into())
    }),
    exactly(3, "replace", replace),
    exactly(2, "trunc", |call| {
        let (keep, text) = (call.int(0)?, call.text(1)?);
        let length = usize::try_from(keep.unsigned_abs()).map_or(text.len(), |length| length.min(text.len()));
        Ok(if keep < 0 { &text[text.len() - length..] } else { &text[..length] }.into())
    }),
    exactly(3, "substr", |call| {
        let (start, end, text) = (call.int(0)?, call.int(1)?, call.text(2)?);
        // With a negative start, Sprig does not check the end.
        let is_end_kept = start < 0 && call.is_helm() || (0..=text.len() as i64).contains(&end);
        let end = if is_end_kept { usize::try_from(end).unwrap_or(usize::MAX) } else { text.len() };
        let part = text.get(usize::try_from(start).unwrap_or(0)..end);
        part.map(Value::from).ok_or_else(|| format!("the bounds are out of range for a string of {} bytes", text.len()))
    }),
    exactly(2, "abbrev", |call| Ok(abbreviate(call.text(1)?, 0, call.int(0)?).into())),
    exactly(3, "abbrevboth", |call| match (call.int(0)?, call.int(1)?, call.text(2)?) {
        (1.., ..7, text) => Ok(text.clone().into()),
        (offset, width, text) => Ok(abbreviate(text, offset, width).into()),
    }),
    exactly(2, "wrap", |call| wrap(call, b"\n", call.text(1)?, LongWords::Kept)),
    exactly(3, "wrapWith", |call| {
        let separator = call.text(1)?;
        wrap(call, if separator.is_empty() { b"\n" } else { separator }, call.text(2)?, LongWords::Cut)
    }),
    exactly(3, "plural", |call| {
        let (one, many) = (call.text(0)?, call.text(1)?);
        Ok(if call.int(2)? == 1 { one } else { many }.clone().into())
    }),
    exactly(2, "splitList", |call| Ok(Value::list_of(ListType::Strings, split(call, call.text(1)?, usize::MAX)?))),
    exactly(2, "split", |call| numbered(call, split(call, call.text(1)?, usize::MAX)?)),
    exactly(3, "splitn", |call| {
        numbered(call, split(call, call.text(2)?, usize::try_from(call.int(1)?).unwrap_or(usize::MAX))?)
    }),
];

/// Sprig's goutils treats each byte as a character, which garbles any text that has both a space and non-ASCII
/// characters.
fn nospace(call: &Call) -> Outcome {
    let text = call.text(0)?;
    call.spend(text.len() * STEP)?;
    let letters: String =
        if call.is_helm() { text.iter().copied().map(char::from).collect() } else { chars(text).collect() };
    let has_space = letters.contains(char::is_whitespace);
    Ok(if has_space { letters.split_whitespace().collect::<String>().into() } else { text.clone().into() })
}

fn indent(call: &Call, prefix: &[u8]) -> Outcome {
    let (width, text) = (call.count(0)?, call.text(1)?);
    let lines = memchr::memchr_iter(b'\n', text).count() + 1;
    call.spend(lines * STEP)?;
    call.budget().allocate(width.saturating_mul(lines))?;
    let mut out = Vec::with_capacity(prefix.len() + text.len() + width * lines);
    out.extend_from_slice(prefix);
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]) {
        out.resize(out.len() + width, b' ');
        out.extend_from_slice(&text[start..end]);
        start = end;
    }
    Ok(out.into())
}

fn replace(call: &Call) -> Outcome {
    let (old, new, text) = (call.text(0)?, call.text(1)?, call.text(2)?);
    let count = text.find_iter(old).count();
    call.budget().allocate(count.saturating_mul(new.len()))?;
    call.spend(count * 2 * STEP)?;
    Ok(match count {
        0 => text.clone().into(),
        _ if old.is_empty() => {
            bstr::concat(runes(text).flat_map(|(_, bytes)| [new, bytes]).chain([new.as_slice()])).into()
        }
        _ => text.replace(old, new).into(),
    })
}

/// At most `width` bytes that include the one at `offset`, with dots for what is left out.
fn abbreviate(text: &[u8], offset: i64, width: i64) -> Vec<u8> {
    let width = usize::try_from(width).unwrap_or(0);
    if !(4..text.len()).contains(&width) {
        return text.to_vec();
    }
    let last_offset = text.len() - (width - 3);
    match usize::try_from(offset).unwrap_or(0).min(last_offset) {
        ..=4 => [&text[..width - 3], b"..."].concat(),
        offset if offset == last_offset => [b"...", &text[offset..]].concat(),
        offset => [b"...".to_vec(), abbreviate(&text[offset..], 0, width as i64 - 3)].concat(),
    }
}

#[derive(PartialEq, Eq)]
enum LongWords {
    Kept,
    Cut,
}

fn wrap(call: &Call, separator: &[u8], mut rest: &[u8], long_words: LongWords) -> Outcome {
    let width = usize::try_from(call.int(0)?).unwrap_or(0).max(1);
    let mut out = Vec::new();
    while rest.len() > width {
        let (end, next) = match rest[..=width].rfind_byte(b' ') {
            _ if rest[0] == b' ' => {
                call.spend(width / 8)?;
                rest = &rest[1..];
                continue;
            }
            Some(space) => (space, space + 1),
            None if long_words == LongWords::Cut => (width, width),
            None => match rest.find_byte(b' ') {
                Some(space) => (space, space + 1),
                None => break,
            },
        };
        call.budget().allocate(STEP + separator.len())?;
        out.extend_from_slice(&rest[..end]);
        out.extend_from_slice(separator);
        rest = &rest[next..];
    }
    out.extend_from_slice(rest);
    Ok(out.into())
}

/// The separator is the first argument.
fn split<'a>(call: &Call, text: &'a [u8], limit: usize) -> Result<Vec<&'a [u8]>, String> {
    let separator = call.text(0)?;
    call.spend(text.find_iter(separator).take(limit).count() * ITEM)?;
    if !separator.is_empty() {
        return Ok(text.splitn_str(limit, separator).collect());
    }
    let mut parts: Vec<_> = runes(text).map(|(_, bytes)| bytes).take(limit).collect();
    if parts.pop().is_some() {
        parts.push(&text[parts.iter().map(|part| part.len()).sum::<usize>()..]);
    }
    Ok(parts)
}

fn numbered(call: &Call, parts: Vec<&[u8]>) -> Outcome {
    call.spend(parts.len() * 4 * ITEM)?;
    let entries =
        parts.into_iter().enumerate().map(|(index, part)| Entry::new(format!("_{index}").as_bytes(), part.into()));
    Ok(Value::Map(entries.collect(), MapType::Strings))
}
