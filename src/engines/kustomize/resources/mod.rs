//! Objects as kustomize holds them during a build: an ordered and indexed set, selectors, and paths to fields.

mod facets;
pub mod field_path;
pub mod field_spec;
mod kind_order;
mod links;
mod load;
mod object;
mod selector;
mod set;
mod text_index;

pub use kind_order::KindOrder;
pub use load::{check_identity, read_objects};
pub use object::{Lineage, Object, string_field};
pub use selector::{Matcher, Selector};
pub use set::{ObjectSet, duplicate, map_in_order};
pub use text_index::TextIndex;
