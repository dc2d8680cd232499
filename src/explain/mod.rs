//! Where a unit's variables, an object's lines and a field's value came from. No result holds a secret.

mod field;
mod lines;
mod selection;
mod variables;

pub use field::{History, Reading, history};
pub use lines::{Line, Listing, listing};
pub use selection::find_object;
pub use variables::{Overview, Source, ValueRead, overview};
