//! One Flux Kustomization: edit the top file in memory, build, substitute.

mod build;
pub mod decryption;
mod pipeline;
mod placeholders;
mod post_build;
pub mod sops;
mod spec;
mod substituted;
mod trace;
pub mod unknown;
mod variables;

pub use pipeline::{Kustomization, Output, Pipeline};
pub use placeholders::Placeholders;
pub use post_build::{DISABLING_KEY, Substitution, Unset, add_common_metadata, is_disabled, post_build};
pub use spec::{API_GROUP, CommonMetadata, Dependency, Patch, SourceRef, Spec, VariableSource};
pub use substituted::{PostBuildRun, Substituted};
pub use trace::{Change, Place, Trace};
pub use variables::{Layer, Secrecy, Setting, Variable, Variables};
