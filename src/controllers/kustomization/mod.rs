//! A Flux Kustomization, as kustomize-controller treats it. Its build and substitution are in `engines::flux`, since
//! the entries of a units file go through them too.

mod lifecycle;

use super::{Applier, Awaited, Description, Links, Material, Naming};
use crate::engines::flux::{API_GROUP, Spec};

const KIND: &str = "Kustomization";

pub const DESCRIPTION: Description = Description {
    group: API_GROUP,
    kind: KIND,
    applier: Applier::Flux,
    material: Material::Folder,
    naming: Naming::Plain,
    lifecycle: &lifecycle::KustomizeController,
};

pub fn links(spec: &Spec) -> Links<'_> {
    let awaited = spec.depends_on.iter();
    Links {
        source: Some(&spec.source),
        folder: Some(&spec.path),
        awaited: awaited
            .map(|other| Awaited { group: API_GROUP, kind: KIND, namespace: &other.namespace, name: &other.name })
            .collect(),
        kube_config: spec.kube_config_name(),
        destination: None,
    }
}
