//! Kubernetes objects: identity, label selectors, pods, and what the API server knows of each kind.

mod argocd_crds;
pub mod crd;
pub mod dotted_path;
mod external;
mod flux_kinds;
pub mod formats;
mod growth;
mod history;
mod id;
mod identity;
pub mod images;
mod label_selector;
mod manifest;
pub mod names;
mod pattern;
pub mod pods;
pub mod promises;
pub mod quantity;
mod schema;
mod served;

pub use argocd_crds::argocd_crds;
pub use external::External;
pub use flux_kinds::{FluxKind, flux_kinds};
pub use growth::{Change, Growth};
pub use history::{History, Revision, Step};
pub use id::{Gvk, Id};
pub use identity::{Cluster, Identity};
pub use label_selector::LabelSelector;
pub use manifest::{DATA_FIELDS, LAST_APPLIED, Manifest};
pub use pattern::Pattern;
pub use schema::{CustomSchema, Schema, Schemas};
pub use served::{KubeVersion, ServedKind};
