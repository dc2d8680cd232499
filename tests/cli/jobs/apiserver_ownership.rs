//! Whose objects and rights `apply` uses, on a real API server with its Job controller.

use serde_json::json;

use super::cluster::Cluster;
use crate::fixtures::config_map;
use crate::support::assert_mentions;

#[test]
#[ignore = "needs an API server"]
fn an_object_of_another_tool_or_person_is_taken_only_under_adopt() {
    let cluster = Cluster::starter("  a: {kustomization_spec: {path: app}}\n");
    let owners = [
        ("flux", "labels: {kustomize.toolkit.fluxcd.io/name: apps}", "Flux manages it"),
        ("argo", "annotations: {argocd.argoproj.io/tracking-id: x}", "Argo CD manages it"),
        ("helm", "annotations: {meta.helm.sh/release-name: app}", "Helm manages it"),
        ("hand", "labels: {}", "no unit made it"),
    ];
    for (name, marks, refusal) in owners {
        cluster.kubectl_with_input("create -f -", &config_map(&format!("{name}, {marks}"), "key: theirs"));
        cluster.scratch.write("app/map.yaml", config_map(name, "key: ours"));
        assert_mentions(&cluster.unitize("apply").refusal(), &[refusal, "--adopt", "map.yaml"]);
    }
    assert!(cluster.get("configmaps").iter().all(|map| map["data"]["key"] == "theirs"));

    cluster.scratch.write("app/map.yaml", owners.map(|(name, ..)| config_map(name, "key: ours")).concat());
    assert_eq!(cluster.unitize("apply --adopt").success().matches("a: adopt ConfigMap/").count(), 4);
    assert_eq!(cluster.unitize("apply").success().matches("a: unchanged ConfigMap/").count(), 4);

    // Another tool may take an object back.
    cluster.kubectl("annotate configmap helm meta.helm.sh/release-name=app");
    cluster.scratch.write("app/map.yaml", config_map("hand", "key: ours"));
    assert_mentions(&cluster.unitize("apply").success(), &["helm, since another tool manages it"]);
    assert_eq!(cluster.names("configmaps"), ["ConfigMap/hand", "ConfigMap/helm"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_unit_leaves_a_namespace_only_under_prune() {
    let cluster = Cluster::starter("  backup: {JOB, schedule: '@daily'}\n");
    cluster.unitize("apply").success();
    let other = format!("{}-dev", cluster.namespace);
    cluster.kubectl(&format!("create namespace {other}"));
    cluster.scratch.edit("units.yaml", "schedule:", &format!("namespace: {other}, schedule:"));
    assert_mentions(&cluster.unitize("apply").refusal(), &["no longer renders into", "--prune"]);
    cluster.unitize("apply --prune").success();
    assert_eq!((cluster.names("cronjobs").len(), cluster.get(&format!("cronjobs -n {other}")).len()), (0, 1));

    // An environment that lacks the unit does not stop it in the one that has it.
    cluster.scratch.edit("units.yaml", &format!("namespace: {other},"), "enabled: false,");
    assert_mentions(&cluster.unitize("apply").refusal(), &["`backup` is gone or disabled", "another environment's"]);
}

#[test]
#[ignore = "needs an API server"]
fn an_earlier_unit_may_bring_the_account_that_a_later_one_acts_as() {
    let cluster = Cluster::starter(
        "  rights: {kustomization_spec: {path: rights}}
  tenant: {kustomization_spec: {path: app, serviceAccountName: tenant}, depends_on: [rights]}
",
    );
    let account = format!("{}:tenant", cluster.namespace);
    let role = cluster.kubectl("create role tenant --verb * --resource configmaps --dry-run=client -o yaml");
    let binding =
        format!("create rolebinding tenant --role tenant --serviceaccount {account} --dry-run=client -o yaml");
    cluster.scratch.write("rights/role.yaml", role + "---\n" + &cluster.kubectl(&binding));
    cluster.scratch.write("app/map.yaml", config_map("allowed", ""));
    assert_mentions(&cluster.unitize("apply --dry-run").success(), &["tenant: planned in its turn"]);
    cluster.unitize("apply").success();

    cluster.scratch.write("app/secret.yaml", crate::fixtures::secret("denied", "key: value"));
    assert_mentions(&cluster.unitize("apply").refusal(), &["is forbidden", &account]);
    assert_eq!(cluster.names("configmaps,secrets"), ["ConfigMap/allowed"]);
}

#[test]
#[ignore = "needs an API server"]
fn lent_rules_last_as_long_as_the_job_however_it_ends() {
    let rules = "rules: [{apiGroups: [''], resources: [secrets], verbs: [delete]}]";
    let cluster = Cluster::starter(&format!("  a: {{JOB, retries: 0, service_account: web, {rules}}}\n"));
    cluster.kubectl("create serviceaccount web");
    cluster.unitize("apply --timeout 1s").findings();
    let pod = cluster.pod_of("a");
    cluster.set_status(&pod, "Running", json!({"running": {}}));
    assert_eq!(cluster.names("rolebindings").len(), 1);

    let running = cluster.start("apply");
    cluster.end(&pod, 1);
    assert_mentions(&running.outcome().findings(), &["a: take back RoleBinding/"]);
    cluster.unitize("apply").findings();
    assert_eq!(cluster.names("rolebindings"), [""; 0]);
}
