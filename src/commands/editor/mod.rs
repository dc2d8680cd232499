//! Answers an editor's questions about a rendering. Places are paths and ranges of bytes, and no protocol is known here.
//!
//! `cursor` says what the text has at a position, and `lookup` finds the units that the text goes into. Each question is
//! answered from those two. All text in an answer has been through `secrecy`.

mod chart_values;
mod completion;
mod cursor;
mod definition;
mod findings;
mod fixes;
mod hover;
mod lookup;
mod markdown;
mod placeholder;
mod places;
pub mod preview;
mod value_schemas;

use std::path::PathBuf;
use std::sync::Arc;

pub use completion::{Completion, CompletionKind, Gap};
pub use definition::definitions;
pub use findings::{Finding, Findings};
pub use fixes::{FixKind, fixes};
pub use hover::{Hover, hover};
pub use lookup::Lookup;
pub use markdown::rule_page;
pub use places::Place;

use crate::data::yaml::{self, Node, Trip};

/// A node as YAML that reads back the same. The printer quotes only what has been settled.
fn print(mut node: Node) -> String {
    // Settling fails on a value that kustomize could not print either, and that is still worth showing.
    yaml::settle(&mut node, Trip::Output).ok();
    yaml::emit(&node)
}

/// A file, as the editor has it.
#[derive(Clone)]
pub struct Buffer {
    /// Absolute, with no symlink in it.
    pub path: PathBuf,
    pub text: Arc<String>,
}
