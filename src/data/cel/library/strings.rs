//! Functions on text. Positions count characters.

use std::sync::Arc;

use super::{Answer, conversions};
use crate::base::diag::Str;
use crate::base::go::regex::Regex;
use crate::data::cel::eval::Evaluator;
use crate::data::cel::value::Value::{self, Int, List, String as Text};
use crate::data::cel::{BadPattern, Evaluated, Fault, failed, or_fail};
use crate::data::kube::{formats, names};

pub fn call(evaluator: &mut Evaluator, name: &str, arguments: &[Value]) -> Answer {
    let most =
        |count: &[Value]| count.first().and_then(Value::as_integer).and_then(|count| usize::try_from(count).ok());
    Ok(Some(match (name, arguments) {
        ("size", [Text(text)]) => {
            evaluator.spend(text.len() / 1000)?;
            Value::count(text.chars().count())
        }
        ("contains", [Text(text), Text(part)]) => text.contains(part.as_str()).into(),
        ("startsWith", [Text(text), Text(part)]) => text.starts_with(part.as_str()).into(),
        ("endsWith", [Text(text), Text(part)]) => text.ends_with(part.as_str()).into(),
        ("lowerAscii", [Text(text)]) => Text(text.to_ascii_lowercase()),
        ("upperAscii", [Text(text)]) => Text(text.to_ascii_uppercase()),
        ("trim", [Text(text)]) => text.trim().into(),
        ("reverse", [Text(text)]) => Text(text.chars().rev().collect()),
        ("strings.quote", [Text(text)]) => serde_json::Value::from(text.as_str()).to_string().into(),
        ("charAt", [Text(text), Int(at)]) => Text(text[offset(text, *at)?..].chars().take(1).collect()),
        ("substring", [Text(text), Int(start)]) => text[offset(text, *start)?..].into(),
        ("substring", [Text(text), Int(start), Int(end)]) => {
            or_fail(text.get(offset(text, *start)?..offset(text, *end)?), "invalid substring range")?.into()
        }
        ("indexOf", [Text(text), Text(part), from @ ..]) => {
            let start = if let [Int(from)] = from { offset(text, *from)? } else { 0 };
            index(text, text[start..].find(part.as_str()).map(|at| start + at))
        }
        ("lastIndexOf", [Text(text), Text(part), from @ ..]) => {
            let last = if let [Int(from)] = from { offset(text, *from)? } else { text.len() };
            let end = crate::base::diag::char_start(text, last + part.len());
            index(text, text[..end].rfind(part.as_str()))
        }
        ("replace", [Text(text), Text(old), Text(new), count @ ..]) => {
            let count = text.matches(old.as_str()).count().min(most(count).unwrap_or(usize::MAX));
            evaluator.spend(count.saturating_mul(new.len()) / 10)?;
            Text(text.replacen(old, new, count))
        }
        ("split", [Text(text), Text(separator), count @ ..]) => {
            let count = most(count).unwrap_or(usize::MAX);
            // Rust finds an empty separator before the first character and after the last too.
            let parts: Vec<_> = match separator.is_empty() {
                true => text.splitn(count.saturating_add(1), "").filter(|part| !part.is_empty()).collect(),
                false => text.splitn(count, separator.as_str()).collect(),
            };
            Value::list(parts.into_iter().map(Value::from))
        }
        ("join", [List(items, _), separator @ ..]) => {
            let separator = separator.first().map_or(Ok(""), Value::to_text)?;
            let parts = items.iter().map(Value::to_text).collect::<Evaluated<Vec<_>>>()?;
            evaluator.spend(parts.iter().map(|part| part.len() + separator.len()).sum::<usize>() / 10)?;
            parts.join(separator).into()
        }
        ("format", [Text(text), List(values, _)]) => format(evaluator, text, values)?,
        ("matches", [Text(text), Text(pattern)]) => regex(evaluator, text, pattern)?.is_match(text.as_bytes()).into(),
        ("find", [Text(text), Text(pattern)]) => {
            let found = regex(evaluator, text, pattern)?.find(text.as_bytes());
            found.and_then(|found| text.get(found.range())).unwrap_or_default().into()
        }
        ("findAll", [Text(text), Text(pattern), count @ ..]) => {
            let regex = regex(evaluator, text, pattern)?;
            let found = regex.find_iter(text.as_bytes()).take(most(count).unwrap_or(usize::MAX));
            Value::list(found.filter_map(|found| text.get(found.range())).map(Value::from))
        }
        ("format.named", [Text(format)]) => Value::optional(fits(format, "").map(|_| Value::Format(format.clone()))),
        ("validate", [Value::Format(format), Text(text)]) => match fits(format, text) {
            Some(fits) => Value::optional((!fits).then(|| Value::list([format!("must be a valid {format}").into()]))),
            None => return Ok(None),
        },
        (_, []) => return Ok(name.strip_prefix("format.").map(|format| Value::Format(format.into()))),
        _ => return Ok(None),
    }))
}

/// The byte offset of the character with index `at`. The end of the text is a valid position too.
fn offset(text: &str, at: i64) -> Evaluated<usize> {
    let mut starts = text.char_indices().map(|(start, _)| start).chain([text.len()]);
    or_fail(usize::try_from(at).ok().and_then(|at| starts.nth(at)), "index out of range")
}

fn index(text: &str, offset: Option<usize>) -> Value {
    offset.map_or(Int(-1), |offset| Value::count(text[..offset].chars().count()))
}

fn regex(evaluator: &mut Evaluator, text: &str, pattern: &Str) -> Evaluated<Arc<Regex>> {
    evaluator.spend((1 + text.len() / 10).saturating_mul(pattern.len() / 4))?;
    evaluator.patterns.get(pattern.clone()).or_else(|fault| match fault {
        BadPattern::Invalid(_) => failed("a regular expression is not valid"),
        BadPattern::TooLarge => Err(Fault::Unsupported("so large a regular expression".into())),
    })
}

fn format(evaluator: &mut Evaluator, text: &str, values: &[Value]) -> Evaluated {
    let (mut out, mut values, mut characters) = (String::new(), values.iter(), text.chars());
    while let Some(c) = characters.next() {
        match (c == '%').then(|| characters.next()).flatten() {
            None | Some('%') => out.push(c),
            Some('s' | 'd') => {
                let value = or_fail(values.next(), "too few values to format")?;
                evaluator.spend(value.weight())?;
                out += &conversions::text_of(value).ok_or(Fault::Unsupported("`%s` of such a value".into()))?;
            }
            Some(_) => return Err(Fault::Unsupported("a verb of `format` other than `%s` and `%d`".into())),
        }
    }
    Ok(out.into())
}

/// Whether `text` has the named format. `None` if Kubernetes' `format` library has no such name.
fn fits(format: &str, text: &str) -> Option<bool> {
    if let Some(whole) = format.strip_suffix("Prefix") {
        return fits(whole, &text.strip_suffix('-').map_or(text.to_owned(), |start| format!("{start}a")));
    }
    Some(match format {
        "dns1123Label" => names::is_dns_label(text),
        "dns1123Subdomain" => names::is_dns_subdomain(text),
        "dns1035Label" => names::is_dns_label(text) && text.starts_with(char::is_alphabetic),
        "qualifiedName" => names::is_label_key(text),
        "labelValue" => names::is_label_value(text),
        "uri" | "uuid" | "byte" | "date" | "datetime" => formats::fits(format, text),
        _ => return None,
    })
}
