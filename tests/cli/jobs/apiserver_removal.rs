//! What `apply` and `delete` remove and what they leave, on a real API server with its Job controller.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;

use super::cluster::{Cluster, Process, eventually, kubeconfig};
use crate::fixtures::{config_map, object};
use crate::support::assert_mentions;

const KINDS: &str = "jobs,cronjobs,configmaps,serviceaccounts,roles,rolebindings";
const HASHED: &str = "  a: {unit_templates: [job, here], hash_suffix: true}\n";

/// What `Cluster::names` gives if the cluster has just what is rendered.
fn rendered(cluster: &Cluster, flags: &str) -> Vec<String> {
    let name = |object: &Value| format!("{}/{}", object["kind"].as_str().unwrap(), crate::shipped::name(object));
    let objects = cluster.scratch.line(&format!("render {flags}")).objects();
    sorted(&[objects.iter().map(|object| name(object).replace(&cluster.namespace, "NS")).collect()])
}

fn sorted(lists: &[Vec<String>]) -> Vec<String> {
    BTreeSet::from_iter(lists.concat()).into_iter().collect()
}

#[test]
#[ignore = "needs an API server"]
fn earlier_objects_go_but_not_those_of_other_releases_or_people() {
    let cluster = Cluster::new(HASHED);
    let (scratch, blue) = (&cluster.scratch, "-f units.yaml -f blue.yaml");
    scratch.write("blue.yaml", "release: {name: blue}\n");
    let claim = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";
    let metadata = format!("data, namespace: {}", cluster.namespace);
    cluster.with_success(&format!("apply {blue}")).success();
    let of_blue = rendered(&cluster, blue);

    scratch.write("kube-job/claim.yaml", object("v1", "PersistentVolumeClaim", &metadata, claim));
    scratch.edit("kube-job/kustomization.yaml", "- job.yaml\n", "- job.yaml\n- claim.yaml\n");
    cluster.with_success("apply").success();
    assert_mentions(&cluster.unitize(&format!("apply {blue}")).refusal(), &["belongs to the release", "data"]);
    let labels = format!("{{unitize/unit: a, unitize/release: {}.shop}}", cluster.namespace);
    cluster.kubectl_with_input(
        "apply -f -",
        &(config_map(&format!("copy, labels: {labels}"), "") + &config_map("plain", "")),
    );
    let of_people = vec!["ConfigMap/copy".to_owned(), "ConfigMap/plain".to_owned()];

    scratch.edit("kube-job/kustomization.yaml", "- claim.yaml\n", "");
    scratch.write("a.sh", "uptime\n");
    let before = cluster.names(KINDS);
    assert_mentions(&cluster.unitize("apply --dry-run").success(), &["a: remove RoleBinding/", "a: keep Persistent"]);
    cluster.unitize("delete a --dry-run").success();
    assert_eq!(cluster.names(KINDS), before);
    cluster.with_success("apply").success();
    assert_eq!(cluster.names(KINDS), sorted(&[rendered(&cluster, ""), of_blue.clone(), of_people.clone()]));

    scratch.edit("units.yaml", "  a: ", "  b: ");
    assert_mentions(&cluster.unitize("apply --dry-run").refusal(), &["renamed_from: a"]);
    assert_mentions(&cluster.unitize("apply --dry-run --rerun").stderr, &["gone or disabled: a;"]);
    assert_mentions(&cluster.unitize("delete c").refusal(), &["there is no unit `c`"]);
    assert_mentions(&cluster.unitize("delete a").success(), &["copy, since unitize did not apply it"]);
    assert_eq!(cluster.names(KINDS), sorted(&[of_blue, of_people]));
    assert_eq!(cluster.names("persistentvolumeclaims"), ["PersistentVolumeClaim/data"]);
}

#[test]
#[ignore = "needs an API server"]
fn nothing_goes_before_the_unit_succeeds_nor_while_its_job_runs() {
    let cluster = Cluster::new(HASHED);
    cluster.unitize("apply --timeout 1s").findings();
    let (slow, first) = (cluster.pod_of("a"), rendered(&cluster, ""));
    cluster.set_status(&slow, "Running", serde_json::json!({"running": {}}));

    cluster.scratch.write("a.sh", "false\n");
    assert_mentions(&cluster.unitize("apply --timeout 1s").findings(), &["which comes first"]);
    assert_eq!(cluster.names(KINDS), first);

    let running = cluster.start("apply");
    cluster.end(&slow, 0);
    cluster.end(&cluster.pod_of("a"), 1);
    assert!(!running.outcome().findings().contains("remove"));
    assert_eq!(cluster.names(KINDS), sorted(&[first, rendered(&cluster, "")]));

    cluster.scratch.write("a.sh", "true\n");
    cluster.with_success("apply").success();
    assert_eq!(cluster.names(KINDS), rendered(&cluster, ""));
}

#[test]
#[ignore = "needs an API server"]
fn there_is_never_a_second_cron_job_that_starts_jobs() {
    let cluster = Cluster::new("  a: {unit_templates: [job, here], hash_suffix: true, schedule: '@daily'}\n");
    let active = || {
        let all = cluster.get("cronjobs");
        let active = all.iter().filter(|cron_job| cron_job["spec"]["suspend"] == false);
        active.map(|cron_job| crate::shipped::name(cron_job).replace(&cluster.namespace, "NS")).collect::<Vec<_>>()
    };
    cluster.unitize("apply").success();
    cluster.scratch.edit("units.yaml", "@daily", "@weekly");
    assert_mentions(&cluster.unitize("apply").success(), &["a: update CronJob/"]);

    cluster.kubectl(&format!("create job tonight --from cronjob/a-{}", cluster.namespace));
    assert_mentions(&cluster.unitize("apply --set JOB_NAME=b").success(), &["a: suspend CronJob/"]);
    assert_eq!((active(), cluster.names("jobs")), (vec!["b-NS".to_owned()], vec!["Job/tonight".to_owned()]));
    cluster.unitize("apply").success();
    assert_eq!((active(), cluster.names("cronjobs").len()), (vec!["a-NS".to_owned()], 1));
}

#[test]
#[ignore = "needs an API server"]
fn delete_ends_a_job_and_leaves_the_shared_namespace() {
    let cluster =
        Cluster::new("  a: {unit_templates: [job], vars: {JOB_TARGET_NAMESPACE: '{{ .Release.Namespace }}'}}\n");
    cluster.unitize("apply --timeout 1s").findings();
    let everywhere = format!("{KINDS} --all-namespaces -l unitize/release={}.shop", cluster.namespace);
    assert_eq!(cluster.names(&everywhere).len(), 5);
    // A unit need not render to be deleted.
    cluster.scratch.write("kube-job/job.yaml", "{");
    cluster.unitize("delete a").success();
    assert_eq!(cluster.names(&everywhere), [""; 0]);
    assert_eq!(cluster.kubectl("get namespace kube-job -o jsonpath={.status.phase}"), "Active");
}

#[test]
#[ignore = "needs an API server"]
fn delete_works_behind_a_gateways_path_and_with_a_kuberc() {
    let cluster = Cluster::starter("  a: {JOB, schedule: '@daily'}\n");
    cluster.unitize("apply").success();
    let mut proxy = cluster.command("kubectl", "proxy --address 127.0.0.1 --port 0 --api-prefix /clusters/east/");
    let mut proxy = Process(proxy.stdout(Stdio::piped()).spawn().unwrap());
    let greeting = BufReader::new(proxy.0.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    let address = format!("://{}/clusters/east", greeting.rsplit(' ').next().unwrap());
    let config = kubeconfig(&format!("https{address}"), "none", &cluster.namespace);
    cluster.scratch.write("gateway", config.replace("https:", "http:"));
    let defaults = "defaults: [{command: delete, options: [{name: interactive, default: 'true'}]}]";
    cluster
        .scratch
        .write("kuberc", format!("{{apiVersion: kubectl.config.k8s.io/v1beta1, kind: Preference, {defaults}}}"));

    let mut command = cluster.command(env!("CARGO_BIN_EXE_unitize"), "delete a --kubeconfig gateway");
    command.env("KUBERC", cluster.scratch.path("kuberc"));
    cluster.start_with(command).outcome().success();
    assert_eq!(cluster.names(KINDS), [""; 0]);
}

/// Each round replaces one Job and renames the other. Kills come later and later, until a run gets through.
#[test]
#[ignore = "needs an API server"]
fn after_twenty_kills_the_same_command_finishes_the_work() {
    let cluster = Cluster::new(
        "  a: {unit_templates: [job, here]}\n  b: {unit_templates: [job, here], hash_suffix: true, depends_on: [a]}\n",
    );
    let start = Instant::now();
    cluster.with_success("apply").success();
    let step = start.elapsed() / 12;
    let (mut random, mut kills, mut round) = (fastrand::Rng::with_seed(13), 0, 0);
    while kills < 20 {
        round += 1;
        cluster.scratch.write("a.sh", format!("echo {round}\n"));
        let (mut ended, mut delay) = (Vec::new(), step.mul_f64(random.f64()));
        let outcome = loop {
            let mut running = cluster.start("apply");
            std::thread::sleep(delay);
            if running.has_ended() {
                break running.outcome();
            }
            drop(running);
            (kills, delay) = (kills + 1, delay + step);
            for pod in cluster.pending_pods() {
                ended.push(pod["metadata"]["labels"]["unitize/unit"].clone());
                cluster.end(&pod, 0);
            }
        };
        outcome.success();
        assert_eq!(ended, ["a", "b"], "each Job runs once, and in order");
        let wanted = rendered(&cluster, "");
        eventually("nothing but the rendered objects", || (cluster.names(KINDS) == wanted).then_some(()));
    }
}
