//! The two kinds of patch, on trees.

mod json6902;
mod merge_lists;
mod pointer;
mod strategic;

pub use json6902::{AddedKey, JsonPatch};
pub use pointer::escape_token;
pub use strategic::strategic_merge;

/// Printed operations as an inline patch. kustomize trims one, which would cost a last block its final newline.
pub fn as_inline(operations: String) -> String {
    if operations.contains(" |") { operations + "# end\n" } else { operations }
}
