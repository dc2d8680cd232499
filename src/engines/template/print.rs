//! Values as Go's `%v` prints them.

use std::io::Write;

use super::budget::{BYTE, Budget, fits};
use super::value::{Nil, Text, Value, text_of};
use crate::base::go::strconv;

/// Fails for a missing value under `MissingKey::Unprintable`. The evaluator replaces this error with one that names the
/// key.
pub fn check_printable(value: &Value) -> Result<(), String> {
    if matches!(value, Value::Nil(Nil::Unprintable(_))) { Err("a value is not set".into()) } else { Ok(()) }
}

/// As Sprig makes a string of any value.
pub fn to_text(value: &Value, budget: &Budget) -> Result<Text, String> {
    if let Value::Text(text) | Value::Bytes(text) = value.plain() {
        return budget.spend(text.len() * BYTE).map(|()| text.clone());
    }
    let mut out = Vec::new();
    write(value, budget, &mut out).map(|()| text_of(&out))
}

#[inline]
pub fn write(value: &Value, budget: &Budget, out: &mut Vec<u8>) -> Result<(), String> {
    match value {
        Value::Text(text) => budget.spend(text.len() * BYTE).map(|()| out.extend_from_slice(text)),
        _ => write_at(value, 0, budget, out),
    }
}

fn write_at(value: &Value, depth: usize, budget: &Budget, out: &mut Vec<u8>) -> Result<(), String> {
    budget.visit(depth)?;
    let _ = match value {
        Value::Nil(_) => check_printable(value).map(|()| out.write_all(b"<nil>"))?,
        Value::Bool(flag) => write!(out, "{flag}"),
        Value::Int(number, _) => write!(out, "{number}"),
        Value::Float(number) => out.write_all(strconv::format_float(*number).as_bytes()),
        Value::Text(_) | Value::Marked(_) => return write(value.plain(), budget, out),
        Value::Bytes(bytes) => return budget.allocate(bytes.len() * 4).map(|()| write_bytes(bytes, out)),
        _ => return write_parts(value, budget, out, &mut |part, out| write_at(part, depth + 1, budget, out)),
    };
    Ok(())
}

/// A chart that prints its `.` by mistake prints all its files in this way.
fn write_bytes(bytes: &[u8], out: &mut Vec<u8>) {
    out.push(b'[');
    for byte in bytes {
        let digits = [b'0' + byte / 100, b'0' + byte / 10 % 10, b'0' + byte % 10, b' '];
        out.extend_from_slice(&digits[usize::from(*byte < 100) + usize::from(*byte < 10)..]);
    }
    out.truncate(out.len() - usize::from(!bytes.is_empty()));
    out.push(b']');
}

type WritePart<'a> = dyn FnMut(&Value, &mut Vec<u8>) -> Result<(), String> + 'a;

/// Writes the brackets of a list, map or object, and has `write` fill them.
pub fn write_parts(value: &Value, budget: &Budget, out: &mut Vec<u8>, write: &mut WritePart) -> Result<(), String> {
    let (opener, parts, closer): (_, Vec<(Option<Value>, Value)>, _) = match value {
        Value::List(items, _) => ("[", items.iter().map(|item| (None, item.clone())).collect(), b']'),
        Value::Bytes(bytes) => {
            budget.allocate(bytes.len() * size_of::<Value>())?;
            ("[", bytes.iter().map(|byte| (None, Value::int((*byte).into()))).collect(), b']')
        }
        Value::Map(map, _) => {
            let entries = map.entries();
            ("map[", entries.iter().map(|entry| (Some(entry.key.clone().into()), entry.value.clone())).collect(), b']')
        }
        Value::Object(object) => match object.text() {
            Some(text) => return write(&text.into(), out),
            None => ("{", object.fields().into_iter().map(|(_, value)| (None, value)).collect(), b'}'),
        },
        _ => return write(value, out),
    };
    let start = out.len();
    budget.spend(parts.len() * size_of::<Value>() * 2 * BYTE)?;
    out.extend_from_slice(opener.as_bytes());
    for (index, (key, part)) in parts.iter().enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        if let Some(key) = key {
            write(key, out)?;
            out.push(b':');
        }
        write(part, out)?;
        fits(out.len() - start)?;
    }
    out.push(closer);
    Ok(())
}
