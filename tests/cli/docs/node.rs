//! The throw-away API server has no nodes, so this takes a kubelet's place for the Jobs of the guides. It runs each
//! pod's script on this machine, and keeps what the script prints for `kubectl logs`.

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};

use crate::jobs::cluster::Controllers;
use crate::support::{Scratch, kubectl, run};

/// The namespace that the guides use. Pods in other namespaces belong to other tests.
const NAMESPACE: &str = "--namespace=demo";

pub struct Node {
    /// Holds `bin/kubectl`, and a log for each pod in `logs`.
    files: Scratch,
}

impl Node {
    /// Runs pods for as long as `work` takes.
    pub fn run_during(work: impl FnOnce(&Self)) {
        let _controllers = Controllers::shared();
        let node = &Self::new();
        std::thread::scope(|scope| {
            // The sender is dropped when `work` returns or panics, which ends the loop.
            let (_sender, receiver) = mpsc::channel::<()>();
            scope.spawn(move || {
                while receiver.recv_timeout(Duration::from_millis(400)) == Err(RecvTimeoutError::Timeout) {
                    let pending = get(&["pods", "--field-selector=status.phase=Pending"]);
                    pending["items"].as_array().unwrap().iter().for_each(|pod| node.run_pod(pod));
                }
            });
            work(node);
        });
    }

    fn new() -> Self {
        let files = Scratch::new(&[]);
        let real_kubectl = run(files.command("sh").args(["-c", "command -v kubectl"]), "").success();
        let wrapper = r#"#!/bin/sh
previous=
for word; do
  log=${0%/*}/../logs/$word
  if [ "$previous" = logs ] && [ -f "$log" ]; then exec cat "$log"; fi
  previous=$word
done
exec 'KUBECTL' "$@"
"#
        .replace("KUBECTL", real_kubectl.trim_end());
        // Another process writes it, since a file that some thread's fork still holds open for writing cannot be run.
        run(files.command("sh").args(["-c", "mkdir bin; cat > bin/kubectl; chmod +x bin/kubectl"]), &wrapper).success();
        Self { files }
    }

    /// The folder with a kubectl that knows this node's logs.
    pub fn programs(&self) -> PathBuf {
        self.files.path("bin")
    }

    fn run_pod(&self, pod: &Value) {
        let data_of = |reference: &Value| get(&["configmap", reference["name"].as_str().unwrap()])["data"].clone();
        let container = &pod["spec"]["containers"][0];
        let mut shell = self.files.command("sh");
        for source in container["envFrom"].as_array().into_iter().flatten() {
            let variables = data_of(&source["configMapRef"]);
            shell.envs(variables.as_object().unwrap().iter().map(|(name, value)| (name, value.as_str().unwrap())));
        }
        let scripts = data_of(&pod["spec"]["volumes"][0]["configMap"]);
        let outcome = run(&mut shell, scripts["kube-job.sh"].as_str().unwrap());

        let name = pod["metadata"]["name"].as_str().unwrap();
        self.files.write(&format!("logs/{name}"), outcome.stdout + &outcome.stderr);
        let status = json!({"status": {
            "phase": if outcome.status == 0 { "Succeeded" } else { "Failed" },
            "containerStatuses": [{
                "name": container["name"], "image": container["image"], "imageID": "", "ready": false, "restartCount": 0,
                "state": {"terminated": {"exitCode": outcome.status}},
            }],
        }});
        let patch = format!("--patch={status}");
        kubectl(&["patch", "pod", name, NAMESPACE, "--subresource=status", "--type=merge", &patch], "").success();
    }
}

fn get(what: &[&str]) -> Value {
    kubectl(&[&["get", NAMESPACE, "--output=json"], what].concat(), "").json()
}
