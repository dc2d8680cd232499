//! Renders Kubernetes manifests as kustomize and Flux would, with no cluster.
//!
//! [`Renderer`] renders, checks and compares units, such as Flux Kustomizations or the entries of a units file.
//! [`build`] builds one kustomization, and [`Chart`] renders one Helm chart. All give the bytes that the `unitize` command prints.
//!
//! ```
//! let output = unitize::Renderer::new().file("units/units.yaml").unit("pivot").render()?;
//! let job = output.objects.iter().find(|object| object.kind == "Job").unwrap();
//! assert_eq!(job.name, "pivot-job-sylva-system");
//!
//! let error = unitize::Renderer::new().file("units/units.yaml").set("JOB_NAME", "a: b").render().unwrap_err();
//! assert!(error.messages()[0].location.as_ref().unwrap().file.ends_with("rbac.yaml"));
//!
//! assert!(unitize::build("units/kube-job")?.to_yaml().starts_with("apiVersion: v1\nkind: Namespace\n"));
//! # Ok::<(), unitize::Error>(())
//! ```

#![warn(missing_docs)]
#![cfg_attr(not(test), warn(clippy::disallowed_methods))]

mod api;
mod base;
mod cli;
mod commands;
mod controllers;
mod data;
mod engines;
mod files;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod render;
mod server;
mod session;

pub use api::{
    Change, Chart, Diff, Error, FieldChange, Findings, Location, Message, Object, Output, Renderer, Severity, build,
};
pub use base::subst::Syntax;
pub use commands::diff::Effect;
pub use render::Order;

/// The binary's entry point. Not part of the stable API.
#[doc(hidden)]
pub use cli::main as cli_main;
