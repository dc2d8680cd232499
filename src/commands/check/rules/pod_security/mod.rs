//! `pod-security`

mod standards;

pub use standards::{Level, Standard};

use crate::base::diag::{Diagnostic, Span, Suggestion};
use crate::commands::check::Rule;
use crate::commands::check::inventory::{Inventory, namespace_of};
use crate::commands::check::subject::{Subject, stands_in};
use crate::commands::report::grouped;
use crate::data::kube::{KubeVersion, pods};
use crate::data::yaml::Node;
use standards::{Forbidden, Violations};

const LABEL_PREFIX: &str = "pod-security.kubernetes.io/";

/// What the server does with a pod that breaks a standard. The third mode, `audit`, shows nothing to a user.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    Enforce,
    Warn,
}

/// What a Namespace's labels say for one mode.
struct Demand {
    mode: Mode,
    standard: Standard,
    label: Span,
}

pub fn check(subject: &Subject, inventory: &Inventory) {
    let id = &subject.manifest.id;
    if id.is("", "Namespace") {
        return check_labels(subject);
    }
    let Some(template) = pods::template(subject.manifest) else { return };
    let Some(namespace) = inventory.namespace(&subject.unit.unit.target, namespace_of(id)) else { return };
    let Some(labels) = namespace.manifest.node.at(&["metadata", "labels"]) else { return };
    for mode in [Mode::Enforce, Mode::Warn] {
        let Some(demand) = Demand::of(labels, mode, inventory.schemas.kube_version) else { continue };
        let violations = demand.standard.violations(template);
        // The server does not warn of a pod that it refuses.
        if !violations.forbidden.is_empty() || !violations.missing.is_empty() {
            return demand.report(subject, &violations);
        }
    }
}

fn parse_level(text: &str) -> Option<Level> {
    Level::ALL.into_iter().find(|level| level.name() == text)
}

/// The minor number of `v1.30`. That of `latest` is higher than any.
fn parse_version(text: &str) -> Option<u32> {
    if text == "latest" {
        return Some(u32::MAX);
    }
    let minor: u32 = text.strip_prefix("v1.")?.parse().ok()?;
    (text == format!("v1.{minor}")).then_some(minor)
}

/// The server refuses a Namespace whose labels it cannot read.
fn check_labels(subject: &Subject) {
    for label in subject.root.at(&["metadata", "labels"]).map_or(&[][..], Node::entries) {
        let Some(value) = label.value.as_str().filter(|value| !stands_in(value) && !value.contains('$')) else {
            continue;
        };
        let (what, help, suggestion) = match label.key.strip_prefix(LABEL_PREFIX) {
            Some("enforce" | "warn" | "audit") if parse_level(value).is_none() => {
                let near = Suggestion::closest(&subject.view.show(&label.value), Level::ALL.map(Level::name));
                ("level", "use `privileged`, `baseline` or `restricted`", near)
            }
            Some("enforce-version" | "warn-version" | "audit-version") if parse_version(value).is_none() => {
                ("version", "use `latest`, or a version such as `v1.30`", None)
            }
            _ => continue,
        };
        let message = format!("{} is no {what} of Pod Security", subject.quote(&label.value));
        subject.report_on(
            &label.value,
            Rule::PodSecurity.error(label.value.span, message).with_help(help).with_suggestion(suggestion),
        );
    }
}

impl Demand {
    fn of(labels: &Node, mode: Mode, server: KubeVersion) -> Option<Self> {
        let key = format!("{LABEL_PREFIX}{}", if mode == Mode::Enforce { "enforce" } else { "warn" });
        let level = labels.get(&key)?;
        let minor = parse_version(labels.get(&format!("{key}-version")).map_or("latest", Node::text))?;
        let standard = Standard { level: parse_level(level.text())?, minor: minor.min(server.minor()) };
        Some(Self { mode, standard, label: level.span })
    }

    fn finding(&self, subject: &Subject, span: Span, fault: &str) -> Diagnostic {
        let level = self.standard.level.name();
        let verb = if self.mode == Mode::Enforce { "enforces" } else { "warns by" };
        let finding = Rule::PodSecurity.error(span, format!("the namespace {verb} the level `{level}`, which {fault}"));
        let finding = finding.with_related(self.label, "the namespace's label");
        // No pod is made from a PodTemplate unless some other program does so.
        let is_refused = self.mode == Mode::Enforce && subject.manifest.id.kind != "PodTemplate";
        if is_refused { finding } else { finding.into_warning() }
    }

    fn report(&self, subject: &Subject, violations: &Violations) {
        for Forbidden { node, fix } in &violations.forbidden {
            let path = subject.view.path(node);
            let fault = match node.as_scalar() {
                Some(_) => format!("forbids {} in `{path}`", subject.quote(node)),
                None => format!("forbids `{path}`"),
            };
            subject.report_on(node, self.finding(subject, subject.place_of(node), &fault).with_help(*fix));
        }
        // One `securityContext` supplies all that a container lacks, so that is one finding.
        for lacking in grouped(&violations.missing, |missing| std::ptr::from_ref(missing.container)) {
            let container = lacking[0].container;
            let settings: Vec<_> = lacking.iter().map(|missing| format!("`{}`", missing.setting)).collect();
            let name = container.get("name").unwrap_or(container);
            let fault = format!("demands {} of the container {}", settings.join(", "), subject.quote(name));
            let span = container.get("securityContext").map_or(name.span, |context| subject.place_of(context));
            let finding = self.finding(subject, span, &fault).with_help("add that to its `securityContext`");
            subject.report(finding.in_field(subject.field_of(container)));
        }
    }
}
