//! The values that expressions work on.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::rc::Rc;

use jiff::Timestamp;

use super::{Evaluated, Fault, failed};
use crate::base::diag::Str;
use crate::base::go::url::Url;
use crate::base::go::{duration, semver};
use crate::data::kube::{crd, formats};
use crate::data::yaml::{self, Data, Node};

/// A CEL value. It is cheap to clone.
#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Str),
    Bytes(Rc<[u8]>),
    List(Rc<[Value]>, ListOrder),
    Map(Rc<BTreeMap<Key, Value>>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    Optional(Option<Rc<Value>>),
    Type(&'static str),
    /// In thousandths.
    Quantity(i128),
    Url(Rc<Url>),
    Ip(IpAddr),
    Cidr(IpAddr, u32),
    Semver(Rc<semver::Version>),
    Format(Str),
    /// A value that only the cluster has. No operation accepts it as an operand.
    Unknown,
}

/// Whether order matters when lists are compared. It does not if `x-kubernetes-list-type` is `set` or `map`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListOrder {
    Counts,
    Ignored,
}

/// What a map may be indexed by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Bool(bool),
    Int(i64),
    String(Str),
}

impl Value {
    /// Converts a node. `schema` decides what text and numbers mean, and `is_unknown` recognises placeholders for
    /// unknown values.
    pub fn of(node: &Node, schema: Option<&Node>, is_unknown: fn(&str) -> bool) -> Self {
        let says = |keyword| schema.map_or("", |schema| schema.text_at(&[keyword]));
        match &node.data {
            Data::List(items) => {
                let inner = schema.and_then(|schema| schema.get("items"));
                let is_unordered = matches!(says("x-kubernetes-list-type"), "set" | "map");
                let order = if is_unordered { ListOrder::Ignored } else { ListOrder::Counts };
                Self::List(items.iter().map(|item| Self::of(item, inner, is_unknown)).collect(), order)
            }
            Data::Map(map) => {
                // A null field of an object counts as absent, but a null entry of a map with free keys does not.
                let has_fields = schema.is_some_and(|schema| schema.get("properties").is_some());
                let entries = map.iter().filter(|entry| !(has_fields && entry.value.is_null())).map(|entry| {
                    let inner = schema.and_then(|schema| crd::schema_under(schema, &entry.key));
                    (Key::String(entry.key.clone()), Self::of(&entry.value, inner, is_unknown))
                });
                Self::Map(Rc::new(entries.collect()))
            }
            Data::Scalar(scalar) => match scalar.value() {
                Some(yaml::Value::Null) => Self::Null,
                Some(yaml::Value::Bool(boolean)) => Self::Bool(boolean),
                Some(yaml::Value::Int(integer)) if says("type") == "number" => Self::Double(integer as f64),
                Some(yaml::Value::Int(integer)) => integer.try_into().map_or(Self::Double(integer as f64), Self::Int),
                Some(yaml::Value::Float(float)) => Self::Double(float),
                _ if is_unknown(&scalar.text) => Self::Unknown,
                _ => Self::of_text(&scalar.text, says("format")).unwrap_or(Self::Unknown),
            },
        }
    }

    fn of_text(text: &Str, format: &str) -> Option<Self> {
        Some(match format {
            "duration" => Self::Duration(duration::parse(text)?),
            "date" => Self::Timestamp(formats::date(text)?),
            "date-time" => Self::Timestamp(formats::date_time(text)?),
            "byte" => Self::Bytes(formats::base64(text)?.into()),
            _ => Self::String(text.clone()),
        })
    }

    pub fn list(items: impl IntoIterator<Item = Self>) -> Self {
        Self::List(items.into_iter().collect(), ListOrder::Counts)
    }

    pub fn optional(value: Option<Self>) -> Self {
        Self::Optional(value.map(Rc::new))
    }

    pub fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub fn known(self) -> Evaluated {
        if matches!(self, Self::Unknown) { Err(Fault::Unknown) } else { Ok(self) }
    }

    pub fn to_bool(&self) -> Evaluated<bool> {
        match self {
            Self::Bool(boolean) => Ok(*boolean),
            other => other.unexpected("a bool"),
        }
    }

    pub fn to_text(&self) -> Evaluated<&str> {
        match self {
            Self::String(text) => Ok(text),
            other => other.unexpected("a string"),
        }
    }

    pub fn to_key(&self) -> Evaluated<Key> {
        match self {
            Self::Bool(boolean) => Ok(Key::Bool(*boolean)),
            Self::Int(integer) => Ok(Key::Int(*integer)),
            Self::Uint(integer) => Ok(Key::Int(*integer as i64)),
            Self::String(text) => Ok(Key::String(text.clone())),
            other => other.unexpected("a key"),
        }
    }

    pub fn unexpected<T>(&self, wanted: &str) -> Evaluated<T> {
        failed(format!("expected {wanted}, found {}", self.clone().known()?.type_name()))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(..) => "list",
            Self::Map(_) => "map",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(..) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
            Self::Unknown => "dyn",
        }
    }

    /// The cost of one pass over the value, beyond the operation itself. The server charges a tenth for each character.
    pub fn weight(&self) -> usize {
        match self {
            Self::String(text) => text.len() / 10,
            Self::Bytes(bytes) => bytes.len() / 10,
            Self::List(items, _) => items.len() / 10,
            _ => 0,
        }
    }

    /// `None` for values that have no order between them.
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        match (self, other) {
            (Self::Bool(one), Self::Bool(other)) => Some(one.cmp(other)),
            (Self::String(one), Self::String(other)) => Some(one.cmp(other)),
            (Self::Bytes(one), Self::Bytes(other)) => Some(one.cmp(other)),
            (Self::Duration(one), Self::Duration(other)) => Some(one.cmp(other)),
            (Self::Timestamp(one), Self::Timestamp(other)) => Some(one.cmp(other)),
            (Self::Quantity(one), Self::Quantity(other)) => Some(one.cmp(other)),
            (Self::Semver(one), Self::Semver(other)) => Some(one.compare(other)),
            (Self::Double(_), _) | (_, Self::Double(_)) => self.as_double()?.partial_cmp(&other.as_double()?),
            _ => Some(self.as_integer()?.cmp(&other.as_integer()?)),
        }
    }

    pub fn as_integer(&self) -> Option<i128> {
        match self {
            Self::Int(integer) => Some((*integer).into()),
            Self::Uint(integer) => Some((*integer).into()),
            _ => None,
        }
    }

    pub fn as_double(&self) -> Option<f64> {
        if let Self::Double(double) = self { Some(*double) } else { self.as_integer().map(|integer| integer as f64) }
    }
}

impl From<bool> for Value {
    fn from(boolean: bool) -> Self {
        Self::Bool(boolean)
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(text.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::String(text.into())
    }
}

impl From<&Key> for Value {
    fn from(key: &Key) -> Self {
        match key {
            Key::Bool(boolean) => Self::Bool(*boolean),
            Key::Int(integer) => Self::Int(*integer),
            Key::String(text) => Self::String(text.clone()),
        }
    }
}
