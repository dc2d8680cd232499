//! What a validation finds.

use crate::base::diag::{Span, Str, Suggestion};

/// One way in which a value does not fit its schema.
pub struct Fault {
    /// The way from the top to the value.
    pub path: Vec<Step>,
    /// Where the value is written.
    pub span: Span,
    pub kind: FaultKind,
    /// The rest of a sentence that starts with the path, such as "must be at least 1". It never shows the value.
    pub complaint: String,
    /// For an unknown key.
    pub suggestion: Option<Suggestion>,
    /// Where the schema demands it.
    pub schema_span: Span,
}

pub enum Step {
    Key(Str),
    Index(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FaultKind {
    /// The value has another type, and the schema would take a string.
    NotAString,
    /// The value has another type, and the schema would take no string.
    WrongType,
    UnknownKey,
    MissingKey,
    Other,
}
