//! Renders Kubernetes manifests as kustomize and Flux would, with no cluster.

mod cli;
mod diag;
mod flux;
mod kube;
mod kustomize;
mod limits;
mod output_dir;
mod patch;
mod remote;
mod render;
mod report;
mod source;
mod subst;
mod template;
mod units;
mod yaml;

#[doc(hidden)]
pub use cli::main as cli_main;
