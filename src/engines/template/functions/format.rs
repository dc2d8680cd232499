//! Values as text, by the rules of Go's `fmt`.

use std::io::Write;

use bstr::ByteSlice;

use super::{Call, Function, Outcome, at_least, exactly};
use crate::base::go::strconv::{self, Unescaped};
use crate::base::go::{strings, url};
use crate::engines::template::budget::{BYTE, ITEM, fits};
use crate::engines::template::print::{self, check_printable};
use crate::engines::template::printf::printf;
use crate::engines::template::value::{ListType, Text, Value};

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "print", |call| print(call).map(Value::from)),
    at_least(0, "println", |call| {
        let words = (0..call.arguments.len()).map(|index| call.printed(index)).collect::<Result<Vec<_>, _>>()?;
        Ok([bstr::join(" ", words).as_slice(), b"\n"].concat().into())
    }),
    at_least(1, "printf", |call| printf(call.text(0)?, &call.arguments[1..], call.budget()).map(Value::from)),
    exactly(1, "toString", |call| call.printed(0).map(Value::from)),
    exactly(1, "toStrings", |call| Ok(Value::list_of(ListType::Strings, strings(call, 0)?))),
    at_least(0, "cat", |call| spaced(call, |text, out| out.extend_from_slice(text))),
    at_least(0, "quote", |call| spaced(call, |text, out| strconv::quote(text, b'"', Unescaped::Printable, out))),
    at_least(0, "squote", |call| spaced(call, |text, out| out.extend([b"'", text, b"'"].into_iter().flatten()))),
    exactly(2, "join", |call| {
        let (separator, parts) = (call.text(0)?, strings(call, 1)?);
        call.budget().allocate(parts.iter().map(|part| part.len() + separator.len()).sum())?;
        Ok(bstr::join(separator, parts).into())
    }),
    at_least(0, "html", |call| escaped(call, html)),
    at_least(0, "js", |call| escaped(call, js)),
    at_least(0, "urlquery", |call| escaped(call, |text| url::query_escape(text).into())),
];

/// The values that are not nil, as text.
fn present(call: &Call, values: &[Value]) -> Result<Vec<Text>, String> {
    call.spend(values.len() * ITEM)?;
    values.iter().try_for_each(check_printable)?;
    values.iter().filter(|value| !value.is_nil()).map(|value| print::to_text(value, call.budget())).collect()
}

/// A list's items without the missing ones; any other value counts as a list of one.
pub fn strings(call: &Call, index: usize) -> Result<Vec<Text>, String> {
    present(
        call,
        if let Value::List(items, _) = &call.arguments[index] { items } else { &call.arguments[index..=index] },
    )
}

fn spaced(call: &Call, write: fn(&[u8], &mut Vec<u8>)) -> Outcome {
    let mut out = Vec::new();
    for (index, text) in present(call, call.arguments)?.iter().enumerate() {
        if index > 0 {
            out.push(b' ');
        }
        call.spend(text.len() * 4 * BYTE)?;
        write(text, &mut out);
        fits(out.len())?;
    }
    Ok(out.into())
}

/// A space goes between two values if neither is a string.
fn print(call: &Call) -> Result<Vec<u8>, String> {
    let mut out = Vec::new();
    let mut follows_text = true;
    for value in call.arguments {
        let is_text = matches!(value, Value::Text(_));
        if !is_text && !follows_text {
            out.push(b' ');
        }
        print::write(value, call.budget(), &mut out)?;
        fits(out.len())?;
        follows_text = is_text;
    }
    Ok(out)
}

fn escaped(call: &Call, escape: fn(&[u8]) -> Vec<u8>) -> Outcome {
    let mut text = print(call)?;
    if call.is_helm() && call.arguments.iter().any(Value::is_nil) {
        text = text.replace("<nil>", "<no value>");
    }
    call.spend(text.len() * 16 * BYTE)?;
    Ok(escape(&text).into())
}

fn html(text: &[u8]) -> Vec<u8> {
    let entities = [("&", "&amp;"), ("\"", "&#34;"), ("'", "&#39;"), ("<", "&lt;"), (">", "&gt;"), ("\0", "\u{FFFD}")];
    entities.into_iter().fold(text.to_vec(), |text, (plain, entity)| text.replace(plain, entity))
}

fn js(text: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    for (c, bytes) in strings::runes(text) {
        let _ = match c {
            Some(c @ ('\\' | '\'' | '"')) => write!(out, "\\{c}"),
            Some(c) if "<>&=".contains(c) || c != '\x7F' && !strconv::is_printable(c) => {
                write!(out, "\\u{:04X}", u32::from(c))
            }
            _ => out.write_all(bytes),
        };
    }
    out
}
