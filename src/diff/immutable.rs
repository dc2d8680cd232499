//! Which changes the API server refuses to make to an existing object.

use super::defaults::without_defaults;
use super::fields;
use crate::kube::dotted_path::{self, ListItems, PathPattern};
use crate::kube::{Id, quantity};
use crate::yaml::{Map, Node};

/// What a Job may change while it is suspended and has never started.
const JOB_SCHEDULING: [&str; 6] = [
    "spec.template.metadata.annotations",
    "spec.template.metadata.labels",
    "spec.template.spec.affinity.nodeAffinity",
    "spec.template.spec.nodeSelector",
    "spec.template.spec.schedulingGates",
    "spec.template.spec.tolerations",
];
const POD_CHANGEABLE: [&str; 5] = [
    "spec.activeDeadlineSeconds",
    "spec.containers.*.image",
    "spec.initContainers.*.image",
    "spec.schedulingGates",
    "spec.tolerations",
];

/// The paths of the immutable fields that differ.
pub fn violations(id: &Id, old: &Node, new: &Node) -> Vec<String> {
    let versions = Versions { id, old, new };
    let is_sealed = old.text_at(&["immutable"]) == "true";
    match (id.group(), id.kind.as_str()) {
        ("batch", "Job") => versions.job(),
        ("apps", "Deployment" | "DaemonSet" | "ReplicaSet") => versions.fixed(&["spec.selector"]),
        ("apps", "StatefulSet") => versions.fixed(&[
            "spec.podManagementPolicy",
            "spec.selector",
            "spec.serviceName",
            "spec.volumeClaimTemplates",
        ]),
        ("", "Pod") => versions.fixed_except(&["spec"], &POD_CHANGEABLE),
        ("", "Service") => versions.service(),
        ("", "ConfigMap") if is_sealed => versions.fixed(&["binaryData", "data", "immutable"]),
        ("", "Secret") if is_sealed => [versions.secret_data(), versions.fixed(&["immutable", "type"])].concat(),
        ("", "Secret") => versions.fixed(&["type"]),
        ("", "PersistentVolumeClaim") => versions.claim(),
        ("", "PersistentVolume") => versions.volume(),
        ("", "ResourceQuota") => versions.fixed(&["spec.scopes"]),
        ("rbac.authorization.k8s.io", "RoleBinding" | "ClusterRoleBinding") => versions.fixed(&["roleRef"]),
        ("storage.k8s.io", "StorageClass") => {
            versions.fixed(&["parameters", "provisioner", "reclaimPolicy", "volumeBindingMode"])
        }
        ("storage.k8s.io", "CSIDriver") => versions.fixed(&["spec.attachRequired"]),
        ("scheduling.k8s.io", "PriorityClass") => versions.fixed(&["preemptionPolicy", "value"]),
        ("networking.k8s.io", "IngressClass") => versions.fixed(&["spec.controller"]),
        ("node.k8s.io", "RuntimeClass") => versions.fixed(&["handler"]),
        ("discovery.k8s.io", "EndpointSlice") => versions.fixed(&["addressType"]),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => versions.fixed(&["spec.names.kind", "spec.scope"]),
        _ => Vec::new(),
    }
}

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

    /// Old and new; empty where it is not set.
    fn spec(&self, key: &str) -> [&str; 2] {
        [self.old, self.new].map(|object| object.text_at(&["spec", key]))
    }

    fn job(&self) -> Vec<String> {
        let ([old, new], [old_parallelism, new_parallelism]) = (self.spec("completions"), self.spec("parallelism"));
        // It defaults to 1 only without `parallelism`, and a default stays once it is stored.
        let stored = if old.is_empty() && old_parallelism.is_empty() { "1" } else { old };
        let kept = if new.is_empty() && old.is_empty() { stored } else { new };
        let wanted = if kept.is_empty() && new_parallelism.is_empty() { "1" } else { kept };
        let parallelism = if new_parallelism.is_empty() { "1" } else { new_parallelism };
        let is_elastic = self.spec("completionMode")[1] == "Indexed" && wanted == parallelism;
        let fixed = [
            "spec.backoffLimitPerIndex",
            "spec.completionMode",
            "spec.managedBy",
            "spec.podFailurePolicy",
            "spec.selector",
            "spec.successPolicy",
            "spec.template",
        ];
        let mut found =
            self.fixed_except(&fixed, if self.spec("suspend")[0] == "true" { &JOB_SCHEDULING } else { &[] });
        found.extend((stored != wanted && !is_elastic).then(|| "spec.completions".into()));
        found
    }

    fn service(&self) -> Vec<String> {
        let ([old, new], classes) = (self.spec("clusterIP"), self.spec("loadBalancerClass"));
        // An address that is left out is kept, and an ExternalName has none.
        let moves = !new.is_empty() && old != new && !self.spec("type").contains(&"ExternalName");
        let changes_class = self.spec("type") == ["LoadBalancer"; 2] && classes[0] != classes[1];
        let found = [(moves, "spec.clusterIP"), (changes_class, "spec.loadBalancerClass")];
        found.into_iter().filter(|(is_refused, _)| *is_refused).map(|(_, path)| path.into()).collect()
    }

    /// A claim is taken to be bound, and its class to allow growth.
    fn claim(&self) -> Vec<String> {
        const SIZE: &str = "spec.resources.requests.storage";
        let mut exceptions = vec![SIZE, "spec.volumeAttributesClassName"];
        for (key, path) in [("storageClassName", "spec.storageClassName"), ("volumeName", "spec.volumeName")] {
            exceptions.extend(self.old.at(&["spec", key]).is_none_or(Node::is_null).then_some(path));
        }
        let size = |claim: &Node| quantity::thousandths(claim.text_at(&["spec", "resources", "requests", "storage"]));
        let mut found = self.fixed_except(&["spec"], &exceptions);
        found.extend(size(self.old).zip(size(self.new)).filter(|(old, new)| new < old).map(|_| SIZE.into()));
        found
    }

    fn volume(&self) -> Vec<String> {
        let mut exceptions = vec![
            "spec.accessModes",
            "spec.capacity",
            "spec.claimRef",
            "spec.csi.controllerExpandSecretRef",
            "spec.mountOptions",
            "spec.persistentVolumeReclaimPolicy",
            "spec.storageClassName",
            "spec.volumeAttributesClassName",
        ];
        exceptions.extend(self.old.at(&["spec", "nodeAffinity"]).is_none().then_some("spec.nodeAffinity"));
        self.fixed_except(&["spec"], &exceptions)
    }

    /// The server keeps one map, and keeps a key that leaves `stringData`.
    fn secret_data(&self) -> Vec<String> {
        let none = Map::default();
        let [old_data, old_strings, new_data, new_strings] =
            [(self.old, "data"), (self.old, "stringData"), (self.new, "data"), (self.new, "stringData")]
                .map(|(secret, field)| secret.get(field).and_then(Node::as_map).unwrap_or(&none));
        let [old, new] = [[old_strings, old_data], [new_strings, new_data]].map(|maps| maps.map(Map::index));
        let differs = |key: &&str| {
            let [old, new] = [&old, &new].map(|maps| maps.iter().find_map(|map| map.get(key)));
            old != new
        };
        let removed = old_data.keys().filter(|key| new.iter().all(|map| map.get(key).is_none()));
        let in_data = new_data.keys().chain(removed).filter(differs).map(|key| ("data", key));
        let located = |(field, key): (&str, &str)| {
            let mut path = field.to_owned();
            dotted_path::push_key(&mut path, key);
            path
        };
        in_data.chain(new_strings.keys().filter(differs).map(|key| ("stringData", key))).map(located).collect()
    }
}
