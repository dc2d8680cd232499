//! Releases beside the real `helm install`, on a real API server, with charts from a real registry and index.

use std::collections::BTreeMap;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::time::Duration;

use serde_json::{Value, json};

use super::{about, release, repository};
use crate::fixtures::object;
use crate::sources::servers::{Server, response};
use crate::support::{Outcome, Scratch, kubectl, objects, run};

const CASES: &str = include_str!("../../data/apiserver/releases.yaml");
const NAMESPACE: &str = "releases";
const KINDS: &str = "configmaps,secrets,services,serviceaccounts,deployments,statefulsets,cronjobs,ingresses,roles,\
    clusterroles,poddisruptionbudgets,customresourcedefinitions,sprockets";
/// What only Flux adds.
const ORIGIN_LABELS: [&str; 2] = ["helm.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/namespace"];

struct Registry {
    address: String,
    process: Child,
}

impl Registry {
    fn start(scratch: &Scratch) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let mut command = scratch.command("crane");
        let process = command.args(["registry", "serve", "--address", &address]).stderr(Stdio::null()).spawn().unwrap();
        let registry = Self { address, process };
        let is_up = |_| {
            TcpStream::connect(&registry.address)
                .inspect_err(|_| std::thread::sleep(Duration::from_millis(100)))
                .is_ok()
        };
        assert!((0..300).any(is_up), "the registry did not start");
        registry
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).ok();
    }
}

/// `kubectl` has made sure that the server is a throw-away one.
fn helm(scratch: &Scratch, line: &str, input: &str) -> Outcome {
    let mut command = scratch.command("helm");
    command.envs(
        ["HELM_CACHE_HOME", "HELM_CONFIG_HOME", "HELM_DATA_HOME", "DOCKER_CONFIG"]
            .map(|name| (name, scratch.path("home"))),
    );
    run(command.args(line.split(' ')), input)
}

/// By kind, namespace and name, without what the server makes up.
fn comparable(stream: &str) -> BTreeMap<String, Value> {
    let printed = serde_json::Deserializer::from_str(stream).into_iter::<Value>().map(Result::unwrap);
    let mut all: Vec<_> = printed.flat_map(|it| it["items"].as_array().cloned().unwrap_or_else(|| vec![it])).collect();
    let tidy = |object: &mut Value| {
        let metadata = ["uid", "resourceVersion", "creationTimestamp", "generation", "managedFields"]
            .map(|key| (key, Value::Null));
        json_patch::merge(object, &json!({"status": null, "metadata": BTreeMap::from(metadata)}));
        (
            format!("{} {} {}", object["kind"], object["metadata"]["namespace"], object["metadata"]["name"]),
            object.take(),
        )
    };
    all.iter_mut().map(tidy).collect()
}

fn on_server() -> BTreeMap<String, Value> {
    let mut all = comparable(&kubectl(&["get", KINDS, "--all-namespaces", "-o", "json"], "").success());
    // Other tests share the server, and Helm's own record is no part of a release.
    all.retain(|name, object| {
        name.contains("rel-") && object["type"] != "helm.sh/release.v1" || name.contains("sprockets")
    });
    all
}

#[test]
#[ignore = "needs an API server, helm and crane"]
fn the_objects_are_those_that_helm_install_leaves() {
    for namespace in [NAMESPACE, "releases-far"] {
        kubectl(&["create", "namespace", namespace], "").success();
    }
    let version: Value = serde_json::from_str(&kubectl(&["get", "--raw", "/version"], "").success()).unwrap();
    let (cases, scratch) = (objects(CASES).remove(0), repository(""));
    let cases = cases.as_object().unwrap();
    assert_eq!(cases.len(), 10);
    let (registry, folder) = (Registry::start(&scratch), scratch.path("index"));
    let index = Server::start(move |request| {
        std::fs::read(folder.join(&request.target[1..]))
            .map_or_else(|_| response("404 Not Found", ""), |body| response("200 OK", body))
    });
    let urls = [format!("http://{}", index.address), format!("oci://{}/charts", registry.address)];
    for (name, case) in cases {
        scratch.write(&format!("{name}/Chart.yaml"), about(name, "1.2.3") + case["about"].as_str().unwrap_or_default());
        case["files"]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(path, text)| scratch.write(&format!("{name}/{path}"), text.as_str().unwrap()));
    }
    helm(&scratch, &format!("package -d index {}", Vec::from_iter(cases.keys().map(String::as_str)).join(" ")), "")
        .success();
    helm(&scratch, "repo index index", "").success();

    let mut flux = String::new();
    for (at, (name, case)) in cases.iter().enumerate() {
        let (url, values) = (&urls[at % 2], case.get("values").map_or("{}".into(), Value::to_string));
        let chart = if url.starts_with("oci") {
            helm(&scratch, &format!("push index/{name}-1.2.3.tgz {url} --plain-http"), "").success();
            format!("{url}/{name} --plain-http")
        } else {
            format!("{name} --repo {url}")
        };
        helm(&scratch, &format!("install rel-{name} {chart} --version 1.x -n {NAMESPACE} -f -"), &values).success();
        flux += &object(
            "source.toolkit.fluxcd.io/v1",
            "HelmRepository",
            &format!("{name}, namespace: shop"),
            &format!("spec: {{url: '{url}', type: {}}}", if url.starts_with("oci") { "oci" } else { "default" }),
        );
        let chart = format!(
            "chart: {{spec: {{chart: {name}, version: 1.x, sourceRef: {{kind: HelmRepository, name: {name}}}}}}}"
        );
        flux += &release(
            name,
            &format!("{chart}\nreleaseName: rel-{name}\ntargetNamespace: {NAMESPACE}\nvalues: {values}"),
        );
    }
    let left_by_helm = on_server();
    assert!(left_by_helm.len() >= 20, "{:?}", left_by_helm.keys());

    scratch.write("app/objects.yaml", flux);
    let mut ours = super::installed(&scratch, &format!("--kube-version 1.{}", version["minor"].as_str().unwrap()));
    for object in &mut ours {
        let labels = object["metadata"]["labels"].as_object_mut().unwrap();
        ORIGIN_LABELS.iter().for_each(|key| drop(labels.remove(*key).unwrap()));
    }
    // A replacement keeps nothing of the old object, and gets the server's defaults.
    let list = json!({"apiVersion": "v1", "kind": "List", "items": ours}).to_string();
    let replaced = comparable(&kubectl(&["replace", "--dry-run=server", "-o", "json", "-f", "-"], &list).success());
    assert_eq!(Vec::from_iter(replaced.keys()), Vec::from_iter(left_by_helm.keys()));
    replaced.iter().for_each(|(name, object)| assert_eq!(*object, left_by_helm[name], "{name}"));
}
