//! `deprecated-api`

use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::Rule;
use crate::commands::check::schema::{Origin, Schemas, split};
use crate::commands::check::subject::Subject;
use crate::data::kube::{crd, flux_kinds};
use crate::data::yaml::Node;

pub fn check(subject: &Subject, schemas: &Schemas) {
    let Some(version) = schemas.version(&subject.manifest.id) else { return };
    let (id, shown) = (&subject.manifest.id, || subject.view.id());
    let warning = |fate: String| -> Diagnostic {
        let message = format!("`{}` in `{}` {fate}", shown().kind, shown().api_version);
        Rule::DeprecatedApi.warning(subject.root.get("apiVersion").map_or(Span::NONE, |node| node.span), message)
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
