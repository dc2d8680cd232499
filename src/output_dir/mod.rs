//! Keeps a folder in step with a rendering: one file for each object, and an index of what is ours.

mod apply;
mod index;
mod layout;
mod names;
mod plan;

use std::path::Path;

use crate::diag::Diagnostic;
use crate::source::describe;

pub use apply::{apply, lock};
pub use layout::Layout;
pub use plan::{Fault, Plan};

fn failure(verb: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::general(format!("cannot {verb} `{}`: {}", path.display(), describe(error)))
}
