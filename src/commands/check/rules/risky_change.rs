//! `risky-change`

use foldhash::HashSet;

use super::dangling_reference::{HELM, SOURCES};
use super::pod_security::{Level, Standard};
use crate::base::diag::{Span, listed};
use crate::commands::check::Rule;
use crate::commands::check::change::ChangedObject;
use crate::commands::check::inventory::{RBAC, namespace_of};
use crate::data::kube::pods::{self, all_at, list};
use crate::data::yaml::Node;
use crate::engines::secrecy::token;
use crate::render::Rendering;

/// The namespace and name of each source that a HelmRelease takes its chart from.
pub type ChartSources<'a> = HashSet<(&'a str, &'a str)>;

pub fn chart_sources(rendering: &Rendering) -> ChartSources<'_> {
    let mut sources = ChartSources::default();
    for release in rendering.rendered().flat_map(|unit| &unit.manifests).filter(|own| own.id.is(HELM, "HelmRelease")) {
        if let Some(reference) = release.node.at(&["spec", "chartRef"]) {
            sources.insert((
                reference.get("namespace").map_or(namespace_of(&release.id), Node::text),
                reference.text_at(&["name"]),
            ));
        }
    }
    sources
}

pub fn check(object: &ChangedObject, charts: &ChartSources) {
    let (id, change) = (&object.change.id, object.change);
    let (old, new) = (change.old.as_ref(), change.new.as_ref());
    match (id.group(), id.kind.as_str(), old, new) {
        (_, "NetworkPolicy" | "CiliumNetworkPolicy" | "CiliumClusterwideNetworkPolicy", Some(_), None) => {
            report(object, Span::NONE, &format!("removes the {} `{}`", id.kind, id.name));
        }
        (RBAC, "Role" | "ClusterRole", _, Some(new)) => check_role(object, old, new),
        (RBAC, "RoleBinding" | "ClusterRoleBinding", _, Some(new)) => check_binding(object, old, new),
        (HELM, "HelmRelease", Some(old), Some(new)) => check_version(object, old, new, "spec.chart.spec.version"),
        (SOURCES, "HelmChart", Some(old), Some(new)) => check_version(object, old, new, "spec.version"),
        (SOURCES, "OCIRepository", Some(old), Some(new)) if charts.contains(&(namespace_of(id), id.name.as_str())) => {
            check_version(object, old, new, "spec.ref.semver");
            check_version(object, old, new, "spec.ref.tag");
        }
        (.., Some(new)) => {
            check_privileges(object, old, new);
            check_replicas(object, old, new);
        }
        _ => {}
    }
}

fn report(object: &ChangedObject, span: Span, what: &str) {
    let finding = Rule::RiskyChange.warning(span.or(object.span()), format!("this change {what}"));
    object.report(finding.with_help(object.how_to_allow(Rule::RiskyChange)));
}

/// A pod counts as privileged if it breaks the baseline of Pod Security.
fn check_privileges(object: &ChangedObject, old: Option<&Node>, new: &Node) {
    const BASELINE: Standard = Standard { level: Level::Baseline, minor: u32::MAX };
    let privileges = |workload: &Node| -> Vec<(String, Span)> {
        let Some(template) = pods::template_in(&object.change.id, workload) else { return Vec::new() };
        let forbidden = BASELINE.violations(template).forbidden;
        forbidden.iter().map(|own| (describe(own.node, template), own.node.span)).collect()
    };
    let before: HashSet<_> = old.into_iter().flat_map(privileges).map(|(privilege, _)| privilege).collect();
    let mut gained = privileges(new);
    gained.retain(|(privilege, _)| !before.contains(privilege));
    gained.dedup_by(|one, other| one.0 == other.0);
    if let Some((_, span)) = gained.first() {
        report(
            object,
            *span,
            &format!("makes a pod privileged: {}", listed(gained.iter().map(|(privilege, _)| privilege))),
        );
    }
}

/// A setting by its key and value, as in `hostPID: true`, so that the same one in a renamed container is not new.
fn describe(setting: &Node, template: &Node) -> String {
    fn key_above<'a>(wanted: &Node, node: &'a Node) -> Option<&'a str> {
        let holds =
            |value: &Node| std::ptr::eq(value, wanted) || value.items().iter().any(|item| std::ptr::eq(item, wanted));
        let own = node.entries().iter().find(|entry| holds(&entry.value)).map(|entry| entry.key.as_str());
        own.or_else(|| node.children().find_map(|child| key_above(wanted, child)))
    }
    let value = setting.get("path").unwrap_or(setting);
    format!("`{}`", token::masked(&format!("{}: {}", key_above(setting, template).unwrap_or_default(), value.text())))
}

fn check_replicas(object: &ChangedObject, old: Option<&Node>, new: &Node) {
    if let Some(replicas) = new.at(&["spec", "replicas"]).filter(|replicas| replicas.text() == "0")
        && old.is_some_and(|old| old.text_at(&["spec", "replicas"]) != "0")
    {
        report(object, replicas.span, "scales the workload to zero replicas");
    }
}

/// A new role grants nothing until it is bound, so only a wildcard in it is worth a warning.
fn check_role(object: &ChangedObject, old: Option<&Node>, new: &Node) {
    /// A role may list enough to make millions of combinations.
    const MOST_COMPARED: usize = 10_000;
    let old_rules = old.map_or(&[][..], |old| list(old, "rules"));
    let mut gained = Vec::new();
    let grants = list(new, "rules").iter().filter(|rule| !old_rules.contains(rule)).flat_map(Grant::all_in);
    for grant in grants.take(MOST_COMPARED) {
        let has_wildcard = grant.verb.text() == "*" && grant.resource.text() == "*";
        if !old_rules.iter().any(|rule| grant.is_covered_by(rule)) && (old.is_some() || has_wildcard) {
            gained.push(grant);
        }
    }
    let Some(first) = gained.first() else { return };
    let is_known_resource = old_rules.iter().any(|rule| has(rule, "resources", first.resource.text()));
    let words = gained
        .iter()
        .map(|grant| format!("`{}`", token::masked(&format!("{} {}", grant.verb.text(), grant.resource.text()))));
    let span = if is_known_resource { first.verb.span } else { first.resource.span };
    report(object, span, &format!("widens the role: it now allows {}", listed(words)));
}

/// One verb on one resource, from a rule of a role.
struct Grant<'a> {
    rule: &'a Node,
    /// `None` for a URL that is no resource.
    group: Option<&'a str>,
    resource: &'a Node,
    verb: &'a Node,
}

fn has(rule: &Node, key: &str, wanted: &str) -> bool {
    list(rule, key).iter().any(|item| item.text() == "*" || item.text() == wanted)
}

impl<'a> Grant<'a> {
    fn all_in(rule: &'a Node) -> impl Iterator<Item = Self> {
        let in_group =
            |group: &'a Node| list(rule, "resources").iter().map(move |resource| (Some(group.text()), resource));
        let urls = list(rule, "nonResourceURLs").iter().map(|url| (None, url));
        let targets = list(rule, "apiGroups").iter().flat_map(in_group).chain(urls);
        targets.flat_map(move |(group, resource)| {
            list(rule, "verbs").iter().map(move |verb| Self { rule, group, resource, verb })
        })
    }

    fn is_covered_by(&self, rule: &Node) -> bool {
        let (names, old_names) = (list(self.rule, "resourceNames"), list(rule, "resourceNames"));
        let covers_names =
            old_names.is_empty() || !names.is_empty() && names.iter().all(|name| old_names.contains(name));
        let covers_target = match self.group {
            Some(group) => has(rule, "apiGroups", group) && has(rule, "resources", self.resource.text()),
            None => has(rule, "nonResourceURLs", self.resource.text()),
        };
        covers_target && covers_names && has(rule, "verbs", self.verb.text())
    }
}

/// Every new app binds a role of its own, so a new binding counts only if it is to a powerful built-in role.
fn check_binding(object: &ChangedObject, old: Option<&Node>, new: &Node) {
    let Some(role) = new.at(&["roleRef", "name"]) else { return };
    let is_powerful =
        new.text_at(&["roleRef", "kind"]) == "ClusterRole" && ["cluster-admin", "admin", "edit"].contains(&role.text());
    let old = old.filter(|old| old.text_at(&["roleRef", "name"]) == role.text());
    // A binding with a hash in its name is replaced, together with its account.
    let is_replaced = object.change.old_name.is_some()
        && old.is_some_and(|old| list(old, "subjects").len() == list(new, "subjects").len());
    if is_replaced || old.is_none() && !is_powerful {
        return;
    }
    let who = |subject: &Node| ["kind", "namespace", "name"].map(|key| subject.text_at(&[key]).to_owned());
    let before: HashSet<_> = old.into_iter().flat_map(|old| list(old, "subjects")).map(who).collect();
    let added: Vec<_> = list(new, "subjects")
        .iter()
        .filter(|own| !before.contains(&who(own)))
        .filter_map(|own| own.get("name"))
        .collect();
    if let Some(first) = added.first() {
        let names = listed(added.iter().copied().map(ChangedObject::quote));
        report(object, first.span, &format!("gives the role {} to {names}", ChangedObject::quote(role)));
    }
}

fn check_version(object: &ChangedObject, old: &Node, new: &Node, path: &str) {
    /// A greater first number is a year.
    const HIGHEST_MAJOR: u64 = 1999;
    let major = |version: &Node| {
        let digits = version.text().trim_start_matches(['v', '^', '~', '=', '>', ' ']).split('.').next()?;
        digits.parse::<u64>().ok().filter(|major| *major <= HIGHEST_MAJOR)
    };
    if let ([before], [after]) = (&all_at(old, path)[..], &all_at(new, path)[..])
        && major(before).zip(major(after)).is_some_and(|(before, after)| before != after)
    {
        let (from, to) = (ChangedObject::quote(before), ChangedObject::quote(after));
        report(object, after.span, &format!("takes another major version of the chart, from {from} to {to}"));
    }
}
