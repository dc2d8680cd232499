//! `diff` beside a real API server: the server must refuse exactly the changes that are called `refused`.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::diff_effects::between;
use crate::support::kubectl;

const CHANGES: &str = include_str!("../data/apiserver/changes.yaml");
const DEFINITION: &str = include_str!("../data/apiserver/changes-crd.yaml");
const NAMESPACE: &str = "changed";
/// What the objects need in order to be admitted.
const SURROUNDINGS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: changed}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: changed-quotas}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: changed-pods}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: changed-pods}, automountServiceAccountToken: false}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: expandable}, provisioner: example.com/a, allowVolumeExpansion: true}
";

/// An entry of the data file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Subject {
    base: Value,
    #[serde(default)]
    at: String,
    fields: BTreeMap<String, Vec<Value>>,
    #[serde(default)]
    states: Vec<Vec<Value>>,
}

struct Case {
    label: String,
    /// Old, then new.
    versions: [Value; 2],
}

impl Subject {
    /// The old and the new patch of each change.
    fn changes(&self) -> Vec<[Value; 2]> {
        let mut changes = Vec::new();
        for (field, values) in &self.fields {
            let set = values.iter().map(|value| json!({field: value}));
            let round: Vec<_> = [json!({})].into_iter().chain(set).chain([json!({})]).collect();
            changes.extend(round.windows(2).map(|pair| [pair[0].clone(), pair[1].clone()]));
        }
        for group in &self.states {
            let pairs = group.iter().flat_map(|old| group.iter().map(|new| [old.clone(), new.clone()]));
            changes.extend(pairs.filter(|[old, new]| old != new));
        }
        changes
    }

    fn object(&self, patch: &Value, name: &str) -> Value {
        let mut object = json!({"metadata": {"name": name, "namespace": NAMESPACE, "labels": {"case": name}}});
        json_patch::merge(&mut object, &self.base);
        json_patch::merge(object.pointer_mut(&self.at).unwrap(), patch);
        serde_json::from_str(&object.to_string().replace("NAME", name)).unwrap()
    }
}

fn cases() -> Vec<Case> {
    let mut cases = Vec::new();
    for subject in yaml_serde::from_str::<Vec<Subject>>(CHANGES).unwrap() {
        for patches in subject.changes() {
            let name = format!("change-{}", cases.len());
            let label = format!("{name}: {}{} from {} to {}", subject.base["kind"], subject.at, patches[0], patches[1]);
            cases.push(Case { label, versions: patches.map(|patch| subject.object(&patch, &name)) });
        }
    }
    cases
}

fn stream(objects: impl IntoIterator<Item = Value>) -> String {
    objects.into_iter().map(|object| format!("---\n{object}\n")).collect()
}

/// Flux decodes an object into Go's types and encodes it again, and moves a Secret's `stringData` into `data`.
fn as_flux_sends(mut object: Value) -> Value {
    if object["kind"] == "Job" {
        json_patch::merge(&mut object, &json!({"spec": {"template": {"metadata": {}}}}));
    }
    for (holder, key) in [("/spec/template/metadata", "annotations"), ("", "parameters")] {
        if let Some(Value::Object(map)) = object.pointer_mut(holder) {
            map.retain(|own, value| own != key || *value != json!({}));
        }
    }
    let strings = object.as_object_mut().unwrap().remove("stringData").unwrap_or(json!({}));
    for (key, text) in strings.as_object().unwrap() {
        object["data"][key] = BASE64_STANDARD.encode(text.as_str().unwrap()).into();
    }
    object
}

/// The names of the objects that the server took, and its complaints about the others.
fn apply(objects: impl Iterator<Item = Value>, flags: &[&str]) -> (BTreeSet<String>, String) {
    let arguments = [&["apply", "--server-side", "--validate=false", "-o", "name", "-f", "-"], flags].concat();
    let outcome = kubectl(&arguments, &stream(objects));
    (outcome.stdout.lines().filter_map(|line| Some(line.split_once('/')?.1.to_owned())).collect(), outcome.stderr)
}

/// `diff` takes a claim to be bound.
fn bound(claim: &Value) -> Value {
    let status = json!({"phase": "Bound", "capacity": claim["spec"]["resources"]["requests"]});
    json!({"apiVersion": "v1", "kind": claim["kind"], "metadata": claim["metadata"], "status": status})
}

#[test]
#[ignore = "needs an API server"]
fn the_server_refuses_what_diff_calls_refused() {
    let cases = cases();
    let side = |at: usize| cases.iter().map(move |case| case.versions[at].clone());
    kubectl(&["apply", "--server-side", "-f", "-"], &format!("{DEFINITION}---{SURROUNDINGS}")).success();
    kubectl(&["wait", "--for=condition=Established", "-f", "-"], DEFINITION).success();
    let (created, complaints) = apply(side(0).map(as_flux_sends), &[]);
    assert_eq!(created.len(), cases.len(), "{complaints}");
    let claims = side(0).filter(|object| object["kind"] == "PersistentVolumeClaim");
    apply(claims.map(|claim| bound(&claim)), &["--subresource=status", "--field-manager=binder"]);
    kubectl(&["wait", "--for=condition=Established", "crd", "--selector=case"], "").success();
    let (accepted, complaints) = apply(side(1).map(as_flux_sends), &["--dry-run=server"]);
    // Other tests share the server's addresses and its controllers.
    for collection in ["/api/v1/namespaces/changed/services", "/apis/batch/v1/namespaces/changed/jobs"] {
        kubectl(&["delete", "--raw", &format!("{collection}?propagationPolicy=Background")], "").success();
    }

    let [old, new] = [0, 1].map(|at| DEFINITION.to_owned() + &stream(side(at)));
    let changes = between(&old, &new, "", "");
    let refused = changes.as_array().unwrap().iter().filter(|change| change["effect"] == "refused");
    let refused: BTreeSet<_> = refused.map(|change| change["name"].as_str().unwrap()).collect();
    let mut disagreements = Vec::new();
    for Case { label, versions } in &cases {
        let name = versions[0]["metadata"]["name"].as_str().unwrap();
        if accepted.contains(name) == refused.contains(name) {
            let complaint = complaints.lines().find(|line| line.contains(&format!("\"{name}\"")));
            disagreements.push(format!("{label}\n  the server: {:.300}", complaint.unwrap_or("accepted")));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    println!("{} accepted and {} refused by both", accepted.len(), refused.len());
    assert!(accepted.len() >= 150 && refused.len() >= 150);
}
