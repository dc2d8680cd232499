//! Tests through the real binary, one module per topic.
//!
//! Tests that need kustomize, helm or an API server are `#[ignore]`d; `.ci/run` runs them.

mod apiserver_check;
mod apiserver_diff;
mod apiserver_shipped;
mod argocd;
mod build;
mod check_output;
mod check_rules;
mod diff_base;
mod diff_effects;
mod diff_formats;
mod differential;
mod docs;
mod editor;
mod effects;
mod explain;
mod fetching;
mod file_forms;
mod fixtures;
mod gate;
mod helm_charts;
mod helm_functions;
mod installing;
mod jobs;
mod layers;
mod library;
mod limits;
mod manual;
mod marks;
mod model;
mod output_dir;
mod quirks;
mod recursive;
mod releases;
mod remote;
mod render;
mod repositories;
mod run_budget;
mod secrecy;
mod shipped;
mod sources;
mod support;
mod template;
mod units_file;
mod units_properties;
