//! Whether the cluster has an object's kind, in that version, and will keep it.

use super::catalog::{Origin, Schemas, Version, split};
use crate::check::Rule;
use crate::check::subject::Subject;
use crate::diag::{Diagnostic, Span, closest};
use crate::kube::{ServedKind, crd, flux_kinds};
use crate::yaml::Node;

/// A kind or a version that nothing defines, although something here would.
pub struct Mistake<'a> {
    /// `apiVersion` or `kind`.
    pub field: &'static str,
    /// Who would define it.
    pub owner: String,
    pub help: String,
    crd: Option<&'a Node>,
}

fn span_of(subject: &Subject, field: &str) -> Span {
    subject.root.get(field).map_or(Span::NONE, |node| node.span)
}

pub fn report(subject: &Subject, Mistake { field, owner, help, crd }: Mistake) {
    let (shown, id) = (subject.view.id(), &subject.manifest.id);
    let message = match (crd, field) {
        (Some(_), "apiVersion") => format!("the CRD does not serve `{}`", shown.api_version),
        _ => format!("{owner} has no `{}` in `{}`", shown.kind, shown.api_version),
    };
    let finding = Rule::Schema.error(span_of(subject, field), message);
    let versions = crd.and_then(|crd| crd.at(&["spec", "versions"])).map_or(Span::NONE, |versions| versions.span);
    let finding = finding.with_optional_help((shown.kind == id.kind).then_some(help));
    subject.report(if versions.is_none() { finding } else { finding.with_related(versions, "its versions") });
}

/// For a kind and version that `schemas` does not have. It may be a custom or a newer one, so only a slip is certain.
pub fn mistake<'a>(api_version: &str, kind: &str, schemas: &Schemas<'a>) -> Option<Mistake<'a>> {
    let (group, _) = split(api_version);
    let kubernetes = || format!("Kubernetes {}", schemas.kube_version);
    let wrong = |field, owner, help| Some(Mistake { field, owner, help, crd: None });
    let versions = schemas.kind(group, kind).map_or(&[][..], |kind| &kind.versions);
    match versions.first().map(|version| &version.origin) {
        Some(Origin::Crd { crd, .. }) => {
            let help = "use a version that it serves".into();
            return Some(Mistake { field: "apiVersion", owner: "the CRD".into(), help, crd: Some(crd) });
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
    // One group's CRDs may come from several places, and `TCPRoute` is no slip for `TLSRoute`.
    let is_near = |own: &&str| is_ours || strsim::osa_distance(&own.to_lowercase(), &kind.to_lowercase()) <= 1;
    match closest(kind, schemas.kinds_in(group).map(|(name, _)| name)).filter(is_near) {
        Some(near) => {
            let owner = if is_ours { owner_of(api_version) } else { "the cluster".into() };
            wrong("kind", owner, format!("did you mean `{near}`?"))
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

/// For an item of `healthChecks`, whose kind Flux looks up by its group alone.
pub fn mistake_in_check<'a>(check: &Node, schemas: &Schemas<'a>) -> Option<Mistake<'a>> {
    let (api_version, kind) = (check.get("apiVersion")?.text(), check.text_at(&["kind"]));
    if schemas.kind(split(api_version).0, kind).is_some() { None } else { mistake(api_version, kind, schemas) }
}

/// `deprecated-api`
pub fn check_deprecation(subject: &Subject, version: &Version, schemas: &Schemas) {
    let (id, shown) = (&subject.manifest.id, || subject.view.id());
    let warning = |fate: String| -> Diagnostic {
        let message = format!("`{}` in `{}` {fate}", shown().kind, shown().api_version);
        Rule::DeprecatedApi.warning(span_of(subject, "apiVersion"), message)
    };
    let is_sibling = |api_version: &str, kind: &str| id.is(split(api_version).0, kind);
    let advice = |newer: Option<&str>| Some(format!("move to `{}`", newer?));
    let finding = match &version.origin {
        Origin::Kubernetes(served, _) => match served.releases.end().next() {
            Some(removed_in) => {
                let newer = removed_in.kinds().filter(|own| is_sibling(own.api_version, own.kind)).last();
                let finding = warning(format!("is removed in Kubernetes {removed_in}"));
                finding.with_optional_help(advice(newer.map(|own| own.api_version)))
            }
            None if id.is("", "Endpoints") && "1.33".parse().is_ok_and(|since| schemas.kube_version >= since) => {
                warning("is deprecated since Kubernetes 1.33".into()).with_help("use an EndpointSlice")
            }
            None => return,
        },
        Origin::Flux(own) => {
            let Some(removed_in) = own.removed_in else { return };
            let newer = flux_kinds().find(|own| own.removed_in.is_none() && is_sibling(own.api_version, own.kind));
            let finding = warning(format!("is removed in Flux {removed_in}"));
            finding.with_optional_help(advice(newer.map(|own| own.api_version)))
        }
        Origin::Crd { version, .. } if crd::is_set(version, "deprecated") => {
            let own = version.get("deprecationWarning").map_or("move to a newer version", Node::text);
            warning("is deprecated".into()).with_help(own).with_related(version.span, "the CRD says so here")
        }
        Origin::Crd { .. } | Origin::JsonSchema(_) => return,
    };
    subject.report(finding);
}
