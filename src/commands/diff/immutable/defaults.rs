//! Removes from a built-in object each field that the API server would store in the same way if the field were absent.

use crate::data::kube::{images, quantity};
use crate::data::yaml::{Data, Entry, Node};

/// The maps whose keys the user chooses. In these, an empty value is not the same as an absent one.
const FREE_MAPS: [&str; 9] = [
    "annotations",
    "binaryData",
    "data",
    "labels",
    "matchLabels",
    "nodeSelector",
    "options",
    "parameters",
    "volumeAttributes",
];
const QUANTITY_MAPS: [&str; 3] = ["limits", "overhead", "requests"];
/// The fields for which `{}` is the same as absent. Any other `{}` is stored, and differs from no value.
const ALWAYS_PRESENT: [&str; 4] = ["emptyDir", "metadata", "resources", "status"];

pub fn without_defaults(object: &Node) -> Node {
    fields_of(object, "")
}

/// `name` is the key of this map, or of the list that it is in.
fn fields_of(map: &Node, name: &str) -> Node {
    let kept = |entry: &Entry| Some(Entry { value: stored(map, name, &entry.key, &entry.value)?, ..entry.clone() });
    Node::map(map.entries().iter().filter_map(kept), map.span)
}

fn stored(owner: &Node, owner_name: &str, key: &str, value: &Node) -> Option<Node> {
    match &value.data {
        _ if value.is_null() => None,
        Data::Scalar(_) if FREE_MAPS.contains(&owner_name) => Some(value.clone()),
        Data::Scalar(_) if QUANTITY_MAPS.contains(&owner_name) || matches!(key, "sizeLimit" | "divisor") => {
            let amount = quantity::thousandths(value.text());
            Some(amount.map_or_else(|| value.clone(), |amount| Node::string(amount.to_string(), value.span)))
        }
        Data::Scalar(_) => (!is_default(owner, owner_name, key, value.text())).then(|| value.clone()),
        Data::List(items) if items.is_empty() => None,
        Data::List(items) => {
            let item = |item: &Node| if item.as_map().is_some() { fields_of(item, key) } else { item.clone() };
            Some(Node::list(items.iter().map(item), value.span))
        }
        Data::Map(_) => {
            let is_pod_security = (owner_name, key) == ("spec", "securityContext");
            let may_go = is_pod_security || [&FREE_MAPS[..], &QUANTITY_MAPS, &ALWAYS_PRESENT].concat().contains(&key);
            Some(fields_of(value, key)).filter(|map| !(may_go && map.is_empty()))
        }
    }
}

fn is_default(owner: &Node, owner_name: &str, key: &str, text: &str) -> bool {
    let default = match (owner_name, key) {
        // Here the empty string means "no class", and absence means the cluster's default one.
        (_, "storageClassName") => return false,
        (_, "imagePullPolicy") => images::default_pull_policy(owner.text_at(&["image"])),
        ("spec", "dnsPolicy") => "ClusterFirst",
        ("spec", "schedulerName") => "default-scheduler",
        ("spec", "restartPolicy") => "Always",
        ("spec", "terminationGracePeriodSeconds") => "30",
        ("spec", "completionMode") => "NonIndexed",
        ("spec", "podManagementPolicy") => "OrderedReady",
        ("spec", "volumeMode") => "Filesystem",
        ("spec", "hostNetwork" | "hostPID" | "hostIPC") | (_, "stdin" | "stdinOnce" | "tty") => "false",
        ("volumeMounts" | "persistentVolumeClaim" | "nfs" | "csi", "readOnly")
        | ("", "immutable" | "globalDefault") => "false",
        (_, "terminationMessagePath") => "/dev/termination-log",
        (_, "terminationMessagePolicy") => "File",
        ("ports", "protocol") => "TCP",
        ("ports", "hostPort") | ("", "value") | (_, "initialDelaySeconds") => "0",
        (_, "timeoutSeconds" | "successThreshold") => "1",
        (_, "periodSeconds") => "10",
        (_, "failureThreshold") => "3",
        ("httpGet", "scheme") => "HTTP",
        ("httpGet", "path") => "/",
        (_, "defaultMode") => "420",
        ("serviceAccountToken", "expirationSeconds") => "3600",
        ("fieldRef" | "volumeClaimTemplates", "apiVersion") => "v1",
        ("volumeClaimTemplates", "kind") => "PersistentVolumeClaim",
        ("status", "phase") => "Pending",
        ("onPodConditions", "status") => "True",
        ("roleRef", "apiGroup") => "rbac.authorization.k8s.io",
        ("", "type") => "Opaque",
        ("", "reclaimPolicy") => "Delete",
        ("", "volumeBindingMode") => "Immediate",
        ("", "preemptionPolicy") => "PreemptLowerPriority",
        ("spec", "attachRequired") => "true",
        _ => "",
    };
    text.is_empty() || text == default
}
