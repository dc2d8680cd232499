//! `dropped-object`

use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::yaml::Node;
use crate::engines::flux;

/// Flux silently leaves these objects out, in `ReadObjects` of its `ssa/utils`.
pub fn check(subject: &Subject) {
    if !subject.is_applied_by_flux() {
        return;
    }
    let name = subject.root.at(&["metadata", "name"]).and_then(Node::as_str);
    let (reason, help) = if subject.manifest.id.is("kustomize.config.k8s.io", "Kustomization") {
        (
            "is a kustomization of kustomize's",
            format!("name the file kustomization.yaml; Flux's own kind is in `{}/v1`", flux::API_GROUP),
        )
    } else if name.is_none_or(str::is_empty) {
        ("has no name that is a string", "give it one; put a number in quotes".into())
    } else {
        return;
    };
    let message = format!("Flux drops this object, since it {reason}");
    subject.report(Rule::DroppedObject.error(subject.manifest.span(), message).with_help(help));
}
