//! Hands values to the JSON and YAML writers.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Dialect;
use super::budget::{BYTE, Budget, ITEM, STEP, fits};
use super::functions::Context;
use super::known_json::{self, Versions};
use super::map::Map;
use super::print::check_printable;
use super::value::{Value, text_of};
use crate::base::diag::{Span, Str};
use crate::base::go::json::{self, Layout, Writer};
use crate::base::go::{strconv, strings};
use crate::base::limits;
use crate::data::yaml::{self, Node, Quote, Scalar, Tag, Trip};

/// `None` stands for a value that Go's encoder refuses, which most of Helm's functions turn into an empty string.
type Encoded<T> = Result<Option<T>, String>;

pub fn to_json(value: &Value, layout: Layout, context: &Context) -> Encoded<Vec<u8>> {
    let (writer, budget) = (Writer::new(layout), &context.budget);
    let memory = (layout == Layout::Compact).then_some(context);
    let mut encoder = JsonEncoder { writer, memory, versions: Vec::new(), budget, has_refused: false };
    encoder.value(value, 0)?;
    budget.allocate(encoder.writer.out.len())?;
    Ok(if encoder.has_refused { None } else { Some(encoder.writer.out) })
}

struct JsonEncoder<'a, 'run> {
    writer: Writer,
    /// The run's cache of JSON texts, if this layout uses it.
    memory: Option<&'a Context<'run>>,
    /// The maps that have been written.
    versions: Versions,
    budget: &'a Budget,
    has_refused: bool,
}

impl JsonEncoder<'_, '_> {
    #[inline]
    fn value(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        if let Value::Text(text) = value {
            self.writer.string(text);
            return self.budget.spend(STEP).and_then(|()| fits(self.writer.out.len()));
        }
        self.other(value, depth)
    }

    fn other(&mut self, value: &Value, depth: usize) -> Result<(), String> {
        self.budget.visit(depth)?;
        fits(self.writer.out.len())?;
        match value {
            Value::Text(text) => self.writer.string(text),
            Value::Nil(_) => check_printable(value).map(|()| self.writer.word("null"))?,
            _ if value.is_nil_collection() => self.writer.word("null"),
            Value::Bool(flag) => self.writer.word(if *flag { "true" } else { "false" }),
            Value::Int(number, _) => self.writer.word(&number.to_string()),
            Value::Float(number) if !number.is_finite() => self.has_refused = true,
            Value::Float(number) => self.writer.word(&json::number(*number)),
            Value::Bytes(bytes) => self.writer.string(STANDARD.encode(bytes).as_bytes()),
            Value::List(items, _) => {
                self.writer.open(b'[');
                for item in items.iter() {
                    self.writer.item();
                    self.value(item, depth + 1)?;
                }
                self.writer.close(b']');
            }
            Value::Map(map, _) => self.map(map, depth)?,
            Value::Marked(marked) => self.value(&marked.value, depth)?,
            Value::Object(object) => match object.fields().as_slice() {
                [] => self.writer.string(object.json_text().as_bytes()),
                fields => self.object(fields.iter().map(|(name, value)| (name.as_bytes(), value)), depth)?,
            },
        }
        Ok(())
    }

    fn map(&mut self, map: &Map, depth: usize) -> Result<(), String> {
        match self.memory {
            Some(context) if depth <= known_json::DEEPEST => self.map_that_may_be_known(map, depth, context),
            _ => self.entries(map, depth),
        }
    }

    fn entries(&mut self, map: &Map, depth: usize) -> Result<(), String> {
        self.versions.push((map.clone(), map.changes()));
        self.object(map.entries().iter().map(|entry| (&*entry.key, &entry.value)), depth)
    }

    /// Writes a map, using its cached JSON if there is any. The runs of a chart share no cached text, so that what a
    /// release costs does not depend on thread timing.
    fn map_that_may_be_known(&mut self, map: &Map, depth: usize, context: &Context) -> Result<(), String> {
        let is_shared = context.options().dialect == Dialect::UnitsFile;
        let source = map.untouched().filter(|_| is_shared).map(|source| (source.as_ptr().addr(), source));
        if let Some((_, json)) = source.as_ref().and_then(|(address, _)| context.engine.known_json.get(address)) {
            self.writer.out.extend_from_slice(&json);
            return Ok(());
        }
        if let Some((versions, json)) = context.known_json.borrow().get(map) {
            self.versions.extend_from_slice(versions);
            self.writer.out.extend_from_slice(json);
            return self.budget.spend(versions.len() * size_of::<(Map, usize)>() * BYTE);
        }
        let (start, first) = (self.writer.out.len(), self.versions.len());
        self.entries(map, depth)?;
        let json = &self.writer.out[start..];
        match source {
            _ if self.has_refused || json.len() < known_json::LEAST_BYTES => {}
            Some((address, source)) => drop(context.engine.known_json.insert(address, (source, text_of(json)))),
            // The top map is not cached, since it is often a dict that was made just for this call.
            None if is_shared || depth == 0 => {}
            None if context.known_json.borrow_mut().note(map, || (self.versions[first..].to_vec(), text_of(json))) => {
                self.budget.spend(json.len() * BYTE)?;
            }
            None => {}
        }
        Ok(())
    }

    fn object<'v>(&mut self, members: impl Iterator<Item = (&'v [u8], &'v Value)>, depth: usize) -> Result<(), String> {
        self.writer.open(b'{');
        for (key, value) in members {
            self.writer.key(key);
            self.value(value, depth + 1)?;
        }
        self.writer.close(b'}');
        Ok(())
    }
}

/// Helm prints YAML with two libraries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum YamlStyle {
    /// `toYaml`: through JSON, and then go-yaml v2.
    ThroughJson,
    /// `toYamlPretty`: go-yaml v3, with indented lists.
    Pretty,
}

/// Prints `value` as YAML, without the final newline.
pub fn to_yaml(value: &Value, style: YamlStyle, budget: &Budget) -> Encoded<String> {
    let mut node = TreeBuilder { style, budget }.node(value, 0)?;
    let mut text = match style {
        YamlStyle::Pretty => yaml::emit_pretty(&mut node),
        YamlStyle::ThroughJson if yaml::settle(&mut node, Trip::Output).is_ok() => yaml::emit(&node),
        YamlStyle::ThroughJson => return Ok(None),
    };
    if text.len() > limits::EXPANDED_BYTES {
        return Err(format!("the result is larger than {} MiB", limits::in_mib(limits::EXPANDED_BYTES)));
    }
    budget.allocate(text.len())?;
    text.truncate(text.strip_suffix('\n').map_or(text.len(), str::len));
    Ok(Some(text))
}

struct TreeBuilder<'a> {
    style: YamlStyle,
    budget: &'a Budget,
}

impl TreeBuilder<'_> {
    fn node(&self, value: &Value, depth: usize) -> Result<Node, String> {
        self.budget.visit(depth)?;
        self.budget.spend(7 * ITEM)?;
        let plain = |text: &str| Node::scalar(Scalar::new(text, yaml::Value::of(text).tag(), Quote::Plain), Span::NONE);
        let string = |text| Node::scalar(Scalar::new(text, Tag::Str, Quote::Double), Span::NONE);
        let entry =
            |key: &[u8], value: &Value| Ok(yaml::Entry::with_string_key(self.text(key)?, self.node(value, depth + 1)?));
        let map = |entries: Result<Vec<_>, String>| entries.map(|entries| Node::map(entries, Span::NONE));
        Ok(match value {
            Value::Text(text) => string(self.text(text)?),
            Value::Marked(marked) => self.node(&marked.value, depth)?,
            Value::Nil(_) => check_printable(value).map(|()| plain("null"))?,
            _ if value.is_nil_collection() && self.style == YamlStyle::ThroughJson => plain("null"),
            Value::Bool(flag) => plain(if *flag { "true" } else { "false" }),
            Value::Int(number, _) => plain(&number.to_string()),
            Value::Float(number) if number.is_nan() => plain(".nan"),
            Value::Float(number) if number.is_infinite() => plain(if *number > 0.0 { ".inf" } else { "-.inf" }),
            Value::Float(number) if self.style == YamlStyle::Pretty => plain(&strconv::format_float(*number)),
            Value::Float(number) => plain(&json::number(*number)),
            Value::Bytes(bytes) => string(self.text(STANDARD.encode(bytes).as_bytes())?),
            Value::List(items, _) => {
                let items = items.iter().map(|item| self.node(item, depth + 1));
                Node::list(items.collect::<Result<Vec<_>, _>>()?, Span::NONE)
            }
            Value::Map(own, _) => map(own.entries().iter().map(|own| entry(&own.key, &own.value)).collect())?,
            Value::Object(object) if object.fields().is_empty() => string(object.json_text().into()),
            Value::Object(object) => {
                map(object.fields().into_iter().map(|(name, value)| entry(name.as_bytes(), &value)).collect())?
            }
        })
    }

    fn text(&self, bytes: &[u8]) -> Result<Str, String> {
        self.budget.spend(bytes.len() * 4 * BYTE)?;
        Ok(str::from_utf8(bytes).map_or_else(|_| strings::chars(bytes).collect(), Str::from))
    }
}
