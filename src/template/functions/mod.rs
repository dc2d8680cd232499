//! Go's built-in functions and the deterministic ones that Helm adds.

mod dicts;
mod encoding;
mod format;
mod lists;
mod logic;
mod numbers;
mod printf;
mod regex;
mod strings;

use std::sync::Arc;

pub use dicts::Edits;
use foldhash::HashMap;

use super::Hooks;
use super::budget::Budget;
use super::value::{Dict, Value};

pub type Table = HashMap<&'static str, &'static Function>;
type Outcome = Result<Value, String>;

pub fn table() -> Table {
    let groups = [
        dicts::FUNCTIONS,
        encoding::FUNCTIONS,
        format::FUNCTIONS,
        lists::FUNCTIONS,
        logic::FUNCTIONS,
        numbers::FUNCTIONS,
        regex::FUNCTIONS,
        strings::FUNCTIONS,
    ];
    let functions = groups.into_iter().flatten();
    functions.flat_map(|function| function.names.split(' ').map(move |name| (name, function))).collect()
}

pub struct Function {
    /// Separated by spaces. Sprig's `mustX` returns the error that `X` panics with; here both just fail.
    names: &'static str,
    arguments: usize,
    takes_more: bool,
    pub body: Body,
}

/// All but `Plain` need the evaluator.
#[derive(Clone, Copy)]
pub enum Body {
    Plain(fn(&Call) -> Outcome),
    /// `and` and `or`: evaluates arguments until one has this truth.
    StopAt(bool),
    Include,
    Tpl,
}

const fn exactly(arguments: usize, names: &'static str, body: fn(&Call) -> Outcome) -> Function {
    Function { names, arguments, takes_more: false, body: Body::Plain(body) }
}

const fn at_least(arguments: usize, names: &'static str, body: fn(&Call) -> Outcome) -> Function {
    Function { names, arguments, takes_more: true, body: Body::Plain(body) }
}

impl Function {
    pub fn check_count(&self, given: usize) -> Result<(), String> {
        if given == self.arguments || (self.takes_more && given > self.arguments) {
            return Ok(());
        }
        let bound = if self.takes_more { "at least " } else { "" };
        let plural = if self.arguments == 1 { "" } else { "s" };
        Err(format!("takes {bound}{} argument{plural}, not {given}", self.arguments))
    }
}

/// One call. The arguments have been counted and weighed, so they are safe to index and to walk.
pub struct Call<'a> {
    pub arguments: &'a [Value],
    pub budget: &'a Budget,
    pub edits: &'a Edits,
    pub hooks: &'a Hooks,
}

impl Call<'_> {
    fn wrong_type(&self, index: usize, wanted: &str) -> String {
        format!("argument {} must be {wanted}, not {}", index + 1, self.arguments[index].description())
    }

    fn text(&self, index: usize) -> Result<&str, String> {
        match &self.arguments[index] {
            Value::Text(text) => Ok(text),
            _ => Err(self.wrong_type(index, "a string")),
        }
    }

    fn int(&self, index: usize) -> Result<i64, String> {
        match self.arguments[index] {
            Value::Int(number, _) => Ok(number),
            _ => Err(self.wrong_type(index, "an integer")),
        }
    }

    fn count(&self, index: usize) -> Result<usize, String> {
        usize::try_from(self.int(index)?).map_err(|_| format!("argument {} must not be negative", index + 1))
    }

    fn list(&self, index: usize) -> Result<&[Value], String> {
        match &self.arguments[index] {
            Value::List(items) => Ok(items),
            _ => Err(self.wrong_type(index, "a list")),
        }
    }

    /// A missing value passes for an empty dict. Go allows that too, except straight from a field.
    fn dict(&self, index: usize) -> Result<Arc<Dict>, String> {
        match &self.arguments[index] {
            Value::Dict(dict) => Ok(Arc::clone(dict)),
            Value::Nil => Ok(Arc::default()),
            _ => Err(self.wrong_type(index, "a dict")),
        }
    }

    /// Pays for a walk through all arguments, shared values included, and gives their size.
    fn walk(&self) -> Result<usize, String> {
        let weights = self.arguments.iter().map(|argument| self.budget.weigh(argument).map(|weight| weight.bytes));
        let bytes = weights.sum::<Result<usize, String>>()?;
        let shared = self.arguments.iter().any(|argument| matches!(argument, Value::Dict(_) | Value::List(_)));
        self.budget.spend(if shared { bytes } else { 0 }).map(|()| bytes)
    }
}
