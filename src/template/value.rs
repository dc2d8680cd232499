//! The values that templates compute with, typed as Helm types them.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Arc, PoisonError, RwLock};

use super::budget::Weight;

pub type Entries = BTreeMap<Arc<str>, Value>;

#[derive(Clone)]
pub enum Value {
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Text(Arc<str>),
    List(Arc<[Value]>),
    Dict(Arc<Dict>),
    /// `.Files`, which has a method and no content.
    Files,
}

/// Go tells these apart in `kindOf` and in deep comparisons.
#[derive(Clone, Copy, PartialEq)]
pub enum IntType {
    Int,
    Int64,
}

/// A map that, as in Go, is changed in place for everyone who holds it.
#[derive(Default)]
pub struct Dict {
    entries: RwLock<Arc<Entries>>,
    /// Known only for the dicts of `.Values`, which all units share and none may change.
    pub fixed_weight: Option<Weight>,
}

impl Dict {
    pub fn new(entries: Entries) -> Self {
        Self { entries: RwLock::new(Arc::new(entries)), fixed_weight: None }
    }

    pub fn entries(&self) -> Arc<Entries> {
        Arc::clone(&self.entries.read().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn get(&self, key: &str) -> Option<Value> {
        self.entries().get(key).cloned()
    }

    pub fn edit(&self, change: impl FnOnce(&mut Entries)) {
        change(Arc::make_mut(&mut self.entries.write().unwrap_or_else(PoisonError::into_inner)));
    }
}

impl Value {
    pub fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    pub fn dict(entries: Entries) -> Self {
        Self::Dict(Arc::new(Dict::new(entries)))
    }

    pub fn fixed_dict(entries: Entries) -> Self {
        let fixed_weight = Some(Weight::of_fixed(&entries));
        Self::Dict(Arc::new(Dict { fixed_weight, ..Dict::new(entries) }))
    }

    /// Every number becomes a float, as in Helm.
    pub fn from_json(json: &serde_json::Value, dict: fn(Entries) -> Self) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Nil,
            Json::Bool(flag) => Self::Bool(*flag),
            Json::Number(number) => number.as_f64().map_or(Self::Nil, Self::Float),
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => items.iter().map(|item| Self::from_json(item, dict)).collect(),
            Json::Object(entries) => {
                dict(entries.iter().map(|(key, value)| (key.as_str().into(), Self::from_json(value, dict))).collect())
            }
        }
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(flag) => *flag,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Dict(dict) => !dict.entries().is_empty(),
            Self::Files => true,
        }
    }

    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// The name of the value's kind in Go's `reflect`.
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int) => "int",
            Self::Int(_, IntType::Int64) => "int64",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
            Self::List(_) => "slice",
            Self::Dict(_) | Self::Files => "map",
        }
    }

    /// Go's `%T`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::List(_) => "[]interface {}",
            Self::Dict(_) => "map[string]interface {}",
            other => other.kind(),
        }
    }

    /// Stands for the value in messages, where its content may be a secret.
    pub fn description(&self) -> &'static str {
        match self {
            Self::Nil => "a missing value",
            Self::Bool(_) => "a boolean",
            Self::Int(..) => "an integer",
            Self::Float(_) => "a float (as every number in .Values is; `int` converts it)",
            Self::Text(_) => "a string",
            Self::List(_) => "a list",
            Self::Dict(_) => "a dict",
            Self::Files => ".Files",
        }
    }
}

/// Go's `%v`.
impl fmt::Display for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nil => formatter.write_str("<nil>"),
            Self::Bool(flag) => write!(formatter, "{flag}"),
            Self::Int(number, _) => write!(formatter, "{number}"),
            Self::Float(number) => formatter.write_str(&float_text(*number)),
            Self::Text(text) => formatter.write_str(text),
            Self::List(items) => {
                write!(formatter, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(" "))
            }
            Self::Dict(dict) => {
                let entries: Vec<_> = dict.entries().iter().map(|(key, value)| format!("{key}:{value}")).collect();
                write!(formatter, "map[{}]", entries.join(" "))
            }
            Self::Files => formatter.write_str("map[]"),
        }
    }
}

/// A million prints as `1e+06`, to the surprise of many Helm users.
fn float_text(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((_, -4..6)) => number.to_string(),
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None if number.is_nan() => "NaN".into(),
        None => if number > 0.0 { "+Inf" } else { "-Inf" }.into(),
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text.into())
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
