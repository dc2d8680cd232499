//! The command by which a piped Job waits for its dependencies, run against a real API server with its pod's token.

use super::cluster::{Cluster, Running, eventually, kubeconfig, throw_away_server};
use crate::support::assert_mentions;

const UNITS: &str = "  first: {JOB, retries: 0}
  second: {unit_templates: [kube-job], script: b.sh, image: 'tools:1', depends_on: [first]}
";

fn cluster() -> Cluster {
    let cluster = Cluster::starter(UNITS);
    cluster.scratch.write("b.sh", "uptime\n");
    cluster
}

/// Applies what the unit renders, and brings the volume of the waiting pod up to date as a kubelet would.
fn pipe(cluster: &Cluster, unit: &str) {
    cluster.kubectl_with_input("apply -f -", &cluster.scratch.line(&format!("render {unit}")).success());
    for (name, text) in crate::shipped::config_map(&cluster.get("configmaps"), "-wait")["data"].as_object().unwrap() {
        cluster.scratch.write("next", text.as_str().unwrap());
        std::fs::create_dir_all(cluster.scratch.path("opt/unitize-wait")).unwrap();
        std::fs::rename(cluster.scratch.path("next"), cluster.scratch.path("opt/unitize-wait").join(name)).unwrap();
    }
}

/// Runs the init container's command, with the scratch folder as the root of its mounts.
fn start_waiting(cluster: &Cluster) -> Running {
    let pod = cluster.pod_of("second");
    let (name, account) = (crate::shipped::name(&pod), pod["spec"]["serviceAccountName"].as_str().unwrap());
    let token = cluster.kubectl(&format!("create token {account} --bound-object-kind Pod --bound-object-name {name}"));
    cluster.scratch.write("of-pod", kubeconfig(&throw_away_server()[0], token.trim(), &cluster.namespace));
    let words = &pod["spec"]["initContainers"][0]["command"];
    let mut command = cluster.scratch.command(words[0].as_str().unwrap());
    command.arg(format!(".{}", words[1].as_str().unwrap())).env("KUBECONFIG", cluster.scratch.path("of-pod"));
    cluster.start_with(command)
}

#[test]
#[ignore = "needs an API server"]
fn it_waits_for_a_dependency_that_is_not_there_yet_and_then_for_its_success() {
    let cluster = cluster();
    pipe(&cluster, "second");
    let mut waiting = start_waiting(&cluster);
    eventually("the reason", || waiting.stdout().contains("NotFound").then_some(()));
    pipe(&cluster, "first");
    eventually("the next round", || (waiting.stdout().lines().count() == 2).then_some(()));
    assert!(!waiting.has_ended());

    // An edit of the dependency leaves the waiting Job as it is, and the success of the old version no longer counts.
    let (old_pod, before) = (cluster.pod_of("first"), cluster.job_uids("second"));
    cluster.scratch.write("a.sh", "hostname\n");
    pipe(&cluster, "first second");
    eventually("the new name", || (waiting.stdout().lines().count() >= 3).then_some(()));
    cluster.end(&old_pod, 0);
    let new_pod = cluster.pod_of("first");
    assert_eq!((waiting.has_ended(), cluster.job_uids("second")), (false, before));
    cluster.end(&new_pod, 0);
    waiting.outcome().success();

    let forbidden = crate::support::run(&mut cluster.command("kubectl", "get jobs --kubeconfig of-pod"), "");
    assert_mentions(&forbidden.stderr, &["Forbidden"]);
}

#[test]
#[ignore = "needs an API server"]
fn it_fails_when_the_dependency_fails() {
    let cluster = cluster();
    pipe(&cluster, "first second");
    let waiting = start_waiting(&cluster);
    cluster.end(&cluster.pod_of("first"), 1);
    let outcome = waiting.outcome();
    assert_mentions(&outcome.stderr, &["which this Job depends on, has failed"]);
    assert_eq!(outcome.status, 1);
}
