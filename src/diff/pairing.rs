//! Decides which object of the base each object of the work tree is a version of.

use std::collections::VecDeque;
use std::hash::Hash;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use crate::diag::Str;
use crate::kube::{Id, Manifest};
use crate::render::{Rendered, Rendering};
use crate::threads::prelude::*;
use crate::{flux, subst};

/// A variable with one of these in its name is there to make a new name for each version.
const DISCRIMINATING_WORDS: [&str; 4] = ["DISCRIMINATOR", "CHECKSUM", "HASH", "REVISION"];

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub rendered: &'a Rendered,
    pub manifest: &'a Manifest,
}

pub enum Pair<'a> {
    Created(Object<'a>),
    Deleted(Object<'a>),
    /// Old, then new.
    Kept(Object<'a>, Object<'a>),
    Renamed(Object<'a>, Object<'a>),
}

/// Namespace and name.
pub type UnitKey<'a> = (&'a str, &'a str);
/// Group, kind, namespace and name: a new API version makes no new object.
pub type Identity<'a> = [&'a str; 4];

pub fn identity(id: &Id) -> Identity<'_> {
    [id.group(), &id.kind, id.effective_namespace(), &id.name]
}

pub fn key(rendered: &Rendered) -> UnitKey<'_> {
    (&rendered.unit.namespace, &rendered.unit.name)
}

fn objects(rendered: &Rendered) -> impl Iterator<Item = Object<'_>> {
    rendered.manifests.iter().map(move |manifest| Object { rendered, manifest })
}

struct Side<'a> {
    rendering: &'a Rendering,
    units: HashMap<UnitKey<'a>, &'a Rendered>,
    anywhere: OnceLock<HashMap<Identity<'a>, Object<'a>>>,
}

impl<'a> Side<'a> {
    fn new(rendering: &'a Rendering) -> Self {
        Self {
            rendering,
            units: rendering.units.iter().map(|unit| (key(unit), unit)).collect(),
            anywhere: OnceLock::new(),
        }
    }

    fn find(&self, wanted: Identity) -> Option<Object<'a>> {
        let all = || self.rendering.units.iter().rev().flat_map(objects);
        let index = self.anywhere.get_or_init(|| all().map(|object| (identity(&object.manifest.id), object)).collect());
        index.get(&wanted).copied()
    }

    /// Whether this side may have the other's `unit`, although it did not render it.
    fn may_have(&self, unit: &'a Rendered, other: &Self, failed: &HashSet<UnitKey>) -> bool {
        let parent =
            |unit: &'a Rendered| unit.parent.as_ref().map(|(namespace, name)| (namespace.as_str(), name.as_str()));
        let ancestry = std::iter::successors(Some(key(unit)), |key| parent(other.units.get(key)?));
        let mut unrendered =
            ancestry.take(crate::limits::RECURSION_DEPTH + 1).take_while(|key| !self.units.contains_key(key));
        // A Kustomization that its parent still produces is not rendered only for want of its source.
        let is_produced = |(namespace, name)| self.find([flux::API_GROUP, "Kustomization", namespace, name]).is_some();
        unrendered.any(|key| failed.contains(&key) || unit.parent.is_some() && is_produced(key))
    }
}

pub struct Pairing<'a> {
    /// The work tree's units in their order, then those that only the base has.
    pub pairs: Vec<Pair<'a>>,
    pub uncompared: Vec<UnitKey<'a>>,
}

pub fn pair_up<'a>(old: &'a Rendering, new: &'a Rendering) -> Pairing<'a> {
    let keys = |list: &'a [(Str, Str)]| list.iter().map(|(namespace, name)| (namespace.as_str(), name.as_str()));
    let mut uncompared: Vec<UnitKey> = keys(&old.failed).collect();
    let [failed, newly_failed] =
        [old, new].map(|side| keys(&side.failed).chain(keys(&side.failed_unselected)).collect::<HashSet<_>>());
    let (old, new) = (Side::new(old), Side::new(new));
    let mut units = Vec::new();
    for unit in &new.rendering.units {
        match old.units.get(&key(unit)) {
            None if failed.contains(&key(unit)) => {}
            None if old.may_have(unit, &new, &failed) => uncompared.extend(unit.is_selected.then(|| key(unit))),
            found => units.push((found.copied(), Some(unit))),
        }
    }
    for unit in old.rendering.units.iter().filter(|unit| !new.units.contains_key(&key(unit))) {
        if new.may_have(unit, &old, &newly_failed) {
            uncompared.extend(unit.is_selected.then(|| key(unit)));
        } else {
            units.push((Some(unit), None));
        }
    }
    let pairs = spread(units).flat_map_iter(|(before, after)| in_unit(before, after, &old, &new)).collect();
    Pairing { pairs, uncompared }
}

fn in_unit<'a>(before: Option<&'a Rendered>, after: Option<&'a Rendered>, old: &Side<'a>, new: &Side) -> Vec<Pair<'a>> {
    let mut gone: Vec<_> = before.into_iter().flat_map(objects).collect();
    let mut pairs: Vec<_> = after.into_iter().flat_map(objects).map(Pair::Created).collect();
    match_by(&mut gone, &mut pairs, Pair::Kept, |object| Some(&object.manifest.id));
    match_by(&mut gone, &mut pairs, Pair::Kept, |object| Some(identity(&object.manifest.id)));
    // The cluster has one object, whichever units produce it.
    gone.retain(|object| new.find(identity(&object.manifest.id)).is_none());
    for pair in &mut pairs {
        if let Pair::Created(object) = *pair
            && let Some(elsewhere) = old.find(identity(&object.manifest.id))
        {
            *pair = Pair::Kept(elsewhere, object);
        }
    }
    match_by(&mut gone, &mut pairs, Pair::Renamed, |object| {
        let [group, kind, namespace, _] = identity(&object.manifest.id);
        Some((group, kind, namespace, stem(object)?))
    });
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
fn stem(Object { rendered, manifest }: Object) -> Option<String> {
    if rendered.env_config_map.as_ref() == Some(&manifest.id) {
        return Some(stem(objects(rendered).find(|object| object.manifest.id.is("batch", "Job"))?)? + "-env");
    }
    let is_discriminating = |name: &str| DISCRIMINATING_WORDS.iter().any(|word| name.to_uppercase().contains(word));
    let lookup = |name: &str| if is_discriminating(name) { Some("") } else { rendered.variables.value(name) };
    let name = match &manifest.unsubstituted {
        Some(node) => subst::expand(node.text_at(&["metadata", "name"]), rendered.unit.syntax, &lookup).ok()?.text,
        None => manifest.id.name.as_str().into(),
    };
    Some(name.rsplit_once('-').filter(|_| manifest.is_hashed).map_or(&*name, |(stem, _)| stem).to_owned())
}
