//! JSON Schema, drafts 4 to 2020-12. It checks a chart's values, and the objects that `--crds` has a JSON Schema for.
//!
//! The validator is ours because it must read Go's regular expressions, stop at a budget, and name the line of each
//! value. It works straight off the schema's JSON, since compiling a schema takes longer than a whole render.

mod document;
mod fault;
mod formats;
mod kubernetes;
mod library;
mod validator;

pub use document::{Document, Vocabulary, join};
pub use fault::{Fault, FaultKind, Step};
pub use library::Library;
pub use validator::{MOST_FAULTS, faults};
