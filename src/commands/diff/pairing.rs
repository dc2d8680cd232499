//! Decides which object of the base each object of the work tree is a version of.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::OnceLock;

use foldhash::HashMap;

use crate::base::diag::Str;
use crate::base::limits;
use crate::base::subst;
use crate::base::threads::prelude::*;
use crate::controllers::helm_release::Release;
use crate::data::kube::{Identity, Manifest};
use crate::engines::flux::unknown;
use crate::render::{Outcome, Rendered, Rendering, Role, Unit, UnitKey, UnitOutcome};

/// A variable with one of these words in its name exists to give each version of an object a new name.
const DISCRIMINATING_WORDS: [&str; 4] = ["DISCRIMINATOR", "CHECKSUM", "HASH", "REVISION"];

/// An object of one side.
#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub rendered: &'a Rendered,
    pub manifest: &'a Manifest,
    pub role: Role,
}

impl<'a> Object<'a> {
    pub fn unit(self) -> &'a Unit {
        &self.rendered.unit
    }

    /// Whether a variable with an unknown value went into the object. The object's text then does not show whether that
    /// value changed.
    pub fn has_unknown_variable(self) -> bool {
        self.manifest.unsubstituted.is_some() && unknown::is_in(&self.manifest.text)
    }

    /// The object's name with a mask for each part that a chart generates at random, or `None` if it has no such part.
    pub fn generated_name(self) -> Option<Str> {
        self.rendered.secrets.generated_pattern(self.manifest.node.at(&["metadata", "name"])?)
    }

    /// The release that printed it.
    pub fn release(self) -> Option<&'a Release> {
        self.rendered.release_at(self.manifest.node.span)
    }

    pub fn identity(self) -> Identity {
        self.rendered.identity_of(self.manifest)
    }
}

/// The versions of one object.
pub enum Pair<'a> {
    Created(Object<'a>),
    Deleted(Object<'a>),
    /// The old version, then the new version.
    Kept(Object<'a>, Object<'a>),
    Renamed(Object<'a>, Object<'a>),
}

impl<'a> Pair<'a> {
    pub fn sides(&self) -> [Option<Object<'a>>; 2] {
        match *self {
            Self::Created(new) => [None, Some(new)],
            Self::Deleted(old) => [Some(old), None],
            Self::Kept(old, new) | Self::Renamed(old, new) => [Some(old), Some(new)],
        }
    }

    pub fn latest(&self) -> Object<'a> {
        let (Self::Created(object) | Self::Deleted(object) | Self::Kept(_, object) | Self::Renamed(_, object)) = self;
        *object
    }
}

fn objects(unit: &UnitOutcome) -> impl Iterator<Item = Object<'_>> {
    let role = unit.role;
    unit.rendered()
        .into_iter()
        .flat_map(move |rendered| rendered.manifests.iter().map(move |manifest| Object { rendered, manifest, role }))
}

struct Side<'a> {
    rendering: &'a Rendering,
    units: HashMap<&'a UnitKey, &'a UnitOutcome>,
    anywhere: OnceLock<HashMap<Identity, Object<'a>>>,
}

/// What one side knows of a unit.
#[derive(Clone, Copy)]
enum Version<'a> {
    Rendered(&'a UnitOutcome),
    /// The side has the unit, or may have it, but has no output for it.
    Unknown,
    Absent,
}

impl<'a> Side<'a> {
    fn new(rendering: &'a Rendering) -> Self {
        let units = rendering.units.iter().map(|outcome| (&outcome.unit.key, outcome)).collect();
        Self { rendering, units, anywhere: OnceLock::new() }
    }

    fn find(&self, wanted: &Identity) -> Option<Object<'a>> {
        let all = || self.rendering.units.iter().rev().flat_map(objects);
        self.anywhere.get_or_init(|| all().map(|object| (object.identity(), object)).collect()).get(wanted).copied()
    }

    /// What this side knows of `unit`, which may be from this side or from the `other`.
    fn version_of(&self, unit: &Unit, other: &Self) -> Version<'a> {
        if let Some(outcome) = self.units.get(&unit.key) {
            return if outcome.rendered().is_some() { Version::Rendered(outcome) } else { Version::Unknown };
        }
        let parent = |key: &&UnitKey| other.units.get(key)?.unit.ancestry.parent.as_ref();
        let mut lineage = std::iter::successors(unit.ancestry.parent.as_ref(), parent).take(limits::RECURSION_DEPTH);
        match lineage.find_map(|key| self.units.get(key)) {
            Some(ancestor) if ancestor.rendered().is_none() => Version::Unknown,
            _ => Version::Absent,
        }
    }
}

/// The objects of both sides, and the selected units whose objects could not be paired.
#[derive(Default)]
pub struct Pairing<'a> {
    /// The pairs of the work tree's units in their order, then the pairs of the units that only the base has.
    pub pairs: Vec<Pair<'a>>,
    /// The units that only one side renders, or that fail in the base.
    pub uncompared: Vec<&'a Unit>,
    /// The units that neither side renders, or that `--skip` leaves out.
    pub skipped: Vec<&'a Unit>,
    /// The units that neither side renders, although their definition changes.
    pub unseen: Vec<&'a Unit>,
}

pub fn pair_up<'a>(old: &'a Rendering, new: &'a Rendering) -> Pairing<'a> {
    let (old, new) = (Side::new(old), Side::new(new));
    let removed = old.rendering.units.iter().filter(|outcome| !new.units.contains_key(&outcome.unit.key));
    let (mut pairing, mut versions) = (Pairing::default(), Vec::new());
    let is_redefined = |key: &UnitKey| match (old.units.get(key), new.units.get(key)) {
        (Some(before), Some(after)) => before.unit.object != after.unit.object,
        _ => true,
    };
    for outcome @ UnitOutcome { unit, role, .. } in new.rendering.units.iter().chain(removed) {
        let fails_in_base = old.units.get(&unit.key).is_some_and(|old| matches!(old.outcome, Outcome::Failed(_)));
        match (old.version_of(unit, &new), new.version_of(unit, &old)) {
            _ if *role == Role::Skipped => pairing.skipped.push(unit),
            (Version::Rendered(before), Version::Rendered(after)) => versions.push((Some(before), Some(after))),
            (Version::Rendered(before), Version::Absent) => versions.push((Some(before), None)),
            (Version::Absent, Version::Rendered(after)) => versions.push((None, Some(after))),
            _ if !outcome.counts() => {}
            (Version::Rendered(_), _) | (_, Version::Rendered(_)) => pairing.uncompared.push(unit),
            _ if fails_in_base => pairing.uncompared.push(unit),
            _ if is_redefined(&unit.key) => pairing.unseen.push(unit),
            _ => pairing.skipped.push(unit),
        }
    }
    pairing.pairs = spread(versions).flat_map_iter(|(before, after)| in_unit(before, after, &old, &new)).collect();
    pairing
}

fn in_unit<'a>(
    before: Option<&'a UnitOutcome>,
    after: Option<&'a UnitOutcome>,
    old: &Side<'a>,
    new: &Side,
) -> Vec<Pair<'a>> {
    let mut gone: Vec<_> = before.into_iter().flat_map(objects).collect();
    let mut pairs: Vec<_> = after.into_iter().flat_map(objects).map(Pair::Created).collect();
    match_by(&mut gone, &mut pairs, Pair::Kept, |object| Some((&object.rendered.unit.target, &object.manifest.id)));
    match_by(&mut gone, &mut pairs, Pair::Kept, |object| Some(object.identity()));
    match_by(&mut gone, &mut pairs, Pair::Kept, |object| Some(object.identity().named(&object.generated_name()?)));
    // An object that moves to another unit is still the same object in the cluster.
    gone.retain(|object| new.find(&object.identity()).is_none());
    for pair in &mut pairs {
        if let Pair::Created(object) = *pair
            && let Some(elsewhere) = old.find(&object.identity())
        {
            *pair = Pair::Kept(elsewhere, object);
        }
    }
    match_by(&mut gone, &mut pairs, Pair::Renamed, |object| Some(object.identity().named(&stem(object)?)));
    pairs.extend(gone.into_iter().map(Pair::Deleted));
    pairs
}

/// Joins each object that is still `Created` with the first of `gone` that has its key.
fn match_by<'a, K: Hash + Eq>(
    gone: &mut Vec<Object<'a>>,
    pairs: &mut [Pair<'a>],
    join: fn(Object<'a>, Object<'a>) -> Pair<'a>,
    key: impl Fn(Object<'a>) -> Option<K>,
) {
    if gone.is_empty() {
        return;
    }
    let mut waiting = HashMap::<K, VecDeque<usize>>::default();
    for (at, key) in gone.iter().enumerate().filter_map(|(at, object)| Some((at, key(*object)?))) {
        waiting.entry(key).or_default().push_back(at);
    }
    let mut is_taken = vec![false; gone.len()];
    for pair in pairs {
        if let Pair::Created(object) = *pair
            && let Some(at) = key(object).and_then(|key| waiting.get_mut(&key)?.pop_front())
        {
            is_taken[at] = true;
            *pair = join(gone[at], object);
        }
    }
    let mut is_taken = is_taken.into_iter();
    gone.retain(|_| is_taken.next() == Some(false));
}

/// The name without its hash and discriminator.
fn stem(Object { rendered, manifest, .. }: Object) -> Option<String> {
    let is_discriminating = |name: &str| DISCRIMINATING_WORDS.iter().any(|word| name.to_uppercase().contains(word));
    let lookup =
        |name: &str| if is_discriminating(name) { Some("") } else { rendered.substituted.variables.value(name) };
    let name = match &manifest.unsubstituted {
        Some(node) => {
            subst::expand(node.text_at(&["metadata", "name"]), rendered.substituted.syntax, &lookup).ok()?.text
        }
        None => manifest.id.name.as_str().into(),
    };
    Some(match name.rsplit_once('-') {
        Some((stem, _)) if manifest.is_hashed => stem.to_owned(),
        _ => name.into_owned(),
    })
}
