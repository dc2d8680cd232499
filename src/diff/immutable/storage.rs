//! Volumes, and claims on them.

use super::Versions;
use crate::kube::quantity;
use crate::yaml::Node;

impl Versions<'_> {
    /// A claim is taken to be bound, and its class to allow growth.
    pub(super) fn claim(&self) -> Vec<String> {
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

    pub(super) fn volume(&self) -> Vec<String> {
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
}
