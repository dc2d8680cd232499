//! What each unit wants of the cluster, and the units that cannot be applied rightly.

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use foldhash::HashMap;

use super::object::{Object, SHOWN_AS};
use crate::diag::{Diagnostic, Result, Span, listed};
use crate::flux::unknown;
use crate::kube::{KindOrder, Manifest, pods};
use crate::render::{Outcome, Reason, Rendered, Rendering, Role, Unit, UnitKey, UnitOutcome};
use crate::units::Owner;
use crate::yaml::json::to_json;
use crate::yaml::{Entry, Node};

/// One unit of the run, selected or not.
pub struct Task<'a> {
    pub unit: &'a Unit,
    pub role: Role,
    pub rendered: Option<&'a Rendered>,
    pub owner: Owner,
    /// In the order in which kinds are applied. Empty if the unit is not rendered.
    pub objects: Vec<Wanted>,
    /// The tasks that come first: its dependencies, and the unit that defines it. All have lower indexes.
    pub after: Vec<usize>,
}

/// An object of a unit, with its owner's labels.
pub struct Wanted {
    pub object: Object,
    /// Where its name is written.
    pub span: Span,
    /// The Secrets that its pods read, whose values its log may show.
    pub secrets: Vec<String>,
}

impl Task<'_> {
    pub fn is_selected(&self) -> bool {
        self.role == Role::Selected
    }

    pub fn is_forced(&self) -> bool {
        self.unit.flux_spec().is_some_and(|spec| spec.is_forced)
    }

    /// A field of its spec that only steers the controller.
    pub fn setting(&self, key: &str) -> Option<&Node> {
        setting(self.unit, key)
    }
}

fn setting<'a>(unit: &'a Unit, key: &str) -> Option<&'a Node> {
    match unit.entry() {
        Some(entry) => entry.spec_node.get(key),
        None => unit.object.as_ref()?.at(&["spec", key]),
    }
}

/// A Flux object has no release. Its namespace and kind keep it apart from its namesakes.
fn owner_of(unit: &Unit) -> Owner {
    match unit.entry() {
        Some(entry) => entry.owner.clone(),
        None => Owner::new(&unit.key.name, &unit.key.namespace, &unit.label.kind.to_lowercase()),
    }
}

/// Every unit of the selected ones' cluster, each after those that it waits for.
pub fn tasks(rendering: &Rendering) -> Result<Vec<Task<'_>>, Vec<Diagnostic>> {
    let selected: Vec<_> = rendering.units.iter().filter(|unit| unit.is_selected()).collect();
    let clusters: BTreeSet<_> = selected.iter().map(|selected| &selected.unit.key.cluster.name).collect();
    if clusters.len() > 1 {
        let error = Diagnostic::general(format!("the units belong to several clusters: {}", listed(clusters)));
        return Err(error.with_help("a run has one context; select the units of one cluster").into());
    }
    let errors: Vec<_> = selected.iter().filter_map(|selected| check_target(&selected.unit).err()).collect();
    if !errors.is_empty() {
        return Err(errors);
    }
    let is_here = |unit: &&UnitOutcome| clusters.first().is_none_or(|name| **name == unit.unit.key.cluster.name);
    let units = in_order(rendering.units.iter().filter(is_here).collect())?;
    let places: HashMap<_, _> = units.iter().enumerate().map(|(at, unit)| (&unit.unit.key, at)).collect();
    let mut tasks = Vec::new();
    for outcome in &units {
        let (unit, rendered) = (&*outcome.unit, outcome.rendered());
        let owner = owner_of(unit);
        let objects = match rendered {
            Some(rendered) if unit.target.kube_config.is_empty() => wanted_by(rendered, &owner),
            _ => Vec::new(),
        };
        let after = awaited_by(unit).filter_map(|key| places.get(&key).copied()).collect();
        tasks.push(Task { unit, role: outcome.role, rendered, owner, objects, after });
    }
    Ok(tasks)
}

fn awaited_by(unit: &Unit) -> impl Iterator<Item = UnitKey> {
    unit.dependencies().map(|(key, _)| key).chain(unit.ancestry.parent.clone())
}

/// As given, but each unit after those that it waits for.
fn in_order(mut waiting: Vec<&UnitOutcome>) -> Result<Vec<&UnitOutcome>> {
    let mut ordered = Vec::new();
    while let Some(first) = waiting.first().copied() {
        let keys: foldhash::HashSet<_> = waiting.iter().map(|unit| &unit.unit.key).collect();
        let (ready, rest): (Vec<&UnitOutcome>, Vec<_>) =
            waiting.iter().partition(|unit| awaited_by(&unit.unit).all(|key| !keys.contains(&key)));
        if ready.is_empty() {
            let names = listed(rest.iter().map(|unit| &unit.unit.label));
            return Err(Diagnostic::error(first.unit.span, format!("a dependency cycle holds back {names}")));
        }
        ordered.extend(ready);
        waiting = rest;
    }
    Ok(ordered)
}

fn wanted_by(rendered: &Rendered, owner: &Owner) -> Vec<Wanted> {
    let mut manifests: Vec<_> = rendered.manifests.iter().collect();
    manifests.sort_by_cached_key(|manifest| KindOrder::DEFAULT.key(&manifest.id));
    let wanted = |manifest: &Manifest| {
        let mut object = Object::new(to_json(&manifest.node));
        if Owner::can_own(&manifest.id) {
            owner.labels().into_iter().for_each(|(key, value)| object.set_metadata("labels", key, value));
        }
        let shown = rendered.view(manifest).id();
        if shown != manifest.id {
            object.set_metadata("annotations", SHOWN_AS, &shown.to_string());
        }
        let secrets = pods::references(manifest).into_iter().filter(|reference| reference.kind == "Secret");
        Wanted { object, span: manifest.span(), secrets: secrets.map(|secret| secret.name.text().into()).collect() }
    };
    manifests.into_iter().map(wanted).collect()
}

fn leave_out(unit: &Unit, span: Span, message: impl Into<String>) -> Diagnostic {
    let help = format!("leave it out with --skip {}", unit.label);
    Diagnostic::error(span, message).with_help(help).in_unit(&unit.label)
}

fn check_target(unit: &Unit) -> Result<()> {
    if unit.target.kube_config.is_empty() {
        return Ok(());
    }
    let span = setting(unit, "kubeConfig").map_or(unit.span, |config| config.span);
    Err(leave_out(unit, span, "the unit's objects go to another cluster through `kubeConfig`, which is not followed"))
}

/// An error for each selected unit whose output is not what its cluster should get.
pub fn refusals(rendering: &Rendering) -> Vec<Diagnostic> {
    rendering.units.iter().filter(|unit| unit.is_selected()).filter_map(|unit| check_output(unit).err()).collect()
}

fn check_output(UnitOutcome { unit, outcome, .. }: &UnitOutcome) -> Result<()> {
    let rendered = match outcome {
        Outcome::Rendered(rendered) => rendered,
        Outcome::NotRendered(Reason::Lacks(warning)) => {
            return Err(leave_out(unit, unit.span, format!("the unit cannot be applied: {}", warning.message)));
        }
        _ => return Err(leave_out(unit, unit.span, "the unit cannot be applied, since it is not rendered")),
    };
    if let Some(suspend) = setting(unit, "suspend").filter(|suspend| suspend.text() == "true") {
        return Err(leave_out(unit, suspend.span, "the unit is suspended"));
    }
    if let Some(masked) = rendered.manifests.iter().find(|manifest| has_mask(manifest)) {
        let error = leave_out(unit, masked.span(), "the object has a mask in place of a value");
        return Err(error.in_object(rendered.view(masked).id()));
    }
    Ok(())
}

/// An input may be the output of `--sops mask`, which encodes the masks under a Secret's `data`.
fn has_mask(manifest: &Manifest) -> bool {
    let decoded = |entry: &Entry| BASE64_STANDARD.decode(entry.value.text()).unwrap_or_default();
    let is_mask = |entry: &Entry| unknown::is_in(&String::from_utf8_lossy(&decoded(entry)));
    unknown::is_in(&manifest.text) || manifest.id.is_secret() && manifest.data().any(is_mask)
}
