//! `dependency`: a `dependsOn` that Flux will wait on for ever, or a unit that comes before what it needs.

pub mod crd_order;
mod cycles;

use std::sync::OnceLock;

use foldhash::HashMap;

use super::dangling_reference::HELM;
use crate::base::diag::{Diagnostic, Span, Str, Suggestion};
use crate::base::typos::{TypoIndex, is_typo};
use crate::commands::check::inventory::{Inventory, Product, Unseen, namespace_of};
use crate::commands::check::run::Run;
use crate::commands::check::schema::split;
use crate::commands::check::subject::{Subject, quote, stands_in};
use crate::commands::check::unseen_sets::Outline;
use crate::commands::check::{Extent, Rule};
use crate::data::kube::pods::list;
use crate::data::kube::{Id, Identity};
use crate::data::yaml::Node;
use crate::engines::flux;
use crate::render::{Outcome, Unit, UnitKey, UnitOutcome};

/// A Kustomization, HelmRelease or ResourceSet. It is a unit, or an object that a unit produces, or both.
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
    names: OnceLock<(HashMap<Str, usize>, TypoIndex)>,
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

    fn lacks_output(&self) -> bool {
        self.outcome.and_then(UnitOutcome::rendered).is_none()
    }

    /// `None` unless this is a ResourceSet whose templates show what it makes.
    fn outlines(&self) -> Option<Vec<Outline>> {
        Outline::all_of(self.object().filter(|_| self.identity.kind == "ResourceSet")?)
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

    /// The waiter's id for a message, with secret parts masked.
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

    /// Whether a unit of the input waits for a name that resembles no unit here. The input is then only a part of a
    /// cluster.
    pub fn input_waits_for_unknown_unit(&self) -> bool {
        let given = self.waiters.iter().filter(|waiter| waiter.product.is_none());
        given
            .flat_map(Waiter::waits)
            .any(|wait| !self.places.contains_key(&wait.target) && self.meant_by(&wait.target).is_none())
    }

    /// What the units without output may make.
    pub fn unseen(&self) -> Unseen {
        let mut unseen = Unseen::default();
        for waiter in self.waiters.iter().filter(|waiter| waiter.lacks_output()) {
            if waiter.identity.group == HELM {
                let target = waiter.object().map_or("", |object| object.text_at(&["spec", "targetNamespace"]));
                unseen.chart_namespaces.insert(if target.is_empty() {
                    waiter.identity.namespace.clone()
                } else {
                    target.into()
                });
            } else if let Some(outlines) = waiter.outlines() {
                unseen.outlines.extend(outlines);
            } else {
                unseen.has_open_ended_unit |= waiter.outcome.is_some_and(UnitOutcome::counts);
            }
        }
        unseen
    }

    /// The Kustomizations and ResourceSets that have no output here, and could make anything.
    fn gaps(&self) -> impl Iterator<Item = &Waiter<'a>> {
        self.waiters
            .iter()
            .filter(|waiter| waiter.identity.group != HELM && waiter.lacks_output() && waiter.outlines().is_none())
    }

    pub fn has_gaps(&self) -> bool {
        self.gaps().next().is_some()
    }

    pub fn has_gap_by_failure(&self) -> bool {
        self.gaps().filter_map(|waiter| waiter.outcome).any(|unit| matches!(unit.outcome, Outcome::Failed(_)))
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

    /// The waiter that was probably meant: one with that name in another namespace or of another kind, or else one
    /// whose name is a typo away.
    fn meant_by(&self, wanted: &Identity) -> Option<&Waiter<'a>> {
        let (by_name, typos) = self.names.get_or_init(|| {
            let names = || self.waiters.iter().map(|waiter| &waiter.identity.name);
            (
                names().cloned().enumerate().map(|(at, name)| (name, at)).rev().collect(),
                TypoIndex::new(names().map(Str::as_str)),
            )
        });
        let near = typos.candidates(&wanted.name).map(|at| &self.waiters[at].identity.name);
        let typo =
            near.filter(|name| is_typo(name, &wanted.name)).find_map(|name| self.places.get(&wanted.named(name)));
        by_name.get(&wanted.name).or(typo).map(|at| &self.waiters[*at])
    }

    fn unknown(&self, waiter: &Waiter<'a>, Wait { target, span, name }: &Wait, run: &Run<'a>) -> Vec<Diagnostic> {
        let Inventory { extent, unseen, .. } = run.inventory;
        let meant = self.meant_by(target).filter(|meant| meant.identity != waiter.identity);
        let is_typo = meant.is_some_and(|meant| meant.identity.name != target.name);
        let is_impossible = target.name.contains('/');
        let is_external = waiter
            .unit()
            .zip(waiter.object())
            .is_some_and(|(unit, object)| run.policy.is_external(unit, object, target));
        if is_external
            || run.inventory.may_come_from_unseen_set(target)
            || *extent == Extent::Part && !is_typo && !is_impossible
        {
            return Vec::new();
        }
        // A chart may make a Kustomization or a HelmRelease, but seldom outside its own namespace.
        let is_certain = match extent {
            Extent::Whole | Extent::BelowInputs => {
                meant.is_some() || !unseen.chart_namespaces.contains(&target.namespace) || waiter.identity.group == HELM
            }
            // A unit that was not rendered may make one of the same name elsewhere, but hardly one that is a typo away.
            Extent::WithGaps => is_typo || meant.is_some() && !unseen.has_open_ended_unit,
            Extent::Part => false,
        };
        waiter.report(run, |subject| {
            let shown =
                subject.zip(*name).map_or_else(|| target.name.clone(), |(subject, name)| subject.view.show(name));
            let (kind, is_open) = (&target.kind, shown == target.name);
            let namespace = subject
                .map_or_else(|| target.namespace.clone(), |subject| subject.unit.secrets.screen(&target.namespace));
            let message = format!("there is no {kind} {} in the namespace `{namespace}` to wait for", quote(&shown));
            let meant = meant.filter(|_| is_open).map(Waiter::shown);
            let misspelt = meant.as_ref().filter(|_| is_typo && !is_impossible);
            let suggestion = misspelt.map(|meant| Suggestion::new(&shown, &meant.name));
            let help = match meant {
                _ if is_impossible => "give the namespace in a field `namespace` of its own".into(),
                Some(meant) if meant.kind == *kind => {
                    format!("there is one in `{}`; name that `namespace`", meant.namespace)
                }
                Some(meant) => format!("that is a {}, and a {kind} waits only for its own kind", meant.kind),
                None => format!(
                    "correct the name; if it is made elsewhere, declare it with --external {kind}/{namespace}/{shown}"
                ),
            };
            let finding = Rule::Dependency.error(*span, message).with_help(help).with_suggestion(suggestion);
            if is_certain || is_impossible { finding } else { finding.into_warning() }
        })
    }
}
