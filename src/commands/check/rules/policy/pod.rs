//! What a Pod gets and its template does not: from its controller, from defaults, and from the admission plugins that
//! run before policies.

use foldhash::HashMap;

use super::defaults::{self, fill, items_mut, literal, set_default, unknown};
use crate::base::diag::Span;
use crate::commands::check::inventory::Inventory;
use crate::data::kube::pods::list;
use crate::data::kube::{Cluster, Identity, Manifest};
use crate::data::yaml::{Entry, Node};

const AUTOMOUNT: &str = "automountServiceAccountToken";
const TOKEN_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The pod that the controller of `workload` asks the server for.
pub fn from_template(workload: &Manifest, template: &Node) -> Node {
    let (owner, labels): (_, &[&str]) = match workload.id.kind.as_str() {
        "Deployment" => ("ReplicaSet", &["pod-template-hash"]),
        "DaemonSet" => ("DaemonSet", &["controller-revision-hash", "pod-template-generation"]),
        "StatefulSet" => (
            "StatefulSet",
            &["controller-revision-hash", "statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"],
        ),
        "Job" | "CronJob" => (
            "Job",
            &["job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"],
        ),
        other => (other, &[]),
    };
    let mut pod = template.clone();
    fill(&mut pod, &literal("{apiVersion: v1, kind: Pod}"));
    let mut reference = literal("{controller: true, blockOwnerDeletion: true}");
    set_default(&mut reference, "kind", Node::string(owner, Span::NONE));
    set_default(&mut reference, "apiVersion", Node::string(workload.id.api_version.clone(), Span::NONE));
    for key in ["name", "uid"] {
        set_default(&mut reference, key, unknown());
    }
    let metadata = pod.ensure_map(&["metadata"]);
    metadata.put(Entry::with_string_key("ownerReferences", Node::list([reference], Span::NONE)));
    for key in ["name", "generateName"] {
        metadata.put(Entry::with_string_key(key, unknown()));
    }
    for key in labels {
        pod.ensure_map(&["metadata", "labels"]).get_or_insert(key, unknown);
    }
    let Some(spec) = pod.get_mut("spec") else { return pod };
    if owner == "DaemonSet" {
        // Its controller adds to both, to pin the pod to one node and keep it there.
        for key in ["affinity", "tolerations"] {
            spec.ensure_map(&[]).put(Entry::with_string_key(key, unknown()));
        }
    } else if owner == "StatefulSet" {
        set_default(spec, "hostname", unknown());
        for claim in workload.node.at(&["spec", "volumeClaimTemplates"]).map_or(&[][..], Node::items) {
            let name = Node::string(claim.text_at(&["metadata", "name"]), Span::NONE);
            let source = Node::record([("claimName", unknown())], Span::NONE);
            push(spec, "volumes", Node::record([("name", name), ("persistentVolumeClaim", source)], Span::NONE));
        }
    }
    pod
}

fn push(map: &mut Node, key: &str, item: Node) {
    if let Some(list) = map.ensure_map(&[]).get_or_insert(key, || Node::list([], Span::NONE)).as_list_mut() {
        list.push(item);
    }
}

/// The other objects of a cluster, as far as admission reads them.
pub struct Surroundings<'a> {
    pub inventory: &'a Inventory<'a>,
    /// By the identity of their Namespace.
    limit_ranges: HashMap<Identity, Vec<Node>>,
}

impl<'a> Surroundings<'a> {
    pub fn new(inventory: &'a Inventory<'a>) -> Self {
        let mut limit_ranges = HashMap::<_, Vec<_>>::default();
        for product in inventory.products().filter(|product| product.manifest.id.is("", "LimitRange")) {
            let Identity { cluster, namespace, .. } = inventory.identity(product);
            let stored = defaults::as_stored(&product.manifest.node, inventory.schemas);
            limit_ranges.entry(Identity::new(&cluster, "", "Namespace", "", &namespace)).or_default().push(stored);
        }
        Self { inventory, limit_ranges }
    }

    /// `pod` has the defaults of a template already.
    pub fn admit(&self, pod: &mut Node, cluster: &Cluster, namespace: &str) {
        let Some(spec) = pod.get_mut("spec") else { return };
        if spec.get("priorityClassName").is_some() {
            set_default(spec, "priority", unknown());
            set_default(spec, "preemptionPolicy", unknown());
        }
        let usual = "{enableServiceLinks: true, serviceAccountName: default, serviceAccount: default, priority: 0, \
                     preemptionPolicy: PreemptLowerPriority}";
        fill(spec, &literal(usual));
        add_tolerations(spec);
        let account = Identity::new(cluster, "", "ServiceAccount", namespace, spec.text_at(&["serviceAccountName"]));
        let account = self.inventory.get(&account).map(|producers| &producers.first.manifest.node);
        let wish = spec.get(AUTOMOUNT).or_else(|| account?.get(AUTOMOUNT));
        let mounts_token = wish.is_none_or(|wish| wish.text() != "false");
        if let Some(secrets) = account.and_then(|account| account.get("imagePullSecrets")) {
            set_default(spec, "imagePullSecrets", secrets.clone());
        }
        let ranges = self.limit_ranges.get(&Identity::new(cluster, "", "Namespace", "", namespace));
        let has_host_network = spec.text_at(&["hostNetwork"]) == "true";
        let mut needs_token_volume = false;
        for key in ["initContainers", "containers"] {
            for container in items_mut(spec, key) {
                add_resources(container, ranges.map_or(&[], Vec::as_slice));
                if has_host_network {
                    add_host_ports(container);
                }
                if mounts_token {
                    needs_token_volume |= mount_token(container);
                }
            }
        }
        if needs_token_volume {
            let source = Node::record([("defaultMode", literal("420")), ("sources", unknown())], Span::NONE);
            push(spec, "volumes", Node::record([("name", unknown()), ("projected", source)], Span::NONE));
        }
    }
}

fn add_tolerations(spec: &mut Node) {
    for taint in ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"] {
        let covers = |own: &Node| {
            ["", taint].contains(&own.text_at(&["key"])) && ["", "NoExecute"].contains(&own.text_at(&["effect"]))
        };
        if !list(spec, "tolerations").iter().any(covers) {
            let toleration = format!("{{key: {taint}, operator: Exists, effect: NoExecute, tolerationSeconds: 300}}");
            push(spec, "tolerations", literal(&toleration));
        }
    }
}

/// Requests are copied from limits first, and a LimitRange fills what is left.
fn add_resources(container: &mut Node, limit_ranges: &[Node]) {
    let limits = container.at(&["resources", "limits"]).cloned();
    let mut add = |field: &str, amounts: Option<&Node>| {
        for amount in amounts.map_or(&[][..], Node::entries) {
            container.ensure_map(&["resources", field]).get_or_insert(&amount.key, || amount.value.clone());
        }
    };
    add("requests", limits.as_ref());
    let items = limit_ranges.iter().filter_map(|range| range.get("spec")).flat_map(|spec| list(spec, "limits"));
    for item in items.filter(|item| item.text_at(&["type"]) == "Container") {
        for key in ["default", "max"] {
            add("limits", item.get(key));
        }
        for key in ["defaultRequest", "default", "max", "min"] {
            add("requests", item.get(key));
        }
    }
}

fn add_host_ports(container: &mut Node) {
    for port in items_mut(container, "ports") {
        if let Some(number) = port.get("containerPort").cloned() {
            set_default(port, "hostPort", number);
        }
    }
}

/// Returns whether the container got the mount. One that has its own at that path does not.
fn mount_token(container: &mut Node) -> bool {
    if list(container, "volumeMounts").iter().any(|mount| mount.text_at(&["mountPath"]) == TOKEN_PATH) {
        return false;
    }
    let mut mount = literal(&format!("{{mountPath: {TOKEN_PATH}, readOnly: true}}"));
    set_default(&mut mount, "name", unknown());
    push(container, "volumeMounts", mount);
    true
}
