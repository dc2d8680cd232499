//! `pod-security` and `policy`, offline and beside a real API server.

mod apiserver_pods;
mod apiserver_policies;

use serde_json::{Value, json};

use crate::fixtures::{config_map, object, on_kube_job, one_unit, rows, secret};
use crate::support::assert_mentions;

/// A policy on one resource, and a binding that denies.
fn bound_policy(name: &str, resource: &str, spec: Value, binding: Value) -> String {
    let rule =
        json!({"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]});
    let mut specs = [
        json!({"matchConstraints": {"resourceRules": [rule]}}),
        json!({"policyName": name, "validationActions": ["Deny"]}),
    ];
    json_patch::merge(&mut specs[0], &spec);
    json_patch::merge(&mut specs[1], &binding);
    let kinds = ["ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"];
    let text = |(kind, spec)| object("admissionregistration.k8s.io/v1", kind, name, &format!("spec: {spec}"));
    kinds.into_iter().zip(specs).map(text).collect()
}

fn validating(resource: &str, expression: &str) -> String {
    bound_policy("rule", resource, json!({"validations": [{"expression": expression}]}), json!({}))
}

fn deployment(pod: &str) -> String {
    let template = format!(
        "{{metadata: {{labels: {{app: web}}}}, spec: {{containers: [{{name: main, image: 'web:1'}}], {pod}}}}}"
    );
    object(
        "apps/v1",
        "Deployment",
        "web, namespace: shop",
        &format!("spec: {{selector: {{matchLabels: {{app: web}}}}, template: {template}}}"),
    )
}

fn namespace(labels: &str) -> String {
    object("v1", "Namespace", &format!("shop, labels: {{{labels}}}"), "")
}

fn found(objects: &str) -> Vec<String> {
    rows(&one_unit(objects, "").on_flux("check -o json").json(), &["severity", "rule", "message"])
}

#[track_caller]
fn assert_one(objects: &str, start: &str, part: &str) {
    let all = found(objects);
    assert!(all.len() == 1 && all[0].starts_with(start) && all[0].contains(part), "{all:#?}");
}

#[test]
fn a_level_is_an_error_under_enforce_and_a_warning_under_warn() {
    let with =
        |mode: &str| namespace(&format!("pod-security.kubernetes.io/{mode}: baseline")) + &deployment("hostPID: true");
    assert_one(&with("enforce"), "error pod-security", "`spec.template.spec.hostPID`");
    assert_one(&with("warn"), "warning pod-security", "`spec.template.spec.hostPID`");
    assert_eq!(found(&with("audit")), [""; 0]);
    assert_one(&namespace("pod-security.kubernetes.io/enforce-version: '1.30'"), "error pod-security", "`v1.30`");
}

#[test]
fn all_that_one_container_lacks_is_one_finding() {
    let objects = namespace("pod-security.kubernetes.io/enforce: restricted") + &deployment("");
    assert_one(&objects, "error pod-security", "`capabilities.drop: [ALL]`, `runAsNonRoot: true`");
}

#[test]
fn a_job_that_runs_as_root_is_not_printed_for_applying() {
    let scratch = on_kube_job("units:\n  root: {unit_templates: [job], vars: {RUNASUSER: '0'}}");
    let outcome = scratch.line("render --validate");
    assert_eq!((outcome.status, outcome.stdout.as_str()), (1, ""));
    assert_mentions(&outcome.stderr, &["error[pod-security]", "`RUNASUSER` is set here"]);
}

#[test]
fn a_policy_on_pods_meets_the_pods_of_a_workload() {
    let with = |expression| validating("pods", expression) + &deployment("");
    assert_one(&with("object.spec.serviceAccountName != 'default'"), "error policy", "denies the pods");
    assert_eq!(found(&with("object.metadata.ownerReferences[0].kind == 'ReplicaSet'")), [""; 0]);
}

#[test]
fn what_only_the_cluster_knows_gives_no_finding() {
    for expression in [
        "request.userInfo.username == 'me'",
        "request.operation == 'UPDATE'",
        "oldObject != null",
        "object.metadata.uid == ''",
        "namespaceObject.metadata.labels.stage == 'live'",
        "authorizer.group('').resource('pods').check('get').allowed()",
        // Flux labels all that it applies.
        "object.metadata.labels.all(key, key.startsWith('kustomize.toolkit.fluxcd.io/'))",
    ] {
        assert_eq!(found(&(validating("deployments", expression) + &deployment(""))), [""; 0], "{expression}");
    }
}

#[test]
fn a_function_that_is_not_supported_is_named() {
    let objects = validating("deployments", "jsonpatch.escapeKey('a') == 'b'") + &deployment("");
    assert_one(&objects, "warning policy", "is not supported");
}

#[test]
fn a_policy_or_binding_that_the_server_refuses_is_an_error() {
    assert_one(&validating("pods", "object.spec +"), "error policy", "is not CEL");
    assert_one(&validating("pods", "object.spec.hostPID"), "error policy", "add `== true`");
    assert_one(&validating("pods", "params.data.a == 'b'"), "error policy", "no `paramKind`");
    let spec = json!({"validations": [{"expression": "true"}]});
    assert_one(
        &bound_policy("rule", "pods", spec, json!({"validationActions": ["Deny", "Warn"]})),
        "error policy",
        "both",
    );
}

#[test]
fn a_computed_message_shows_no_secret() {
    let validation =
        json!({"expression": "false", "message": "plain", "messageExpression": "'it is ' + object.data.key"});
    let policy = bound_policy("rule", "*", json!({"validations": [validation]}), json!({}));
    assert_one(&(policy.clone() + &config_map("a, namespace: shop", "key: open")), "error policy", "it is open");
    assert_one(&(policy + &secret("a, namespace: shop", "key: hunter22")), "error policy", "the object: plain");
}

#[test]
fn policies_that_are_not_deployed_come_from_the_flag_or_the_settings() {
    let scratch = one_unit(&deployment(""), "");
    let policy = validating("deployments", "object.spec.replicas > 1");
    let (without_binding, _) = policy.rsplit_once("---").unwrap();
    scratch.write("rules/replicas.yaml", without_binding);
    scratch.on_flux("check").success();
    assert_mentions(&scratch.on_flux("check --policies rules").findings(), &["error[policy]", "rules/replicas.yaml:"]);
    scratch.write(".unitize.yaml", "version: 1\npolicies: [rules]");
    scratch.on_flux("check").findings();

    let spec =
        json!({"paramKind": {"apiVersion": "v1", "kind": "ConfigMap"}, "validations": [{"expression": "false"}]});
    let binding = json!({"paramRef": {"name": "absent", "parameterNotFoundAction": "Deny"}});
    scratch.write("rules/replicas.yaml", bound_policy("rule", "deployments", spec, binding));
    assert_mentions(&scratch.on_flux("check").success(), &["is not checked: its parameters are not here"]);

    scratch.write("rules/replicas.yaml", without_binding.replace("validations", "validation"));
    assert_mentions(&scratch.on_flux("check").refusal(), &["has no `spec.validations.expression`"]);
    scratch.write("rules/replicas.yaml", object("kyverno.io/v1", "ClusterPolicy", "a", ""));
    assert_mentions(&scratch.on_flux("check").refusal(), &["`kyverno.io` is not supported"]);
}
