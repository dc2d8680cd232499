//! YAML and Kubernetes objects in memory. Nothing here reads a file.

pub mod cel;
pub mod kube;
pub mod patch;
pub mod yaml;
