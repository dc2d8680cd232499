//! `check` against Flux's and the API server's own rules.

mod admission;
mod base;
mod flux;
mod formats;
mod schemas;
mod wiring;

use crate::fixtures::{object, rows, unit};
use crate::support::Scratch;

const SOURCE: &str = "interval: 5m\nprune: true\nsourceRef: {kind: GitRepository, name: repo}\n";

/// A Kustomization that the server would take.
fn child(name: &str, spec: &str) -> String {
    unit(name, &format!("{SOURCE}{spec}"))
}

/// A HelmRelease in `apps`, whose source is [`registry`].
fn release(name: &str, spec: &str) -> String {
    let spec = format!("spec: {{interval: 5m, chartRef: {{kind: OCIRepository, name: charts}}, {spec}}}");
    object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("{name}, namespace: apps"), &spec)
}

fn registry() -> String {
    let spec = "spec: {interval: 5m, url: 'oci://registry.example/charts'}";
    object("source.toolkit.fluxcd.io/v1", "OCIRepository", "charts, namespace: apps", spec)
}

/// The unit `root` with these objects, and empty folders for the units `one` and `other`.
fn cluster(objects: &str) -> Scratch {
    let empty = "resources: []";
    Scratch::new(&[
        ("flux.yaml", &child("root", "")),
        ("root/objects.yaml", objects),
        ("one/kustomization.yaml", empty),
        ("other/kustomization.yaml", empty),
    ])
}

/// The severity, rule, message and help of each finding.
fn found(scratch: &Scratch, flags: &str) -> Vec<String> {
    rows(&scratch.on_flux(&format!("check -r --offline -o json {flags}")).json(), &["severity", "rule", "message"])
}

#[track_caller]
fn assert_finds(scratch: &Scratch, flags: &str, start: &str, part: &str) {
    let all = found(scratch, flags);
    assert!(all.len() == 1 && all[0].starts_with(start) && all[0].contains(part), "{start} ... {part}: {all:#?}");
}

#[track_caller]
fn assert_quiet(scratch: &Scratch, flags: &str) {
    assert_eq!(found(scratch, flags), [""; 0]);
}
