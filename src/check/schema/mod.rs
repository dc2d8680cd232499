//! `schema`

mod bounds;
mod catalog;
mod required;
mod types;
mod walk;
mod workloads;

pub use catalog::{Schemas, is_crd};

use super::Rule;
use super::subject::Subject;
use crate::diag::{Diagnostic, Span, closest};
use crate::yaml::Node;

/// Returns what substitution made something other than the string it must be, which is for `type-change`.
pub fn check<'a>(subject: &Subject<'a>, schemas: &Schemas<'a>) -> Vec<&'a Node> {
    let id = &subject.manifest.id;
    let kind = schemas.kind(id);
    let version = kind.and_then(|kind| kind.versions.iter().find(|version| version.name == id.version()));
    match (version, kind.and_then(|kind| kind.crd)) {
        (Some(_), None) => {
            workloads::check(subject);
            required::check(subject);
        }
        (Some(_), Some(_)) => {}
        (None, Some(crd)) => {
            let span = subject.root.get("apiVersion").map_or(Span::NONE, |node| node.span);
            let message = format!("the CRD does not serve `{}`", subject.view.id().api_version);
            let finding = Rule::Schema.error(span, message).with_help("use a version that it serves");
            subject.report(finding.with_related(crd.at(&["spec", "versions"]).unwrap_or(crd).span, "its versions"));
        }
        (None, None) => check_unknown_kind(subject, schemas),
    }
    let shape = version.map_or(&schemas.unknown_kind, |version| version.shape());
    walk::check(subject, schemas, shape)
}

/// A kind that nothing here defines may be a custom or a newer one. Only a slip for a built-in one is certain.
fn check_unknown_kind(subject: &Subject, schemas: &Schemas) {
    let (id, builtin) = (&subject.manifest.id, &schemas.builtin);
    // The group of a custom resource has a dot.
    if id.group().contains('.') && builtin.iter().all(|[group, ..]| *group != id.group()) {
        return;
    }
    let same_kind = || builtin.iter().rev().filter(|[.., kind]| id.kind == *kind);
    let siblings = builtin.iter().filter(|[group, version, _]| [*group, *version] == [id.group(), id.version()]);
    let (field, help) = match same_kind().find(|[group, ..]| *group == id.group()).or_else(|| same_kind().next()) {
        Some(["", version, _]) => ("apiVersion", format!("use `{version}`")),
        Some([group, version, _]) => ("apiVersion", format!("use `{group}/{version}`")),
        None => match closest(&id.kind, siblings.map(|[.., kind]| *kind)) {
            Some(kind) => ("kind", format!("did you mean `{kind}`?")),
            None if id.kind == "PodSecurityPolicy" => ("kind", "it was removed; use Pod Security labels".into()),
            None => return,
        },
    };
    let shown = subject.view.id();
    let message = format!("Kubernetes {} has no `{}` in `{}`", schemas.release, shown.kind, shown.api_version);
    let finding = Rule::Schema.error(subject.root.get(field).map_or(Span::NONE, |node| node.span), message);
    subject.report(finding.with_optional_help((shown.kind == id.kind).then_some(help)));
}

fn report(subject: &Subject, node: &Node, fault: &str, help: &str) {
    subject.report_on(node, finding_on(subject, node, fault, help));
}

fn finding_on(subject: &Subject, node: &Node, fault: &str, help: &str) -> Diagnostic {
    let span = if node.as_scalar().is_some() { node.span } else { subject.key_span(node) };
    let message = format!("`{}` {fault}", subject.view.path(node));
    Rule::Schema.error(span, message).with_help(help)
}

fn report_missing(subject: &Subject, holder: &Node, field: &str) {
    let (span, path) = match subject.view.path(holder) {
        path if path.is_empty() => (subject.manifest.span(), field.to_owned()),
        path => (subject.key_span(holder), format!("{path}.{field}")),
    };
    subject.report(Rule::Schema.error(span, format!("the required field `{path}` is missing")).with_help("add it"));
}
