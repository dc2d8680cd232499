//! Where the built-in kinds keep their pods, and what a pod refers to.

use super::{Id, Manifest};
use crate::data::yaml::Node;

/// The node that has the pod's `metadata` and `spec`.
pub fn template(manifest: &Manifest) -> Option<&Node> {
    template_in(&manifest.id, &manifest.node)
}

pub fn template_in<'a>(id: &Id, object: &'a Node) -> Option<&'a Node> {
    let keys: &[&str] = match (id.group(), id.kind.as_str()) {
        ("", "Pod") => &[],
        ("", "PodTemplate") => &["template"],
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet")
        | ("batch", "Job")
        | ("", "ReplicationController") => &["spec", "template"],
        ("batch", "CronJob") => &["spec", "jobTemplate", "spec", "template"],
        _ => return None,
    };
    object.at(keys)
}

pub fn spec(manifest: &Manifest) -> Option<&Node> {
    template(manifest)?.get("spec").filter(|spec| spec.as_map().is_some())
}

pub fn containers(spec: &Node) -> impl Iterator<Item = &Node> {
    list(spec, "initContainers").iter().chain(list(spec, "containers"))
}

/// The items of the list under `key`. Empty if the field is absent or is not a list.
pub fn list<'a>(node: &'a Node, key: &str) -> &'a [Node] {
    node.get(key).map_or(&[], Node::items)
}

/// All that a dotted path such as `spec.ports.name` leads to. A list on the way, or at the end, stands for its items.
pub fn all_at<'a>(root: &'a Node, path: &str) -> Vec<&'a Node> {
    let mut nodes = vec![root];
    for key in path.split('.') {
        let values = nodes.iter().filter_map(|node| node.get(key)).filter(|value| !value.is_null());
        nodes = values
            .flat_map(|value| if value.as_list().is_some() { value.items() } else { std::slice::from_ref(value) })
            .collect();
    }
    nodes
}

/// The fields of `valueFrom` that name a key, with the kind that holds it.
pub const KEY_SOURCES: [(&str, &str); 2] = [("ConfigMap", "configMapKeyRef"), ("Secret", "secretKeyRef")];

/// A pod's use of another object by name, with the keys that it reads there.
pub struct Reference<'a> {
    pub kind: &'static str,
    pub name: &'a Node,
    pub keys: Vec<&'a Node>,
    pub is_optional: bool,
}

impl<'a> Reference<'a> {
    /// `None` if `source` has no name under `name_key`.
    pub fn new(kind: &'static str, source: &'a Node, name_key: &str) -> Option<Self> {
        let name = source.get(name_key).filter(|name| name.as_str().is_some_and(|name| !name.is_empty()))?;
        let keys = std::iter::once(source).chain(list(source, "items")).filter_map(|holder| holder.get("key"));
        Some(Self { kind, name, keys: keys.collect(), is_optional: source.text_at(&["optional"]) == "true" })
    }
}

/// The pod's ServiceAccount, and the ConfigMaps and Secrets that the pod reads. Image pull secrets are left out,
/// because a pod can start without them.
pub fn references<'a>(manifest: &'a Manifest) -> Vec<Reference<'a>> {
    let (Some(pod), mut found) = (spec(manifest), Vec::new()) else { return Vec::new() };
    let mut add = |kind, source: Option<&'a Node>, name_key: &str| {
        found.extend(source.and_then(|source| Reference::new(kind, source, name_key)));
    };
    let is_old = pod.text_at(&["serviceAccountName"]).is_empty();
    add("ServiceAccount", Some(pod), if is_old { "serviceAccount" } else { "serviceAccountName" });
    for container in containers(pod) {
        for source in list(container, "envFrom") {
            add("ConfigMap", source.get("configMapRef"), "name");
            add("Secret", source.get("secretRef"), "name");
        }
        for variable in list(container, "env") {
            KEY_SOURCES.into_iter().for_each(|(kind, key)| add(kind, variable.at(&["valueFrom", key]), "name"));
        }
    }
    for volume in list(pod, "volumes") {
        add("ConfigMap", volume.get("configMap"), "name");
        add("Secret", volume.get("secret"), "secretName");
        for source in volume.get("projected").map_or(&[][..], |projected| list(projected, "sources")) {
            add("ConfigMap", source.get("configMap"), "name");
            add("Secret", source.get("secret"), "name");
        }
    }
    found
}
