//! What a ResourceSet is to the layers above, and when the Flux operator applies, keeps and deletes an object.

use super::{API_GROUP, Spec};
use crate::controllers::lifecycle::{Definition, Lifecycle, Mark, Presence, Removal};
use crate::controllers::{Applier, Awaited, Description, Links, Material, Naming};
use crate::data::yaml::Node;

const NO_RECONCILE: Mark = Mark { key: "fluxcd.controlplane.io/reconcile", value: "disabled" };
const NO_PRUNE: Mark = Mark { key: "fluxcd.controlplane.io/prune", value: "disabled" };
const FORCE: Mark = Mark { key: "fluxcd.controlplane.io/force", value: "enabled" };

pub const DESCRIPTION: Description = Description {
    group: API_GROUP,
    kind: "ResourceSet",
    applier: Applier::Flux,
    material: Material::InlineTemplates,
    naming: Naming::WithKind,
    lifecycle: &FluxOperator,
};

/// A ResourceSet can wait for an object of any kind.
pub fn links(spec: &Spec) -> Links<'_> {
    let awaited = spec.depends_on.iter().map(|other| Awaited {
        group: other.api_version.split('/').next().unwrap_or_default(),
        kind: &other.kind,
        namespace: &other.namespace,
        name: &other.name,
    });
    Links { awaited: awaited.collect(), ..Links::default() }
}

struct FluxOperator;

/// The operator has no `suspend` field, and reads an annotation or label on the ResourceSet instead.
fn suspension(unit: Definition) -> Option<String> {
    Mark::first_on(unit.object?, &[NO_RECONCILE])
}

impl Lifecycle for FluxOperator {
    fn skips(&self, unit: Definition, _: &Node, _: Presence) -> Option<String> {
        suspension(unit)
    }

    fn keeps(&self, unit: Definition, object: &Node, _: Removal) -> Option<String> {
        suspension(unit).or_else(|| Mark::first_on(object, &[NO_PRUNE]))
    }

    fn forces(&self, unit: Definition, versions: [&Node; 2]) -> bool {
        versions.into_iter().chain(unit.object).any(|object| Mark::first_on(object, &[FORCE]).is_some())
    }

    fn ignore_rules<'a>(&self, _: Definition<'a>) -> Option<&'a Node> {
        None
    }

    /// Always false, since the definition itself holds the templates.
    fn reads_same_files(&self, _: Definition, _: Definition) -> bool {
        false
    }
}
