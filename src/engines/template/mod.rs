//! Go templates, for charts and units files.
//!
//! An [`Engine`] holds the functions and options, and parses text into a [`Template`]. Threads share both. A [`Run`]
//! belongs to one thread, as its [`Value`]s do: it holds the named templates, the budget and the recorder.

mod budget;
mod decode;
mod dependence;
mod encode;
mod entropy;
mod eval;
mod file_set;
pub mod functions;
mod known_json;
mod map;
pub mod marks;
pub mod no_value;
mod object;
mod parse;
mod print;
mod printf;
mod recorder;
mod release;
mod round_trip;
pub mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::sync::Arc;

pub use budget::{Budget, Work};
pub use decode::from_json;
pub use dependence::Dependence;
pub use entropy::Entropy;
pub use eval::Run;
pub use file_set::{FileContent, FileSet};
pub use map::{Entry, Map, MapType};
pub use object::{Object, Struct};
pub use recorder::{Origin, Read, Recording};
pub use release::Release;
pub use syntax::Template;
pub use value::{IntType, ListType, Text, Value, text_of};

use crate::base::cache::Cache;
use crate::base::diag::{Result, Span};

/// What a template gets for a key that a map lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MissingKey {
    /// Helm's way: nil, which prints as `<no value>`. That text is later taken out of each file and `tpl` result.
    NoValue,
    /// Go's own way: like `NoValue`, but a field of the missing value is missing too, and is not an error.
    Invalid,
    /// Nil, which prints as nothing.
    Blank,
    /// Nil, which can be tested and given a `default`. Printing it is an error that suggests the nearest key.
    Unprintable,
    /// An error, as with Go's `missingkey=error`. A nil from elsewhere, such as `index`, prints as `<no value>`.
    Refused,
}

/// Whose rules apply in the places where Helm's behaviour is a trap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Helm,
    /// Any integer type will do for an integer, and a missing map for an empty one. Text that cannot be decoded is an
    /// error, where Helm gives the error's text as the result.
    UnitsFile,
}

#[derive(Clone, Copy)]
pub struct Options {
    /// What opens and closes an action.
    pub delimiters: [&'static str; 2],
    pub missing_key: MissingKey,
    pub dialect: Dialect,
    /// What one run may spend.
    pub work: Work,
}

impl Options {
    pub const HELM: Self =
        Self { delimiters: ["{{", "}}"], missing_key: MissingKey::NoValue, dialect: Dialect::Helm, work: Work::CHART };
}

pub struct Engine {
    functions: functions::Table,
    options: Options,
    patterns: Cache<Text, Arc<functions::Pattern>>,
    known_json: known_json::OfYaml,
}

impl Engine {
    pub fn new(functions: functions::Table, options: Options) -> Self {
        Self { functions, options, patterns: Cache::default(), known_json: Cache::default() }
    }

    /// `start` is the span of the text's first byte. If that is `Span::NONE`, errors' offsets count from the text.
    pub fn parse(&self, text: &[u8], start: Span) -> Result<Template> {
        self.parse_marked(text, marks::Marks::NONE, start)
    }

    /// For a template whose own text has `marks`. They pass to its output and to its constants.
    pub fn parse_marked(&self, text: &[u8], marks: &marks::Marks, start: Span) -> Result<Template> {
        parse::parse(self, text, marks, start).map_err(|error| marks.redact(text, error))
    }
}
