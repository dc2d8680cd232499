//! Which changes the API server refuses to make to an existing object.

mod defaults;
mod storage;
mod workloads;

use std::collections::BTreeSet;

use self::defaults::without_defaults;
use super::fields;
use crate::data::kube::Id;
use crate::data::kube::dotted_path::{self, ListItems, PathPattern};
use crate::data::yaml::{Map, Node};

/// What the applier does with a Secret's `stringData`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StringData {
    /// `stringData` is sent as it is. The server moves it into `data`, where a key stays even after the applier stops
    /// sending it.
    Sent,
    /// Flux moves `stringData` into `data` itself (fluxcd/pkg, `ssa/normalize`), and so removes a key that it no longer
    /// has.
    Merged,
}

/// The paths of the immutable fields that differ.
pub fn violations(id: &Id, old: &Node, new: &Node, string_data: StringData) -> Vec<String> {
    let versions = Versions { id, old, new };
    let is_sealed = old.text_at(&["immutable"]) == "true";
    match (id.group(), id.kind.as_str()) {
        ("batch", "Job") => versions.job(),
        ("apps", "Deployment") => [versions.fixed(&["spec.selector"]), versions.strategy("strategy")].concat(),
        ("apps", "DaemonSet" | "ReplicaSet") => versions.fixed(&["spec.selector"]),
        ("apps", "StatefulSet") => {
            let fixed = ["spec.podManagementPolicy", "spec.selector", "spec.serviceName", "spec.volumeClaimTemplates"];
            [versions.fixed(&fixed), versions.strategy("updateStrategy")].concat()
        }
        ("apps", "ControllerRevision") => versions.fixed(&["data"]),
        ("", "Pod") => versions.pod(),
        ("", "Service") => versions.service(),
        ("", "ConfigMap") if is_sealed => versions.fixed(&["binaryData", "data", "immutable"]),
        ("", "Secret") if is_sealed => {
            [versions.secret_data(string_data), versions.fixed(&["immutable", "type"])].concat()
        }
        ("", "Secret") => versions.fixed(&["type"]),
        ("", "PersistentVolumeClaim") => versions.claim(),
        ("", "PersistentVolume") => versions.volume(),
        ("", "ResourceQuota") => versions.fixed_set("scopes", None),
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => versions.fixed(&["roleRef"]),
        ("storage.k8s.io", "StorageClass") => {
            versions.fixed(&["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"])
        }
        ("storage.k8s.io", "CSIDriver") => {
            [versions.fixed(&["spec.attachRequired"]), versions.fixed_set("volumeLifecycleModes", Some("Persistent"))]
                .concat()
        }
        ("storage.k8s.io", "VolumeAttributesClass") => versions.fixed(&["driverName", "parameters"]),
        ("storage.k8s.io", "CSIStorageCapacity") => versions.fixed(&["nodeTopology", "storageClassName"]),
        ("storage.k8s.io", "VolumeAttachment") | ("resource.k8s.io", "ResourceClaim" | "ResourceClaimTemplate") => {
            versions.fixed(&["spec"])
        }
        ("scheduling.k8s.io", "PriorityClass") => versions.fixed(&["preemptionPolicy", "value"]),
        ("networking.k8s.io", "IngressClass") => versions.fixed(&["spec.controller"]),
        ("node.k8s.io", "RuntimeClass") => versions.fixed(&["handler"]),
        ("discovery.k8s.io", "EndpointSlice") => versions.fixed(&["addressType"]),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            [versions.fixed(&["spec.names.kind", "spec.scope"]), versions.stored_version()].concat()
        }
        _ => Vec::new(),
    }
}

fn paths_where<const N: usize>(cases: [(bool, &str); N]) -> Vec<String> {
    cases.into_iter().filter(|(is_refused, _)| *is_refused).map(|(_, path)| path.into()).collect()
}

fn list_in_spec<'a>(object: &'a Node, key: &str) -> &'a [Node] {
    object.at(&["spec", key]).map_or(&[], Node::items)
}

/// An object before and after a change.
struct Versions<'a> {
    id: &'a Id,
    old: &'a Node,
    new: &'a Node,
}

impl Versions<'_> {
    fn fixed(&self, paths: &[&str]) -> Vec<String> {
        self.fixed_except(paths, &[])
    }

    fn fixed_except(&self, paths: &[&str], exceptions: &[&str]) -> Vec<String> {
        let [old, new] = [self.old, self.new].map(|object| {
            let mut object = without_defaults(object);
            let patterns = exceptions.iter().flat_map(|path| PathPattern::parse(path));
            patterns.for_each(|pattern| pattern.remove_from(&mut object, ListItems::Kept));
            object
        });
        let changed = fields::between(self.id, &old, &new).into_iter().map(|field| field.path);
        changed.filter(|changed| paths.iter().any(|fixed| dotted_path::is_within(changed, fixed))).collect()
    }

    /// The old and the new text of a field. The text is empty where the field is not set.
    fn texts(&self, keys: &[&str]) -> [&str; 2] {
        [self.old, self.new].map(|object| object.text_at(keys))
    }

    /// The old and the new value of a field. The value is `None` where the field is absent or null.
    fn nodes(&self, keys: &[&str]) -> [Option<&Node>; 2] {
        [self.old, self.new].map(|object| object.at(keys).filter(|node| !node.is_null()))
    }

    /// Checks two immutable fields of one map that the server fills in from each other. The field that the server
    /// filled in stays even after the written field is removed.
    fn twins(&self, map: &[&str], keys: [&str; 2]) -> Vec<String> {
        let values =
            keys.map(|key| self.nodes(&[map, &[key]].concat()).map(|node| node.filter(|node| !node.is_empty())));
        let [old, new] = [0, 1].map(|side| values[0][side].or(values[1][side]));
        let differs = if new.is_some() { old != new } else { values.iter().all(|[old, _]| old.is_some()) };
        let key = if values[0] == [None, None] { keys[1] } else { keys[0] };
        paths_where([(differs, &format!("{}.{key}", map.join(".")))])
    }

    /// Checks an immutable list whose order does not matter. An empty list counts as holding just `default`.
    fn fixed_set(&self, key: &str, default: Option<&str>) -> Vec<String> {
        let [old, new] = [self.old, self.new].map(|object| match list_in_spec(object, key) {
            [] => BTreeSet::from_iter(default),
            items => items.iter().map(Node::text).collect(),
        });
        paths_where([(old != new, &format!("spec.{key}"))])
    }

    fn spec(&self, key: &str) -> [&str; 2] {
        self.texts(&["spec", key])
    }

    fn service(&self) -> Vec<String> {
        let ([old_type, new_type], classes) = (self.spec("type"), self.spec("loadBalancerClass"));
        // An ExternalName Service has no address, so a Service that changes to or from that type may get any address.
        if [old_type, new_type].contains(&"ExternalName") {
            return Vec::new();
        }
        // A value that the server allocated is kept if the new version leaves it out.
        let moves = |[old, new]: [&str; 2]| !new.is_empty() && old != new;
        let addresses = self.spec("clusterIP");
        let families =
            [self.old, self.new].map(|service| list_in_spec(service, "ipFamilies").first().map_or("", Node::text));
        let stays_balancer = [old_type, new_type] == ["LoadBalancer"; 2];
        let keeps_health_port = stays_balancer && self.spec("externalTrafficPolicy") == ["Local"; 2];
        paths_where([
            (moves(addresses), "spec.clusterIP"),
            (addresses[0] == "None" && matches!(new_type, "NodePort" | "LoadBalancer"), "spec.type"),
            (!families[0].is_empty() && moves(families) && addresses[0] != "None", "spec.ipFamilies"),
            (stays_balancer && classes[0] != classes[1], "spec.loadBalancerClass"),
            (keeps_health_port && moves(self.spec("healthCheckNodePort")), "spec.healthCheckNodePort"),
        ])
    }

    /// Existing objects are stored in the old storage version, so the CRD must keep that version until they are
    /// migrated.
    fn stored_version(&self) -> Vec<String> {
        let [old, new] = [self.old, self.new].map(|definition| list_in_spec(definition, "versions"));
        let stored = old.iter().filter(|version| version.text_at(&["storage"]) == "true");
        let dropped = stored.filter(|stored| new.iter().all(|version| version.get("name") != stored.get("name")));
        dropped
            .map(|version| format!("spec.versions[{}]", dotted_path::condition("name", version.text_at(&["name"]))))
            .collect()
    }

    /// The server keeps one map for `data` and `stringData`.
    fn secret_data(&self, string_data: StringData) -> Vec<String> {
        let none = Map::default();
        let [old_data, old_strings, new_data, new_strings] =
            [(self.old, "data"), (self.old, "stringData"), (self.new, "data"), (self.new, "stringData")]
                .map(|(secret, field)| secret.get(field).and_then(Node::as_map).unwrap_or(&none));
        let [old, new] = [[old_strings, old_data], [new_strings, new_data]].map(|maps| maps.map(Map::index));
        let differs = |key: &&str| {
            let [old, new] = [&old, &new].map(|maps| maps.iter().find_map(|map| map.get(key)));
            old != new
        };
        let is_gone = |key: &&str| new.iter().all(|map| map.get(key).is_none());
        let in_data = new_data.keys().chain(old_data.keys().filter(is_gone)).filter(differs).map(|key| ("data", key));
        let gone_strings = old_strings.keys().filter(|key| string_data == StringData::Merged && is_gone(key));
        let located = |(field, key): (&str, &str)| {
            let mut path = field.to_owned();
            dotted_path::push_key(&mut path, key);
            path
        };
        in_data
            .chain(new_strings.keys().chain(gone_strings).filter(differs).map(|key| ("stringData", key)))
            .map(located)
            .collect()
    }
}
