//! What particular kinds of object mean for an effect: data, definitions, and the inputs of Jobs.

use std::collections::BTreeSet;

use super::Trees;
use crate::commands::diff::pairing::{Object, Pair};
use crate::controllers::units;
use crate::data::cel;
use crate::data::kube::{DATA_FIELDS, Id, Identity, Manifest, pods};
use crate::data::yaml::Node;
use crate::engines::flux::{sops, unknown};
use crate::engines::secrecy::token;

/// Whether deleting the object deletes what no repository can bring back.
pub fn holds_data(Manifest { id, node, .. }: &Manifest) -> bool {
    match (id.group(), id.kind.as_str()) {
        ("", "PersistentVolumeClaim" | "Namespace") => true,
        ("", "PersistentVolume") => node.text_at(&["spec", "persistentVolumeReclaimPolicy"]) == "Delete",
        ("apps", "StatefulSet") => {
            node.text_at(&["spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"]) == "Delete"
                && node.at(&["spec", "volumeClaimTemplates"]).is_some_and(|claims| !claims.is_empty())
        }
        _ => is_definition(id),
    }
}

/// The Namespace that the object is in. For an object in no namespace, the name is empty.
pub fn namespace_of(object: Object) -> Identity {
    let id = &object.manifest.id;
    Identity::new(&object.unit().target, "", "Namespace", "", if id.is_cluster_scoped { "" } else { &id.namespace })
}

pub fn is_definition(id: &Id) -> bool {
    id.is("apiextensions.k8s.io", "CustomResourceDefinition")
}

/// The fields whose `oldSelf` rules the change breaks.
pub fn broken_rules(definition: &Node, old: &Node, new: &Node) -> Vec<String> {
    let is_hidden = |text: &str| unknown::is_in(text) || sops::is_ciphertext(text);
    let paths = cel::broken_transitions(definition, old, new, is_hidden);
    paths.into_iter().map(|path| if path.is_empty() { ".".into() } else { path }).collect()
}

/// If the pair is a ConfigMap or Secret whose data changes, returns its identity and its name for messages.
pub fn changed_data(pair: &Pair, [old, new]: &Trees) -> Option<(Identity, String)> {
    let id = Some(&pair.latest().manifest.id).filter(|id| id.is("", "ConfigMap") || id.is_secret())?;
    let [before, after] = [old, new]
        .map(|side| side.as_ref().map(|node| DATA_FIELDS.map(|key| node.get(key).filter(|data| !data.is_empty()))));
    let name = token::masked(new.as_ref().or(old.as_ref())?.text_at(&["metadata", "name"]));
    (before != after).then(|| (pair.latest().identity(), format!("{}/{name}", id.kind)))
}

/// The objects that a Job reads when it starts. The Job is not run again when they change.
pub fn inputs_of_job(Object { rendered, manifest, .. }: Object) -> BTreeSet<Identity> {
    let mut references = if manifest.id.is("batch", "Job") { pods::references(manifest) } else { Vec::new() };
    references.retain(|input| !units::is_list_of_awaited_jobs(manifest, input.name.text()));
    let (cluster, namespace) = (&rendered.unit.target, manifest.id.effective_namespace());
    references.iter().map(|input| Identity::new(cluster, "", input.kind, namespace, input.name.text())).collect()
}
