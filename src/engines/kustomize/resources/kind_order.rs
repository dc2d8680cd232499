//! kustomize's legacy order of objects.

use crate::data::kube::{Gvk, Id};

const FIRST: [&str; 22] = [
    "Namespace",
    "ResourceQuota",
    "StorageClass",
    "CustomResourceDefinition",
    "ServiceAccount",
    "PodSecurityPolicy",
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "ConfigMap",
    "Secret",
    "Endpoints",
    "Service",
    "LimitRange",
    "PriorityClass",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "Deployment",
    "StatefulSet",
    "CronJob",
    "PodDisruptionBudget",
];
const LAST: [&str; 2] = ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"];

/// The kinds that go before and after all others, each list in order.
pub struct KindOrder<'a> {
    pub first: &'a [&'a str],
    pub last: &'a [&'a str],
}

impl KindOrder<'_> {
    pub const DEFAULT: KindOrder<'static> = KindOrder { first: &FIRST, last: &LAST };

    fn rank(&self, kind: &str) -> isize {
        let position = |kinds: &[&str]| kinds.iter().rposition(|listed| *listed == kind).map(|at| at as isize);
        let first = || position(self.first).map(|at| at - self.first.len() as isize);
        position(self.last).map(|at| at + 1).or_else(first).unwrap_or(0)
    }

    /// Objects sort by this key.
    pub fn key(&self, id: &Id) -> impl Ord + Send + use<> {
        // The core Namespace goes before kinds called Namespace in other groups, provided that the order lists that
        // kind.
        let leads = id.is("", "Namespace") && self.rank("Namespace") != 0;
        let group = if leads { "" } else { or(id.group(), "~G") };
        // The NUL makes the group, version and kind compare first, before the namespace and name.
        let parts = [group, "_", or(id.version(), "~V"), "_", &id.kind, "\0", or(&id.namespace, "~X"), "|", &id.name];
        (self.rank(&id.kind), parts.concat())
    }

    /// Tables of fields sort by this key.
    pub fn gvk_key(&self, gvk: &Gvk) -> impl Ord + use<> {
        (self.rank(&gvk.kind), [or(&gvk.group, "~G"), or(&gvk.version, "~V"), or(&gvk.kind, "~K")].join("_"))
    }
}

fn or<'a>(text: &'a str, fallback: &'a str) -> &'a str {
    if text.is_empty() { fallback } else { text }
}
