//! Kubernetes objects: identity, ordered sets, selectors, field addresses and merge keys.

pub mod crd;
pub mod dotted_path;
mod external;
pub mod field_path;
pub mod field_spec;
mod flux_kinds;
pub mod formats;
mod id;
mod identity;
#[allow(dead_code)]
pub mod images;
mod kind_order;
mod label_selector;
mod links;
mod load;
mod manifest;
pub mod names;
mod object;
mod pattern;
pub mod pods;
pub mod promises;
pub mod quantity;
mod schema;
mod selector;
mod served;
mod set;

pub use external::External;
pub use flux_kinds::{FluxKind, flux_kinds};
pub use id::{Gvk, Id};
pub use identity::{Cluster, Identity};
pub use kind_order::KindOrder;
pub use label_selector::LabelSelector;
pub use load::{check_identity, read_objects};
pub use manifest::{DATA_FIELDS, LAST_APPLIED, Manifest, OutputBudget};
pub use object::{Lineage, Object, Revision, Step, string_field};
pub use pattern::Pattern;
pub use schema::{CustomSchema, Schema, Schemas};
pub use selector::{Matcher, Selector};
pub use served::{KubeVersion, ServedKind};
pub use set::{ObjectSet, duplicate, map_in_order};
