//! The functions of Go, Sprig and Helm, in groups from which each kind of template picks its table.

mod call;
mod case;
mod certificates;
mod dates;
mod dicts;
mod encoding;
mod files;
mod format;
mod keys;
mod lists;
mod logic;
mod lookup;
mod numbers;
mod passwords;
mod paths;
mod primes;
mod random;
mod regex;
mod strings;
mod toml;
mod versions;

use std::cell::Cell;

pub use call::{Call, Context};
pub(super) use certificates::certificate_terms;
pub use encoding::{from_any_json, yaml_text};
use foldhash::HashMap;
pub use lookup::{Lookup, Query};
pub use regex::Pattern;

use super::map::MapType;
use super::marks;
use super::value::{ListType, Value};

/// A failure is a message, to which the evaluator adds the function's name and the place. It must not show a value.
pub type Outcome = Result<Value, String>;

/// All that `helm template` offers.
pub const HELM: &[&[Function]] = &[
    case::FUNCTIONS,
    certificates::FUNCTIONS,
    dates::FUNCTIONS,
    dicts::FUNCTIONS,
    encoding::FUNCTIONS,
    format::FUNCTIONS,
    lists::FUNCTIONS,
    logic::FUNCTIONS,
    lookup::FUNCTIONS,
    numbers::FUNCTIONS,
    passwords::FUNCTIONS,
    paths::FUNCTIONS,
    random::FUNCTIONS,
    regex::FUNCTIONS,
    strings::FUNCTIONS,
    toml::FUNCTIONS,
    versions::FUNCTIONS,
];

/// The functions that an engine knows, by name.
pub struct Table(HashMap<&'static [u8], (&'static str, &'static Function)>);

impl Table {
    /// A later function replaces an earlier one of its name.
    pub fn new(groups: impl IntoIterator<Item = &'static [Function]>) -> Self {
        let mut table = HashMap::with_capacity_and_hasher(256, Default::default());
        for function in groups.into_iter().flatten() {
            table.extend(function.names.split(' ').map(|name| (name.as_bytes(), (name, function))));
        }
        Self(table)
    }

    /// Leaves out the functions of these names, which are separated by spaces.
    pub fn without(mut self, names: &str) -> Self {
        for name in names.split_whitespace() {
            self.0.remove(name.as_bytes());
        }
        self
    }

    pub(super) fn get(&self, name: &[u8]) -> Option<(&'static str, &'static Function)> {
        self.0.get(name).copied()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.values().map(|(name, _)| *name)
    }
}

pub struct Function {
    /// Separated by spaces. Sprig's `mustX` mostly returns the error that `X` panics with; here both just fail.
    names: &'static str,
    arguments: usize,
    takes_more: bool,
    pub(super) body: Body,
    pub(super) shortcut: Shortcut,
}

/// The functions whose result the evaluator can often compute without calling them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shortcut {
    None,
    Index,
    Eq,
    Ne,
    KindOf,
    KindIs,
    Append,
    Concat,
}

/// How a function is run. All kinds but `Plain` need the evaluator.
#[derive(Clone, Copy)]
pub(super) enum Body {
    Plain(fn(&Call) -> Outcome),
    /// Like `Plain`, but the evaluator may get the result of an `include` without calling the function.
    FromJson(fn(&Call) -> Outcome),
    /// `and` and `or`: evaluates arguments until one has this truth value.
    StopAt(bool),
    Include,
    Tpl,
}

pub const fn exactly(arguments: usize, names: &'static str, body: fn(&Call) -> Outcome) -> Function {
    special(arguments, names, Body::Plain(body))
}

pub const fn at_least(arguments: usize, names: &'static str, body: fn(&Call) -> Outcome) -> Function {
    Function { takes_more: true, ..exactly(arguments, names, body) }
}

const fn special(arguments: usize, names: &'static str, body: Body) -> Function {
    Function { names, arguments, takes_more: matches!(body, Body::StopAt(_)), body, shortcut: Shortcut::None }
}

impl Function {
    const fn with(self, shortcut: Shortcut) -> Self {
        Self { shortcut, ..self }
    }

    #[inline]
    pub(super) fn takes(&self, given: usize) -> bool {
        given == self.arguments || (self.takes_more && given > self.arguments)
    }

    pub(super) fn wrong_count(&self, given: usize) -> String {
        wrong_count(if self.takes_more { "at least " } else { "" }, self.arguments, given)
    }
}

#[cold]
fn wrong_count(bound: &str, wanted: usize, given: usize) -> String {
    format!("takes {bound}{}, not {given}", crate::base::diag::counted(wanted, "argument"))
}

/// Calls a method of `receiver`, or reads a field of an object. `None` if it has none of that name.
pub(super) fn method(receiver: &Value, name: &str, call: &Call) -> Option<Outcome> {
    let function = match receiver.plain() {
        Value::Object(_) if call.context.follows_marks => name,
        Value::Map(_, MapType::Values) if call.context.follows_marks && name == "YAML" => "toYaml",
        _ => return plain_method(receiver, name, call),
    };
    // For its marks, a method is a function whose first argument is the receiver.
    let exists = Cell::new(true);
    let body = |call: &Call| {
        let outcome = plain_method(&call.arguments[0], name, &Call { arguments: &call.arguments[1..], ..*call });
        exists.set(outcome.is_some());
        outcome.unwrap_or(Ok(Value::NULL))
    };
    let arguments = [std::slice::from_ref(receiver), call.arguments].concat();
    let outcome = marks::call(function, &body, &Call { arguments: &arguments, context: call.context });
    exists.get().then_some(outcome)
}

fn plain_method(receiver: &Value, name: &str, call: &Call) -> Option<Outcome> {
    match receiver {
        Value::Object(object) => object.member(name, call),
        Value::Map(files, MapType::Files) => files::method(files, name, call),
        Value::Map(values, MapType::Values) => dicts::method_of_values(values, name, call),
        Value::List(versions, ListType::VersionSet) if name == "Has" => Some(call.takes(1).and_then(|()| {
            call.spend(versions.len() * super::budget::STEP)?;
            let wanted = call.text(0)?;
            call.context.dependence.borrow_mut().asked_apis.insert(call.string(0)?.into());
            Ok(versions.iter().any(|version| matches!(version, Value::Text(own) if own == wanted)).into())
        })),
        _ => None,
    }
}
