//! `unitize.order_in_pipe`: keeps `depends_on` when `kubectl apply` creates all Jobs at once.
//!
//! Each Job with dependencies gets an init container that waits for the dependencies' Jobs. The container reads their
//! names from a ConfigMap, so that an edit to a dependency leaves the waiting Job unchanged. A Job's pod cannot be
//! changed, so any change to that container would make `kubectl apply` refuse every Job that it has created before.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};

use super::kube_job::CHECKSUM_ANNOTATION;
use crate::base::budget::Account;
use crate::base::diag::{Result, Span, Str};
use crate::data::kube::{Manifest, Step, pods};
use crate::data::yaml::json::{from_json, to_json};
use crate::data::yaml::{Entry, Node};
use crate::engines::flux::Variables;
use crate::engines::kustomize::resources::Object;

pub const WAIT_CONTAINER: &str = "unitize-wait";
/// The variable that names the image of the init container, which needs `sh`, `sed` and `kubectl`.
pub const WAIT_IMAGE: &str = "WAIT_IMAGE";
const DEFAULT_IMAGE: &str = "docker.io/alpine/k8s:1.34.1";
const FOLDER: &str = "/opt/unitize-wait";
const TOKEN_VOLUME: &str = "unitize-wait-token";
const RBAC_GROUP: &str = "rbac.authorization.k8s.io";

/// What a units file says about the order of its Jobs in a pipe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PipeOrder {
    /// The file predates the setting and does not have it, so it gets a warning.
    NotSet,
    Kept,
    Ignored,
}

/// A Job of a dependency, as the same run renders it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AwaitedJob {
    namespace: Str,
    name: Str,
    /// Tells two versions of a Job apart when they have one name.
    checksum: Str,
}

impl AwaitedJob {
    pub fn all_in(manifests: &[Manifest]) -> impl Iterator<Item = Self> {
        manifests.iter().filter(|manifest| manifest.id.is("batch", "Job")).map(|job| {
            let checksum = job.node.text_at(&["spec", "template", "metadata", "annotations", CHECKSUM_ANNOTATION]);
            // The wait script reads the checksum as one word.
            let checksum = if checksum.contains(char::is_whitespace) { "" } else { checksum };
            Self { namespace: job.id.namespace.clone(), name: job.id.name.clone(), checksum: checksum.into() }
        })
    }

    fn line(&self) -> String {
        let or_dash = |text: &Str| if text.is_empty() { "-".into() } else { text.clone() };
        format!("{} {} {}\n", self.name, or_dash(&self.namespace), or_dash(&self.checksum))
    }
}

pub fn wait_image(variables: &Variables) -> &str {
    variables.value(WAIT_IMAGE).unwrap_or(DEFAULT_IMAGE)
}

/// Whether the ConfigMap `name` only tells `job` what to wait for, and is no part of its work.
pub fn is_list_of_awaited_jobs(job: &Manifest, name: &str) -> bool {
    let volumes = pods::spec(job).map_or(&[][..], |pod| pods::list(pod, "volumes"));
    volumes
        .iter()
        .any(|volume| volume.text_at(&["name"]) == WAIT_CONTAINER && volume.text_at(&["configMap", "name"]) == name)
}

/// What makes the Jobs of one unit wait.
pub struct Wait<'a> {
    pub awaited: &'a [AwaitedJob],
    pub image: &'a str,
    /// Where the unit names its first dependency.
    pub span: Span,
}

impl Wait<'_> {
    /// Gives each Job its init container, and puts the objects that the container needs before the Job.
    pub fn add_to(&self, manifests: Vec<Manifest>) -> Result<Vec<Manifest>> {
        let accounts: Vec<_> =
            manifests.iter().filter(|manifest| manifest.id.is("", "ServiceAccount")).cloned().collect();
        let mut all = Vec::new();
        for mut manifest in manifests {
            if manifest.id.is("batch", "Job") && pods::spec(&manifest).is_some() {
                all.extend(self.helpers_of(&manifest)?);
                let token = Token::of(&manifest, &accounts);
                // The trees before and after substitution both get the container, so that the Job's other values can
                // still be traced.
                for job in [&mut manifest.node].into_iter().chain(&mut manifest.unsubstituted) {
                    self.add_container(job, token);
                }
                manifest.reprint()?;
                manifest.record(self.step());
            }
            all.push(manifest);
        }
        Ok(all)
    }

    fn step(&self) -> Step {
        Step { name: "order_in_pipe", span: self.span }
    }

    fn helpers_of(&self, job: &Manifest) -> Result<Vec<Manifest>> {
        // The helpers get the placeholders of the Job's name, so that a secret in that name is hidden in their names
        // too.
        let mut as_written = job.unsubstituted.iter().flat_map(|written| self.helper_nodes(written));
        let mut helpers = Vec::new();
        for node in self.helper_nodes(&job.node) {
            let mut object = Object::new(node);
            if !job.history.is_empty() {
                object.record(self.step());
            }
            helpers.push(Manifest { unsubstituted: as_written.next(), ..Object::print(object, &Account::default())? });
        }
        Ok(helpers)
    }

    /// The ConfigMap, and in each namespace of the awaited Jobs the right to read those Jobs and nothing else.
    fn helper_nodes(&self, job: &Node) -> Vec<Node> {
        let (name, home) = (helper_name(job), job.text_at(&["metadata", "namespace"]));
        let placed = |mut json: Json, namespace: &str| {
            if !namespace.is_empty() {
                json["namespace"] = namespace.into();
            }
            json
        };
        let lines: String = self.awaited.iter().map(AwaitedJob::line).collect();
        let mut objects = vec![json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": placed(json!({"name": name}), home),
            "data": {"jobs": lines, "wait.sh": include_str!("wait.sh")},
        })];
        let mut by_namespace = BTreeMap::<&str, Vec<&str>>::new();
        for awaited in self.awaited {
            by_namespace.entry(&awaited.namespace).or_default().push(&awaited.name);
        }
        let (api_version, subject) =
            (format!("{RBAC_GROUP}/v1"), json!({"kind": "ServiceAccount", "name": account_of(job)}));
        for (namespace, names) in by_namespace {
            let metadata = placed(json!({"name": name}), if namespace.is_empty() { home } else { namespace });
            let rule = json!({"apiGroups": ["batch"], "resources": ["jobs"], "resourceNames": names, "verbs": ["get"]});
            objects.push(json!({"apiVersion": api_version, "kind": "Role", "metadata": metadata, "rules": [rule]}));
            objects.push(json!({
                "apiVersion": api_version,
                "kind": "RoleBinding",
                "metadata": metadata,
                "roleRef": {"apiGroup": RBAC_GROUP, "kind": "Role", "name": name},
                "subjects": [placed(subject.clone(), home)],
            }));
        }
        objects.iter().map(|object| from_json(object, self.span)).collect()
    }

    fn add_container(&self, job: &mut Node, token: Token) {
        let mut volumes = vec![json!({"name": WAIT_CONTAINER, "configMap": {"name": helper_name(job)}})];
        let mut container = self.container(&to_json(job)["spec"]["template"]["spec"]);
        let mut mounts = vec![json!({"name": WAIT_CONTAINER, "mountPath": FOLDER, "readOnly": true})];
        if token == Token::Own {
            volumes.push(token_volume());
            let path = "/var/run/secrets/kubernetes.io/serviceaccount";
            mounts.push(json!({"name": TOKEN_VOLUME, "mountPath": path, "readOnly": true}));
        }
        container["volumeMounts"] = mounts.into();

        let pod = job.ensure_map(&["spec", "template", "spec"]);
        let existing = |key: &str| pod.get(key).map(|list| list.items().to_vec()).unwrap_or_default();
        // The waiting container comes first, since the unit's own init containers are part of the unit's work.
        let containers = [vec![from_json(&container, self.span)], existing("initContainers")].concat();
        let volumes =
            [existing("volumes"), volumes.iter().map(|volume| from_json(volume, self.span)).collect()].concat();
        pod.put(Entry::with_string_key("initContainers", Node::list(containers, self.span)));
        pod.put(Entry::with_string_key("volumes", Node::list(volumes, self.span)));
    }

    /// The init container. It meets the `restricted` Pod Security level, whatever `pod` sets.
    fn container(&self, pod: &Json) -> Json {
        const NOBODY: u32 = 65534;
        let mut container = json!({
            "name": WAIT_CONTAINER,
            "image": self.image,
            "command": ["/bin/sh", format!("{FOLDER}/wait.sh")],
            "resources": {"requests": {"cpu": "50m", "memory": "64Mi"}, "limits": {"cpu": "500m", "memory": "256Mi"}},
            "securityContext": {
                "allowPrivilegeEscalation": false,
                "capabilities": {"drop": ["ALL"]},
                "readOnlyRootFilesystem": true,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
            "terminationMessagePolicy": "FallbackToLogsOnError",
        });
        if pod["securityContext"]["runAsUser"].is_null() {
            container["securityContext"]["runAsUser"] = NOBODY.into();
            container["securityContext"]["runAsNonRoot"] = true.into();
        }
        container
    }
}

/// Where the init container gets the token of the pod's account from.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Token {
    /// Kubernetes mounts the token into every container.
    OfPod,
    /// The init container mounts its own token, since the pod has `automountServiceAccountToken: false`, or its
    /// ServiceAccount may have.
    Own,
}

impl Token {
    /// `accounts` are the ServiceAccounts that the Job's unit renders.
    fn of(job: &Manifest, accounts: &[Manifest]) -> Self {
        let withholds = |node: &Node| node.text_at(&["automountServiceAccountToken"]) == "false";
        match (pods::spec(job), accounts.iter().find(|account| account.id.name == account_of(&job.node))) {
            (Some(pod), Some(account)) if !withholds(pod) && !withholds(&account.node) => Self::OfPod,
            _ => Self::Own,
        }
    }
}

fn helper_name(job: &Node) -> String {
    format!("{}-wait", job.text_at(&["metadata", "name"]))
}

fn account_of(job: &Node) -> &str {
    match job.text_at(&["spec", "template", "spec", "serviceAccountName"]) {
        "" => "default",
        name => name,
    }
}

/// The three files from which kubectl finds its cluster inside a pod.
fn token_volume() -> Json {
    json!({"name": TOKEN_VOLUME, "projected": {"sources": [
        {"serviceAccountToken": {"path": "token"}},
        {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
        {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
    ]}})
}
