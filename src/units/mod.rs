//! The units file, lowered to Flux specs that keep their spans.

mod context;
mod evaluate;
mod export;
mod file;
mod lower;
mod merge;
mod shortcuts;
mod starter;
mod unit;

pub use context::Context;
pub use export::export;
pub use file::{ReleaseOverrides, UnitsFile, is_units_file};
pub use lower::lower;
pub use shortcuts::Shortcuts;
pub use starter::STARTER_FILES;
pub use unit::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, FromFile, Unit};
