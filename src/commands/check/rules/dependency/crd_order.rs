//! A custom resource that is applied before its CRD.

use crate::commands::check::Rule;
use crate::commands::check::inventory::Inventory;
use crate::commands::check::subject::Subject;
use crate::data::kube::Identity;

/// Flux applies a unit as a whole or not at all. So a custom resource without its CRD blocks even the HelmRelease in
/// the same unit that would install the CRD.
pub fn check(subject: &Subject, inventory: &Inventory) {
    if !subject.is_applied_by_flux() {
        return;
    }
    let own = &subject.unit.unit;
    let Some(name) = inventory.schemas.crd_name(&subject.manifest.id) else { return };
    let crd = Identity::new(&own.target, "apiextensions.k8s.io", "CustomResourceDefinition", "", name);
    let Some(maker) = inventory.get(&crd).map(|producers| &producers.first.unit.unit) else { return };
    let comes_later =
        maker.ancestry.parent.as_ref() == Some(&own.key) || maker.dependencies().any(|(key, _)| key == own.key);
    if comes_later && maker.key != own.key {
        let message = format!(
            "on a new cluster this unit fails: the CRD comes from `{}`, which is applied after it",
            maker.label
        );
        let finding =
            Rule::Dependency.warning(subject.manifest.span(), message).with_related(maker.span, "the CRD's unit");
        subject.report(finding.with_help("move the object to a unit that depends on the CRD's"));
    }
}
