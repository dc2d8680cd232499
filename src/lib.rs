//! Renders Kubernetes manifests as kustomize and Flux would, with no cluster.
//!
//! [`Renderer`] renders units, which are Flux Kustomizations or the entries of a units file. [`build`]
//! builds one kustomization. Both give the bytes that the `unitize` command prints.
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

mod api;
mod apply;
mod cache;
mod cel;
mod check;
mod cli;
mod diag;
mod diff;
mod environment;
mod explain;
mod flux;
#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;
mod go;
mod helm;
mod helm_release;
mod kube;
mod kustomize;
mod limits;
mod output_dir;
mod patch;
mod remote;
mod render;
mod report;
mod resource_set;
mod secrecy;
mod sops;
mod source;
mod subst;
mod template;
mod threads;
mod units;
mod yaml;

pub use api::{Error, Location, Message, Object, Output, Renderer, build};
pub use render::Order;
pub use subst::Syntax;

/// The binary's entry point. Not part of the stable API.
#[doc(hidden)]
pub use cli::main as cli_main;
