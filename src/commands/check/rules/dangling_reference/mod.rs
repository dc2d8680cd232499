//! `dangling-reference`

mod addresses;
mod generated;
mod health_checks;
pub mod image_policies;
mod namespaces;
mod near_miss;
mod needs;
mod operators;

use foldhash::HashSet;

pub use addresses::Addresses;
pub use namespaces::Namespaces;
pub use near_miss::{Lookalikes, Neighbours, without_hash};
pub use needs::{HELM, SOURCES};

use super::leftover_placeholder;
use crate::base::diag::{Diagnostic, Severity, Suggestion};
use crate::commands::check::inventory::{Inventory, Producers};
use crate::commands::check::subject::{Role, Subject, quote, stands_in};
use crate::commands::check::{Extent, Rule};
use crate::data::kube::Identity;
use crate::engines::flux;
use near_miss::{Miss, NearMiss, PromisedSecret};
use needs::{Maker, Need};

/// Whether the object is made by Kubernetes itself, by `flux bootstrap`, or by Istio in every namespace.
fn is_built_in(Identity { kind, namespace, name, .. }: &Identity) -> bool {
    match (kind.as_str(), namespace.as_str(), name.as_str()) {
        ("ServiceAccount", _, "default") | ("ConfigMap", _, "kube-root-ca.crt" | "istio-ca-root-cert") => true,
        ("GitRepository", "flux-system", "flux-system") => true,
        ("ClusterRole", _, "cluster-admin" | "admin" | "edit" | "view") => true,
        ("Role", "kube-system", "extension-apiserver-authentication-reader") => true,
        ("ConfigMap", "kube-system", "extension-apiserver-authentication") => true,
        ("ClusterRole", ..) | ("Role", "kube-system" | "kube-public", _) => name.starts_with("system:"),
        _ => false,
    }
}

pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>, neighbours: &Neighbours<'a>) {
    health_checks::check(subject, inventory);
    let mut reported = HashSet::default();
    let named = needs::of(subject.unit, subject.manifest, inventory.schemas);
    for need in named.into_iter().chain(generated::needs(subject, inventory)) {
        let (target, producers) = (&need.target, inventory.get(&need.target));
        let has_all = |found: &Producers| need.keys.iter().all(|(key, _)| found.keys().contains(key));
        if producers.is_some_and(has_all)
            || is_built_in(target)
            || inventory.is_promised(target)
            || producers.is_none() && inventory.may_come_from_unseen_set(target)
            || stands_in(&target.namespace)
            || subject.manifest.id.group() == flux::API_GROUP
                && health_checks::kind_meant_by(&target.group, &target.kind, inventory).is_some()
            || subject.policy.is_external(&subject.unit.unit, subject.root, target)
        {
            continue;
        }
        match producers {
            Some(producers) => check_keys(subject, &need, producers),
            None if reported.insert(target.clone()) => {
                let near = near_miss(&need, inventory, neighbours);
                if near.is_none()
                    && need.maker == Maker::Cluster
                    && let Some(promised) = neighbours.find_promised(target)
                {
                    subject.report_on(need.name, beside_promise(subject, &need, promised));
                    continue;
                }
                // A unit that was named with -f may need objects that lie outside the files of this run.
                if near.is_none() && subject.role == Role::Input {
                    continue;
                }
                if let Some(severity) = severity(subject, &need, near.as_ref(), inventory) {
                    let mut finding = dangling(subject, &need, near);
                    finding.severity = severity;
                    subject.report_on(need.name, finding);
                }
            }
            None => {}
        }
    }
}

/// The optional sources of variables and values that an object names and that do not exist, for `--verbose`.
pub fn absent_optional_sources(subject: &Subject, inventory: &Inventory) -> Vec<String> {
    let is_absent = |Need { target, maker, .. }: &Need| {
        *maker == Maker::Optional
            && !inventory.has(target)
            && !subject.policy.is_external(&subject.unit.unit, subject.root, target)
    };
    let note = |Need { target, name, .. }| {
        format!("{}: no unit produces the optional {} {}", subject.view.id(), target.kind, subject.quote(name))
    };
    needs::of(subject.unit, subject.manifest, inventory.schemas).into_iter().filter(is_absent).map(note).collect()
}

fn near_miss<'a>(need: &Need, inventory: &Inventory<'a>, neighbours: &Neighbours<'a>) -> Option<NearMiss<'a>> {
    let beside = match need.maker {
        Maker::Anyone | Maker::Optional => None,
        _ => neighbours.find(&need.target, inventory),
    };
    beside.or_else(|| inventory.lookalikes().find(&need.target))
}

/// `None` if the object may well exist although no unit produces it.
fn severity(subject: &Subject, need: &Need, near: Option<&NearMiss>, inventory: &Inventory) -> Option<Severity> {
    let Need { target, maker, .. } = need;
    let may_exist = *maker != Maker::Repository
        && (inventory.may_come_from_chart(target) || inventory.may_come_from_operator(target));
    let is_beside = near.is_some_and(|near| near.product.unit.unit.key == subject.unit.unit.key);
    let has_unseen_unit = inventory.unseen.has_open_ended_unit;
    match (maker, near.map(|near| near.miss), inventory.extent) {
        (_, Some(Miss::Unsubstituted | Miss::Hash), _) => Some(Severity::Error),
        (Maker::Anyone | Maker::Optional, Some(Miss::Spelling), _) => Some(Severity::Warning),
        // A name such as `config` or `tls` exists in many namespaces, so finding it in another namespace shows no
        // mistake.
        (Maker::Anyone | Maker::Optional, ..) => None,
        (_, None | Some(Miss::Namespace), _) if may_exist => None,
        // What was not rendered may make the very object, beside the one that resembles it.
        (_, Some(Miss::Namespace | Miss::Kind), _) if has_unseen_unit => Some(Severity::Warning),
        (_, Some(_), _) if (may_exist || has_unseen_unit) && !is_beside => Some(Severity::Warning),
        (_, Some(_), _) | (Maker::Repository, None, Extent::Whole) => Some(Severity::Error),
        (Maker::SameUnit, None, _)
        | (_, None, Extent::Whole | Extent::BelowInputs)
        | (Maker::Repository, None, Extent::WithGaps) => Some(Severity::Warning),
        (_, None, _) => None,
    }
}

fn check_keys(subject: &Subject, need: &Need, producers: &Producers) {
    const MOST_COMPARED: usize = 200;
    let (keys, holder) = (producers.keys(), producers.first);
    if holder.manifest.node.text_at(&["type"]) == "kubernetes.io/service-account-token"
        || crate::controllers::resource_set::awaits_copy(&holder.manifest.node)
    {
        return;
    }
    let view = holder.unit.view(holder.manifest);
    let open = holder.manifest.data().take(MOST_COMPARED).filter(|entry| view.show_key(entry) == entry.key);
    let open: Vec<_> = open.map(|entry| entry.key.as_str()).collect();
    for (text, key) in need.keys.iter().filter(|(text, _)| !keys.contains(text)) {
        let shown = if *text == key.text() { subject.quote(key) } else { quote(text) };
        let message = format!("the {} {} has no key {shown}", need.target.kind, subject.quote(need.name));
        // An empty ConfigMap or Secret is often there for a controller to fill.
        let rule = Rule::DanglingReference;
        let finding = if keys.is_empty() { rule.warning(key.span, message) } else { rule.error(key.span, message) };
        let help = "add the key, mark the reference `optional: true`, or list the object under `external`";
        let suggestion =
            if subject.view.is_secret(key) { None } else { Suggestion::closest(text, open.iter().copied()) };
        subject.report_on(
            key,
            finding
                .with_help(help)
                .with_suggestion(suggestion)
                .with_related(holder.manifest.span(), "it is defined here"),
        );
    }
}

/// Only a warning, since a chart that was not rendered may make the one Secret and read the other.
fn beside_promise(subject: &Subject, need: &Need, promised: &PromisedSecret) -> Diagnostic {
    let mut finding = dangling(subject, need, None).with_related(promised.maker.span(), "the near miss");
    if !subject.view.is_secret(need.name) {
        let (name, kind) = (subject.unit.secrets.screen(&promised.identity.name), &promised.maker.id.kind);
        finding =
            finding.with_help(format!("a {kind} here makes `{name}`, which nothing uses; make the two names the same"));
    }
    finding
}

fn dangling(subject: &Subject, need: &Need, near: Option<NearMiss>) -> Diagnostic {
    let (kind, name, span) = (need.target.kind.as_str(), subject.view.show(need.name), need.name.span);
    let is_own = !need.target.namespace.is_empty() && need.target.namespace == subject.manifest.id.namespace;
    let shown = if is_own { subject.view.id().namespace } else { subject.unit.secrets.screen(&need.target.namespace) };
    let namespace = (!shown.is_empty()).then_some(shown.as_str());
    let place = namespace.map(|namespace| format!(" in the namespace `{namespace}`")).unwrap_or_default();
    let message = format!("no unit produces the {kind} {}{place}", quote(&name));
    let Some(NearMiss { product, miss }) = near else {
        let id = [Some(kind), namespace, Some(&name)].into_iter().flatten().collect::<Vec<_>>().join("/");
        return Rule::DanglingReference.warning(span, message).with_help(format!(
            "if it is made elsewhere, list `{id}` under `external`, in the annotation `unitize/external` or with --external"
        ));
    };
    let found = product.unit.view(product.manifest).id();
    // If the wanted name is secret, the similar name would give it away.
    let is_secret = subject.view.is_secret(need.name);
    let other = if is_secret { "one with a similar name".into() } else { quote(&found.name) };
    let finding = |detail: &str| Rule::DanglingReference.error(span, format!("{message}{detail}"));
    let finding = match miss {
        Miss::Unsubstituted => {
            let cause = leftover_placeholder::cause(product.unit, product.manifest, &product.manifest.id.name);
            cause.attach(finding(&format!(": the one that is meant keeps its placeholders, because {}", cause.reason)))
        }
        Miss::Namespace if found.namespace.is_empty() => {
            finding(", but there is one without a namespace").with_help("give both objects the same namespace")
        }
        Miss::Namespace => finding(&format!(", but there is one in `{}`", found.namespace))
            .with_help("give both objects the same namespace"),
        Miss::Hash => finding(&format!(", but there is {other}")).with_help(
            "kustomize adds the hash only to references in the same build that spell the name and namespace as the \
             generator does, and only in fields that it knows; match them, add the field to `configurations`, or set \
             `disableNameSuffixHash`",
        ),
        Miss::Kind => finding(&format!(", but there is a {} of that name", found.kind)).with_help("refer to that kind"),
        Miss::Spelling => finding(&format!(", but there is {other}")).with_help("make the two names the same"),
    };
    finding.with_related(product.manifest.span(), "the near miss")
}
