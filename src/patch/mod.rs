//! The two kinds of patch, on trees.

mod json6902;
mod merge_lists;
mod pointer;
mod strategic;

pub use json6902::{AddedKey, JsonPatch};
pub use pointer::escape_token;
pub use strategic::strategic_merge;
