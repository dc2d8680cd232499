//! Charts, rendered as `helm template` renders them.
//!
//! A [`Chart`] is loaded once, and parses each template and reads each other file when it is first needed.
//! [`Chart::render`] then takes a [`Request`], on any thread.

mod archive;
mod capabilities;
mod chart;
mod coalesce;
mod dependencies;
mod download;
mod file;
mod folder;
mod manifests;
mod metadata;
mod render;
mod schema;
mod set;
#[cfg(all(test, unix))]
mod tests;
mod trace;
mod values;

pub use capabilities::{Capabilities, KubeVersion, apis_of};
pub use chart::{Chart, CrdFiles, MissingDependencies, Package};
pub use download::download;
pub use manifests::{Document, Extras, Role, show_only, stream};
pub use metadata::Dependency;
pub use render::{Operation, ReleaseMarks, Request, SchemaValidation, release_name_from};
pub use set::{SetFlag, SetForm, ValueType};
pub use trace::Trace;
pub use values::{Values, merged, read_documents};

/// The range of versions that `--devel` stands for.
pub const ANY_PRERELEASE: &str = ">0.0.0-0";
