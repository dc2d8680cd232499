//! Units that are brought up to date by syncs. A sync starts only when an object differs, and then runs the hooks too.

use foldhash::HashSet;

use super::Trees;
use super::holds::Holds;
use super::ignore_rules::Unapplied;
use super::policy::Policy;
use crate::base::diag::listed;
use crate::commands::diff::pairing::{Object, Pair};
use crate::controllers::Occasion;
use crate::engines::helm::Role;
use crate::render::{Rendered, UnitKey};

/// What starts a sync, and what a sync then does besides applying each object.
pub struct Syncs<'a> {
    /// The units of the work tree in which some object differs from the cluster's.
    out_of_sync: HashSet<&'a UnitKey>,
}

/// Whether the object is a hook of a unit that syncs.
pub fn is_hook(object: Object) -> bool {
    Policy(object.unit()).syncs().is_some() && object.rendered.role_of(object.manifest) != Role::Resource
}

/// Why the unit of `old`, which now has no objects at all, does not prune it.
pub fn keeps_last_objects<'a>(old: Object<'a>, holds: &Holds<'a>) -> Option<String> {
    let now = holds.versions(&old.unit().key)[1]?.rendered()?;
    let policy = holds.policy(&now.unit);
    policy.syncs()?.keeps_last_objects(policy.0.definition()).filter(|_| has_only_hooks(now))
}

fn has_only_hooks(unit: &Rendered) -> bool {
    unit.manifests.iter().all(|manifest| unit.role_of(manifest) != Role::Resource)
}

/// The part of a change to `new` that its unit does not count as a difference.
fn ignored<'a>(new: Object<'a>, trees: Option<&Trees>, holds: &Holds<'a>) -> Unapplied {
    let policy = holds.policy(new.unit());
    let (Some(syncs), Some([Some(before), Some(after)])) = (policy.syncs(), trees) else { return Unapplied::default() };
    let pointers = syncs.ignored_paths(policy.0.definition(), &new.rendered.ignore_rules, &new.manifest.id);
    Unapplied::of(pointers.iter().map(String::as_str), before, after)
}

impl<'a> Syncs<'a> {
    /// `trees` has an item for each pair: `None` if the object is the same on both sides.
    pub fn new(pairs: &[Pair<'a>], trees: &[Option<Trees>], holds: &Holds<'a>) -> Self {
        let mut out_of_sync = HashSet::default();
        for (pair, trees) in pairs.iter().zip(trees) {
            let object = pair.latest();
            if trees.is_none() || Policy(object.unit()).syncs().is_none() || is_hook(object) {
                continue;
            }
            let starts_sync = match *pair {
                Pair::Created(_) | Pair::Renamed(..) => true,
                Pair::Kept(_, new) => !ignored(new, trees.as_ref(), holds).is_all,
                // An object that only waits to be pruned starts none.
                Pair::Deleted(old) => {
                    holds.on_deleting(old.unit(), &old.manifest.node).is_none()
                        && keeps_last_objects(old, holds).is_none()
                }
            };
            out_of_sync.extend(starts_sync.then_some(&object.unit().key));
        }
        Self { out_of_sync }
    }

    fn is_synced(&self, object: Object<'a>) -> bool {
        self.out_of_sync.contains(&object.unit().key)
    }

    /// The phases in which the object will run as a hook.
    pub fn phases(&self, pair: &Pair<'a>, holds: &Holds<'a>) -> Vec<String> {
        let object = pair.latest();
        let occasion = match pair {
            Pair::Deleted(_) if holds.versions(&object.unit().key)[1].is_none() => Occasion::Deletion,
            Pair::Created(_) | Pair::Kept(..) | Pair::Renamed(..) if self.is_synced(object) => Occasion::Sync,
            _ => return Vec::new(),
        };
        Policy(object.unit())
            .syncs()
            .map(|syncs| syncs.hook_phases(&object.manifest.node, occasion))
            .unwrap_or_default()
    }

    /// Why a hook that is new or has changed is not applied.
    pub fn on_applying(&self, new: Object<'a>) -> Option<String> {
        (is_hook(new) && !self.is_synced(new)).then(|| "a change to a hook alone starts no sync".into())
    }

    /// The options under which this sync deletes and creates the object, whether it has changed or not.
    pub fn recreation(&self, new: Object<'a>, holds: &Holds<'a>) -> Option<String> {
        let policy = holds.policy(new.unit());
        policy.syncs()?.recreates(policy.0.definition(), &new.manifest.node).filter(|_| self.is_synced(new))
    }

    /// The part of a change that stays out of the cluster, with the setting that says so. An ignored field is still
    /// written by a sync that something else starts, unless the unit is told to respect its rules.
    pub fn unapplied(&self, new: Object<'a>, trees: Option<&Trees>, holds: &Holds<'a>) -> Option<(Unapplied, String)> {
        let policy = holds.policy(new.unit());
        let leaves_them = policy.syncs()?.leaves_ignored_paths(policy.0.definition());
        let unapplied =
            if leaves_them || !self.is_synced(new) { ignored(new, trees, holds) } else { Unapplied::default() };
        let setting = format!("ignoreDifferences: {}", listed(&unapplied.paths));
        Some((unapplied, setting))
    }
}
