//! JSON, with its keys in the order written and a tab for each level.

use serde::de::{Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};

use super::{EncryptedFile, remove_metadata};
use crate::base::diag::Span;
use crate::base::go;
use crate::engines::sops::metadata;
use crate::engines::sops::tree::{Entry, Item, Unsupported, Value, members, utf8};

pub fn read(text: &str) -> Result<EncryptedFile, String> {
    let place = |error: serde_json::Error| format!("invalid JSON at line {}, column {}", error.line(), error.column());
    let Value::Map(mut document) = serde_json::from_str(text).map_err(place)? else {
        return Err("it is not an object".into());
    };
    remove_metadata(&mut document);
    let whole: serde_json::Value = serde_json::from_str(text).map_err(place)?;
    let metadata = metadata::flatten(&crate::data::yaml::json::from_json(&whole["sops"], Span::NONE));
    Ok(EncryptedFile { metadata, documents: Ok(vec![document]) })
}

/// `serde_json::Value` would sort the keys.
impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(InOrder)
    }
}

struct InOrder;

impl<'de> Visitor<'de> for InOrder {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, boolean: bool) -> Result<Value, E> {
        Ok(Value::Bool(boolean))
    }

    fn visit_i64<E>(self, integer: i64) -> Result<Value, E> {
        Ok(whole_number(integer))
    }

    fn visit_u64<E>(self, integer: u64) -> Result<Value, E> {
        Ok(i64::try_from(integer).map_or(Value::Float(integer as f64), whole_number))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Value, E> {
        Ok(Value::Float(float))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(Value::text(text))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(value) = list.next_element()? {
            items.push(Item::Member(value));
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Value, A::Error> {
        let mut branch = Vec::new();
        while let Some((key, value)) = map.next_entry()? {
            branch.push(Item::Member(Entry { key, value }));
        }
        Ok(Value::Map(branch))
    }
}

/// Up to 3.13.1, sops reads every JSON number as a float. An integer that no float prints as was written by a later
/// version, which keeps its digits.
fn whole_number(integer: i64) -> Value {
    let float = integer as f64;
    if go::json::number(float) == integer.to_string() { Value::Float(float) } else { Value::Int(integer) }
}

pub fn print(document: &[Item<Entry>]) -> Result<String, Unsupported> {
    Ok(object(document, 0)? + "\n")
}

fn object(branch: &[Item<Entry>], depth: usize) -> Result<String, Unsupported> {
    let lines = members(branch).map(|entry| Ok(format!("{}: {}", string(&entry.key), value(&entry.value, depth + 1)?)));
    Ok(format!("{{{}}}", indented(lines.collect::<Result<_, _>>()?, depth)))
}

fn value(printed: &Value, depth: usize) -> Result<String, Unsupported> {
    Ok(match printed {
        Value::Null => "null".into(),
        Value::Bool(boolean) => boolean.to_string(),
        Value::Int(integer) => integer.to_string(),
        Value::Float(float) if float.is_finite() => go::json::number(*float),
        Value::Float(_) => return Err(Unsupported("infinity or NaN in JSON")),
        Value::Text(bytes) => string(utf8(bytes)?),
        Value::Time(time) => string(time),
        Value::Map(branch) => object(branch, depth)?,
        Value::List(items) => {
            let lines = members(items).map(|item| value(item, depth + 1));
            format!("[{}]", indented(lines.collect::<Result<_, _>>()?, depth))
        }
    })
}

fn string(text: &str) -> String {
    go::json::marshal(&text.into())
}

/// What stands between a pair of brackets.
fn indented(lines: Vec<String>, depth: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let tabs = "\t".repeat(depth);
    format!("\n{tabs}\t{}\n{tabs}", lines.join(&format!(",\n{tabs}\t")))
}
