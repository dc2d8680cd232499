//! Single rules of a build, each on the smallest tree that shows it.
//!
//! Every expected value is kustomize 5.8.1's. With `UNITIZE_TEST_KUSTOMIZE` naming that program, each build here is
//! also compared with its output; `.ci/run` does so.

mod generators;
mod many_objects;
mod names;
mod replacements;
mod transformers;

use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::{env, fs};

use super::{Builder, Options};
use crate::base::diag::{Files, Result};
use crate::data::yaml::{self, Node, Trip};
use crate::files::environment::Environment;
use crate::files::remote::{Progress, Remotes};
use crate::files::vfs::{Disk, Network, Tree};

/// Builds a folder that holds `kustomization` and `files`.
fn try_build(kustomization: &str, files: &[(&str, &str)]) -> Result<Vec<Node>> {
    let scratch = tempfile::tempdir().unwrap();
    let folder = dunce::canonicalize(scratch.path()).unwrap();
    for (name, text) in files.iter().chain([&("kustomization.yaml", kustomization)]) {
        fs::create_dir_all(folder.join(name).parent().unwrap()).unwrap();
        fs::write(folder.join(name), text).unwrap();
    }
    let objects = build_folder(&folder);
    if let Some(program) = env::var_os("UNITIZE_TEST_KUSTOMIZE") {
        let theirs = Command::new(program).arg("build").arg(&folder).output().unwrap();
        let expected = theirs.status.success().then(|| String::from_utf8(theirs.stdout).unwrap());
        let printed = objects.as_ref().ok().map(|objects| objects.iter().map(yaml::emit).collect::<Vec<_>>());
        assert_eq!(printed.map(|documents| documents.join("---\n")), expected, "{kustomization}");
    }
    objects
}

fn build_folder(folder: &Path) -> Result<Vec<Node>> {
    let environment = Environment::new(
        Files::new(folder.to_owned()),
        Arc::new(Disk),
        Remotes::new(Network::Offline, Progress::Hidden),
    );
    let options = Options { restricts_loading: true, sorts: true, ..Options::default() };
    let builder = Builder::new(Arc::new(environment), Tree::unconfined(Arc::new(Disk)), options);
    let mut objects: Vec<_> =
        builder.build_target(folder, ".")?.objects.into_iter().map(|object| object.into_node()).collect();
    objects.iter_mut().try_for_each(|object| yaml::settle(object, Trip::Output))?;
    Ok(objects)
}

#[track_caller]
fn build(kustomization: &str, files: &[(&str, &str)]) -> Vec<Node> {
    try_build(kustomization, files).unwrap()
}

/// Builds `objects` with these other fields in the kustomization.
#[track_caller]
fn transform(objects: &[&str], fields: &str) -> Vec<Node> {
    try_transform(objects, fields).unwrap()
}

fn try_transform(objects: &[&str], fields: &str) -> Result<Vec<Node>> {
    try_build(&format!("resources: [objects.yaml]\n{fields}"), &[("objects.yaml", &objects.join("\n---\n"))])
}

/// The field at a JSON pointer in the first object of `kind`. Null if it is absent.
#[track_caller]
fn field(objects: &[Node], kind: &str, pointer: &str) -> serde_json::Value {
    let object = objects.iter().find(|object| object.text_at(&["kind"]) == kind).expect(kind);
    yaml::json::to_json(object).pointer(pointer).cloned().unwrap_or_default()
}
