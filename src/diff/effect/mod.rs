//! What applying the work tree does to each object.

mod holds;
mod ignore_rules;
mod kinds;
mod policy;
mod releases;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use self::holds::Holds;
use self::ignore_rules::IgnoreRules;
use self::kinds::{broken_rules, changed_data, definitions_in, holds_data, inputs_of_job, is_definition, namespace_of};
use self::policy::Presence;
pub use self::releases::Releases;
use super::change::{Effect, Verdict};
use super::immutable::{self, StringData};
use super::pairing::{Object, Pair};
use crate::diag::{counted, listed};
use crate::kube::{Cluster, Identity};
use crate::render::{Rendered, Rendering, UnitKey};
use crate::secrecy::token;
use crate::yaml::Node;

/// The old and the new version of an object, with tokens for secret values.
pub type Trees = [Option<Node>; 2];

/// All that an effect depends on besides the object itself.
pub struct Judge<'a> {
    holds: Holds<'a>,
    releases: Releases<'a>,
    ignore_rules: HashMap<&'a UnitKey, IgnoreRules<'a>>,
    /// The ConfigMaps and Secrets whose data changes, and what to call them.
    changed_data: HashMap<Identity, String>,
    /// The objects that hold data, with each unit of the work tree that produces them.
    kept_data: HashSet<(&'a UnitKey, Identity)>,
    /// The Namespaces that are deleted, each with the number of objects that the work tree has in it.
    lost_namespaces: HashMap<Identity, usize>,
    /// The CRDs of the work tree, by cluster, group and kind.
    definitions: HashMap<(&'a Cluster, &'a str, &'a str), &'a Node>,
}

impl<'a> Judge<'a> {
    /// `trees` has an item for each pair: `None` if the object is the same on both sides.
    pub fn new(
        old: &'a Rendering,
        new: &'a Rendering,
        releases: Releases<'a>,
        pairs: &[Pair<'a>],
        trees: &[Option<Trees>],
    ) -> Self {
        let changed = pairs.iter().zip(trees).filter_map(|(pair, trees)| changed_data(pair, trees.as_ref()?));
        let kept = pairs.iter().filter_map(|pair| pair.sides()[1]).filter(|object| holds_data(object.manifest));
        let holds = Holds::new(old, new, releases.idle());
        let rules_of = |unit: &'a Rendered| Some((&unit.unit.key, IgnoreRules::of(holds.policy(&unit.unit))?));
        let mut judge = Self {
            lost_namespaces: HashMap::default(),
            ignore_rules: new.rendered().filter_map(rules_of).collect(),
            holds,
            releases,
            changed_data: changed.collect(),
            kept_data: kept.map(|object| (&object.unit().key, object.identity())).collect(),
            definitions: new.rendered().flat_map(definitions_in).collect(),
        };
        judge.find_lost_namespaces(pairs);
        judge
    }

    fn find_lost_namespaces(&mut self, pairs: &[Pair<'a>]) {
        for pair in pairs {
            if let Pair::Deleted(old) = *pair
                && old.manifest.id.is("", "Namespace")
                && self.hold_on_deleting(old).is_none()
            {
                self.lost_namespaces.insert(old.identity(), 0);
            }
        }
        if !self.lost_namespaces.is_empty() {
            for new in pairs.iter().filter_map(|pair| pair.sides()[1]) {
                self.lost_namespaces.entry(namespace_of(new)).and_modify(|count| *count += 1);
            }
        }
    }

    /// Sees the fields that `--ignore` hides too. An object that nothing happens to is an `Update`.
    pub fn verdict(&self, pair: &Pair<'a>, trees: Option<&Trees>) -> Verdict {
        let mut verdict = self.run_of_hook(pair).unwrap_or_else(|| match *pair {
            Pair::Created(new) => self.creation(new),
            Pair::Deleted(old) => self.deletion(old),
            Pair::Renamed(old, new) => Verdict { loses_data: self.deletion(old).loses_data, ..self.creation(new) },
            Pair::Kept(old, new) => self.reinstallation(old, new).unwrap_or_else(|| self.update(old, new, trees)),
        });
        if let Pair::Kept(old, new) = *pair
            && let Some(note) = self.risk_of_move(old, new)
        {
            verdict.notes.push(note);
            verdict.loses_data = true;
        }
        verdict.notes.extend(trees.and_then(|_| self.releases.doubt(pair.latest())));
        verdict
    }

    fn hold_on_applying(&self, new: Object<'a>, presence: Presence) -> Option<String> {
        let by_unit = self.holds.on_applying(new.unit(), &new.manifest.node, presence);
        by_unit.or_else(|| self.releases.on_applying(new, presence))
    }

    fn creation(&self, new: Object<'a>) -> Verdict {
        Verdict::new(Effect::Create, self.hold_on_applying(new, Presence::Absent))
    }

    fn hold_on_deleting(&self, old: Object<'a>) -> Option<String> {
        self.holds.on_deleting(old.unit(), &old.manifest.node).or_else(|| self.releases.on_deleting(old))
    }

    fn deletion(&self, old: Object<'a>) -> Verdict {
        let mut verdict = Verdict::new(Effect::Delete, self.hold_on_deleting(old));
        if let Some(hold) = verdict.causes.pop_if(|_| self.lost_namespaces.contains_key(&namespace_of(old))) {
            verdict.notes.push(format!("it goes with its Namespace, in spite of {hold}"));
        }
        if let Some(count @ 1..) = self.lost_namespaces.get(&old.identity()) {
            verdict.notes.push(format!("it takes along {} that the work tree still has", counted(*count, "object")));
        }
        verdict.loses_data = verdict.causes.is_empty() && holds_data(old.manifest);
        verdict
    }

    /// Helm deletes a hook before it creates it again, so none is refused.
    fn run_of_hook(&self, pair: &Pair<'a>) -> Option<Verdict> {
        let (events, hook) = (self.releases.events(pair), pair.latest());
        let (id, node) = (&hook.manifest.id, &hook.manifest.node);
        let hold = || match pair {
            Pair::Deleted(_) => self.holds.on_deleting(hook.unit(), node),
            _ => self.holds.on_applying(hook.unit(), node, Presence::Present),
        };
        if events.is_empty() || hold().is_some() {
            return None;
        }
        // It spares CRDs.
        let loses_data = matches!(pair, Pair::Kept(..)) && holds_data(hook.manifest) && !is_definition(id);
        let is_notable = loses_data || id.is("batch", "Job") || id.is("", "Pod");
        is_notable.then(|| Verdict { loses_data, ..Verdict::new(Effect::Run, events) })
    }

    fn reinstallation(&self, old: Object<'a>, new: Object<'a>) -> Option<Verdict> {
        let (what, deletion) = (self.releases.reinstallation(old)?, self.deletion(old));
        let note = format!("Flux uninstalls the release and installs it anew, since {what} changes");
        (deletion.causes.is_empty() && old.unit().key == new.unit().key).then(|| Verdict {
            effect: Effect::Recreate,
            notes: vec![note],
            ..deletion
        })
    }

    fn update(&self, old: Object<'a>, new: Object<'a>, trees: Option<&Trees>) -> Verdict {
        let hold = || self.hold_on_applying(new, Presence::Present);
        if self.releases.is_hook(new) {
            return Verdict::new(Effect::Update, hold());
        }
        let mut notes = Vec::new();
        if let Some([Some(before), Some(after)]) = trees {
            if let Some(hold) = hold() {
                return Verdict::new(Effect::Update, [hold]);
            }
            if before != after && self.releases.renames(new) {
                let notes = vec!["its name is new with each upgrade, so Helm creates another".into()];
                let loses_data = self.deletion(old).loses_data;
                return Verdict { notes, loses_data, ..Verdict::new(Effect::Recreate, []) };
            }
            let policy = self.holds.policy(new.unit());
            // Flux tries the whole object before it takes the ignored fields out.
            let paths = self.immutable_fields(old, new, [before, after]);
            if !paths.is_empty() && policy.forces([&old.manifest.node, &new.manifest.node]) {
                return Verdict { loses_data: holds_data(old.manifest), ..Verdict::new(Effect::Recreate, paths) };
            } else if !paths.is_empty() {
                notes.extend(new.rendered.release.as_ref().map(|_| "the upgrade of the release fails".into()));
                let expires = old.manifest.node.at(&["spec", "ttlSecondsAfterFinished"]).is_some();
                notes.extend(expires.then(|| "unless its `ttlSecondsAfterFinished` has removed it".into()));
                return Verdict { notes, ..Verdict::new(Effect::Refused, paths) };
            }
            let rules = self.ignore_rules.get(&new.unit().key);
            let unapplied = rules.map(|rules| rules.unapplied(new.manifest, before, after)).unwrap_or_default();
            let setting = format!("spec.ignore: {}", listed(&unapplied.paths));
            if unapplied.is_all {
                return Verdict::new(Effect::Update, [setting]);
            }
            notes.extend((!unapplied.paths.is_empty()).then(|| format!("Flux will leave a part as it is: {setting}")));
        }
        let inputs = if self.changed_data.is_empty() { BTreeSet::new() } else { inputs_of_job(new) };
        let changed: Vec<_> = inputs.iter().filter_map(|input| self.changed_data.get(input).cloned()).collect();
        if changed.is_empty() || hold().is_some() || self.releases.renames(new) {
            return Verdict { notes, ..Verdict::new(Effect::Update, []) };
        }
        Verdict { notes, ..Verdict::new(Effect::NotRerun, changed) }
    }

    fn immutable_fields(&self, old: Object, new: Object, [before, after]: [&Node; 2]) -> Vec<String> {
        let is_flux = new.unit().entry().is_none() && new.rendered.release.is_none();
        let string_data = if is_flux { StringData::Merged } else { StringData::Sent };
        let (target, id) = (&new.unit().target, &new.manifest.id);
        let violations = |old: &Node, new: &Node| match self.definitions.get(&(target, id.group(), id.kind.as_str())) {
            Some(definition) => broken_rules(definition, old, new),
            None => immutable::violations(id, old, new, string_data),
        };
        let paths = violations(before, after);
        // A token differs from the literal that it replaced, even if the value does not.
        if paths.is_empty()
            || !new.has_unknown_variable() && violations(&old.manifest.node, &new.manifest.node).is_empty()
        {
            return Vec::new();
        }
        paths.iter().map(|path| token::masked(path)).collect()
    }

    /// Two units reconcile in any order, so one may delete what the other has yet to take over.
    fn risk_of_move(&self, old: Object<'a>, new: Object<'a>) -> Option<String> {
        let (from, to) = (old.unit(), new.unit());
        if from.key == to.key || from.entry().is_some() || !holds_data(old.manifest) {
            return None;
        }
        let may_still_have_it = self.kept_data.contains(&(&from.key, old.identity()))
            || self.holds.versions(&from.key)[1].is_some_and(|unit| unit.rendered().is_none());
        (!may_still_have_it && self.deletion(old).loses_data)
            .then(|| format!("it moves from {}, which deletes it unless {} is quicker", from.label, to.label))
    }
}
