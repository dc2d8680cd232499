//! Argo CD: what its repo-server and its controllers do with an Application and with an ApplicationSet.
//!
//! Each source of an Application names a [`Repository`] and a folder. `tool` decides how the folder is rendered:
//! by `directory`, by `kustomize`, or as a chart with the values that `helm` gathers. `objects` then adds namespaces
//! and tracking. `set` makes Applications from generators, `sync` says what a sync does, and `project` what it may do.

mod clusters;
mod description;
pub mod directory;
mod glob;
pub mod helm;
pub mod kustomize;
mod objects;
mod project;
mod repository;
pub mod set;
mod settings;
mod spec;
mod sync;
mod tool;
mod typed;
mod variables;

pub use clusters::{Destinations, KnownCluster};
pub use description::{APPLICATION, APPLICATION_SET, own_apis};
pub use glob::{Glob, Slashes};
pub use objects::{Finishing, objects_in};
pub use project::{AppProject, PROJECT_KIND};
pub use repository::Repository;
pub use settings::{SETTINGS_NAME, Settings, USUAL_NAMESPACES};
pub use spec::{API_GROUP, API_VERSION, Destination, HelmOptions, IN_CLUSTER_SERVER, Source, Spec, numbers_of_version};
pub use tool::Tool;
pub use variables::Variables;
