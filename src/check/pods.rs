//! Where the built-in kinds keep their pods.

use crate::kube::Manifest;
use crate::yaml::Node;

/// The node that has the pod's `metadata` and `spec`.
pub fn template(manifest: &Manifest) -> Option<&Node> {
    let keys: &[&str] = match (manifest.id.group(), manifest.id.kind.as_str()) {
        ("", "Pod") => &[],
        ("", "PodTemplate") => &["template"],
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => &["spec", "template"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template"],
        _ => return None,
    };
    manifest.node.at(keys)
}

pub fn spec(manifest: &Manifest) -> Option<&Node> {
    template(manifest)?.get("spec").filter(|spec| spec.as_map().is_some())
}

pub fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    list(spec, "initContainers").iter().chain(list(spec, "containers"))
}

/// The items under `key`; none if it is absent or no list.
pub fn list<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).map_or(&[], Node::items)
}
