//! Renders Kubernetes manifests as kustomize and Flux would, with no cluster.

mod remote;
mod template;
