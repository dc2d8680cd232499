//! What keeps Flux from applying or deleting an object: a setting of the object's unit, or of an ancestor of that unit.

use foldhash::{HashMap, HashSet};

use super::policy::Policy;
use crate::base::limits;
use crate::controllers::{Presence, Removal};
use crate::data::yaml::Node;
use crate::render::{Rendering, Unit, UnitKey, UnitOutcome};

/// The units of both sides.
pub struct Holds<'a> {
    old: HashMap<&'a UnitKey, &'a UnitOutcome>,
    new: HashMap<&'a UnitKey, &'a UnitOutcome>,
    /// The names of the clusters in the work tree.
    clusters: HashSet<&'a str>,
    /// The standing of each unit of the work tree.
    standings: HashMap<&'a UnitKey, Standing<'a>>,
    /// The releases that Flux does not upgrade, and why.
    idle_releases: HashMap<&'a UnitKey, String>,
}

/// Whether a unit of the work tree will run in the cluster, and under which settings.
#[derive(Clone)]
enum Standing<'a> {
    Runs(Policy<'a>),
    /// The unit's new definition does not reach the cluster, for the given reason, so none of its objects changes.
    HeldBy(String),
}

impl<'a> Holds<'a> {
    pub fn new(base: &'a Rendering, work_tree: &'a Rendering, idle_releases: HashMap<&'a UnitKey, String>) -> Self {
        let [old, new] = [base, work_tree].map(|side| side.units.iter().map(|unit| (&unit.unit.key, unit)).collect());
        let clusters = work_tree.units.iter().map(|outcome| outcome.unit.key.cluster.name.as_str()).collect();
        let mut holds = Self { old, new, clusters, standings: HashMap::default(), idle_releases };
        for outcome in &work_tree.units {
            holds.standing(outcome, 0);
        }
        holds
    }

    fn standing(&mut self, outcome: &'a UnitOutcome, depth: usize) -> Standing<'a> {
        if !self.standings.contains_key(&outcome.unit.key) {
            let standing = self.find_standing(outcome, depth);
            self.standings.insert(&outcome.unit.key, standing);
        }
        self.standings[&outcome.unit.key].clone()
    }

    fn find_standing(&mut self, outcome: &'a UnitOutcome, depth: usize) -> Standing<'a> {
        let (unit, before) = (&*outcome.unit, self.old.get(&outcome.unit.key).map(|old| Policy(&old.unit)));
        match before {
            Some(before) if before.0.has_same_object(unit) => return Standing::Runs(Policy(unit)),
            // A unit that produces itself applies its new definition, and everything that comes with it, under its old
            // settings.
            Some(before) if produces_itself(outcome) => return Standing::Runs(before),
            _ => {}
        }
        let parent = unit.ancestry.parent.as_ref().and_then(|key| self.new.get(key).copied());
        let hold = match parent.zip(unit.object.as_ref()) {
            Some((parent, object)) if depth < limits::RECURSION_DEPTH => match self.standing(parent, depth + 1) {
                Standing::HeldBy(cause) => Some(cause),
                Standing::Runs(policy) => {
                    let presence = if before.is_some() { Presence::Present } else { Presence::Absent };
                    let idle = || self.idle_releases.get(&parent.unit.key).cloned();
                    policy.skips(object, presence).or_else(idle).map(|cause| in_unit(&cause, &parent.unit))
                }
            },
            _ => None,
        };
        match (hold, before) {
            (None, _) => Standing::Runs(Policy(unit)),
            (Some(_), Some(before)) if before.reads_same_files_as(unit) => Standing::Runs(before),
            (Some(cause), _) => Standing::HeldBy(cause),
        }
    }

    /// The settings under which a unit of the work tree applies its objects.
    pub fn policy(&self, unit: &'a Unit) -> Policy<'a> {
        if let Standing::Runs(policy) = self.standings[&unit.key] { policy } else { Policy(unit) }
    }

    /// The setting that keeps `object` from being applied, if any. `unit` is a unit of the work tree.
    pub fn on_applying(&self, unit: &Unit, object: &Node, presence: Presence) -> Option<String> {
        match &self.standings[&unit.key] {
            Standing::Runs(policy) => policy.skips(object, presence),
            Standing::HeldBy(cause) => Some(cause.clone()),
        }
    }

    /// The setting that keeps `object` from being deleted, if any. `unit` is a unit of the base that no longer produces
    /// `object`.
    pub fn on_deleting(&self, unit: &Unit, object: &Node) -> Option<String> {
        let cluster = unit.key.cluster.name.as_str();
        if !cluster.is_empty() && !self.clusters.contains(cluster) {
            // That cluster's Flux fails on the missing folder, and a build that fails prunes nothing.
            return Some("the cluster is no longer in the repository".into());
        }
        let (mut holder, mut object, mut cause) = (unit, object, None);
        // A removed unit deletes its objects only if its parent deletes the unit. So the outermost setting that
        // prevents a deletion is the one reported.
        for _ in 0..limits::RECURSION_DEPTH {
            let standing = self.standings.get(&holder.key);
            let by_unit = match standing {
                Some(Standing::HeldBy(cause)) => return Some(cause.clone()),
                Some(Standing::Runs(policy)) => policy.keeps(object, Removal::Pruned),
                None => Policy(holder).keeps(object, Removal::WithUnit),
            };
            let idle = || self.idle_releases.get(&holder.key).filter(|_| holder.key != unit.key).cloned();
            let found = by_unit.or_else(idle);
            cause = found.map(|found| if holder.key == unit.key { found } else { in_unit(&found, holder) }).or(cause);
            let parent = holder.ancestry.parent.as_ref().and_then(|key| self.old.get(key));
            match parent.zip(holder.object.as_ref()) {
                Some((parent, definition)) if standing.is_none() => (holder, object) = (&parent.unit, definition),
                _ => break,
            }
        }
        cause
    }

    /// The two versions of the unit with this key.
    pub fn versions(&self, key: &UnitKey) -> [Option<&'a UnitOutcome>; 2] {
        [&self.old, &self.new].map(|side| side.get(key).copied())
    }
}

fn in_unit(cause: &str, unit: &Unit) -> String {
    match cause.split_once(';') {
        Some((fact, advice)) => format!("{fact} in {};{advice}", unit.label),
        None => format!("{cause} in {}", unit.label),
    }
}

fn produces_itself(outcome: &UnitOutcome) -> bool {
    let key = &outcome.unit.key;
    let mut ids = outcome.rendered().into_iter().flat_map(|rendered| &rendered.manifests).map(|manifest| &manifest.id);
    ids.any(|id| id.is(key.kind.group(), key.kind.name()) && id.name == key.name && id.namespace == key.namespace)
}
