//! The two kinds of patch, on trees.

mod json6902;
mod merge_lists;
mod pointer;
mod strategic;

pub use json6902::{AddedKey, JsonPatch};
pub use pointer::escape_token;
pub use strategic::strategic_merge;

/// Turns printed operations into an inline patch. kustomize trims an inline patch, so a closing comment protects the
/// final newline of a block scalar at the end.
pub fn as_inline(operations: String) -> String {
    if operations.contains(" |") { operations + "# end\n" } else { operations }
}
