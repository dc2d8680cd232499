//! What Go's libraries do, where its bytes show in the output of kustomize, Flux or Helm.

pub mod json;
pub mod regex;
