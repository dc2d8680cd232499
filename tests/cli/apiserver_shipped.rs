//! What ships with the project, applied to a real API server.

use crate::shipped::{INPUTS, UNITS, checkout};
use crate::support::{Scratch, assert_mentions, kubectl, objects};

const MODES: [(&str, &str); 2] = [("client", "--server-side=false"), ("server", "--server-side=true")];
const CRD: &str = "examples/absent-stays-absent/crd.yaml";

/// The namespaces that must exist, and the page that says so.
fn prerequisites(input: &str) -> (&'static [&'static str], String) {
    let readme = format!("{input}/README.md");
    match input {
        UNITS => (&["keycloak", "flux-system", "sylva-system"], "docs/kube-job.md".into()),
        "examples/flux" => (&["sylva-system"], readme),
        "examples/installer-env" => (&["kube-job"], readme),
        "examples/migration" => (&["shop-dev"], readme),
        _ => (&[], readme),
    }
}

/// A part of the shared server that starts out empty, since its namespaces and cluster-wide objects have a prefix.
struct FreshCluster {
    prefix: String,
}

impl FreshCluster {
    fn new(label: &str, namespaces: &[&str]) -> Self {
        let cluster = Self { prefix: format!("{label}-{:08x}-", fastrand::u32(..)) };
        for namespace in namespaces.iter().chain(&["default"]) {
            let name = format!("{}{namespace}", cluster.prefix);
            kubectl(&["create", "namespace", &name], "").success();
            kubectl(&["label", "namespace", &name, "pod-security.kubernetes.io/enforce=restricted"], "").success();
        }
        cluster
    }

    /// Edits the text, so that kubectl still reads our own quoting, in our own order.
    fn relocate(&self, stream: &str) -> String {
        let prefixed = |text: &str, key: &str| text.replace(key, &format!("{key}{}", self.prefix));
        let documents =
            stream.split("\n---\n").map(|document| match objects(document)[0]["metadata"].get("namespace") {
                Some(_) => prefixed(document, "\n  namespace: "),
                None => prefixed(&prefixed(document, "\n  namespace: "), "\n  name: "),
            });
        documents.collect::<Vec<_>>().join("\n---\n")
    }

    /// A breach of Pod Security is only a warning on a Job, so warnings count as errors.
    fn kubectl(&self, arguments: &[&str], stream: &str) -> crate::support::Outcome {
        kubectl(&[arguments, &["--warnings-as-errors", "-f", "-"]].concat(), &self.relocate(stream))
    }

    fn names(&self, kinds: &str) -> Vec<String> {
        let namespace = format!("{}kube-job", self.prefix);
        kubectl(&["get", kinds, "-n", &namespace, "-o", "name"], "").success().lines().map(String::from).collect()
    }
}

#[test]
fn the_docs_list_the_prerequisites() {
    for input in INPUTS {
        let (namespaces, page) = prerequisites(input);
        let text = std::fs::read_to_string(crate::support::project().join(page)).unwrap();
        let paragraph = text.split("\n\n").find(|paragraph| paragraph.to_lowercase().contains("prerequisite"));
        assert_mentions(paragraph.unwrap(), namespaces);
    }
}

#[test]
#[ignore = "needs an API server"]
fn everything_applies_the_first_time() {
    let scratch = checkout();
    let crd = scratch.read(CRD);
    kubectl(&["apply", "--server-side", "-f", "-"], &crd).success();
    kubectl(&["wait", "--for", "condition=Established", "-f", "-"], &crd).success();
    for input in INPUTS {
        let stream = scratch.unitize(&["render", "-f", input]).success();
        for (mode, flag) in MODES {
            let cluster = FreshCluster::new(mode, prerequisites(input).0);
            let applied = cluster.kubectl(&["apply", flag], &stream).success();
            assert_eq!(applied.lines().count(), objects(&stream).len(), "{input}, {mode}-side");
        }
    }
}

#[test]
#[ignore = "needs an API server"]
fn the_shared_namespace_does_enforce_pod_security() {
    let stream = checkout().unitize(&["render", "-f", "examples/flux", "hello"]).success();
    let loosened = stream.replace("allowPrivilegeEscalation: false", "allowPrivilegeEscalation: true");
    let outcome = FreshCluster::new("loosened", &["sylva-system"]).kubectl(&["apply"], &loosened);
    assert_ne!(outcome.status, 0);
    assert_mentions(&outcome.stderr, &["PodSecurity", "restricted"]);
}

#[test]
#[ignore = "needs an API server"]
fn an_edited_script_makes_a_second_job() {
    for (mode, flag) in MODES {
        let (scratch, cluster) = (Scratch::new(&[]), FreshCluster::new(mode, &[]));
        scratch.unitize(&["init"]).success();
        let jobs_after_applying = || {
            cluster.kubectl(&["apply", flag], &scratch.unitize(&["render"]).success()).success();
            let namespace = format!("{}default", cluster.prefix);
            kubectl(&["get", "jobs", "-n", &namespace, "-o", "name"], "").success().lines().count()
        };
        assert_eq!([jobs_after_applying(), jobs_after_applying()], [1, 1]);
        scratch.write("scripts/hello.sh", scratch.read("scripts/hello.sh") + "echo again\n");
        assert_eq!(jobs_after_applying(), 2);
    }
}

#[test]
#[ignore = "needs an API server"]
fn deleting_the_installer_leaves_other_units_alone() {
    let (scratch, cluster) = (checkout(), FreshCluster::new("removal", &["sylva-system"]));
    cluster.kubectl(&["apply"], &scratch.unitize(&["render", "-f", "examples/flux"]).success()).success();
    let contents = || cluster.names("jobs,configmaps,serviceaccounts");
    let before = contents();

    let installer = scratch.unitize(&["render", "-f", "examples/installer-env"]).success();
    cluster.kubectl(&["apply"], &installer).success();
    assert_eq!(contents().len(), before.len() + 4);
    cluster.kubectl(&["delete", "--timeout", "20s"], &installer).success();
    assert_eq!(contents(), before);
    let namespace = format!("{}kube-job", cluster.prefix);
    assert_eq!(kubectl(&["get", "namespace", &namespace, "-o", "jsonpath={.status.phase}"], "").success(), "Active");
}
