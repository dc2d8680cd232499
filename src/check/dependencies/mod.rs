//! `dependency`: a `dependsOn` that Flux will wait on for ever.

mod cycles;

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::inventory::{Inventory, Product, namespace_of};
use super::references::HELM;
use super::run::Run;
use super::schema::split;
use super::slips::{Slips, is_slip};
use super::subject::{Subject, quote, stands_in};
use super::{Extent, Rule};
use crate::diag::{Diagnostic, Span, Str};
use crate::flux;
use crate::kube::pods::list;
use crate::kube::{Id, Identity};
use crate::render::{Unit, UnitKey, UnitOutcome};
use crate::yaml::Node;

/// A Kustomization, HelmRelease or ResourceSet. It is a unit, or an object of one, or both.
struct Waiter<'a> {
    identity: Identity,
    outcome: Option<&'a UnitOutcome>,
    product: Option<Product<'a>>,
}

/// An item of `dependsOn`.
struct Wait<'a> {
    target: Identity,
    span: Span,
    /// `None` in a units file.
    name: Option<&'a Node>,
}

/// All that waits or is waited for in one cluster.
pub struct Graph<'a> {
    waiters: Vec<Waiter<'a>>,
    places: HashMap<Identity, usize>,
    names: OnceLock<(HashMap<Str, usize>, Slips)>,
}

fn can_wait(group: &str, kind: &str) -> bool {
    matches!(
        (group, kind),
        (flux::API_GROUP, "Kustomization") | (HELM, "HelmRelease") | ("fluxcd.controlplane.io", "ResourceSet")
    )
}

impl<'a> Waiter<'a> {
    fn object(&self) -> Option<&'a Node> {
        self.product.map(|product| &product.manifest.node).or_else(|| self.outcome?.unit.object.as_ref())
    }

    fn waits(&self) -> Vec<Wait<'a>> {
        let Some(spec) = self.object().and_then(|object| object.get("spec")) else {
            let keys = self.outcome.into_iter().flat_map(|outcome| outcome.unit.dependencies());
            return keys.map(|(key, span)| Wait { target: key_identity(&key), span, name: None }).collect();
        };
        let wait = |item: &'a Node| {
            let (own, name) = (&self.identity, item.get("name").filter(|name| !stands_in(name.text()))?);
            // Only a ResourceSet names the kind, and it may name any.
            let group = item.get("apiVersion").map_or(own.group.as_str(), |version| split(version.text()).0);
            let kind = item.get("kind").map_or(own.kind.as_str(), Node::text);
            let namespace = item.get("namespace").and_then(Node::as_str).filter(|own| !own.is_empty());
            let target = Identity::new(&own.cluster, group, kind, namespace.unwrap_or(&own.namespace), name.text());
            (can_wait(group, kind) && !stands_in(&target.namespace)).then_some(Wait {
                target,
                span: name.span,
                name: Some(name),
            })
        };
        list(spec, "dependsOn").iter().filter_map(wait).collect()
    }

    /// With no secret in it.
    fn shown(&self) -> Id {
        match (self.product, self.outcome) {
            (Some(Product { unit, manifest }), _) => unit.view(manifest).id(),
            (None, outcome) => {
                let (name, namespace) =
                    outcome.map(|own| (own.unit.label.name.as_str(), own.unit.label.namespace.as_str())).unzip();
                Id::new("", &self.identity.kind, name.unwrap_or_default(), namespace.unwrap_or_default())
            }
        }
    }

    fn is_selected(&self, run: &Run) -> bool {
        self.outcome.is_some_and(UnitOutcome::is_selected) || self.product.is_some_and(|own| run.is_selected(own.unit))
    }

    fn unit(&self) -> Option<&'a Unit> {
        self.product.map(|product| &*product.unit.unit).or_else(|| Some(&self.outcome?.unit))
    }

    fn report(&self, run: &Run<'a>, finding: impl FnOnce(Option<&Subject>) -> Diagnostic) -> Vec<Diagnostic> {
        match (self.product, self.outcome) {
            (Some(Product { unit, manifest }), _) => {
                let subject = run.subject(unit, manifest);
                subject.report(finding(Some(&subject)));
                subject.into_findings()
            }
            (None, outcome) => {
                outcome.and_then(|own| run.policy.judge(finding(None), &own.unit, None)).into_iter().collect()
            }
        }
    }
}

pub fn key_identity(key: &UnitKey) -> Identity {
    Identity::new(&key.cluster, key.kind.group(), key.kind.name(), &key.namespace, &key.name)
}

impl<'a> Graph<'a> {
    pub fn new(units: &[&'a UnitOutcome]) -> Self {
        let mut graph = Self { waiters: Vec::new(), places: HashMap::default(), names: OnceLock::new() };
        for outcome in units {
            graph.waiter(key_identity(&outcome.unit.key)).outcome = Some(outcome);
        }
        for unit in units.iter().filter_map(|outcome| outcome.rendered()) {
            for manifest in unit.manifests.iter().filter(|own| can_wait(own.id.group(), &own.id.kind)) {
                let identity = unit.identity_of(manifest).in_namespace(namespace_of(&manifest.id));
                graph.waiter(identity).product.get_or_insert(Product { unit, manifest });
            }
        }
        graph
    }

    fn waiter(&mut self, identity: Identity) -> &mut Waiter<'a> {
        let at = *self.places.entry(identity.clone()).or_insert(self.waiters.len());
        if at == self.waiters.len() {
            self.waiters.push(Waiter { identity, outcome: None, product: None });
        }
        &mut self.waiters[at]
    }

    /// Whether a unit of the input waits for one that is nowhere near: the input is then a part of a cluster.
    pub fn input_waits_for_a_stranger(&self) -> bool {
        let given = self.waiters.iter().filter(|waiter| waiter.product.is_none());
        given
            .flat_map(Waiter::waits)
            .any(|wait| !self.places.contains_key(&wait.target) && self.meant_by(&wait.target).is_none())
    }

    /// The namespaces that HelmReleases install into whose charts were not rendered.
    pub fn unseen_charts(&self) -> HashSet<Str> {
        let is_unseen = |waiter: &&Waiter| {
            waiter.identity.group == HELM && waiter.outcome.and_then(UnitOutcome::rendered).is_none()
        };
        let namespace =
            |waiter: &Waiter| match waiter.object().map(|object| object.text_at(&["spec", "targetNamespace"])) {
                None | Some("") => waiter.identity.namespace.clone(),
                Some(target) => target.into(),
            };
        self.waiters.iter().filter(is_unseen).map(namespace).collect()
    }

    /// Whether a Kustomization or a ResourceSet has no output here.
    pub fn has_gaps(&self) -> bool {
        self.waiters
            .iter()
            .any(|waiter| waiter.identity.group != HELM && waiter.outcome.and_then(UnitOutcome::rendered).is_none())
    }

    pub fn check(&self, run: &Run<'a>) -> Vec<Diagnostic> {
        let mut findings = self.cycles(run);
        for waiter in self.waiters.iter().filter(|waiter| waiter.is_selected(run)) {
            for wait in waiter.waits().iter().filter(|wait| !self.places.contains_key(&wait.target)) {
                findings.extend(self.unknown(waiter, wait, run));
            }
        }
        findings
    }

    /// The waiter with that name in another namespace or of another kind, or else one that is a slip away.
    fn meant_by(&self, wanted: &Identity) -> Option<&Waiter<'a>> {
        let (by_name, slips) = self.names.get_or_init(|| {
            let names = || self.waiters.iter().map(|waiter| &waiter.identity.name);
            (
                names().cloned().enumerate().map(|(at, name)| (name, at)).rev().collect(),
                Slips::new(names().map(Str::as_str)),
            )
        });
        let near = slips.candidates(&wanted.name).map(|at| &self.waiters[at].identity.name);
        let slip =
            near.filter(|name| is_slip(name, &wanted.name)).find_map(|name| self.places.get(&wanted.named(name)));
        by_name.get(&wanted.name).or(slip).map(|at| &self.waiters[*at])
    }

    fn unknown(&self, waiter: &Waiter<'a>, Wait { target, span, name }: &Wait, run: &Run<'a>) -> Vec<Diagnostic> {
        let Inventory { extent, unseen_charts, .. } = &run.inventory;
        let meant = self.meant_by(target).filter(|meant| meant.identity != waiter.identity);
        let is_slip = meant.is_some_and(|meant| meant.identity.name != target.name);
        let is_impossible = target.name.contains('/');
        let is_external = waiter
            .unit()
            .zip(waiter.object())
            .is_some_and(|(unit, object)| run.policy.is_external(unit, object, target));
        if is_external || *extent == Extent::Part && !is_slip && !is_impossible {
            return Vec::new();
        }
        // A chart may make a Kustomization or a HelmRelease, but seldom outside its own namespace.
        let is_certain = match extent {
            Extent::Whole | Extent::BelowInputs => {
                meant.is_some() || !unseen_charts.contains(&target.namespace) || waiter.identity.group == HELM
            }
            Extent::WithGaps => meant.is_some(),
            Extent::Part => false,
        };
        waiter.report(run, |subject| {
            let shown =
                subject.zip(*name).map_or_else(|| target.name.clone(), |(subject, name)| subject.view.show(name));
            let (kind, is_open) = (&target.kind, shown == target.name);
            let namespace = subject
                .map_or_else(|| target.namespace.clone(), |subject| subject.unit.secrets.screen(&target.namespace));
            let message = format!("there is no {kind} {} in the namespace `{namespace}` to wait for", quote(&shown));
            let help = match meant.filter(|_| is_open).map(Waiter::shown) {
                _ if is_impossible => "give the namespace in a field `namespace` of its own".into(),
                Some(meant) if is_slip => format!("did you mean `{}`?", meant.name),
                Some(meant) if meant.kind == *kind => {
                    format!("there is one in `{}`; name that `namespace`", meant.namespace)
                }
                Some(meant) => format!("that is a {}, and a {kind} waits only for its own kind", meant.kind),
                None => format!(
                    "correct the name; if it is made elsewhere, declare it with --external {kind}/{namespace}/{shown}"
                ),
            };
            let finding = Rule::Dependency.error(*span, message).with_help(help);
            if is_certain || is_impossible { finding } else { finding.into_warning() }
        })
    }
}
