//! Where a unit's variables, an object's lines and a field's value came from. No result holds a secret.

mod charts;
mod field;
mod lines;
mod selection;
mod variables;

pub use charts::ThroughChart;
pub use field::{History, Reading, history};
pub use lines::{Line, Listing, listing};
pub use selection::{find_object, find_unit};
pub use variables::{Overview, Source, ValueRead, overview};
