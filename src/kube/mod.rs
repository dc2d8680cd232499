//! Kubernetes objects: identity, ordered sets, selectors, field addresses and merge keys.

pub mod field_path;
pub mod field_spec;
mod id;
mod kind_order;
mod label_selector;
mod links;
mod load;
mod manifest;
pub mod names;
mod object;
mod pattern;
mod schema;
mod selector;
mod set;

pub use id::{Gvk, Id};
pub use kind_order::KindOrder;
pub use load::{check_identity, read_objects};
pub use manifest::{Manifest, OutputBudget};
pub use object::{Lineage, Object, Revision, Step, string_field};
pub use pattern::{Pattern, escape_pattern};
pub use schema::{CustomSchema, Schema, Schemas};
pub use selector::{Matcher, Selector};
pub use set::{ObjectSet, duplicate, map_in_order};
