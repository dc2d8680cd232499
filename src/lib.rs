//! Renders Kubernetes manifests as kustomize and Flux would, with no cluster.

mod diag;
mod kube;
mod kustomize;
mod limits;
mod patch;
mod remote;
mod source;
mod subst;
mod template;
mod yaml;
