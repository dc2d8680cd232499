//! What applying the work tree does to each object.

mod definitions;
mod holds;
mod ignore_rules;
mod kinds;
mod policy;
mod releases;
mod syncs;

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use self::definitions::{Definitions, HeldBack, Lack};
use self::holds::Holds;
use self::ignore_rules::IgnoreRules;
use self::kinds::{broken_rules, changed_data, holds_data, inputs_of_job, is_definition, namespace_of};
pub use self::releases::Releases;
use self::syncs::Syncs;
use super::change::{Effect, Verdict};
use super::immutable::{self, StringData};
use super::pairing::{Object, Pair};
use crate::base::diag::{counted, listed};
use crate::controllers::{Applier, Presence};
use crate::data::kube::Identity;
use crate::data::yaml::Node;
use crate::engines::flux::sops;
use crate::engines::secrecy::token;
use crate::render::{Rendered, Rendering, UnitKey};

/// The old and the new version of an object, with tokens for secret values.
pub type Trees = [Option<Node>; 2];

/// All that an effect depends on besides the object itself.
pub struct Judge<'a> {
    holds: Holds<'a>,
    releases: Releases<'a>,
    syncs: Syncs<'a>,
    ignore_rules: HashMap<&'a UnitKey, IgnoreRules<'a>>,
    /// The ConfigMaps and Secrets whose data changes, each with its name for messages.
    changed_data: HashMap<Identity, String>,
    /// The objects that move to another unit, with each unit of the work tree that produces them.
    holders_of_moved: HashSet<(&'a UnitKey, Identity)>,
    /// The Namespaces that are deleted, each with the number of objects that the work tree has in it.
    lost_namespaces: HashMap<Identity, usize>,
    definitions: Definitions<'a>,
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
        let moved = HashSet::from_iter(pairs.iter().filter_map(|pair| match pair {
            Pair::Kept(old, new) if old.unit().key != new.unit().key => Some(old.identity()),
            _ => None,
        }));
        let produced = if moved.is_empty() { &[] } else { pairs }.iter().filter_map(|pair| pair.sides()[1]);
        let holders = produced.map(|object| (&object.unit().key, object.identity()));
        let holds = Holds::new(old, new, releases.idle());
        let rules_of = |unit: &'a Rendered| Some((&unit.unit.key, IgnoreRules::of(holds.policy(&unit.unit))?));
        let mut judge = Self {
            lost_namespaces: HashMap::default(),
            ignore_rules: new.rendered().filter_map(rules_of).collect(),
            syncs: Syncs::new(pairs, trees, &holds),
            holds,
            releases,
            changed_data: changed.collect(),
            holders_of_moved: holders.filter(|(_, identity)| moved.contains(identity)).collect(),
            definitions: Definitions::default(),
        };
        judge.definitions = judge.find_definitions(pairs);
        judge.find_lost_namespaces(pairs);
        judge
    }

    fn find_definitions(&self, pairs: &[Pair<'a>]) -> Definitions<'a> {
        let mut definitions = Definitions::default();
        for pair in pairs {
            let [old, Some(new)] = pair.sides() else { continue };
            definitions.add(new, || {
                let presence = if old.is_some() { Presence::Present } else { Presence::Absent };
                Some(HeldBack {
                    cause: self.hold_on_applying(new, presence)?,
                    in_force: old.map(|old| &old.manifest.node),
                })
            });
        }
        definitions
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

    /// The verdict also takes account of the fields that `--ignore` hides. An object that nothing happens to is an
    /// `Update`.
    pub fn verdict(&self, pair: &Pair<'a>, trees: Option<&Trees>) -> Verdict {
        let mut verdict = self.run_of_hook(pair).unwrap_or_else(|| match *pair {
            Pair::Created(new) => self.creation(new),
            Pair::Deleted(old) => self.deletion(old),
            Pair::Renamed(old, new) => Verdict { loses_data: self.deletion(old).loses_data, ..self.creation(new) },
            Pair::Kept(old, new) => self.reinstallation(old, new).unwrap_or_else(|| self.update(old, new, trees)),
        });
        if let Pair::Kept(old, new) = *pair {
            self.add_risk_of_move(old, new, &mut verdict);
        }
        if let Some([_, Some(after)]) = trees
            && !verdict.is_held()
            && verdict.effect != Effect::Refused
            && let Some(Lack { paths, note }) = self.definitions.lack(pair.latest(), after)
        {
            verdict = Verdict { notes: vec![note], ..Verdict::new(Effect::Refused, paths) };
        }
        verdict.notes.extend(trees.and_then(|_| self.releases.stale_chart_note(pair)));
        verdict
    }

    fn hold_on_applying(&self, new: Object<'a>, presence: Presence) -> Option<String> {
        let by_unit = self.holds.on_applying(new.unit(), &new.manifest.node, presence);
        by_unit.or_else(|| self.releases.on_applying(new, presence)).or_else(|| self.syncs.on_applying(new))
    }

    fn creation(&self, new: Object<'a>) -> Verdict {
        Verdict::new(Effect::Create, self.hold_on_applying(new, Presence::Absent))
    }

    fn hold_on_deleting(&self, old: Object<'a>) -> Option<String> {
        let by_unit = self.holds.on_deleting(old.unit(), &old.manifest.node);
        by_unit.or_else(|| self.releases.on_deleting(old)).or_else(|| syncs::keeps_last_objects(old, &self.holds))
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

    /// A hook is deleted before it is created again, so none is refused.
    fn run_of_hook(&self, pair: &Pair<'a>) -> Option<Verdict> {
        let (events, hook) =
            ([self.releases.events(pair), self.syncs.phases(pair, &self.holds)].concat(), pair.latest());
        let (id, node) = (&hook.manifest.id, &hook.manifest.node);
        let hold = || match pair {
            Pair::Deleted(_) => self.holds.on_deleting(hook.unit(), node),
            _ => self.holds.on_applying(hook.unit(), node, Presence::Present),
        };
        if events.is_empty() || hold().is_some() {
            return None;
        }
        // Helm does not delete a hook that is a CRD.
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
        if self.releases.is_hook(new) || syncs::is_hook(new) {
            return Verdict::new(Effect::Update, hold());
        }
        if let Some(options) = self.syncs.recreation(new, &self.holds).filter(|_| hold().is_none()) {
            let notes = vec![format!("each sync deletes it and creates it again: {options}")];
            return Verdict { notes, loses_data: holds_data(old.manifest), ..Verdict::new(Effect::Recreate, []) };
        }
        let mut notes = Vec::new();
        if let Some([Some(before), Some(after)]) = trees {
            let policy = self.holds.policy(new.unit());
            if let Some(hold) = hold() {
                // A person will ask for the sync sooner or later, and should know now that it fails.
                let is_only_delayed = policy.awaits_person().as_ref() == Some(&hold);
                if !is_only_delayed || self.immutable_fields(old, new, [before, after]).is_empty() {
                    return Verdict::new(Effect::Update, [hold]);
                }
                notes.push(hold);
            }
            if before != after && self.releases.renames(new) {
                let notes = vec!["its name is new with each upgrade, so Helm creates another".into()];
                let loses_data = self.deletion(old).loses_data;
                return Verdict { notes, loses_data, ..Verdict::new(Effect::Recreate, []) };
            }
            // Flux does a dry run of the whole object before it takes the ignored fields out.
            let paths = self.immutable_fields(old, new, [before, after]);
            if !paths.is_empty() && policy.forces([&old.manifest.node, &new.manifest.node]) {
                return Verdict {
                    notes,
                    loses_data: holds_data(old.manifest),
                    ..Verdict::new(Effect::Recreate, paths)
                };
            } else if !paths.is_empty() {
                if new.unit().description().applier == Applier::Helm {
                    notes.push("the upgrade of the release fails".into());
                }
                let expires = old.manifest.node.at(&["spec", "ttlSecondsAfterFinished"]).is_some();
                notes.extend(expires.then(|| "unless its `ttlSecondsAfterFinished` has removed it".into()));
                return Verdict { notes, ..Verdict::new(Effect::Refused, paths) };
            }
            let (unapplied, setting) = self.syncs.unapplied(new, trees, &self.holds).unwrap_or_else(|| {
                let rules = self.ignore_rules.get(&new.unit().key);
                let unapplied = rules.map(|rules| rules.unapplied(new.manifest, before, after)).unwrap_or_default();
                let setting = format!("spec.ignore: {}", listed(&unapplied.paths));
                (unapplied, setting)
            });
            let controller = new.unit().description().applier.controller();
            if unapplied.is_all {
                return Verdict::new(Effect::Update, [setting]);
            }
            notes.extend(
                (!unapplied.paths.is_empty()).then(|| format!("{controller} will leave a part as it is: {setting}")),
            );
        }
        let inputs = if self.changed_data.is_empty() { BTreeSet::new() } else { inputs_of_job(new) };
        let changed: Vec<_> = inputs.iter().filter_map(|input| self.changed_data.get(input).cloned()).collect();
        if changed.is_empty() || hold().is_some() || self.releases.renames(new) {
            return Verdict { notes, ..Verdict::new(Effect::Update, []) };
        }
        // Without the SOPS key, the hash in a generated Secret's name is masked on both sides, which hides a change of
        // the name.
        let has_hidden_hash = |input: &Identity| input.kind == "Secret" && input.name.ends_with(sops::MASK);
        if !inputs.iter().any(|input| has_hidden_hash(input) && self.changed_data.contains_key(input)) {
            return Verdict { notes, ..Verdict::new(Effect::NotRerun, changed) };
        }
        let is_forced = self.holds.policy(new.unit()).forces([&old.manifest.node, &new.manifest.node]);
        let (effect, outcome) = if is_forced { (Effect::Recreate, "replaced") } else { (Effect::Refused, "refused") };
        notes.push(format!(
            "it may be {outcome}: its encrypted Secret gets a new name if a value changed; --sops decrypt tells"
        ));
        Verdict { notes, ..Verdict::new(effect, changed) }
    }

    fn immutable_fields(&self, old: Object, new: Object, [before, after]: [&Node; 2]) -> Vec<String> {
        let is_flux = new.unit().description().applier == Applier::Flux;
        let string_data = if is_flux { StringData::Merged } else { StringData::Sent };
        let (id, definition) = (&new.manifest.id, self.definitions.in_force_for(new));
        let violations = |old: &Node, new: &Node| match definition {
            Some(definition) => broken_rules(definition, old, new),
            None => immutable::violations(id, old, new, string_data),
        };
        let paths = violations(before, after);
        // A token differs from the literal that it replaced even if the value is the same, so the real values are
        // checked too.
        if paths.is_empty()
            || !new.has_unknown_variable() && violations(&old.manifest.node, &new.manifest.node).is_empty()
        {
            return Vec::new();
        }
        paths.iter().map(|path| token::masked(path)).collect()
    }

    /// Two units reconcile in any order, so one may delete what the other has yet to take over. Flux then spares an object
    /// that has the other's labels, but Helm does not look at who owns it.
    fn add_risk_of_move(&self, old: Object<'a>, new: Object<'a>, verdict: &mut Verdict) {
        let (from, to) = (old.unit(), new.unit());
        if from.key == to.key {
            return;
        }
        let may_still_have_it = self.holders_of_moved.contains(&(&from.key, old.identity()))
            || self.holds.versions(&from.key)[1].is_some_and(|unit| unit.rendered().is_none());
        let deletion = self.deletion(old);
        if may_still_have_it || deletion.is_held() {
            return;
        }
        let (from_name, to_name) = (&from.label, &to.label);
        match from.description().applier {
            Applier::Kubectl => return,
            Applier::Helm => {
                verdict.notes.push(format!(
                    "it moves from {from_name}, which deletes it even after {to_name} has taken it over; \
                     give it helm.sh/resource-policy: keep in an earlier change"
                ));
                if verdict.effect == Effect::Update && !verdict.is_held() {
                    verdict.effect = Effect::Recreate;
                }
            }
            _ if deletion.loses_data => {
                verdict.notes.push(format!("it moves from {from_name}, which deletes it unless {to_name} is quicker"));
            }
            _ => {}
        }
        verdict.loses_data |= deletion.loses_data;
    }
}
