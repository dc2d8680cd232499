//! `unit-collision`

use crate::commands::check::Rule;
use crate::commands::check::inventory::{Inventory, Product};
use crate::commands::check::subject::Subject;
use crate::data::yaml::Node;
use crate::engines::helm::Role;

/// Which of two colliding objects gets the finding.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Blame {
    Later,
    /// Both objects get it. This is for a run on some units only, where the later object's unit may not be selected.
    Both,
}

pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>, blame: Blame) {
    let product = Product { unit: subject.unit, manifest: subject.manifest };
    let Some(producers) = inventory.get(&inventory.identity(product)) else { return };
    let Some(colliding) = producers.colliding else { return };
    let mut candidates = std::iter::once(producers.first).chain((blame == Blame::Both).then_some(colliding));
    let Some(other) = candidates.find(|other| collide(product, *other)) else { return };
    let name = &other.unit.unit.label;
    let differing = first_difference(subject.root, &other.manifest.node);
    let place = match subject.view.path(differing) {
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

/// Whether two objects that have one identity would overwrite each other.
pub fn collide(one: Product, other: Product) -> bool {
    one.unit.unit.key != other.unit.unit.key
        && one.manifest.text != other.manifest.text
        && !is_shared(one)
        && !is_shared(other)
}

/// Whether the object tells Flux that it has other owners, or is a CRD, hook or test that Helm does not own.
fn is_shared(Product { unit, manifest }: Product) -> bool {
    if unit.role_of(manifest) != Role::Resource || unit.unit.is_applied_by_hand() {
        return true;
    }
    ["annotations", "labels"].into_iter().any(|field| {
        let policy = manifest.node.text_at(&["metadata", field, "kustomize.toolkit.fluxcd.io/ssa"]);
        ["merge", "IfNotPresent", "Ignore"].iter().any(|shared| policy.eq_ignore_ascii_case(shared))
    })
}

/// The innermost node of `node` that holds the first difference.
fn first_difference<'a>(node: &'a Node, other: &Node) -> &'a Node {
    let index = other.as_map().map(|map| map.index());
    let entries = node.entries().iter().map(|entry| (&entry.value, index.as_ref().and_then(|map| map.get(&entry.key))));
    let items = node.items().iter().enumerate().map(|(at, item)| (item, other.items().get(at)));
    match entries.chain(items).find(|(node, other)| Some(*node) != *other) {
        Some((node, Some(other))) => first_difference(node, other),
        Some((node, None)) => node,
        None => node,
    }
}
