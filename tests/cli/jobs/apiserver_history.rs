//! What the history of runs decides, on a real API server with its Job controller.

use serde_json::json;

use super::cluster::Cluster;
use crate::support::{assert_mentions, run};

fn results(cluster: &Cluster, unit: &str) -> Vec<String> {
    crate::fixtures::rows(&cluster.status_of(unit)["runs"], &["result"])
}

#[test]
#[ignore = "needs an API server"]
fn only_other_work_runs_a_job_again() {
    let cluster = Cluster::starter("  a: {JOB, timeout: 1h, env: {A: b}}\n");
    assert_eq!(cluster.status_of("a")["state"], "pending");
    cluster.with_success("apply").success();
    let rules = "rules: [{apiGroups: [''], resources: [pods], verbs: [get]}]";
    cluster.scratch.edit("units.yaml", "a: {", "b: {renamed_from: a, ");
    cluster.scratch.edit("units.yaml", "timeout: 1h", &format!("retries: 1, resources: {{}}, {rules}"));
    let plan = cluster.unitize("apply --dry-run").success();
    assert_eq!(cluster.unitize("apply").success(), plan);
    assert_mentions(&plan, &["b: finished Job/", "b: remove Job/"]);
    assert_eq!(cluster.get("configmaps -l unitize/history").len(), 1);

    cluster.unitize("delete b").success();
    assert_mentions(&cluster.unitize("apply").success(), &["b: finished Job/"]);
    cluster.scratch.edit("units.yaml", "A: b", "A: c");
    assert_eq!(cluster.status_of("b")["state"], "changed");
    cluster.with_success("apply").success();
    assert_eq!(results(&cluster, "b"), ["succeeded"; 2]);
}

/// If this fingerprint changes, every user's Jobs run again.
#[test]
#[ignore = "needs an API server"]
fn a_history_of_format_one_is_read_and_any_other_is_refused() {
    let cluster =
        Cluster::starter("  pinned: {JOB, namespace: 'default', env: {A: b}, mounts: [{secret: tls, path: /tls}]}\n");
    cluster.unitize("apply --timeout 1s").findings();
    assert_eq!(cluster.status_of("pinned")["runs"][0]["fingerprint"], "ed09c4ed26ff12620abccacbff89d96c");

    let history = &cluster.get(&format!("configmaps -n default -l unitize/history={}.shop", cluster.namespace))[0];
    assert_eq!(history["data"]["version"], "1");
    cluster.unitize("delete pinned").success();
    let patch = json!({"data": {"version": "2"}});
    cluster.kubectl(&format!("patch configmap -n default {} -p {patch}", crate::shipped::name(history)));
    assert_mentions(&cluster.unitize("apply").refusal(), &["its format is `2`"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_job_that_was_applied_before_there_were_histories_counts_as_a_run() {
    let cluster = Cluster::starter("  a: {JOB, timeout: 1h, env: {A: b}}\n");
    cluster.scratch.edit("units.yaml", "name: shop", "name: null");
    let rendered = cluster.scratch.line("render").success();
    cluster.kubectl_with_input("apply --server-side --field-manager unitize -f -", &rendered);
    cluster.finish_jobs();

    assert_mentions(&cluster.unitize("apply").refusal(), &["the release has no name", "name: unitize"]);
    cluster.scratch.edit("units.yaml", "name: null", "name: mine");
    assert_mentions(&cluster.unitize("apply").refusal(), &["has run already in the release", "name: unitize"]);
    cluster.scratch.edit("units.yaml", "name: mine", "name: unitize");
    cluster.scratch.edit("units.yaml", "timeout: 1h", "timeout: 2h");
    for _ in 0..2 {
        assert_mentions(&cluster.unitize("apply").success(), &["a: finished Job/"]);
    }
    cluster.scratch.edit("units.yaml", "name: unitize", "name: mine");
    cluster.scratch.edit("units.yaml", "timeout: 2h", "renamed_from: unitize/a");
    assert_mentions(&cluster.unitize("apply").success(), &["a: finished Job/", "a: remove Role/"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_job_whose_end_nobody_saw_runs_again_only_when_named() {
    let cluster = Cluster::starter("  a: {JOB, retries: 3}\n");
    cluster.unitize("apply --timeout 1s").findings();
    assert_eq!(cluster.status_of("a")["state"], "running");
    cluster.finish_jobs();
    cluster.kubectl("delete jobs --all");
    assert_mentions(&cluster.unitize("apply").stderr, &["may have done its work", "unitize apply a"]);
    cluster.with_success("apply a").success();
    assert_eq!(results(&cluster, "a"), ["succeeded", "unknown"]);
}

#[test]
#[ignore = "needs an API server"]
fn what_depends_on_a_manual_unit_waits_until_that_has_run() {
    let cluster = Cluster::starter("  a: {JOB, run: manual}\n  b: {JOB, depends_on: [a]}\n");
    assert_mentions(&cluster.unitize("apply").findings(), &["a: left alone", "b: not started"]);
    assert_eq!(cluster.names("jobs,serviceaccounts"), [""; 0]);
    cluster.with_success("apply a").success();
    assert_mentions(&cluster.with_success("apply").success(), &["a: left alone", "b: create Job/"]);
    assert_eq!(cluster.get("jobs -l unitize/unit=b")[0]["spec"]["template"]["spec"]["initContainers"], json!(null));
}

#[test]
#[ignore = "needs an API server"]
fn a_unit_that_is_pruned_and_comes_back_does_not_run_again() {
    let cluster = Cluster::starter("  a: {JOB, enabled: true}\n  nightly: {JOB, enabled: true, schedule: '@daily'}\n");
    let switch = |from: &str, to: &str| {
        cluster.scratch.write("units.yaml", cluster.scratch.read("units.yaml").replace(from, to))
    };
    cluster.with_success("apply").success();
    switch("enabled: true", "enabled: false");
    assert_mentions(&cluster.unitize("apply").success(), &["nightly: suspend CronJob/"]);
    switch("enabled: false", "enabled: true");
    cluster.unitize("apply").success();
    assert_eq!(cluster.status_of("nightly")["state"], "scheduled");

    switch("enabled: true", "enabled: false");
    cluster.unitize("apply --prune").success();
    assert_eq!(cluster.names("jobs,cronjobs,configmaps,serviceaccounts,roles,rolebindings,leases"), [""; 0]);
    switch("enabled: false", "enabled: true");
    assert_mentions(&cluster.unitize("apply").success(), &["a: finished Job/", "nightly: create CronJob/"]);
}

#[test]
#[cfg(unix)]
#[ignore = "needs an API server and python3"]
fn on_a_terminal_a_rerun_is_asked_about() {
    let cluster = Cluster::starter("  a: {JOB, retries: 0}\n");
    cluster.with_success("apply").success();
    let on_terminal = |flags: &str, answer: &str| {
        let mut command = cluster.scratch.command("python3");
        command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", env!("CARGO_BIN_EXE_unitize")]);
        run(command.args(format!("apply --kubeconfig kubeconfig --timeout 1s {flags}").split_whitespace()), answer)
            .stdout
    };
    assert!(!on_terminal("", "").contains("[y/N]"));
    assert_mentions(&on_terminal("--rerun", "n\n"), &["a: rerun Job/", "[y/N]", "nothing was changed"]);
    assert_eq!(results(&cluster, "a"), ["succeeded"]);
    on_terminal("--rerun", "y\n");
    cluster.finish_jobs();
    assert!(!on_terminal("--rerun --yes", "").contains("[y/N]"));
    assert_eq!(results(&cluster, "a"), ["running", "succeeded", "succeeded"]);
}
