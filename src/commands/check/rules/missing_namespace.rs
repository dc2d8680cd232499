//! `missing-namespace`

use crate::commands::check::Rule;
use crate::commands::check::schema::{Schemas, Scope};
use crate::commands::check::subject::Subject;

pub fn check(subject: &Subject, schemas: &Schemas) {
    let id = &subject.manifest.id;
    if subject.is_applied_by_flux()
        && id.namespace.is_empty()
        && schemas.scope(id.group(), &id.kind) == Some(Scope::Namespace)
    {
        let span = subject.root.at(&["metadata", "namespace"]).map_or(subject.manifest.span(), |empty| empty.span);
        let finding = Rule::MissingNamespace.error(span, "the object has no namespace, and Flux gives it none");
        let help = "set `metadata.namespace`, `namespace` in the kustomization, or `targetNamespace` in the unit";
        subject.report(finding.with_help(help));
    }
}
