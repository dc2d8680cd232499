//! Tests through the real binary, one module per topic.
//!
//! Tests that need kustomize, helm or an API server are `#[ignore]`d; `.ci/run` runs them.

mod apiserver_shipped;
mod differential;
mod helm_functions;
mod remote;
mod shipped;
mod support;
mod units_properties;
