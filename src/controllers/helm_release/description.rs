//! What a HelmRelease is to the layers above, and when helm-controller applies, keeps and deletes an object.

use super::objects::{HOOK, RELEASE_NAME};
use super::{API_GROUP, Spec};
use crate::controllers::lifecycle::{Definition, Lifecycle, Mark, Presence, Removal, suspension};
use crate::controllers::{Applier, Awaited, Description, Links, Material, Naming};
use crate::data::yaml::Node;
use crate::engines::helm::Role;

const KIND: &str = "HelmRelease";
const KEEP: Mark = Mark { key: "helm.sh/resource-policy", value: "keep" };

pub const DESCRIPTION: Description = Description {
    group: API_GROUP,
    kind: KIND,
    applier: Applier::Helm,
    material: Material::Chart,
    naming: Naming::WithKind,
    lifecycle: &HelmController,
};

pub fn links(spec: &Spec) -> Links<'_> {
    let awaited = spec.depends_on.iter();
    let kube_config = spec.kube_config.0.iter().flat_map(Node::children).find_map(|reference| reference.get("name"));
    Links {
        source: None,
        folder: None,
        awaited: awaited
            .map(|other| Awaited { group: API_GROUP, kind: KIND, namespace: &other.namespace, name: &other.name })
            .collect(),
        kube_config: kube_config.map(Node::text),
        destination: None,
    }
}

struct HelmController;

impl Lifecycle for HelmController {
    fn skips(&self, unit: Definition, _: &Node, _: Presence) -> Option<String> {
        suspension(unit)
    }

    /// Helm reads the annotation only, and no label. An uninstall ignores its case and spaces
    /// (`pkg/action/resource_policy.go`), but an upgrade does not (`pkg/kube/client.go`).
    fn keeps(&self, unit: Definition, object: &Node, removal: Removal) -> Option<String> {
        let policy = object.text_at(&["metadata", "annotations", KEEP.key]);
        let is_kept = match removal {
            Removal::Pruned => policy == KEEP.value,
            Removal::WithUnit => policy.trim().eq_ignore_ascii_case(KEEP.value),
        };
        suspension(unit).or_else(|| is_kept.then(|| KEEP.to_string()))
    }

    /// Always false: `upgrade.force` replaces an object with a PUT, and the server refuses an immutable change in a PUT
    /// too.
    fn forces(&self, _: Definition, _: [&Node; 2]) -> bool {
        false
    }

    fn ignore_rules<'a>(&self, _: Definition<'a>) -> Option<&'a Node> {
        None
    }

    fn role_of(&self, object: &Node) -> Role {
        let annotation = |key| object.at(&["metadata", "annotations", key]);
        match annotation(HOOK) {
            // Helm annotates every other object with its release's name.
            None if annotation(RELEASE_NAME).is_none() => Role::Crd,
            None => Role::Resource,
            Some(events) if events.text().contains("test") => Role::Test,
            Some(_) => Role::Hook,
        }
    }

    /// Always false, since the values in the definition decide the objects.
    fn reads_same_files(&self, _: Definition, _: Definition) -> bool {
        false
    }
}
