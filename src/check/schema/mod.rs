//! `schema` and `deprecated-api`

mod bounds;
mod catalog;
mod demands;
mod fields;
mod given;
mod json_schemas;
mod kinds;
mod required;
mod rules;
mod types;
mod walk;
mod workloads;

pub use catalog::{Schemas, Scope, split};
pub use given::GivenSchemas;
pub use kinds::mistake_in_check;

use super::Rule;
use super::subject::{Role, Subject};
use crate::diag::{Diagnostic, Span};
use crate::yaml::Node;
use catalog::Origin;

/// Returns what substitution made a value that the schema refuses, which is for `type-change`.
pub fn check<'a>(subject: &Subject<'a>, schemas: &Schemas<'a>) -> Vec<&'a Node> {
    let id = &subject.manifest.id;
    let Some(version) = schemas.version(id) else {
        kinds::mistake(&id.api_version, &id.kind, schemas)
            .into_iter()
            .for_each(|mistake| kinds::report(subject, mistake));
        return walk::check(subject, schemas, &schemas.unknown_kind);
    };
    kinds::check_deprecation(subject, version, schemas);
    if matches!(version.origin, Origin::Kubernetes(..)) {
        workloads::check(subject);
        required::check(subject);
    }
    let before = subject.error_count();
    let retyped = walk::check(subject, schemas, version.shape());
    // The server, too, leaves the rules out while the types are wrong.
    if let Some(definition) = version.definition_with_rules()
        && subject.error_count() == before
        && retyped.is_empty()
        && subject.role == Role::Output
    {
        rules::check(subject, &schemas.validator, definition);
    }
    retyped
}

fn report(subject: &Subject, node: &Node, fault: &str, help: &str) {
    subject.report_on(node, finding_on(subject, node, fault, help));
}

/// A map or a list starts on the line after its key, which says more.
fn place_of(subject: &Subject, node: &Node) -> Span {
    match node.as_scalar() {
        _ if std::ptr::eq(node, subject.root) => subject.manifest.span(),
        Some(_) => node.span,
        None => subject.key_span(node),
    }
}

fn finding_on(subject: &Subject, node: &Node, fault: &str, help: &str) -> Diagnostic {
    let message = match subject.view.path(node) {
        path if path.is_empty() => format!("the object {fault}"),
        path => format!("`{path}` {fault}"),
    };
    Rule::Schema.error(place_of(subject, node), message).with_help(help)
}

fn report_missing(subject: &Subject, holder: &Node, field: &str) {
    if subject.role == Role::Input {
        return;
    }
    let path = match subject.view.path(holder) {
        path if path.is_empty() => field.to_owned(),
        path => format!("{path}.{field}"),
    };
    let finding = Rule::Schema.error(place_of(subject, holder), format!("the required field `{path}` is missing"));
    subject.report(finding.with_help("add it"));
}
