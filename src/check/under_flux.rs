//! `missing-namespace`, `dropped-object`, `job-reruns` and `invalid-source`: what goes wrong only with Flux.

use super::Rule;
use super::references::SOURCES;
use super::schema::{self, Schemas, Scope};
use super::subject::Subject;
use crate::flux;
use crate::go::semver::Range;
use crate::kube::pods::list;
use crate::yaml::Node;

/// Whether Flux leaves the object out without a word, as `ReadObjects` in its `ssa/utils` does. Reports it if so.
pub fn is_dropped(subject: &Subject) -> bool {
    let (id, span) = (&subject.manifest.id, subject.manifest.span());
    let finding = if !subject.is_applied_by_flux() {
        return false;
    } else if id.api_version.is_empty() {
        Rule::DroppedObject.error(span, "Flux drops this object, since it has no `apiVersion`").with_help("add one")
    } else if id.is("kustomize.config.k8s.io", "Kustomization") {
        let help = format!(
            "name the file kustomization.yaml and list its folder; Flux's own kind is in `{}/v1`",
            flux::API_GROUP
        );
        Rule::DroppedObject
            .error(span, "Flux drops this object, since it is a kustomization of kustomize's")
            .with_help(help)
    } else {
        return false;
    };
    subject.report(finding);
    true
}

pub fn check(subject: &Subject, schemas: &Schemas) {
    let (id, root) = (&subject.manifest.id, subject.root);
    if id.group().ends_with(".fluxcd.io") {
        root.get("spec").into_iter().for_each(|spec| check_spec(subject, spec, schemas));
    }
    if !subject.is_applied_by_flux() {
        return;
    }
    if id.namespace.is_empty() && schemas.scope(id.group(), &id.kind) == Some(Scope::Namespace) {
        let span = root.at(&["metadata", "namespace"]).map_or(subject.manifest.span(), |empty| empty.span);
        let finding = Rule::MissingNamespace.error(span, "the object has no namespace, and Flux gives it none");
        subject.report(
            finding.with_help(
                "set `metadata.namespace`, `namespace` in the kustomization, or `targetNamespace` in the unit",
            ),
        );
    }
    if let Some(ttl) = root.at(&["spec", "ttlSecondsAfterFinished"]).filter(|ttl| !ttl.is_null())
        && id.is("batch", "Job")
        && root.text_at(&["metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile"]) != "disabled"
    {
        let finding =
            Rule::JobReruns.warning(ttl.span, "Kubernetes deletes the finished Job, and Flux then runs it again");
        subject.report(finding.with_help("remove `ttlSecondsAfterFinished`; to run it regularly, use a CronJob"));
    }
}

fn check_spec(subject: &Subject, spec: &Node, schemas: &Schemas) {
    let refuse = |node: &Node, fault: &str, help: &str| {
        let message = format!("`{}` {fault}", subject.view.path(node));
        subject.report_on(node, Rule::InvalidSource.error(node.span, message).with_help(help));
    };
    if let Some(url) = spec.get("url").filter(|_| subject.manifest.id.is(SOURCES, "HelmRepository")) {
        match (url.text().starts_with("oci://"), spec.text_at(&["type"]) == "oci") {
            (true, false) => refuse(url, "is a registry's, but the type is not `oci`", "add `type: oci`"),
            (false, true) if url.text().starts_with("http") => {
                refuse(url, "must start with `oci://` for this type", "correct it, or remove `type`")
            }
            _ => {}
        }
    }
    let chart = spec.at(&["chart", "spec"]).filter(|chart| chart.text_at(&["sourceRef", "kind"]) == "HelmRepository");
    let ranges = [
        spec.at(&["ref", "semver"]),
        spec.at(&["policy", "semver", "range"]),
        chart.and_then(|chart| chart.get("version")),
    ];
    let is_refused = |text: &str| !text.is_empty() && !text.contains('$') && Range::parse(text).is_none();
    for range in ranges.into_iter().flatten().filter(|range| range.as_str().is_some_and(is_refused)) {
        refuse(range, "is no version, and no range of versions", "write it as in `1.2.3`, `1.x` or `>=1.2.0`");
    }
    for check in list(spec, "healthChecks").iter().filter(|_| spec.text_at(&["wait"]) != "true") {
        let (api_version, kind) = (check.text_at(&["apiVersion"]), check.text_at(&["kind"]));
        // Flux looks the kind up by its group alone.
        if !api_version.is_empty()
            && schemas.kind(schema::split(api_version).0, kind).is_none()
            && let Some(mistake) = schema::mistake(api_version, kind, schemas)
            && let Some(node) = check.get(mistake.field)
        {
            let message = format!("the health check cannot pass: {} has no such kind in that group", mistake.owner);
            subject.report_on(node, Rule::DanglingReference.error(node.span, message).with_help(mistake.help));
        }
    }
}
