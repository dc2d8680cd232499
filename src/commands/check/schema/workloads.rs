//! What the API server demands of pods and Services beyond their schema.

use std::ops::RangeInclusive;

use foldhash::HashSet;

use super::{report, report_missing};
use crate::commands::check::subject::Subject;
use crate::data::kube::pods::{self, list};
use crate::data::yaml::Node;

pub const PORTS: RangeInclusive<i64> = 1..=65535;
const IDS: RangeInclusive<i64> = 0..=i32::MAX as i64;

pub fn check(subject: &Subject) {
    if let Some(spec) = subject.root.get("spec")
        && subject.manifest.id.is("", "Service")
    {
        check_service(subject, spec);
    }
    let Some(pod) = pods::spec(subject.manifest) else { return };
    check_restart_policy(subject, pod);
    check_selector(subject);
    check_ids(subject, pod);
    if let Some(containers) = pod.get("containers").filter(|own| own.as_list().is_some_and(|own| own.is_empty())) {
        report(subject, containers, "is empty", "add a container");
    }
    // Under Flux, the schema walk already reports a name that is repeated within one list.
    let mut names = HashSet::default();
    let once = list(pod, "containers")
        .iter()
        .filter(|own| !subject.is_applied_by_flux() || names.insert(own.text_at(&["name"])));
    check_unique(subject, list(pod, "initContainers").iter().chain(once));
    if !subject.is_applied_by_flux() {
        check_unique(subject, list(pod, "volumes").iter());
    }
    let mut volumes: HashSet<_> = list(pod, "volumes").iter().map(|volume| volume.text_at(&["name"])).collect();
    let claims = subject.root.at(&["spec", "volumeClaimTemplates"]).map_or(&[][..], Node::items);
    volumes.extend(claims.iter().map(|claim| claim.text_at(&["metadata", "name"])));
    for source in list(pod, "volumes").iter().flat_map(Node::children) {
        let modes = list(source, "items").iter().map(|item| item.get("mode")).chain([source.get("defaultMode")]);
        modes.for_each(|mode| check_range(subject, mode, 0..=0o777, "write a mode in octal, with a leading 0"));
    }
    for container in pods::containers(pod) {
        check_ids(subject, container);
        check_env(subject, container);
        for port in list(container, "ports") {
            check_range(subject, port.get("containerPort"), PORTS, "use a port number");
        }
        let mounts = list(container, "volumeMounts").iter().filter_map(|mount| mount.get("name"));
        for name in mounts.filter(|name| name.as_str().is_some_and(|name| !name.is_empty() && !volumes.contains(name)))
        {
            let fault = format!("is {}, and the pod has no such volume", subject.quote(name));
            report(subject, name, &fault, "add the volume, or remove the mount");
        }
    }
}

fn check_service(subject: &Subject, spec: &Node) {
    let ports = list(spec, "ports");
    if ports.is_empty() && spec.text_at(&["clusterIP"]) != "None" && spec.text_at(&["type"]) != "ExternalName" {
        report_missing(subject, spec, "ports");
    }
    check_unique(subject, ports.iter());
    for port in ports {
        check_range(subject, port.get("port"), PORTS, "use a port number");
        if ports.len() > 1 && port.text_at(&["name"]).is_empty() {
            report_missing(subject, port, "name");
        }
    }
}

fn check_restart_policy(subject: &Subject, pod: &Node) {
    let (id, policy) = (&subject.manifest.id, pod.get("restartPolicy").filter(|policy| !policy.is_null()));
    match (id.group(), policy, policy.map(Node::text)) {
        ("batch", None, _) => report_missing(subject, pod, "restartPolicy"),
        ("batch", Some(policy), Some("Always" | "")) => {
            report(subject, policy, "does not suit a Job", "use Never or OnFailure")
        }
        ("apps", Some(policy), Some("Never" | "OnFailure")) => {
            report(subject, policy, "must be Always", "remove it, or use a Job")
        }
        _ => {}
    }
}

fn check_selector(subject: &Subject) {
    let Some(wanted) = subject.root.at(&["spec", "selector", "matchLabels"]) else { return };
    let labels =
        subject.root.at(&["spec", "template", "metadata", "labels"]).and_then(Node::as_map).map(|map| map.index());
    for entry in wanted.entries().iter().filter(|entry| entry.value.as_str().is_some()) {
        let own = labels.as_ref().and_then(|labels| labels.get(&entry.key));
        if own.is_none_or(|own| own.as_str().is_some_and(|own| own != entry.value.text())) {
            report(
                subject,
                &entry.value,
                "does not match the labels of the pod template",
                "give the template this label",
            );
        }
    }
}

fn check_ids(subject: &Subject, holder: &Node) {
    for key in ["runAsUser", "runAsGroup", "fsGroup"] {
        check_range(subject, holder.at(&["securityContext", key]), IDS, "use a user or group id");
    }
}

fn check_env(subject: &Subject, container: &Node) {
    for variable in list(container, "env") {
        if let Some(source) =
            variable.get("valueFrom").filter(|own| !own.is_null() && !variable.text_at(&["value"]).is_empty())
        {
            report(subject, source, "cannot be set together with `value`", "remove one of them");
        }
    }
}

pub fn check_unique<'a>(subject: &Subject, items: impl Iterator<Item = &'a Node>) {
    let mut seen = HashSet::default();
    for name in items.filter_map(|item| item.get("name")).filter(|name| !name.value_text().is_empty()) {
        if !seen.insert(name.text()) {
            report(subject, name, &format!("is {}, as is an earlier one", subject.quote(name)), "rename one of them");
        }
    }
}

pub fn check_range(subject: &Subject, node: Option<&Node>, range: RangeInclusive<i64>, help: &str) {
    let is_outside =
        |node: &&Node| node.as_str().is_none() && node.text().parse().is_ok_and(|own| !range.contains(&own));
    if let Some(node) = node.filter(is_outside) {
        report(subject, node, &format!("must be between {} and {}", range.start(), range.end()), help);
    }
}
