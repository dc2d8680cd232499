//! What differs between two renderings, and what applying the newer one will do.

mod align;
mod base;
mod change;
mod compare;
mod defaults;
mod fields;
pub mod format;
mod immutable;
mod masking;
mod pairing;
mod path;
mod quantity;
mod rerun;
mod sides;
mod token;

pub use base::Base;
pub use change::Report;
pub use compare::{Ignored, compare};
pub use path::PathPattern;
pub use sides::Sides;
