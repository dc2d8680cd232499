//! Flux's sources: ignore rules, includes, generated artifacts and fetching.

mod generated;
mod git;
mod ignore;
mod oci;
mod own;
pub mod servers;
#[cfg(unix)]
mod symlinks;

use crate::fixtures::{config_map, object};
use crate::support::{Outcome, Scratch};

/// `spec` is the inside of a flow map.
fn source(kind: &str, name: &str, spec: &str) -> String {
    object("source.toolkit.fluxcd.io/v1", kind, &format!("{name}, namespace: flux"), &format!("spec: {{{spec}}}"))
}

/// A Kustomization that builds `path` of `source`, which is `KIND/NAME`.
fn unit_on(name: &str, source: &str, path: &str) -> String {
    let (kind, source) = source.split_once('/').unwrap();
    let spec = format!("spec: {{path: '{path}', sourceRef: {{kind: {kind}, name: {source}}}}}");
    object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", &format!("{name}, namespace: flux"), &spec)
}

/// `flux.yaml` has the unit `root`, on the source `fleet`. It produces `objects`.
fn cluster(objects: &str) -> Scratch {
    Scratch::new(&[("flux.yaml", &unit_on("root", "GitRepository/fleet", "root")), ("root/objects.yaml", objects)])
}

/// Writes a ConfigMap to each path, named after the file.
fn write_maps(scratch: &Scratch, paths: &[&str]) {
    for path in paths {
        scratch.write(path, config_map(path.rsplit('/').next().unwrap().split('.').next().unwrap(), ""));
    }
}

fn render(scratch: &Scratch, flags: &str) -> Outcome {
    scratch.on_flux(&format!("render -r -o name {flags}"))
}

/// The names of the ConfigMaps that a run printed, sorted.
#[track_caller]
fn maps(outcome: Outcome) -> Vec<String> {
    let printed = outcome.success();
    let mut names: Vec<_> =
        printed.lines().filter_map(|line| line.strip_prefix("configmap/")).map(String::from).collect();
    names.sort();
    names
}

/// A gzipped tar archive. The paths are written as they are given.
pub fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        header.set_cksum();
        builder.append(&header, text.as_bytes()).unwrap();
    }
    builder.into_inner().unwrap().finish().unwrap()
}
