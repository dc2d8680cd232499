//! Argo CD's Applications and ApplicationSets.

mod checks;
mod discovery;
mod effects;
mod sets;
mod sources;

use serde_json::Value;

use crate::fixtures::object;
use crate::support::Scratch;

const URL: &str = "https://git.example/team/fleet.git";
const CHART: [(&str, &str); 3] = [
    ("chart/Chart.yaml", "{apiVersion: v2, name: site, version: 1.0.0}\n"),
    ("chart/values.yaml", "tone: plain\n"),
    (
        "chart/templates/site.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}\ndata:\n  values: {{ toJson .Values | quote }}\n",
    ),
];

fn argo_object(kind: &str, name: &str, spec: &str) -> String {
    object("argoproj.io/v1alpha1", kind, &format!("{name}, namespace: argocd"), &format!("spec: {{{spec}}}"))
}

/// An Application that goes to the namespace `site`. `source` and `more` are fields in flow style.
fn application(name: &str, source: &str, more: &str) -> String {
    let destination = "destination: {name: in-cluster, namespace: site}";
    argo_object(
        "Application",
        name,
        &format!("project: default, {destination}, source: {{repoURL: '{URL}', {source}}}, {more}"),
    )
}

/// A committed checkout of `URL`, which also has the chart.
fn checkout(files: &[(&str, &str)]) -> Scratch {
    let scratch = Scratch::new(&[&CHART, files].concat());
    scratch.commit_all();
    scratch.git(&["remote", "add", "origin", URL]);
    scratch
}

fn rendered(scratch: &Scratch) -> Vec<Value> {
    scratch.line("render -f apps.yaml --argocd --offline --order source").objects()
}

fn refusal(scratch: &Scratch) -> String {
    scratch.line("render -f apps.yaml --argocd --offline").refusal()
}

/// The text at `pointer` in each object of `kind`.
fn fields(objects: &[Value], kind: &str, pointer: &str) -> Vec<String> {
    let text = |object: &Value| object.pointer(pointer).and_then(Value::as_str).unwrap_or("-").to_owned();
    objects.iter().filter(|object| object["kind"] == kind).map(text).collect()
}
