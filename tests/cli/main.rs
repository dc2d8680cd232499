//! Tests through the real binary, one module per topic.
//!
//! Tests that need kustomize, helm or an API server are `#[ignore]`d; `.ci/run` runs them.

mod differential;
mod remote;
mod support;
