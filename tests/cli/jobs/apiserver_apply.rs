//! How `apply` runs Jobs, on a real API server with its Job controller.

use serde_json::json;

use super::cluster::{Cluster, eventually};
use crate::fixtures::{config_map, object, unit};
use crate::support::assert_mentions;

const ONE: &str = "  a: {unit_templates: [job, here]}\n";

#[test]
#[ignore = "needs an API server"]
fn units_go_in_order_and_a_failure_stops_only_what_depends_on_it() {
    let cluster = Cluster::new(
        "  second: {unit_templates: [job, here], depends_on: [first]}
  first: {unit_templates: [job, here]}
  other: {unit_templates: [job, here]}
",
    );
    let plan = cluster.unitize("apply --dry-run").success();
    assert!(plan.find("first: create Job/").unwrap() < plan.find("second: create ServiceAccount/").unwrap(), "{plan}");
    assert_mentions(&cluster.unitize("apply second").refusal(), &["depends on `first`", "--skip first"]);
    assert_mentions(&cluster.unitize("apply second --skip first --dry-run").success(), &["second: create Job/"]);
    assert_eq!(cluster.names("jobs,serviceaccounts"), [""; 0]);

    let running = cluster.start("apply");
    let (first, other) = (cluster.pod_of("first"), cluster.pod_of("other"));
    cluster.end(&first, 3);
    cluster.end(&other, 0);
    let outcome = running.outcome();
    assert!(outcome.stderr.starts_with("context test, at https://127.0.0.1:"), "{}", outcome.stderr);
    assert_mentions(&outcome.stderr, &["BackoffLimitExceeded", "exited with 3", "1 unit succeeded, 1 failed, 1 not"]);
    assert_mentions(&outcome.findings(), &["second: not started, since it waits for first"]);

    for line in ["apply", "apply --dry-run"] {
        assert_mentions(&cluster.unitize(line).findings(), &["first: hold Job/", "second: not started"]);
    }
    let (running, before) = (cluster.start("apply first second other"), cluster.job_uids("other"));
    let retried = cluster.pod_of("first");
    assert_eq!(cluster.names("jobs,serviceaccounts -l unitize/unit=second"), [""; 0]);
    cluster.end(&retried, 0);
    cluster.end(&cluster.pod_of("second"), 0);
    assert_mentions(
        &running.outcome().success(),
        &["first: retry Job/", "other: finished Job/", "other: unchanged Role/"],
    );

    let second = cluster.job_uids("second");
    assert_mentions(&cluster.with_success("apply second --rerun").success(), &["second: rerun Job/"]);
    assert_ne!(cluster.job_uids("second"), second);
    assert_eq!(cluster.job_uids("other"), before);
}

#[test]
#[ignore = "needs an API server"]
fn a_changed_job_is_replaced_only_under_force_and_once_it_has_ended() {
    let cluster = Cluster::new(ONE);
    assert_mentions(&cluster.unitize("apply --timeout 1s").stderr, &["has not ended after 1s"]);
    let (pod, before) = (cluster.pod_of("a"), cluster.job_uids("a"));
    cluster.set_status(&pod, "Running", json!({"running": {}}));
    cluster.scratch.write("a.sh", "uptime\n");
    let script = || cluster.get("configmaps")[0]["data"]["kube-job.sh"].clone();

    cluster.scratch.edit("units.yaml", "force: true", "force: false");
    assert_mentions(&cluster.unitize("apply").refusal(), &["`spec.template` has changed", "force: true"]);
    cluster.scratch.edit("units.yaml", "force: false", "force: true");
    assert_mentions(&cluster.unitize("apply --timeout 1s").stderr, &["it is not replaced while it runs"]);
    assert_eq!((script(), cluster.job_uids("a")), (json!("date\n"), before.clone()));

    cluster.end(&pod, 0);
    assert_mentions(&cluster.with_success("apply").success(), &["a: replace Job/", "a: update ConfigMap/"]);
    assert_eq!(script(), "uptime\n");
    assert_ne!(cluster.job_uids("a"), before);
}

#[test]
#[ignore = "needs an API server"]
fn a_pod_that_cannot_start_is_reported_and_gives_way_to_the_fix() {
    let cluster = Cluster::new("  a: {unit_templates: [job, here], service_account: absent}\n");
    let running = cluster.start("apply");
    eventually("the reason", || running.stderr().contains("cannot start: FailedCreate").then_some(()));
    assert_mentions(&running.stderr(), &["\"absent\" not found"]);
    drop(running);

    cluster.scratch.edit("units.yaml", "service_account: absent", "image: typo");
    let running = cluster.start("apply");
    let waiting = json!({"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}});
    cluster.set_status(&cluster.pod_of("a"), "Pending", waiting);
    drop(running);
    let outcome = cluster.unitize("apply --timeout 1s");
    assert_mentions(&outcome.stderr, &["cannot start: ImagePullBackOff: no such image"]);
    outcome.findings();
}

#[test]
#[cfg(unix)]
#[ignore = "needs an API server"]
fn a_log_is_shown_while_it_grows_as_text_and_without_the_secrets_that_the_pod_reads() {
    let cluster = Cluster::new("  a: {unit_templates: [job, here], env_from: [secretRef: {name: db}]}\n");
    cluster.kubectl("create secret generic db --from-literal PASSWORD=hunter2");
    let running = cluster.start_with_log("apply", "using hunter2\n::error::x\n\x1b[2Jdone\r\n");
    let pod = cluster.pod_of("a");
    cluster.set_status(&pod, "Running", json!({"running": {}}));
    eventually("the first lines", || running.stdout().contains("done").then_some(()));
    cluster.scratch.write("log", cluster.scratch.read("log") + "last");
    cluster.end(&pod, 0);
    let stdout = running.outcome().success();
    assert_mentions(&stdout, &["\na | using ***\na | ::error::x\na | \\u{1b}[2Jdone\n", "\na | last\n"]);
    assert_eq!(stdout.matches("a | using").count(), 1, "{stdout}");
}

#[test]
#[ignore = "needs an API server"]
fn a_user_needs_rights_only_in_the_namespace_and_none_to_read_logs() {
    let cluster = Cluster::new(ONE);
    cluster.add_user("deployer");
    for (command, error) in [("apply", "cannot take the Lease"), ("delete a", "cannot read the unit's objects")] {
        let stderr = cluster.unitize(&format!("{command} --kubeconfig deployer")).refusal();
        assert_mentions(&stderr, &[error, "is forbidden", "deployer"]);
    }
    // The release's own namespace is out of the user's reach.
    let here = format!("here: {{namespace: {}", cluster.namespace);
    cluster.scratch.edit("units.yaml", &format!("shop, namespace: {}", cluster.namespace), "shop, namespace: default");
    cluster.scratch.edit("units.yaml", "here: {namespace: '{{ .Release.Namespace }}'", &here);
    let kinds = "jobs,configmaps,serviceaccounts,roles,rolebindings,leases";
    cluster.kubectl(&format!("create role deployer --verb * --resource {kinds}"));
    cluster.kubectl(&format!(
        "create rolebinding deployer --role deployer --serviceaccount {}:deployer",
        cluster.namespace
    ));
    cluster.with_success("apply --kubeconfig deployer").success();
    let outcome = cluster.with_success("apply --kubeconfig deployer --set DISCRIMINATOR=-2");
    assert_mentions(&outcome.stderr, &["not every kind can be listed", "a: no log of Job/"]);
    outcome.success();
    assert_eq!(cluster.names("jobs,configmaps"), ["ConfigMap/a-NS-2-cm", "Job/a-NS-2"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_flux_kustomization_brings_a_crd_with_its_resources() {
    let cluster = Cluster::new("");
    let (scratch, group) = (&cluster.scratch, format!("{}.example.com", cluster.namespace));
    let schema = "{openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}";
    let spec = format!(
        "spec: {{group: {group}, scope: Namespaced, names: {{kind: Site, plural: sites}}, \
         versions: [{{name: v1, served: true, storage: true, schema: {schema}}}]}}"
    );
    let site = |name| object(&format!("{group}/v1"), "Site", name, "");
    let crd = object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("sites.{group}"), &spec);
    let from_secret = "postBuild: {substituteFrom: [{kind: Secret, name: keys}]}";
    scratch.write(
        "flux.yaml",
        unit("app", &format!("targetNamespace: {}\n{from_secret}", cluster.namespace))
            + &crate::fixtures::secret("keys, namespace: flux", "KEY: hunter2"),
    );
    scratch.write("app/site.yaml", site("ours") + &config_map("'map-${KEY}'", ""));
    assert_mentions(&cluster.unitize("apply -f flux.yaml").refusal(), &["does not serve this kind", "site.yaml:4"]);

    scratch.write("app/crd.yaml", crd);
    let first = cluster.unitize("apply -f flux.yaml").success();
    assert_eq!(cluster.names(&format!("sites.{group},configmaps")), ["ConfigMap/map-hunter2", "Site/ours"]);

    cluster.kubectl_with_input("create -f -", &site("theirs"));
    scratch.write("app/site.yaml", config_map("other", ""));
    scratch.write("app/crd.yaml", "");
    let second = cluster.unitize("apply -f flux.yaml").success();
    let removal = format!("app: remove ConfigMap/{}/map-${{KEY}}", cluster.namespace);
    assert_mentions(&second, &["app: keep CustomResourceDefinition/", &removal]);
    assert!(!(first + &second).contains("hunter2"));
    assert_eq!(cluster.names(&format!("sites.{group},configmaps")), ["ConfigMap/other", "Site/theirs"]);
}

#[test]
#[ignore = "needs an API server"]
fn a_job_of_version_one_that_was_piped_does_not_run_again() {
    let cluster = Cluster::new("");
    let (scratch, namespace) = (&cluster.scratch, &cluster.namespace);
    scratch.write("base/job.yaml", crate::fixtures::job("'once${DISCRIMINATOR:-}'", ""));
    scratch.write(
        "units.yaml",
        format!(
            "release: {{name: unitize, namespace: {namespace}}}\nunits: {{a: {{kustomization_spec: {{path: base}}}}}}"
        ),
    );
    cluster.kubectl("create serviceaccount default");
    cluster.kubectl_with_input("apply -f -", &scratch.line("render").success());
    let before = cluster.get("jobs")[0]["metadata"]["uid"].clone();
    cluster.with_success("apply").success();
    assert_eq!(cluster.job_uids("a"), [before]);
    cluster.with_success("apply --set DISCRIMINATOR=-2").success();
    assert_eq!(cluster.names("jobs"), ["Job/once-2"]);
}
