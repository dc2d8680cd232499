//! Charts, rendered as `helm template` renders them.
//!
//! A [`Chart`] is loaded once, and parses each template when it is first needed. [`Chart::render`] then takes a
//! [`Request`], on any thread.

mod archive;
mod capabilities;
mod chart;
mod coalesce;
mod dependencies;
mod folder;
mod manifests;
mod metadata;
mod render;
mod schema;
mod set;
mod values;

pub use capabilities::Capabilities;
pub use chart::Chart;
pub use manifests::{Document, Role, show_only, stream};
pub use render::{Operation, Request, SchemaValidation, release_name_from};
pub use set::SetForm;
pub use values::Values;
