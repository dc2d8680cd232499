//! What goes wrong with one object only because Flux applies it, such as `missing-namespace` and `job-reruns`.

use super::Rule;
use super::inventory::Inventory;
use super::references::SOURCES;
use super::schema::{self, Schemas, Scope};
use super::subject::Subject;
use crate::flux;
use crate::go::semver::Range;
use crate::kube::Identity;
use crate::kube::pods::list;
use crate::yaml::Node;

/// Flux leaves these out without a word, in `ReadObjects` of its `ssa/utils`.
fn check_dropped(subject: &Subject) {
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

/// A unit is applied as one, so a custom resource keeps out the very HelmRelease that would bring its CRD.
fn check_crd_order(subject: &Subject, inventory: &Inventory) {
    let own = &subject.unit.unit;
    let Some(name) = inventory.schemas.crd_name(&subject.manifest.id) else { return };
    let crd = Identity::new(&own.target, "apiextensions.k8s.io", "CustomResourceDefinition", "", name);
    let Some(maker) = inventory.get(&crd).map(|producers| &producers.first.unit.unit) else { return };
    let comes_later =
        maker.ancestry.parent.as_ref() == Some(&own.key) || maker.dependencies().any(|(key, _)| key == own.key);
    if comes_later && maker.key != own.key {
        let message = format!(
            "on a new cluster this unit fails: the CRD comes from `{}`, which is applied after it",
            maker.label
        );
        let finding =
            Rule::Dependency.warning(subject.manifest.span(), message).with_related(maker.span, "the CRD's unit");
        subject.report(finding.with_help("move the object to a unit that depends on the CRD's"));
    }
}

pub fn check(subject: &Subject, inventory: &Inventory) {
    let (id, root, schemas) = (&subject.manifest.id, subject.root, inventory.schemas);
    if id.group().ends_with(".fluxcd.io") {
        root.get("spec").into_iter().for_each(|spec| check_spec(subject, spec, schemas));
    }
    if !subject.is_applied_by_flux() {
        return;
    }
    check_dropped(subject);
    check_crd_order(subject, inventory);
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
        if let Some(mistake) = schema::mistake_in_check(check, schemas)
            && let Some(node) = check.get(mistake.field)
        {
            let message = format!("the health check cannot pass: {} has no such kind in that group", mistake.owner);
            subject.report_on(node, Rule::DanglingReference.error(node.span, message).with_help(mistake.help));
        }
    }
}
