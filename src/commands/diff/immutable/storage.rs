//! Volumes, and claims on them.

use super::Versions;
use crate::data::kube::quantity;
use crate::data::yaml::Node;

impl Versions<'_> {
    /// Checks a PersistentVolumeClaim. The claim is assumed to be bound, and its StorageClass to allow expansion.
    pub(super) fn claim(&self) -> Vec<String> {
        const SIZE: &str = "spec.resources.requests.storage";
        let mut exceptions = vec![SIZE, "spec.dataSource", "spec.dataSourceRef", "spec.volumeAttributesClassName"];
        for (key, path) in [("storageClassName", "spec.storageClassName"), ("volumeName", "spec.volumeName")] {
            exceptions.extend(self.nodes(&["spec", key])[0].is_none().then_some(path));
        }
        let size = |claim: &Node| quantity::thousandths(claim.text_at(&["spec", "resources", "requests", "storage"]));
        let mut found = self.fixed_except(&["spec"], &exceptions);
        found.extend(self.twins(&["spec"], ["dataSourceRef", "dataSource"]));
        found.extend(size(self.old).zip(size(self.new)).filter(|(old, new)| new < old).map(|_| SIZE.into()));
        found
    }

    pub(super) fn volume(&self) -> Vec<String> {
        let mut exceptions = vec![
            "spec.accessModes",
            "spec.capacity",
            "spec.claimRef",
            "spec.mountOptions",
            "spec.persistentVolumeReclaimPolicy",
            "spec.storageClassName",
        ];
        let is_set = |path: &str| self.nodes(&path.split('.').collect::<Vec<_>>()).map(|node| node.is_some());
        // The first two fields may be set once. `volumeAttributesClassName` may change freely, but may not be removed.
        exceptions.extend(
            ["spec.nodeAffinity", "spec.csi.controllerExpandSecretRef"].into_iter().filter(|path| !is_set(path)[0]),
        );
        exceptions.extend(Some("spec.volumeAttributesClassName").filter(|path| is_set(path)[1]));
        self.fixed_except(&["spec"], &exceptions)
    }
}
