//! `hook-order`

use crate::commands::check::Rule;
use crate::commands::check::inventory::{Inventory, namespace_of};
use crate::commands::check::subject::{Subject, quote};
use crate::data::kube::{Identity, Manifest, pods};
use crate::engines::helm::Role;

/// The weight of a hook that Helm runs before it installs the release's other objects.
fn pre_install_weight(manifest: &Manifest) -> Option<i64> {
    let annotation = |key| manifest.node.text_at(&["metadata", "annotations", key]);
    let is_early = annotation("helm.sh/hook").split(',').any(|event| event.trim() == "pre-install");
    // Helm reads a weight that is no number as 0.
    is_early.then(|| annotation("helm.sh/hook-weight").parse().unwrap_or(0))
}

/// Helm waits for a Job or a Pod that is a hook, so such a hook blocks everything that comes after it.
pub fn check(subject: &Subject, inventory: &Inventory) {
    if !subject.unit.is_from_chart(subject.manifest) {
        return;
    }
    let id = &subject.manifest.id;
    let Some(weight) = pre_install_weight(subject.manifest) else { return };
    if !id.is("batch", "Job") && !id.is("", "Pod") {
        return;
    }
    let mut references = pods::references(subject.manifest);
    let claims =
        pods::spec(subject.manifest).map(|pod| pods::all_at(pod, "volumes.persistentVolumeClaim")).unwrap_or_default();
    references.extend(
        claims.into_iter().filter_map(|claim| pods::Reference::new("PersistentVolumeClaim", claim, "claimName")),
    );
    let mut reported = foldhash::HashSet::default();
    for reference in references.into_iter().filter(|reference| !reference.is_optional) {
        let wanted =
            Identity::new(&subject.unit.unit.target, "", reference.kind, namespace_of(id), reference.name.text());
        // A chart may make the object twice: once as a hook, and once to keep.
        let mut makers =
            subject.unit.manifests.iter().filter(|own| own.id.kind == wanted.kind && own.id.name == wanted.name);
        let Some(needed) = inventory.get(&wanted).map(|producers| producers.first) else { continue };
        // Within one weight, Helm goes by name. Under one name it makes a Job after the other kinds.
        let comes_first =
            |own: &Manifest| pre_install_weight(own).is_some_and(|its| (its, &own.id.name) <= (weight, &id.name));
        if needed.unit.unit.key != subject.unit.unit.key || makers.any(comes_first) || !reported.insert(wanted) {
            continue;
        }
        let when =
            if subject.unit.role_of(needed.manifest) == Role::Resource { "after its hooks" } else { "in a later hook" };
        let message = format!(
            "the installation hangs: the hook {} needs the {} {}, which the release makes {when}",
            quote(&subject.view.id().name),
            reference.kind,
            subject.quote(reference.name),
        );
        let help =
            "make that object a `pre-install` hook of a lower `helm.sh/hook-weight`, or run this one as `post-install`";
        let finding = Rule::HookOrder.warning(reference.name.span, message).with_help(help);
        subject.report(finding.with_related(needed.manifest.span(), "it is made here"));
    }
}
