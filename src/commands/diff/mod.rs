//! What differs between two renderings, and what applying the newer one will do.

mod align;
mod base;
mod change;
mod changed_files;
mod compare;
mod coverage;
mod effect;
mod fields;
pub mod format;
mod images;
mod immutable;
mod job_runs;
mod name_hashes;
mod pairing;
mod revisions;
mod sides;
mod version_labels;
mod work_tree;

pub use base::Base;
pub use change::{Change, Effect, Report};
pub use compare::{Ignored, compare};
pub use images::new_images;
pub use sides::{Sides, Unchanged, refusal_with_base};
