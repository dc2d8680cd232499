//! Values from JSON text. Every number becomes a float, as in Go.

use std::fmt;

use bstr::ByteSlice;
use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::map::{Entry, Map};
use super::value::Value;
use crate::base::diag::char_start;

/// The error is worded as Go's, since `fromJson` hands it to the template.
pub fn from_json(text: &[u8]) -> Result<Value, String> {
    let text = text.to_str_lossy();
    serde_json::from_str(&text).map_err(|error| {
        let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
        let (before, after) = line.split_at(char_start(line, error.column().saturating_sub(1)));
        let context = match error.to_string() {
            // At the end of the text, Go's scanner acts as if it had read a space.
            _ if error.is_eof() && !text.ends_with(' ') && !text.contains('"') => {
                return from_json(format!("{text} ").as_bytes()).err().unwrap_or_default();
            }
            _ if error.is_eof() => return "unexpected end of JSON input".into(),
            reason if reason.starts_with("trailing characters") => "after top-level value",
            reason if reason.starts_with("key must") => "looking for beginning of object key string",
            reason if reason.starts_with("expected `:`") => "after object key",
            reason if reason.starts_with("expected `,` or `}`") => "after object key:value pair",
            reason if reason.starts_with("expected `,` or `]`") => "after array element",
            reason if reason.starts_with("expected ident") => &in_literal(before),
            reason if reason.starts_with("invalid number") && before.ends_with('-') => "in numeric literal",
            reason if reason.starts_with("invalid number") && before.ends_with('.') => {
                "after decimal point in numeric literal"
            }
            reason if reason.starts_with("invalid number") => "after top-level value",
            _ => "looking for beginning of value",
        };
        format!("invalid character {:?} {context}", after.chars().next().unwrap_or('\n'))
    })
}

/// Go's wording for a broken literal. `before` ends with the first letters of `true`, `false` or `null`.
fn in_literal(before: &str) -> String {
    let start = before.rsplit(|c: char| !c.is_ascii_lowercase()).next().unwrap_or_default();
    let word = ["true", "false", "null"].into_iter().find(|word| word.starts_with(start)).unwrap_or_default();
    format!("in literal {word} (expecting '{}')", word.chars().nth(start.len()).unwrap_or(' '))
}

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(AnyValue)
    }
}

struct AnyValue;

impl<'de> Visitor<'de> for AnyValue {
    type Value = Value;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::NULL)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(flag.into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Float(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(Value::Float(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::<Value>::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(Value::list(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Value, A::Error> {
        let mut entries = Vec::new();
        while let Some((Value::Text(key), value)) = object.next_entry()? {
            entries.push(Entry::new(key, value));
        }
        Ok(Map::from(entries).into())
    }
}
