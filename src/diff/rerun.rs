//! What a Job reads when it starts. It is not run again when that changes.

use super::pairing::Identity;
use crate::kube::{Id, Manifest};
use crate::yaml::Node;

pub const DATA_FIELDS: [&str; 3] = ["data", "binaryData", "stringData"];

pub fn holds_data(id: &Id) -> bool {
    id.is("", "ConfigMap") || id.is_secret()
}

/// The ConfigMaps and Secrets that the pod mounts or takes variables from. None for anything but a Job.
pub fn inputs(job: &Manifest) -> Vec<Identity<'_>> {
    fn collect<'a>(node: &'a Node, namespace: &'a str, found: &mut Vec<Identity<'a>>) {
        for entry in node.entries() {
            let kind = match entry.key.as_str() {
                "configMap" | "configMapRef" | "configMapKeyRef" => "ConfigMap",
                "secret" | "secretRef" | "secretKeyRef" => "Secret",
                _ => continue,
            };
            let name = entry.value.get("name").or(entry.value.get("secretName"));
            found.extend(name.map(|name| ["", kind, namespace, name.text()]));
        }
        node.children().for_each(|child| collect(child, namespace, found));
    }
    let mut found = Vec::new();
    if let Some(pod) = job.node.at(&["spec", "template", "spec"]).filter(|_| job.id.is("batch", "Job")) {
        collect(pod, job.id.effective_namespace(), &mut found);
    }
    found.sort_unstable();
    found.dedup();
    found
}
