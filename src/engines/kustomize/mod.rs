//! `kustomize build`, for a kustomization that is a value.

mod accumulate;
mod budget;
mod builder;
mod crds;
mod default_tables;
mod encrypted;
mod file;
mod generate;
mod hash;
mod helm;
mod name_references;
mod origin;
mod place;
mod plugins;
pub mod resources;
mod tables;
#[cfg(test)]
mod tests;
mod transform;
mod vars;

pub use builder::{Builder, Built, Event, Options};
pub use file::{FILE_NAMES, Image, Kustomization, Labels, PatchEntry, Replicas};
pub use helm::{HelmOptions, HelmProgram};
