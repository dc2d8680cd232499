//! `unit-collision`

use super::Rule;
use super::inventory::{Inventory, Product};
use super::subject::Subject;
use crate::kube::Manifest;
use crate::render::Rendered;
use crate::yaml::Node;

/// `blames_both` is for a run on some units only, where the later of the two may not be among them.
pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>, blames_both: bool) {
    let own = Product { unit: subject.unit, manifest: subject.manifest };
    let Some(producers) = inventory.get(inventory.identity(own.unit, own.manifest)) else { return };
    let Some(rival) = producers.rival else { return };
    let candidates = std::iter::once(producers.first).chain(blames_both.then_some(rival));
    let Some(other) = candidates.into_iter().find(|other| are_rivals(own, *other)) else { return };
    let name = &other.unit.unit.name;
    let differing = first_difference(subject.root, &other.manifest.node);
    let place = match subject.trace.path(differing) {
        path if path.is_empty() => "their top-level fields".to_owned(),
        path => format!("`{path}`"),
    };
    let message = format!("the unit `{name}` produces this object too, and the two differ in {place}");
    let finding = Rule::UnitCollision
        .error(subject.manifest.span(), message)
        .with_related(subject.key_span(differing), "they differ here")
        .with_related(other.manifest.span(), "the other object")
        .with_related(other.unit.unit.span, "the other unit")
        .with_help("each unit would undo the other's change; rename one object, or keep it in one unit only");
    subject.report_on(subject.root.at(&["metadata", "name"]).unwrap_or(subject.root), finding);
}

pub fn are_rivals(one: Product, other: Product) -> bool {
    fn key(rendered: &Rendered) -> [&str; 2] {
        [&rendered.unit.namespace, &rendered.unit.name]
    }
    key(one.unit) != key(other.unit)
        && one.manifest.text != other.manifest.text
        && !is_shared(one.manifest)
        && !is_shared(other.manifest)
}

/// Whether the object tells Flux that it has other owners.
fn is_shared(manifest: &Manifest) -> bool {
    ["annotations", "labels"].into_iter().any(|field| {
        let policy = manifest.node.text_at(&["metadata", field, "kustomize.toolkit.fluxcd.io/ssa"]);
        ["merge", "IfNotPresent", "Ignore"].iter().any(|shared| policy.eq_ignore_ascii_case(shared))
    })
}

/// The innermost node of `own` that holds the first difference.
fn first_difference<'a>(own: &'a Node, other: &Node) -> &'a Node {
    let index = other.as_map().map(|map| map.index());
    let entries = own.entries().iter().map(|entry| (&entry.value, index.as_ref().and_then(|map| map.get(&entry.key))));
    let items = own.items().iter().enumerate().map(|(at, item)| (item, other.items().get(at)));
    match entries.chain(items).find(|(own, other)| Some(*own) != *other) {
        Some((own, Some(other))) => first_difference(own, other),
        Some((own, None)) => own,
        None => own,
    }
}
