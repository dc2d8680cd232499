//! What real servers do to a client, and what becomes of the cache.

mod cache;
mod checkouts;
mod indexes;
mod registries;
mod transport;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::fixtures::{config_map, object};
use crate::sources::archive;
use crate::sources::servers::{Request, response};
use crate::support::{Outcome, Scratch, run};

/// A chart whose one ConfigMap is named after the release, and says `is: NAME-MARK`.
fn chart(name: &str, mark: &str) -> Vec<u8> {
    archive(&[
        ("chart/Chart.yaml", &format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")),
        ("chart/templates/map.yaml", &config_map("'{{ .Release.Name }}'", &format!("is: {name}-{mark}"))),
    ])
}

fn digest(bytes: &[u8]) -> String {
    format!("sha256:{:x}", Sha256::digest(bytes))
}

/// An entry for the chart `web`, whose archive has this mark.
fn entry(version: &str, mark: &str) -> Value {
    json!({"name": "web", "version": version, "urls": [format!("{mark}.tgz")], "digest": digest(&chart("web", mark))[7..]})
}

fn index(entries: &[Value]) -> String {
    json!({"apiVersion": "v1", "entries": {"web": entries}}).to_string()
}

/// A chart repository with this index. `MARK.tgz` is the chart `web` with that mark.
fn repository(request: &Request, index: &str) -> Vec<u8> {
    match request.target.rsplit('/').next().unwrap().strip_suffix(".tgz") {
        Some(mark) => response("200 OK", chart("web", mark)),
        None => response("200 OK", index),
    }
}

fn plain_repository(request: &Request) -> Vec<u8> {
    repository(request, &index(&[entry("1.0.0", "one")]))
}

/// A registry in which every tag of every repository is a chart with this mark.
fn registry(request: &Request, mark: &str) -> Vec<u8> {
    let layer = chart(request.target.rsplit('/').nth(2).unwrap(), mark);
    if request.target.contains("/blobs/") {
        return response("200 OK", layer);
    }
    let manifest = json!({"layers": [{"mediaType": "application/tar+gzip", "digest": digest(&layer)}]}).to_string();
    response(&format!("200 OK\nDocker-Content-Digest: {}", digest(manifest.as_bytes())), manifest)
}

/// A HelmRepository, and a HelmRelease for each of these charts in it.
fn releases(url: &str, names: impl IntoIterator<Item = impl AsRef<str>>, version: &str) -> String {
    let kind = if url.starts_with("oci:") { "oci" } else { "default" };
    let spec = format!("spec: {{url: '{url}', type: {kind}}}");
    let mut objects =
        object("source.toolkit.fluxcd.io/v1", "HelmRepository", &format!("{kind}, namespace: shop"), &spec);
    for name in names {
        let name = name.as_ref();
        let chart = format!("chart: {name}, version: '{version}', sourceRef: {{kind: HelmRepository, name: {kind}}}");
        let spec = format!("spec: {{chart: {{spec: {{{chart}}}}}}}");
        objects += &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &format!("{name}, namespace: shop"), &spec);
    }
    objects
}

/// `flux.yaml` has the release `web` of the repository at `url`.
fn with_release(url: &str) -> Scratch {
    Scratch::new(&[("flux.yaml", &releases(url, ["web"], "1.0.0"))])
}

/// Runs a command line with these variables, with the logins of the scratch folder, and with no proxy of the user's.
fn run_with(scratch: &Scratch, line: &str, variables: &[(&str, &str)]) -> Outcome {
    let mut command = scratch.command(env!("CARGO_BIN_EXE_unitize"));
    command.env("DOCKER_CONFIG", scratch.path("docker")).env("HELM_REGISTRY_CONFIG", scratch.path("helm.json"));
    for name in ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"] {
        command.env_remove(name).env_remove(name.to_lowercase());
    }
    run(command.envs(variables.iter().copied()).args(line.split_whitespace()), "")
}

fn render(scratch: &Scratch, flags: &str) -> Outcome {
    run_with(scratch, &format!("render --helm -f flux.yaml {flags}"), &[])
}
