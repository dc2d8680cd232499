//! The kinds that a run knows, and the rule `schema`, which checks objects against them.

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

pub use catalog::{Origin, Schemas, Scope, split};
pub use given::GivenSchemas;
pub use kinds::mistake_in_check;
pub use types::Type;

use super::Rule;
use super::subject::{Role, Subject};
use crate::base::budget::Account;
use crate::base::diag::Diagnostic;
use crate::data::yaml::Node;

/// Returns the nodes to which substitution gave a type that the schema refuses. `type-change` reports those.
pub fn check<'a>(subject: &Subject<'a>, schemas: &Schemas<'a>, account: &Account) -> Vec<&'a Node> {
    let id = &subject.manifest.id;
    let Some(version) = schemas.version(id) else {
        kinds::mistake(&id.api_version, &id.kind, schemas)
            .into_iter()
            .for_each(|mistake| kinds::report(subject, mistake));
        return walk::check(subject, schemas, &schemas.unknown_kind);
    };
    if matches!(version.origin, Origin::Kubernetes(..)) {
        workloads::check(subject);
        required::check(subject);
    }
    let before = subject.error_count();
    let mut retyped = walk::check(subject, schemas, version.shape());
    if let Origin::JsonSchema(schema) = version.origin {
        retyped.extend(schema.check(subject, account));
    }
    // The API server also skips the CEL rules while any type is wrong.
    if let Some(definition) = version.definition_with_rules()
        && subject.error_count() == before
        && retyped.is_empty()
        && subject.role == Role::Output
    {
        rules::check(subject, &schemas.validator, definition, account);
    }
    retyped
}

fn report(subject: &Subject, node: &Node, fault: &str, help: &str) {
    subject.report_on(node, finding_on(subject, node, fault, help));
}

fn finding_on(subject: &Subject, node: &Node, fault: &str, help: &str) -> Diagnostic {
    let message = match subject.view.path(node) {
        path if path.is_empty() => format!("the object {fault}"),
        path => format!("`{path}` {fault}"),
    };
    Rule::Schema.error(subject.place_of(node), message).with_help(help)
}

fn report_missing(subject: &Subject, holder: &Node, field: &str) {
    if subject.role == Role::Input {
        return;
    }
    let path = match subject.view.path(holder) {
        path if path.is_empty() => field.to_owned(),
        path => format!("{path}.{field}"),
    };
    let finding = Rule::Schema.error(subject.place_of(holder), format!("the required field `{path}` is missing"));
    subject.report(finding.with_help("add it"));
}
