//! TOML. The encoder is our own because its bytes must match those of BurntSushi/toml.

use toml::de::{DeTable, DeValue};

use super::dates::Time;
use super::{Call, Function, exactly};
use crate::base::go::strconv;
use crate::engines::template::budget::{Budget, ITEM, fits};
use crate::engines::template::map::{Entry, Map};
use crate::engines::template::print::check_printable;
use crate::engines::template::value::Value;

const NIL_ITEM: &str = "toml: cannot encode array with nil element";

pub const FUNCTIONS: &[Function] = &[
    exactly(1, "toToml", |call| match to_toml(call) {
        Err(message) if message == NIL_ITEM && call.is_helm() => Ok(message.into()),
        other => other.map(Value::from),
    }),
    exactly(1, "mustToToml", |call| to_toml(call).map(Value::from)),
    exactly(1, "fromToml", |call| {
        let text = call.string(0)?;
        call.spend(text.len() * 2 * ITEM)?;
        match DeTable::parse(&text) {
            Ok(table) => Ok(from_table(table.get_ref())),
            Err(error) if call.is_helm() => Ok(Value::record([("Error", format!("toml: {}", error.message()).into())])),
            Err(error) => Err(format!("the text is not TOML: {}", error.message())),
        }
    }),
];

fn from_table(table: &DeTable) -> Value {
    let entries = table.iter().map(|(key, value)| Entry::new(key.get_ref().as_bytes(), from_value(value.get_ref())));
    entries.collect::<Map>().into()
}

fn from_value(value: &DeValue) -> Value {
    match value {
        DeValue::String(text) => text.as_bytes().into(),
        DeValue::Integer(number) => Value::int64(i64::from_str_radix(number.as_str(), number.radix()).unwrap_or(0)),
        DeValue::Float(number) => Value::Float(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Boolean(flag) => (*flag).into(),
        DeValue::Datetime(time) => {
            let text = time.to_string();
            Time::from_rfc_3339(&text).map_or_else(|| text.into(), Value::object)
        }
        DeValue::Array(items) => items.iter().map(|item| from_value(item.get_ref())).collect(),
        DeValue::Table(table) => from_table(table),
    }
}

fn to_toml(call: &Call) -> Result<String, String> {
    let mut writer = Writer { out: String::new(), budget: call.budget() };
    match &call.arguments[0] {
        Value::Map(map, _) => writer.table(map, &[])?,
        Value::Nil(_) => return Err(call.wrong_type(0, "set")),
        other => writer.inline(other, 0)?,
    }
    Ok(writer.out)
}

/// The tables that stand under a key with headers of their own: one map, or a list of nothing but maps.
fn tables(value: &Value) -> Option<&[Value]> {
    match value {
        Value::Map(..) => Some(std::slice::from_ref(value)),
        Value::List(items, _) if !items.is_empty() && items.iter().all(|item| item.as_map().is_some()) => Some(items),
        _ => None,
    }
}

/// Plain values come before tables, and nils are left out.
fn in_order(map: &Map) -> Vec<Entry> {
    let mut entries = map.entries().to_vec();
    entries.retain(|entry| !entry.value.is_nil() && !entry.value.is_nil_collection());
    entries.sort_by_key(|entry| tables(&entry.value).is_some());
    entries
}

struct Writer<'a> {
    out: String,
    budget: &'a Budget,
}

impl Writer<'_> {
    fn push(&mut self, text: &str) -> Result<(), String> {
        self.budget.spend(ITEM + text.len() * 8)?;
        self.out.push_str(text);
        fits(self.out.len())
    }

    fn table(&mut self, map: &Map, path: &[String]) -> Result<(), String> {
        self.budget.visit(path.len())?;
        self.budget.spend(map.len() * 2 * ITEM)?;
        let indent = "  ".repeat(path.len());
        for Entry { key, value, .. } in in_order(map) {
            let Some(tables) = tables(&value) else {
                self.push(&format!("{indent}{} = ", key_text(&key)))?;
                self.inline(&value, path.len())?;
                self.push("\n")?;
                continue;
            };
            let inner = [path, &[key_text(&key)]].concat();
            let is_list = value.as_map().is_none();
            for table in tables.iter().filter_map(Value::as_map) {
                let gap = if (is_list || path.is_empty()) && !self.out.is_empty() { "\n" } else { "" };
                let (open, close) = if is_list { ("[[", "]]") } else { ("[", "]") };
                self.push(&format!("{gap}{indent}{open}{}{close}\n", inner.join(".")))?;
                self.table(table, &inner)?;
            }
        }
        Ok(())
    }

    fn inline(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        self.budget.visit(depth)?;
        match value {
            Value::Nil(_) => check_printable(value).and(Err(NIL_ITEM.into())),
            Value::Marked(marked) => self.inline(&marked.value, depth),
            Value::Bool(flag) => self.push(&flag.to_string()),
            Value::Int(number, _) => self.push(&number.to_string()),
            Value::Float(number) => {
                let text = strconv::format_float(*number).to_lowercase();
                self.push(&if text.contains(['.', 'e', 'n']) { text } else { text + ".0" })
            }
            Value::Text(text) | Value::Bytes(text) => self.push(&quoted(text)),
            Value::Object(time) if value.as_object::<Time>().is_some() => self.push(&time.json_text()),
            Value::Object(object) => self.push(&quoted(object.json_text().as_bytes())),
            Value::List(items, _) => {
                self.push("[")?;
                for (index, item) in items.iter().enumerate() {
                    self.push(if index > 0 { ", " } else { "" })?;
                    self.inline(item, depth + 1)?;
                }
                self.push("]")
            }
            Value::Map(map, _) => {
                self.budget.spend(map.len() * 2 * ITEM)?;
                self.push("{")?;
                for (index, Entry { key, value, .. }) in in_order(map).iter().enumerate() {
                    self.push(&format!("{}{} = ", if index > 0 { ", " } else { "" }, key_text(key)))?;
                    self.inline(value, depth + 1)?;
                }
                self.push("}")
            }
        }
    }
}

fn key_text(key: &[u8]) -> String {
    let is_bare = !key.is_empty() && key.iter().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(byte));
    if is_bare { String::from_utf8_lossy(key).into_owned() } else { quoted(key) }
}

/// JSON's escapes are valid in TOML too. TOML also needs DEL to be escaped.
fn quoted(text: &[u8]) -> String {
    serde_json::Value::from(String::from_utf8_lossy(text)).to_string().replace('\x7F', "\\u007f")
}
