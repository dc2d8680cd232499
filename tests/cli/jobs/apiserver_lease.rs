//! Runs of one release that meet, on a real API server with its Job controller.

use serde_json::json;

use super::cluster::{Cluster, Running, eventually};
use crate::support::assert_mentions;

/// With a temporary folder of its own, as on another machine.
fn start_elsewhere(cluster: &Cluster, machine: &str, flags: &str) -> Running {
    cluster.scratch.write(&format!("{machine}/empty"), "");
    let mut command = cluster.command(env!("CARGO_BIN_EXE_unitize"), &format!("apply -f units.yaml {flags}"));
    command.env("TMPDIR", cluster.scratch.path(machine));
    cluster.start_with(command)
}

#[test]
#[ignore = "needs an API server"]
fn two_checkouts_that_start_together_run_one_after_the_other() {
    let cluster = Cluster::starter("  migrate: {JOB, env: {VERSION: none}}\n");
    let mut runs =
        ["one", "two"].map(|version| start_elsewhere(&cluster, version, &format!("--set VERSION={version}")));
    for turn in 0..2 {
        let pod = cluster.pod_of("migrate");
        cluster.set_status(&pod, "Running", json!({"running": {}}));
        if turn == 0 {
            let waits = |run: &Running| run.stderr().contains("waiting for another apply");
            eventually("one run to wait", || runs.iter().any(waits).then_some(()));
            assert!(cluster.status_of("migrate")["locked_by"].is_string());
        }
        let unfinished = cluster.get("jobs").into_iter().filter(|job| job["status"]["completionTime"].is_null());
        assert_eq!(unfinished.count(), 1);
        cluster.end(&pod, 0);
    }
    eventually("both to end", || runs.iter_mut().all(Running::has_ended).then_some(()));
    for run in runs {
        run.outcome().success();
    }
    assert_eq!(cluster.status_of("migrate")["runs"].as_array().unwrap().len(), 2);
    assert_eq!(cluster.names("leases"), [""; 0]);
}

#[test]
#[ignore = "needs an API server"]
fn the_lease_of_a_run_that_died_on_another_machine_expires() {
    let cluster = Cluster::starter("  migrate: {JOB, retries: 0}\n");
    let killed = start_elsewhere(&cluster, "one", "--quiet");
    cluster.pod_of("migrate");
    drop(killed);
    let before = cluster.job_uids("migrate");
    cluster.let_succeed(start_elsewhere(&cluster, "two", "--quiet")).success();
    assert_eq!((cluster.job_uids("migrate"), cluster.names("leases")), (before, Vec::new()));
}

#[test]
#[ignore = "needs an API server"]
fn a_run_that_has_lost_its_lease_starts_no_further_job() {
    let cluster = Cluster::starter("  first: {JOB, retries: 0}\n  second: {JOB, depends_on: [first]}\n");
    let (running, pod) = (cluster.start("apply"), cluster.pod_of("first"));
    let lease = crate::shipped::name(&cluster.get("leases")[0]).to_owned();
    cluster.kubectl(&format!("patch lease {lease} -p {}", json!({"spec": {"holderIdentity": "another"}})));
    // A Lease is trusted for this long after its last renewal.
    std::thread::sleep(std::time::Duration::from_secs(9));
    cluster.end(&pod, 0);
    assert_mentions(&running.outcome().stderr, &["another run may have taken over"]);
    assert_eq!((cluster.job_uids("second").len(), cluster.names("leases").len()), (0, 1));
}
