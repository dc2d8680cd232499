//! The units file, lowered to Flux specs that keep their spans.

mod context;
mod entry;
mod evaluate;
mod export;
mod file;
mod kube_job;
mod lower;
mod merge;
mod shortcuts;
mod starter;

pub use context::Context;
pub use entry::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, UnitEntry, listed_in};
pub use export::export;
pub use file::{ReleaseOverrides, UnitsFile, is_units_file};
pub use kube_job::Additions;
pub use lower::lower;
pub use shortcuts::Shortcuts;
pub use starter::STARTER_FILES;
