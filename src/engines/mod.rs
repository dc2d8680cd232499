//! What kustomize, Helm, SOPS and Flux's libraries do to their input. Nothing here knows what a unit is.

pub mod flux;
pub mod helm;
pub mod json_schema;
pub mod kustomize;
pub mod secrecy;
pub mod sops;
pub mod template;
