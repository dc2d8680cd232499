//! Whether the cluster has an object's kind in that version.

use super::catalog::{Origin, Schemas, split};
use crate::base::diag::{Span, Suggestion, closest};
use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;
use crate::data::kube::{ServedKind, flux_kinds};
use crate::data::yaml::Node;

/// A kind or a version that does not exist, in a case where the run would know it if it did.
pub struct Mistake<'a> {
    /// `apiVersion` or `kind`.
    pub field: &'static str,
    /// What would define the kind or version, such as "the CRD" or "Flux".
    pub owner: String,
    pub help: String,
    pub suggestion: Option<Suggestion>,
    crd: Option<&'a Node>,
}

fn span_of(subject: &Subject, field: &str) -> Span {
    subject.root.get(field).map_or(Span::NONE, |node| node.span)
}

pub fn report(subject: &Subject, Mistake { field, owner, help, suggestion, crd }: Mistake) {
    let (shown, id) = (subject.view.id(), &subject.manifest.id);
    let message = match (crd, field) {
        (Some(_), "apiVersion") => format!("the CRD does not serve `{}`", shown.api_version),
        _ => format!("{owner} has no `{}` in `{}`", shown.kind, shown.api_version),
    };
    let finding = Rule::Schema.error(span_of(subject, field), message);
    let versions = crd.and_then(|crd| crd.at(&["spec", "versions"])).map_or(Span::NONE, |versions| versions.span);
    let finding = if shown.kind == id.kind { finding.with_help(help).with_suggestion(suggestion) } else { finding };
    subject.report(if versions.is_none() { finding } else { finding.with_related(versions, "its versions") });
}

/// Judges a kind and version that `schemas` does not have. The kind may be custom or newer than the tables, so only a
/// likely typo is reported.
pub fn mistake<'a>(api_version: &str, kind: &str, schemas: &Schemas<'a>) -> Option<Mistake<'a>> {
    let (group, _) = split(api_version);
    let kubernetes = || format!("Kubernetes {}", schemas.kube_version);
    let wrong = |field, owner, help| Some(Mistake { field, owner, help, suggestion: None, crd: None });
    let versions = schemas.kind(group, kind).map_or(&[][..], |kind| &kind.versions);
    match versions.first().map(|version| &version.origin) {
        Some(Origin::Crd { crd, .. }) => {
            let help = "use a version that it serves".into();
            return Some(Mistake {
                field: "apiVersion",
                owner: "the CRD".into(),
                help,
                suggestion: None,
                crd: Some(crd),
            });
        }
        Some(Origin::JsonSchema(_)) => return None,
        _ => {}
    }
    let built_in = || ServedKind::all().map(|own| (own.api_version, own.kind));
    let of_flux = || flux_kinds().map(|own| (own.api_version, own.kind));
    // The group of a custom resource has a dot.
    let is_ours = !group.contains('.') || built_in().chain(of_flux()).any(|(own, _)| split(own).0 == group);
    let is_meant = |(own, own_kind): &(&str, &str)| {
        *own_kind == kind && (is_ours || strsim::osa_distance(split(own).0, group) <= 3)
    };
    let served = schemas.kube_version.kinds().map(|own| (own.api_version, own.kind)).filter(is_meant);
    let current = flux_kinds().filter(|own| own.removed_in.is_none()).map(|own| (own.api_version, own.kind));
    let mut meant: Vec<_> = served.chain(current.filter(is_meant)).map(|(own, _)| own).collect();
    meant.sort_by_key(|own| split(own).0 == group);
    let owner_of = |api_version: &str| if api_version.contains("fluxcd") { "Flux".into() } else { kubernetes() };
    if let Some(own) = meant.last() {
        return wrong("apiVersion", owner_of(own), format!("use `{own}`"));
    }
    if let Some(own) = ServedKind::all().find(|own| (own.api_version, own.kind) == (api_version, kind)) {
        let help = format!("only {} to {} have it; see --kube-version", own.releases.start(), own.releases.end());
        return wrong("apiVersion", kubernetes(), help);
    }
    // One group's CRDs may come from several places, and `TCPRoute` is no typo for `TLSRoute`.
    let is_near = |own: &&str| is_ours || strsim::osa_distance(&own.to_lowercase(), &kind.to_lowercase()) <= 1;
    match closest(kind, schemas.kinds_in(group).map(|(name, _)| name)).filter(is_near) {
        Some(near) => {
            let owner = if is_ours { owner_of(api_version) } else { "the cluster".into() };
            let suggestion = Suggestion::new(kind, near);
            Some(Mistake {
                field: "kind",
                owner,
                help: suggestion.to_string(),
                suggestion: Some(suggestion),
                crd: None,
            })
        }
        None if kind == "PodSecurityPolicy" => {
            wrong("kind", kubernetes(), "it was removed; use Pod Security labels".into())
        }
        // Flux drops a `Kustomization` before the server sees it.
        None if group == "kustomize.config.k8s.io" && kind != "Kustomization" => {
            wrong("kind", kubernetes(), "this file is for kustomize itself, and is no resource".into())
        }
        None => None,
    }
}

/// Like [`mistake`], for an item of `healthChecks`, whose kind Flux looks up by its group alone.
pub fn mistake_in_check<'a>(check: &Node, schemas: &Schemas<'a>) -> Option<Mistake<'a>> {
    let (api_version, kind) = (check.get("apiVersion")?.text(), check.text_at(&["kind"]));
    if schemas.kind(split(api_version).0, kind).is_some() { None } else { mistake(api_version, kind, schemas) }
}
