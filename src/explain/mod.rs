//! Where a unit's variables, an object's lines and a field's value came from. No result holds a secret.

mod field;
mod lines;
mod selection;
mod variables;

use serde::Serialize;

pub use field::{History, history};
pub use lines::{Line, Listing, listing};
pub use selection::find_object;
pub use variables::{Overview, Source, overview};

use crate::diag::{Files, Span};
use crate::remote::redact;

#[derive(Clone, PartialEq, Serialize)]
pub struct Place {
    file: String,
    line: usize,
    column: usize,
}

impl Place {
    fn of(span: Span, files: &Files) -> Option<Self> {
        let location = files.locate(span)?;
        Some(Self { file: redact(&location.file).to_string(), line: location.line, column: location.column })
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
