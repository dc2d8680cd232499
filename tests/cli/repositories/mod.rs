//! A Flux repository with no flags: its clusters, its settings file, and what only the cluster knows.

mod coverage;
mod decryption;
mod discovery;
mod overlooked;
mod pre_rendering;
mod resource_sets;
mod settings;
mod unknown;

use crate::fixtures::{config_map, rows};
use crate::support::Scratch;

/// A Flux Kustomization in `flux-system`, from the GitRepository `source`. `spec` is further fields, in flow style.
fn unit_from(source: &str, name: &str, path: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec: {{interval: 5m, prune: true, path: '{path}', sourceRef: {{kind: GitRepository, name: {source}}}, {spec}}}\n"
    )
}

fn unit(name: &str, path: &str, spec: &str) -> String {
    unit_from("flux-system", name, path, spec)
}

fn site(text: &str) -> String {
    config_map("site, namespace: default", &format!("k: '{text}'"))
}

fn repository(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(files);
    scratch.commit_all();
    scratch
}

/// Two bootstrapped clusters, each with the unit `apps` and its ConfigMap `site`. `spec` goes into `apps`.
fn fleet(spec: &str) -> Scratch {
    let scratch = Scratch::new(&[]);
    for cluster in ["prod", "staging"] {
        let folder = format!("clusters/{cluster}");
        scratch.write(&format!("{folder}/flux-system/gotk-sync.yaml"), unit("flux-system", &folder, ""));
        scratch.write(&format!("{folder}/apps.yaml"), unit("apps", &format!("apps/{cluster}"), spec));
        scratch.write(&format!("apps/{cluster}/site.yaml"), site(cluster));
    }
    scratch.commit_all();
    scratch
}

/// Each unit as its cluster, name and parent.
fn listed(scratch: &Scratch) -> Vec<String> {
    rows(&scratch.line("list --offline -o json").json(), &["cluster", "name", "parent"])
}
