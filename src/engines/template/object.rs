//! Go values that have fields and methods.

use std::any::Any;

use super::functions::{Call, Outcome};
use super::value::Value;

pub trait Object: Any {
    /// Go's `%T`.
    fn type_name(&self) -> &'static str;

    fn kind(&self) -> &'static str {
        if self.type_name().starts_with('*') { "ptr" } else { "struct" }
    }

    /// A field or a method, or `None` if there is none of that name.
    fn member(&self, name: &str, call: &Call) -> Option<Outcome>;

    /// What its `String` method gives, if it has one.
    fn text(&self) -> Option<String> {
        None
    }

    /// The fields, sorted by their names in JSON. An object without fields is encoded as a string.
    fn fields(&self) -> Vec<(&'static str, Value)> {
        Vec::new()
    }

    fn json_text(&self) -> String {
        self.text().unwrap_or_default()
    }
}

/// An object that is just its fields.
pub struct Struct {
    pub type_name: &'static str,
    /// The name in templates, the name in JSON (empty to leave it out), and the value.
    pub fields: Vec<(&'static str, &'static str, Value)>,
}

impl Struct {
    fn get(&self, name: &str) -> Option<&Value> {
        self.fields.iter().find(|(own, ..)| *own == name).map(|(.., value)| value)
    }
}

impl Object for Struct {
    fn type_name(&self) -> &'static str {
        self.type_name
    }

    fn member(&self, name: &str, call: &Call) -> Option<Outcome> {
        self.get(name).map(|value| call.takes(0).map(|()| value.clone()))
    }

    fn text(&self) -> Option<String> {
        self.get("String")?.as_str().map(String::from)
    }

    fn fields(&self) -> Vec<(&'static str, Value)> {
        let shown = self.fields.iter().filter(|(_, json_name, _)| !json_name.is_empty());
        shown.map(|(_, json_name, value)| (*json_name, value.clone())).collect()
    }
}
