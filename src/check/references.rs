//! `dangling-reference`

use foldhash::HashSet;

use super::inventory::{Inventory, Producers, RBAC, namespace_of};
use super::near_miss::{Miss, NearMiss, Neighbours};
use super::subject::{Subject, quote};
use super::{Rule, leftovers};
use crate::diag::{Diagnostic, closest};
use crate::kube::pods::{self, Reference};
use crate::kube::{Identity, Manifest};
use crate::render::Rendered;

pub fn target_of(reference: &Reference, unit: &Rendered, referrer: &Manifest) -> Identity {
    let group = if reference.kind.ends_with("Role") { RBAC } else { "" };
    let namespace = if reference.kind == "ClusterRole" { "" } else { namespace_of(&referrer.id) };
    Identity::new(&unit.unit.target, group, reference.kind, namespace, reference.name.text())
}

pub fn is_target_kind(kind: &str) -> bool {
    matches!(kind, "ConfigMap" | "Secret" | "ServiceAccount" | "Role" | "ClusterRole")
}

/// What the object cannot work without.
pub fn required_by(manifest: &Manifest) -> Vec<Reference<'_>> {
    let mut found = pods::references(manifest);
    found.retain(|reference| !reference.is_optional);
    let role = if manifest.id.group() == RBAC { manifest.node.get("roleRef") } else { None };
    let kind =
        ["Role", "ClusterRole"].into_iter().find(|kind| role.is_some_and(|role| role.text_at(&["kind"]) == *kind));
    found.extend(kind.and_then(|kind| Reference::new(kind, role?, "name")));
    found
}

/// What Kubernetes itself makes, or Istio in every namespace.
fn is_built_in(Identity { kind, namespace, name, .. }: &Identity) -> bool {
    match (kind.as_str(), namespace.as_str(), name.as_str()) {
        ("ServiceAccount", _, "default") | ("ConfigMap", _, "kube-root-ca.crt" | "istio-ca-root-cert") => true,
        ("ClusterRole", _, "cluster-admin" | "admin" | "edit" | "view") => true,
        ("Role", "kube-system", "extension-apiserver-authentication-reader") => true,
        ("ConfigMap", "kube-system", "extension-apiserver-authentication") => true,
        ("ClusterRole", ..) | ("Role", "kube-system" | "kube-public", _) => name.starts_with("system:"),
        _ => false,
    }
}

pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>, neighbours: &Neighbours<'a>) {
    let mut reported = HashSet::default();
    for reference in required_by(subject.manifest) {
        let target = target_of(&reference, subject.unit, subject.manifest);
        let producers = inventory.get(&target);
        let has_all = |found: &Producers| reference.keys.iter().all(|key| found.keys().contains(key.text()));
        if producers.is_some_and(has_all)
            || is_built_in(&target)
            || inventory.is_promised(&target)
            || subject.policy.is_external(&subject.unit.unit, subject.root, &target)
        {
            continue;
        }
        match producers {
            Some(producers) => check_keys(subject, &reference, producers),
            None if reported.insert(target.clone()) => {
                let near = neighbours.find(&target, inventory).or_else(|| inventory.lookalikes().find(&target));
                subject.report_on(reference.name, dangling(subject, &reference, near));
            }
            None => {}
        }
    }
}

fn check_keys(subject: &Subject, reference: &Reference, producers: &Producers) {
    const MOST_COMPARED: usize = 200;
    let (keys, holder) = (producers.keys(), producers.first);
    if holder.manifest.node.text_at(&["type"]) == "kubernetes.io/service-account-token" {
        return;
    }
    let view = holder.unit.view(holder.manifest);
    let open = holder.manifest.data().take(MOST_COMPARED).filter(|entry| view.show_key(entry) == entry.key);
    let open: Vec<_> = open.map(|entry| entry.key.as_str()).collect();
    for key in reference.keys.iter().filter(|key| !keys.contains(key.text())) {
        let message =
            format!("the {} {} has no key {}", reference.kind, subject.quote(reference.name), subject.quote(key));
        // An empty one is often there for a controller to fill.
        let rule = Rule::DanglingReference;
        let finding = if keys.is_empty() { rule.warning(key.span, message) } else { rule.error(key.span, message) };
        let help = match closest(key.text(), open.iter().copied()) {
            Some(near) if !subject.view.is_secret(key) => format!("did you mean `{near}`?"),
            _ => "add the key, mark the reference `optional: true`, or list the object under `external`".into(),
        };
        subject.report_on(key, finding.with_help(help).with_related(holder.manifest.span(), "it is defined here"));
    }
}

fn dangling(subject: &Subject, reference: &Reference, near: Option<NearMiss>) -> Diagnostic {
    let (kind, name, span) = (reference.kind, subject.view.show(reference.name), reference.name.span);
    let referrer = subject.view.id();
    let namespace = (kind != "ClusterRole").then(|| namespace_of(&referrer));
    let place = namespace.map(|namespace| format!(" in the namespace `{namespace}`")).unwrap_or_default();
    let message = format!("no unit produces the {kind} {}{place}", quote(&name));
    let Some(NearMiss { product, miss }) = near else {
        let id = [Some(kind), namespace, Some(&name)].into_iter().flatten().collect::<Vec<_>>().join("/");
        return Rule::DanglingReference.warning(span, message).with_help(format!(
            "if it is made elsewhere, list `{id}` under `external`, in the annotation `unitize/external` or with --external"
        ));
    };
    let found = product.unit.view(product.manifest).id();
    // A name that is nearly a secret would give the secret away, and one that equals it all the more.
    let is_secret = subject.view.is_secret(reference.name);
    let other = if is_secret { "one with a similar name".into() } else { quote(&found.name) };
    let finding = |detail: &str| Rule::DanglingReference.error(span, format!("{message}{detail}"));
    let finding = match miss {
        Miss::Unsubstituted => {
            let cause = leftovers::cause(product.unit, product.manifest, &product.manifest.id.name);
            cause.attach(finding(&format!(": the one that is meant keeps its placeholders, because {}", cause.reason)))
        }
        Miss::Namespace if found.namespace.is_empty() => {
            finding(", but there is one without a namespace").with_help("give both objects the same namespace")
        }
        Miss::Namespace => finding(&format!(", but there is one in `{}`", found.namespace))
            .with_help("give both objects the same namespace"),
        Miss::Hash => finding(&format!(", but there is {other}")).with_help(
            "kustomize adds the hash only to references in the same build that spell the name and namespace as the \
             generator does; match them, or set `disableNameSuffixHash`",
        ),
        Miss::Kind => finding(&format!(", but there is a {} of that name", found.kind)).with_help("refer to that kind"),
        Miss::Spelling => finding(&format!(", but there is {other}")).with_help("make the two names the same"),
    };
    finding.with_related(product.manifest.span(), "the near miss")
}
