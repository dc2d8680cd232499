//! One Flux Kustomization with resolved variables: edit the top file in memory, build, substitute.

mod build;
mod placeholders;
mod post_build;
pub mod sops;
mod spec;
mod variables;

pub use build::build;
pub use placeholders::Placeholders;
pub use post_build::{DISABLING_KEY, Substituted, Substitution, add_common_metadata, is_disabled, post_build};
pub use spec::{API_GROUP, Patch, SourceRef, Spec, VariableSource};
pub use variables::{Layer, SECRET_KEYS, Setting, Variable, Variables};
