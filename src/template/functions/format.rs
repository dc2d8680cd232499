//! Values as text, by the rules of Go's `fmt`.

use super::printf::printf;
use super::{Call, Function, at_least, exactly};
use crate::template::budget::fits;
use crate::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "print", |call| print(call).map(Value::from)),
    at_least(0, "println", |call| Ok((spaced(call, |value| Some(value.to_string()))? + "\n").into())),
    at_least(1, "printf", printf),
    exactly(1, "toString", |call| print(call).map(Value::from)),
    exactly(1, "toStrings", |call| Ok(strings(call, 0)?.into_iter().collect())),
    at_least(0, "cat", |call| spaced(call, present).map(Value::from)),
    at_least(0, "quote", |call| spaced(call, |value| present(value).map(|text| quote(&text))).map(Value::from)),
    at_least(0, "squote", |call| spaced(call, |value| present(value).map(|text| format!("'{text}'"))).map(Value::from)),
    exactly(2, "join", |call| {
        let (separator, parts) = (call.text(0)?, strings(call, 1)?);
        fits(parts.len().saturating_mul(separator.len()))?;
        Ok(parts.join(separator).into())
    }),
    at_least(0, "html", |call| Ok(gotmpl::html_escape(&print(call)?).into())),
    at_least(0, "js", |call| Ok(gotmpl::js_escape(&print(call)?).into())),
    at_least(0, "urlquery", |call| Ok(gotmpl::url_encode(&print(call)?).into())),
];

fn present(value: &Value) -> Option<String> {
    (!value.is_nil()).then(|| value.to_string())
}

/// A list's items without the missing ones; any other value counts as a list of one.
pub fn strings(call: &Call, index: usize) -> Result<Vec<String>, String> {
    call.walk()?;
    Ok(call.list(index).unwrap_or(&call.arguments[index..=index]).iter().filter_map(present).collect())
}

fn spaced(call: &Call, show: fn(&Value) -> Option<String>) -> Result<String, String> {
    call.walk()?;
    Ok(call.arguments.iter().filter_map(show).collect::<Vec<_>>().join(" "))
}

fn print(call: &Call) -> Result<String, String> {
    call.walk()?;
    let mut text = String::new();
    let mut after_text = true;
    for value in call.arguments {
        let is_text = matches!(value, Value::Text(_));
        if !is_text && !after_text {
            text.push(' ');
        }
        text += &value.to_string();
        after_text = is_text;
    }
    Ok(text)
}

/// Go's `%q`.
pub fn quote(text: &str) -> String {
    let mut quoted = String::with_capacity(text.len() + 2);
    quoted.push('"');
    for letter in text.chars() {
        let code = u32::from(letter);
        match letter {
            '"' | '\\' => quoted.extend(['\\', letter]),
            '\x07'..='\r' => quoted.extend(['\\', char::from(b"abtnvfr"[code as usize - 7])]),
            ' '..='~' => quoted.push(letter),
            '\0'..='\x7f' => quoted += &format!("\\x{code:02x}"),
            _ if is_printable(letter) => quoted.push(letter),
            '\u{80}'..='\u{ffff}' => quoted += &format!("\\u{code:04x}"),
            _ => quoted += &format!("\\U{code:08x}"),
        }
    }
    quoted + "\""
}

/// Rust's debug escaping and Go's `IsPrint` agree, once a combining mark has a letter to combine with.
fn is_printable(letter: char) -> bool {
    letter.is_alphanumeric() || String::from_iter(['a', letter]).escape_debug().count() == 2
}
