//! A health check of a Kustomization that no object can ever satisfy.

use crate::base::typos::is_typo;
use crate::commands::check::Rule;
use crate::commands::check::inventory::{Inventory, Product};
use crate::commands::check::schema::{self, Schemas, Scope, split};
use crate::commands::check::subject::Subject;
use crate::data::kube::pods::list;
use crate::data::yaml::Node;
use crate::engines::flux;

/// The entries of `healthChecks` that Flux reads. With `wait`, it reads none.
pub fn of<'a>(group: &str, spec: &'a Node) -> &'a [Node] {
    if group == flux::API_GROUP && spec.text_at(&["wait"]) != "true" { list(spec, "healthChecks") } else { &[] }
}

/// Whether the health check names a namespaced kind but no namespace. Flux then looks for the object in no namespace:
/// it uses neither the unit's namespace nor `targetNamespace`.
pub fn lacks_namespace(check: &Node, schemas: &Schemas) -> bool {
    let group = check.get("apiVersion").map_or("apps", |version| split(version.text()).0);
    check.text_at(&["namespace"]).is_empty() && schemas.scope(group, check.text_at(&["kind"])) == Some(Scope::Namespace)
}

/// For a kind that has no schema: the check's `kind`, and an object of the kind that it is one typo away from.
fn mistyped_kind<'a>(check: &'a Node, inventory: &Inventory<'a>) -> Option<(&'a Node, Product<'a>)> {
    let kind = check.get("kind")?;
    Some((kind, kind_meant_by(split(check.get("apiVersion")?.text()).0, kind.text(), inventory)?))
}

pub fn kind_meant_by<'a>(group: &str, kind: &str, inventory: &Inventory<'a>) -> Option<Product<'a>> {
    if inventory.schemas.kind(group, kind).is_some() {
        return None;
    }
    let in_group = || inventory.kinds().iter().filter(|((own_group, _), _)| *own_group == group);
    if in_group().any(|((_, own), _)| *own == kind) {
        return None;
    }
    in_group().find(|((_, own), _)| is_typo(own, kind)).map(|(_, product)| *product)
}

pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>) {
    let schemas = inventory.schemas;
    let Some(spec) = subject.root.get("spec") else { return };
    for check in of(subject.manifest.id.group(), spec) {
        if let Some(mistake) = schema::mistake_in_check(check, schemas)
            && let Some(node) = check.get(mistake.field)
        {
            let message = format!("the health check cannot pass: {} has no such kind in that group", mistake.owner);
            subject.report_on(
                node,
                Rule::DanglingReference
                    .error(node.span, message)
                    .with_help(mistake.help)
                    .with_suggestion(mistake.suggestion),
            );
        } else if let Some((kind, meant)) = mistyped_kind(check, inventory) {
            let message = format!("the health check cannot pass: nothing here is of the kind {}", subject.quote(kind));
            let help = format!("did you mean `{}`?", meant.unit.view(meant.manifest).id().kind);
            subject.report_on(kind, Rule::DanglingReference.error(kind.span, message).with_help(help));
        } else if lacks_namespace(check, schemas)
            && let Some(name) = check.get("name")
        {
            let message = format!("the health check of {} cannot pass: it has no `namespace`", subject.quote(name));
            let help = "add it; Flux uses neither the unit's own namespace nor `targetNamespace` here";
            subject.report(Rule::DanglingReference.error(name.span, message).with_help(help));
        }
    }
}
