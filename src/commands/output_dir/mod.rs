//! Keeps a folder in step with a rendering: one file for each object, and an index of what is ours.

mod apply;
mod folders;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod generated;
mod index;
mod layout;
mod losses;
mod names;
mod plaintext;
mod plan;

use std::path::Path;

use crate::base::diag::Diagnostic;
use crate::files::vfs::describe;

pub use folders::{FolderReport, Folders, Mode};
use layout::Layout;
pub use plaintext::Plaintext;
pub use plan::Fault;
use plan::Plan;

fn failure(verb: &str, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::general(format!("cannot {verb} `{}`: {}", path.display(), describe(error)))
}
