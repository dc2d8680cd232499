//! Functions on strings. Lengths and positions count bytes, as in Go.

use super::{Call, Function, Outcome, exactly};
use crate::template::budget::{ITEM, fits};
use crate::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "literal", |call| Ok((call.hooks.literal)(call.text(0)?).into())),
    exactly(1, "upper", |call| Ok(call.text(0)?.chars().map(upper).collect::<String>().into())),
    exactly(1, "lower", |call| Ok(call.text(0)?.chars().map(lower).collect::<String>().into())),
    exactly(1, "title", |call| Ok(map_initials(call.text(0)?, separates_words, upper))),
    exactly(1, "untitle", |call| Ok(map_initials(call.text(0)?, char::is_whitespace, lower))),
    exactly(1, "trim", |call| Ok(call.text(0)?.trim().into())),
    exactly(2, "trimAll", |call| {
        let unwanted: foldhash::HashSet<char> = call.text(0)?.chars().collect();
        Ok(call.text(1)?.trim_matches(|letter| unwanted.contains(&letter)).into())
    }),
    exactly(2, "trimPrefix", |call| Ok(call.text(1)?.strip_prefix(call.text(0)?).unwrap_or(call.text(1)?).into())),
    exactly(2, "trimSuffix", |call| Ok(call.text(1)?.strip_suffix(call.text(0)?).unwrap_or(call.text(1)?).into())),
    exactly(1, "nospace", |call| Ok(call.text(0)?.split_whitespace().collect::<String>().into())),
    exactly(2, "contains", |call| Ok(call.text(1)?.contains(call.text(0)?).into())),
    exactly(2, "hasPrefix", |call| Ok(call.text(1)?.starts_with(call.text(0)?).into())),
    exactly(2, "hasSuffix", |call| Ok(call.text(1)?.ends_with(call.text(0)?).into())),
    exactly(2, "indent", |call| indent(call).map(Value::from)),
    exactly(2, "nindent", |call| Ok(format!("\n{}", indent(call)?).into())),
    exactly(2, "repeat", |call| {
        let (count, text) = (call.count(0)?, call.text(1)?);
        fits(text.len().saturating_mul(count)).map(|()| text.repeat(count).into())
    }),
    exactly(3, "replace", |call| {
        let (old, new, text) = (call.text(0)?, call.text(1)?, call.text(2)?);
        let count = text.matches(old).count();
        fits(count.saturating_mul(new.len())).and(call.budget.spend(count * 8))?;
        Ok(text.replace(old, new).into())
    }),
    exactly(2, "trunc", |call| {
        let (keep, text) = (call.int(0)?, call.text(1)?);
        let length = usize::try_from(keep.unsigned_abs()).map_or(text.len(), |length| length.min(text.len()));
        if keep < 0 { cut(text, text.len() - length, text.len()) } else { cut(text, 0, length) }.map(Value::from)
    }),
    exactly(3, "substr", |call| {
        let text = call.text(2)?;
        let end = usize::try_from(call.int(1)?).map_or(text.len(), |end| end.min(text.len()));
        cut(text, usize::try_from(call.int(0)?).unwrap_or(0), end).map(Value::from)
    }),
    exactly(2, "abbrev", |call| match (usize::try_from(call.int(0)?), call.text(1)?) {
        (Ok(width), text) if (4..text.len()).contains(&width) => Ok(format!("{}...", cut(text, 0, width - 3)?).into()),
        (_, text) => Ok(text.into()),
    }),
    exactly(3, "plural", |call| Ok(call.text(usize::from(call.int(2)? != 1))?.into())),
    exactly(2, "splitList", |call| Ok(split(call.text(0)?, call.text(1)?, usize::MAX)?.into_iter().collect())),
    exactly(2, "split", |call| numbered(split(call.text(0)?, call.text(1)?, usize::MAX)?)),
    exactly(3, "splitn", |call| {
        numbered(split(call.text(0)?, call.text(2)?, usize::try_from(call.int(1)?).unwrap_or(usize::MAX))?)
    }),
    exactly(1, "base", |call| Ok(base(call.text(0)?).into())),
    exactly(1, "dir", |call| Ok(clean(call.text(0)?.trim_end_matches(|letter| letter != '/')).into())),
    exactly(1, "clean", |call| Ok(clean(call.text(0)?).into())),
    exactly(1, "isAbs", |call| Ok(call.text(0)?.starts_with('/').into())),
    exactly(1, "ext", |call| {
        let path = call.text(0)?;
        Ok(path.rfind(['.', '/']).map(|start| &path[start..]).filter(|end| end.starts_with('.')).unwrap_or("").into())
    }),
];

/// Go maps one character to one, so `ß` stays.
fn upper(letter: char) -> char {
    let mut mapped = letter.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(letter) } else { letter }
}

fn lower(letter: char) -> char {
    letter.to_lowercase().next().unwrap_or(letter)
}

fn separates_words(letter: char) -> bool {
    letter.is_whitespace() || (letter.is_ascii() && !letter.is_ascii_alphanumeric() && letter != '_')
}

fn map_initials(text: &str, is_separator: fn(char) -> bool, change: fn(char) -> char) -> Value {
    let pairs = std::iter::once(' ').chain(text.chars()).zip(text.chars());
    pairs.map(|(before, letter)| if is_separator(before) { change(letter) } else { letter }).collect::<String>().into()
}

fn cut(text: &str, start: usize, end: usize) -> Result<&str, String> {
    if start > end || end > text.len() {
        return Err(format!("bytes {start} to {end} are out of range for a string of {}", text.len()));
    }
    text.get(start..end).ok_or_else(|| "this would cut a character in two".into())
}

fn indent(call: &Call) -> Result<String, String> {
    let (width, text) = (call.count(0)?, call.text(1)?);
    fits(width.saturating_mul(text.matches('\n').count() + 1))?;
    let padding = " ".repeat(width);
    Ok(format!("{padding}{}", text.replace('\n', &format!("\n{padding}"))))
}

fn split<'a>(separator: &str, text: &'a str, limit: usize) -> Result<Vec<&'a str>, String> {
    fits(text.matches(separator).take(limit).count() * ITEM)?;
    if !separator.is_empty() {
        return Ok(text.splitn(limit, separator).collect());
    }
    let starts: Vec<usize> = text.char_indices().map(|(start, _)| start).take(limit).chain([text.len()]).collect();
    Ok(starts.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect())
}

fn numbered(parts: Vec<&str>) -> Outcome {
    Ok(Value::dict(
        parts.into_iter().enumerate().map(|(index, part)| (format!("_{index}").into(), part.into())).collect(),
    ))
}

fn base(path: &str) -> &str {
    path.rsplit('/').find(|part| !part.is_empty()).unwrap_or(if path.is_empty() { "." } else { "/" })
}

fn clean(path: &str) -> String {
    let absolute = path.starts_with('/');
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if absolute || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    match (absolute, parts.join("/")) {
        (true, joined) => format!("/{joined}"),
        (false, joined) if joined.is_empty() => ".".into(),
        (false, joined) => joined,
    }
}
