//! Policies on objects: `policy` and the server must deny the same ones.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::bound_policy;
use crate::fixtures::rows;
use crate::support::{Scratch, kubectl, objects};

const CASES: &str = include_str!("../../../data/apiserver/admission.yaml");

/// What the objects of all cases meet.
const SURROUNDINGS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: policies, labels: {stage: live}}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: policies}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: policies, labels: {role: limits}}, data: {most: '3'}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: all, namespace: policies}, spec: {limits: [{type: Container, max: {memory: 64Mi}}]}}
";

/// Makes the repository a whole cluster, in which absent parameters are known to be absent.
const BOOTSTRAP: &str = "
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: flux-system, namespace: flux-system}
spec: {interval: 5m, prune: true, path: ./cluster, sourceRef: {kind: GitRepository, name: flux-system}}
";

/// Each policy selects its own objects by a label, so that all cases can share one server.
#[derive(Default)]
struct Cases {
    policies: String,
    objects: String,
    /// The name of each object, and what to say if the verdicts on it differ.
    descriptions: Vec<(String, String)>,
}

impl Cases {
    fn add(&mut self, resource: &str, mut spec: Value, binding: Value, objects: &[Value]) {
        let (policy, description) = (format!("policy{}", self.descriptions.len()), format!("{spec} {binding}"));
        json_patch::merge(
            &mut spec,
            &json!({"matchConstraints": {"objectSelector": {"matchLabels": {"case": policy}}}}),
        );
        self.policies += &bound_policy(&policy, resource, spec, binding);
        for (at, object) in objects.iter().enumerate() {
            let (name, mut object) = (format!("case{}", self.descriptions.len()), object.clone());
            json_patch::merge(
                &mut object,
                &json!({"metadata": {"name": name, "namespace": "policies", "labels": {"case": policy}}}),
            );
            self.objects += &format!("---\n{object}\n");
            self.descriptions.push((name, format!("{resource}[{at}]: {description}")));
        }
    }
}

#[test]
#[ignore = "needs an API server"]
fn policy_denies_the_objects_that_the_server_does() {
    let (data, mut cases) = (objects(CASES).remove(0), Cases::default());
    let validating = |expression: &str| json!({"validations": [{"expression": expression}]});
    for (resource, table) in data["resources"].as_object().unwrap() {
        for expression in table["expressions"].as_array().unwrap().iter().map(|own| own.as_str().unwrap()) {
            for expression in [expression.to_owned(), format!("!({expression})")] {
                cases.add(resource, validating(&expression), json!({}), table["objects"].as_array().unwrap());
            }
        }
    }
    let config_map = [json!({"apiVersion": "v1", "kind": "ConfigMap"})];
    for setting in data["settings"].as_array().unwrap() {
        let mut spec = validating("false");
        json_patch::merge(&mut spec, &setting[0]);
        cases.add("configmaps", spec, setting[1].clone(), &config_map);
    }
    cases.add("configmaps", validating("false"), json!({}), &config_map);

    let all = [SURROUNDINGS, &cases.policies, &cases.objects].concat();
    let scratch = Scratch::new(&[("cluster/flux-system/gotk-sync.yaml", BOOTSTRAP), ("cluster/all.yaml", &all)]);
    scratch.commit_all();
    let findings = scratch.line("check --offline -o json --kube-version 1.34").json();
    let findings = rows(&findings, &["severity", "rule", "object"]);
    let ours: HashSet<_> =
        findings.iter().filter_map(|row| row.strip_prefix("error policy ")?.rsplit('/').next()).collect();

    kubectl(&["create", "-f", "-"], &(SURROUNDINGS.to_owned() + &cases.policies)).success();
    let create =
        |objects: &str| kubectl(&["create", "--dry-run=server", "--validate=false", "-o", "name", "-f", "-"], objects);
    // The server takes up new policies within a second or so. The last one denies the last object.
    let (last_object, started) = (cases.objects.rsplit("---").next().unwrap(), Instant::now());
    while create(last_object).status == 0 {
        assert!(started.elapsed() < Duration::from_secs(60), "the policies never came into force");
        std::thread::sleep(Duration::from_millis(200));
    }
    let server = create(&cases.objects);
    kubectl(&["delete", "--wait=false", "-f", "-"], &cases.policies).success();

    let (mut denied, mut disagreements) = (0, Vec::new());
    for (name, description) in &cases.descriptions {
        let is_denied = !server.stdout.contains(&format!("/{name}\n"));
        denied += usize::from(is_denied);
        if ours.contains(name.as_str()) != is_denied {
            let reason = server.stderr.lines().find(|line| line.contains(&format!("\"{name}\""))).unwrap_or("accepted");
            disagreements.push(format!("{description}\n  {reason}"));
        }
    }
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n"));
    let accepted = cases.descriptions.len() - denied;
    println!("{accepted} objects accepted and {denied} denied by both");
    assert!(accepted + denied >= 200 && accepted.min(denied) >= 60);
}
