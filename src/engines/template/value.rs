//! The values that templates compute with, typed as Go types them.

use std::rc::Rc;

use super::map::{Map, MapType};
use super::marks::Marked;
use super::object::Object;

/// A Go string: bytes, cheap to clone.
pub type Text = ecow::EcoBytes;

/// Copies `bytes` in one step. `Text::from` would copy byte by byte.
#[inline]
pub fn text_of(bytes: &[u8]) -> Text {
    let mut text = Text::with_capacity(bytes.len());
    text.extend_from_slice(bytes);
    text
}

pub enum Value {
    Nil(Nil),
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Text(Text),
    /// A `[]byte`, such as a file's content.
    Bytes(Text),
    List(List, ListType),
    Map(Map, MapType),
    Object(Rc<dyn Object>),
    Marked(Rc<Marked>),
}

/// This is written by hand, because a derived `Clone` would not be inlined.
impl Clone for Value {
    #[cfg_attr(not(debug_assertions), inline(always))]
    fn clone(&self) -> Self {
        match self {
            Self::Nil(nil) => Self::Nil(*nil),
            Self::Bool(flag) => Self::Bool(*flag),
            Self::Int(number, kind) => Self::Int(*number, *kind),
            Self::Float(number) => Self::Float(*number),
            Self::Text(text) => Self::Text(text.clone()),
            Self::Bytes(bytes) => Self::Bytes(bytes.clone()),
            Self::List(items, kind) => Self::List(items.clone(), *kind),
            Self::Map(map, kind) => Self::Map(map.clone(), *kind),
            Self::Object(object) => Self::Object(object.clone()),
            Self::Marked(marked) => Self::Marked(marked.clone()),
        }
    }
}

/// Go has two nils, which is why `.a.b` fails without an `a`, and `(.a).b` does not.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nil {
    /// A nil that comes straight from a map or list. It has no fields, and does not count as an empty map.
    Element,
    /// What a pipeline turns an `Element` into.
    Untyped,
    /// From a missing key, under `MissingKey::Unprintable`. The number finds the key in the run.
    Unprintable(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    Uint64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ListType {
    Any,
    /// An empty list that JSON writes as `null`.
    Nil,
    Strings,
    NilStrings,
    Ints,
    Lists,
    /// `.Capabilities.APIVersions`
    VersionSet,
}

/// Clones share their items, which change only while there is one holder.
#[derive(Clone)]
pub struct List(Rc<Vec<Value>>);

impl Value {
    pub const NULL: Self = Self::Nil(Nil::Element);

    pub fn int(number: i64) -> Self {
        Self::Int(number, IntType::Int)
    }

    pub fn int64(number: i64) -> Self {
        Self::Int(number, IntType::Int64)
    }

    pub fn list(items: Vec<Self>) -> Self {
        Self::List(List(items.into()), ListType::Any)
    }

    pub fn list_of(kind: ListType, items: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        Self::List(List(Rc::new(items.into_iter().map(Into::into).collect())), kind)
    }

    /// A map with these keys, for data that is built in code.
    pub fn record<'a>(fields: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Map::of(fields).into()
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Rc::new(object))
    }

    #[inline]
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil(_) => false,
            Self::Bool(flag) => *flag,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Text(text) | Self::Bytes(text) => !text.is_empty(),
            Self::List(items, _) => !items.is_empty(),
            Self::Map(map, _) => !map.is_empty(),
            Self::Object(_) => true,
            Self::Marked(marked) => marked.is_true(),
        }
    }

    #[inline]
    pub fn is_nil(&self) -> bool {
        matches!(self, Self::Nil(_))
    }

    /// Like `drop`, but it avoids a function call where there is nothing to free.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(super) fn discard(self) {
        match &self {
            Self::Text(text) if text.is_inline() => std::mem::forget(self),
            Self::Nil(_) | Self::Bool(_) | Self::Int(..) | Self::Float(_) => std::mem::forget(self),
            _ => drop(self),
        }
    }

    #[inline]
    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map, _) = self { Some(map) } else { None }
    }

    /// The bytes of a string. Any other value has none.
    #[inline]
    pub(super) fn bytes(&self) -> &[u8] {
        if let Self::Text(text) = self.plain() { text } else { &[] }
    }

    /// The text of a string that is UTF-8.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self.plain() { str::from_utf8(text).ok() } else { None }
    }

    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (&**object as &dyn std::any::Any).downcast_ref()
    }

    /// The name of the value's kind in Go's `reflect`.
    #[inline]
    pub fn kind(&self) -> &'static str {
        match self {
            Self::Nil(_) => "invalid",
            Self::Bytes(_) | Self::List(..) => "slice",
            Self::Map(..) => "map",
            Self::Object(object) => object.kind(),
            Self::Marked(marked) => marked.kind(),
            _ => self.type_name(),
        }
    }

    /// Go's `%T`.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Nil(_) => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int) => "int",
            Self::Int(_, IntType::Int64) => "int64",
            Self::Int(_, IntType::Uint8) => "uint8",
            Self::Int(_, IntType::Uint64) => "uint64",
            Self::Float(_) => "float64",
            Self::Text(_) => "string",
            Self::Bytes(_) => "[]uint8",
            Self::List(_, ListType::Any | ListType::Nil) => "[]interface {}",
            Self::List(_, ListType::Strings | ListType::NilStrings) => "[]string",
            Self::List(_, ListType::Ints) => "[]int",
            Self::List(_, ListType::Lists) => "[][]interface {}",
            Self::List(_, ListType::VersionSet) => "common.VersionSet",
            Self::Map(_, MapType::Any | MapType::Nil) => "map[string]interface {}",
            Self::Map(_, MapType::Strings | MapType::NilStrings) => "map[string]string",
            Self::Map(_, MapType::Values) => "common.Values",
            Self::Map(_, MapType::Files) => "engine.files",
            Self::Marked(marked) => marked.value.type_name(),
            Self::Object(object) => object.type_name(),
        }
    }

    /// Whether the value is a nil map or slice. Such a value acts as an empty one, except that JSON writes it as
    /// `null`.
    #[inline]
    pub(super) fn is_nil_collection(&self) -> bool {
        matches!(
            self,
            Self::List(_, ListType::Nil | ListType::NilStrings) | Self::Map(_, MapType::Nil | MapType::NilStrings)
        )
    }

    /// Stands for the value in messages, where its content may be a secret.
    pub fn description(&self) -> &'static str {
        match self {
            Self::Nil(_) => "a missing value",
            Self::Bool(_) => "a boolean",
            Self::Int(_, IntType::Int) => "an integer",
            Self::Int(..) => "a sized integer (as `add` and --set give; `int` converts it)",
            Self::Float(_) => "a float (as every number in a values file is; `int` converts it)",
            Self::Text(_) => "a string",
            Self::Bytes(_) => "bytes (`toString` converts them)",
            Self::List(..) => "a list",
            Self::Map(_, MapType::Strings | MapType::NilStrings) => "a map of strings",
            Self::Map(_, MapType::Values) => "`.Values` itself (`.Values.AsMap` is a dict)",
            Self::Map(_, MapType::Files) => "`.Files`",
            Self::Map(..) => "a dict",
            Self::Marked(marked) => marked.value.description(),
            Self::Object(object) => object.type_name(),
        }
    }

    #[inline]
    pub(super) fn is_collection(&self) -> bool {
        matches!(self, Self::List(..) | Self::Map(..))
    }

    #[inline]
    pub(super) fn may_hold_marks(&self) -> bool {
        matches!(self, Self::List(..) | Self::Map(..) | Self::Marked(_))
    }

    /// Takes the lists and maps out of this value, and keeps those that nobody else holds.
    #[inline]
    pub(super) fn release_into(&mut self, orphans: &mut Vec<Self>) {
        let is_last_holder = match self {
            Self::List(list, _) => list.is_last_holder(),
            Self::Map(map, _) => map.is_last_holder(),
            _ => return,
        };
        let value = std::mem::replace(self, Self::NULL);
        if is_last_holder {
            orphans.push(value);
        }
    }
}

/// Frees values without recursion, since a loop can nest them deeper than any stack.
pub(super) fn free(mut orphans: Vec<Value>) {
    while let Some(mut value) = orphans.pop() {
        match &mut value {
            Value::List(list, _) => list.release_items(&mut orphans),
            Value::Map(map, _) => map.release_values(&mut orphans),
            _ => {}
        }
    }
}

impl List {
    /// Copies the items first if somebody else holds them.
    pub(super) fn make_mut(&mut self) -> &mut Vec<Value> {
        Rc::make_mut(&mut self.0)
    }

    #[inline]
    pub(super) fn is_last_holder(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    #[inline(never)]
    fn free(&mut self) {
        let mut orphans = Vec::new();
        self.release_items(&mut orphans);
        if !orphans.is_empty() {
            free(orphans);
        }
    }

    fn release_items(&mut self, orphans: &mut Vec<Value>) {
        for mut item in Rc::get_mut(&mut self.0).map(std::mem::take).unwrap_or_default() {
            item.release_into(orphans);
            item.discard();
        }
    }
}

impl Drop for List {
    #[inline]
    fn drop(&mut self) {
        if self.is_last_holder() {
            self.free();
        }
    }
}

impl std::ops::Deref for List {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        &self.0
    }
}

impl From<bool> for Value {
    fn from(flag: bool) -> Self {
        Self::Bool(flag)
    }
}

impl From<Text> for Value {
    fn from(text: Text) -> Self {
        Self::Text(text)
    }
}

impl From<&[u8]> for Value {
    #[inline]
    fn from(text: &[u8]) -> Self {
        Self::Text(text_of(text))
    }
}

impl From<Vec<u8>> for Value {
    fn from(text: Vec<u8>) -> Self {
        text.as_slice().into()
    }
}

impl From<&str> for Value {
    #[inline]
    fn from(text: &str) -> Self {
        text.as_bytes().into()
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_bytes().into()
    }
}

impl From<Map> for Value {
    fn from(map: Map) -> Self {
        Self::Map(map, MapType::Any)
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::list_of(ListType::Any, items)
    }
}
