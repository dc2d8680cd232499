//! HelmReleases as units.

mod apiserver_install;
mod charts;
mod controller;
mod findings;
mod secrets;
mod stored;

use serde_json::Value;

use crate::fixtures::{object, unit};
use crate::support::Scratch;

const LOCAL_CHART: &str =
    "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: fleet, namespace: flux}}}";
/// A template that shows all values.
const VALUES: &str =
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: out}\ndata:\n  values: {{ toJson .Values | quote }}\n";

fn about(name: &str, version: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: {version}\n")
}

/// A HelmRelease in the namespace `shop`, whose first line of `spec` is line 6.
fn release(name: &str, spec: &str) -> String {
    let spec: String = spec.lines().map(|line| format!("  {line}\n")).collect();
    object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        &format!("{name}, namespace: shop"),
        &format!("spec:\n{spec}  interval: 1h"),
    )
}

/// `flux.yaml` with the unit `app`, which produces `objects`.
fn repository(objects: &str) -> Scratch {
    let app = unit("app", "sourceRef: {kind: GitRepository, name: fleet}");
    Scratch::new(&[("flux.yaml", &app), ("app/objects.yaml", objects)])
}

/// The release `web` of a chart in the repository, with one template. `spec` starts at line 7 of `app/objects.yaml`.
fn with_chart(spec: &str, template: &str) -> Scratch {
    let scratch = repository(&release("web", &format!("{LOCAL_CHART}\n{spec}")));
    scratch.write("chart/Chart.yaml", about("web", "1.0.0"));
    scratch.write("chart/templates/all.yaml", template);
    scratch
}

/// A ConfigMap for a template. `data` is the inside of a flow map.
fn printing(data: &str) -> String {
    format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: out\ndata: {{ {data} }}\n")
}

/// The objects that charts gave.
#[track_caller]
fn installed(scratch: &Scratch, flags: &str) -> Vec<Value> {
    let mut objects = scratch.on_flux(&format!("render --helm --order source {flags}")).objects();
    objects.retain(|object| object["metadata"]["labels"]["helm.toolkit.fluxcd.io/name"].is_string());
    objects
}

/// The `data` of the ConfigMap `out`.
#[track_caller]
fn data(scratch: &Scratch, flags: &str) -> Value {
    installed(scratch, flags).into_iter().find(|object| object["metadata"]["name"] == "out").unwrap()["data"].take()
}

/// What the template [`VALUES`] saw.
#[track_caller]
fn values(scratch: &Scratch, flags: &str) -> Value {
    serde_json::from_str(data(scratch, flags)["values"].as_str().unwrap()).unwrap()
}

fn names(objects: &[Value]) -> Vec<&str> {
    objects.iter().map(|object| object["metadata"]["name"].as_str().unwrap()).collect()
}

fn crd(kind: &str, scope: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let version = "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}";
    let spec = format!(
        "spec: {{group: example.com, scope: {scope}, names: {{kind: {kind}, plural: {plural}}}, versions: [{version}]}}"
    );
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.example.com"), &spec)
}
