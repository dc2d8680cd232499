//! The units file, lowered to Flux specs that keep their spans.

mod checksum;
mod context;
pub mod duration;
mod entry;
mod evaluate;
mod export;
mod file;
mod kube_job;
mod lower;
mod merge;
mod owner;
mod shortcuts;
mod starter;
mod templates;
mod unread;

pub use context::Context;
pub use entry::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, UnitEntry, listed_in};
pub use export::{Dependents, Export};
pub use file::{ReleaseOverrides, UnitsFile, Version, is_units_file};
pub use kube_job::Additions;
pub use lower::lower;
pub use owner::{Owner, RELEASE_LABEL, UNIT_LABEL};
pub use shortcuts::{Shortcuts, check_schedule};
pub use starter::STARTER_FILES;
pub use templates::Templates;
