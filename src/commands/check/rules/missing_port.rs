//! `missing-port`

use crate::base::diag::{Severity, listed};
use crate::commands::check::Rule;
use crate::commands::check::inventory::{Inventory, Product, namespace_of};
use crate::commands::check::selectable::{Candidate, MONITORING, Selection};
use crate::commands::check::subject::{Subject, stands_in};
use crate::controllers::helm_release::Author;
use crate::data::kube::Identity;
use crate::data::kube::pods::{self, all_at, list};
use crate::data::yaml::Node;

const GATEWAYS: &str = "gateway.networking.k8s.io";
/// A selector that picks more objects than this is not followed.
const MOST_SELECTED: usize = 50;

pub fn check<'a>(subject: &Subject<'a>, inventory: &Inventory<'a>) {
    let (ports, id, root) = (Ports { subject, inventory }, &subject.manifest.id, subject.root);
    match (id.group(), id.kind.as_str()) {
        (GATEWAYS, _) => {
            all_at(root, "spec.rules.backendRefs").into_iter().for_each(|backend| ports.check_backend(backend, "port"));
            all_at(root, "spec.parentRefs").into_iter().for_each(|parent| ports.check_listener(parent));
        }
        ("networking.k8s.io", "Ingress") => {
            for path in ["spec.rules.http.paths.backend.service", "spec.defaultBackend.service"] {
                for backend in all_at(root, path) {
                    ports.check_backend(backend, "port.number");
                    ports.check_backend(backend, "port.name");
                }
            }
        }
        ("traefik.io", _) => {
            all_at(root, "spec.routes.services").into_iter().for_each(|backend| ports.check_backend(backend, "port"));
        }
        ("", "Service") => ports.check_selected("spec.ports.targetPort"),
        (MONITORING, "ServiceMonitor") => ports.check_selected("spec.endpoints.port"),
        (MONITORING, "PodMonitor") => ports.check_selected("spec.podMetricsEndpoints.port"),
        _ => {
            pods::spec(subject.manifest).into_iter().flat_map(pods::containers).for_each(|own| ports.check_probes(own))
        }
    }
}

struct Ports<'s, 'a> {
    subject: &'s Subject<'a>,
    inventory: &'s Inventory<'a>,
}

/// Whether a port is given by its name, and not by its number.
fn is_name(port: &Node) -> bool {
    port.as_str().is_some_and(|name| name.contains(|c: char| c.is_ascii_alphabetic()))
}

/// Whether `wanted` is surely none of `present`.
fn is_absent(wanted: &Node, present: &[&Node]) -> bool {
    let is_open = |node: &Node| !stands_in(node.text()) && !node.text().contains('$');
    !wanted.is_null() && is_open(wanted) && present.iter().all(|port| is_open(port) && port.text() != wanted.text())
}

impl<'a> Ports<'_, 'a> {
    /// The object that `reference` names, if it is of this kind and exactly one unit defines it.
    fn target_of(&self, reference: &Node, group: &str, kind: &str) -> Option<Product<'a>> {
        if !["", kind].contains(&reference.text_at(&["kind"])) || !["", group].contains(&reference.text_at(&["group"]))
        {
            return None;
        }
        let namespace = reference.get("namespace").map_or(namespace_of(&self.subject.manifest.id), Node::text);
        let identity =
            Identity::new(&self.subject.unit.unit.target, group, kind, namespace, reference.text_at(&["name"]));
        let producers = self.inventory.get(&identity)?;
        producers.colliding.is_none().then_some(producers.first)
    }

    fn check_backend(&self, backend: &Node, port_path: &str) {
        let (Some(service), [port]) = (self.target_of(backend, "", "Service"), &all_at(backend, port_path)[..]) else {
            return;
        };
        let node = &service.manifest.node;
        let present = all_at(node, if is_name(port) { "spec.ports.name" } else { "spec.ports.port" });
        // The AWS load balancer controller gives this name a meaning of its own.
        if node.text_at(&["spec", "type"]) == "ExternalName"
            || port.text() == "use-annotation"
            || !is_absent(port, &present)
        {
            return;
        }
        // ingress-nginx takes the Service's `targetPort` too.
        let may_work =
            self.subject.manifest.id.kind == "Ingress" && !is_absent(port, &all_at(node, "spec.ports.targetPort"));
        self.report(if may_work { Severity::Warning } else { Severity::Error }, port, "port", service, &present);
    }

    fn check_listener(&self, parent: &Node) {
        let Some(gateway) = self.target_of(parent, GATEWAYS, "Gateway") else { return };
        for (key, path) in [("sectionName", "spec.listeners.name"), ("port", "spec.listeners.port")] {
            let present = all_at(&gateway.manifest.node, path);
            if let Some(wanted) = parent.get(key).filter(|wanted| is_absent(wanted, &present)) {
                self.report(Severity::Error, wanted, "listener", gateway, &present);
            }
        }
    }

    /// A warning only: a webhook may add a container with the port, and an unseen object may match the selector too.
    fn check_selected(&self, path: &str) {
        let named: Vec<_> = all_at(self.subject.root, path).into_iter().filter(|port| is_name(port)).collect();
        let Some(selection) = Selection::of(self.subject.manifest).filter(|_| !named.is_empty()) else { return };
        let selected = self.inventory.selectable().selected_by(&self.subject.unit.unit.target, &selection);
        let selected: Vec<_> = selected.take(MOST_SELECTED + 1).collect();
        let Some(first) = selected.first().filter(|_| selected.len() <= MOST_SELECTED) else { return };
        let names_in = |Candidate { holder, .. }: &&Candidate<'a>| {
            ["spec.ports.name", "spec.containers.ports.name", "spec.initContainers.ports.name"]
                .map(|path| all_at(holder, path))
                .concat()
        };
        let present: Vec<_> = selected.iter().flat_map(names_in).collect();
        for port in named.into_iter().filter(|port| is_absent(port, &present)) {
            self.report(Severity::Warning, port, "port", first.product, &names_in(first));
        }
    }

    /// The kubelet looks a name up among the ports of the probe's own container.
    fn check_probes(&self, container: &Node) {
        let present: Vec<_> = list(container, "ports").iter().filter_map(|port| port.get("name")).collect();
        for probe in ["startupProbe", "readinessProbe", "livenessProbe"] {
            for port in ["httpGet", "tcpSocket"].into_iter().filter_map(|action| container.at(&[probe, action, "port"]))
            {
                if is_name(port) && is_absent(port, &present) {
                    let message = format!("the container has no port {} for its `{probe}`", self.subject.quote(port));
                    let finding = Rule::MissingPort.error(port.span, message);
                    self.subject
                        .report_by(finding.with_help("give a port that name, or use a number"), &[Author::User]);
                }
            }
        }
    }

    fn report(&self, severity: Severity, wanted: &Node, what: &str, owner: Product, present: &[&Node]) {
        let view = owner.unit.view(owner.manifest);
        let help = match present {
            [] => format!("add that {what} there"),
            _ => format!("it has {}", listed(present.iter().map(|port| format!("`{}`", view.show(port))))),
        };
        let mut finding = Rule::MissingPort
            .error(wanted.span, format!("`{}` has no {what} {}", view.id(), self.subject.quote(wanted)));
        finding.severity = severity;
        self.subject.report_by(
            finding.with_help(help).with_related(owner.manifest.span(), "it is defined here"),
            &[Author::User],
        );
    }
}
