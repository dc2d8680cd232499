//! The objects of a build, in order, with the indexes that keep work on them linear.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::Object;
use super::facets::{Clue, Facet, Facets, SCANNED};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::limits;
use crate::base::threads::prelude::*;
use crate::data::kube::dotted_path::PathPattern;
use crate::data::kube::{Id, Step};

/// For fewer objects than this, using other threads costs more time than it saves.
const PARALLEL: usize = 64;

/// kustomize's `ResMap`. An object's position is stable: removing one leaves a gap.
#[derive(Clone, Debug, Default)]
pub struct ObjectSet {
    slots: Vec<Option<Object>>,
    /// The indexes are built on demand, and may hold stale entries, so a hit is always checked.
    facets: Facets,
    identities: Option<HashSet<u64>>,
    may_have_duplicates: bool,
    /// The positions edited or added since a step was last recorded. `None` stands for all positions.
    unrecorded: Option<Vec<usize>>,
}

impl ObjectSet {
    pub fn iter(&self) -> impl Iterator<Item = &Object> {
        self.slots.iter().flatten()
    }

    pub fn positioned(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.slots.iter().enumerate().filter_map(|(at, slot)| Some((at, slot.as_ref()?)))
    }

    pub fn into_vec(self) -> Vec<Object> {
        self.slots.into_iter().flatten().collect()
    }

    pub fn get(&self, at: usize) -> Option<&Object> {
        self.slots.get(at)?.as_ref()
    }

    pub fn push(&mut self, object: Object) -> Result<()> {
        if self.slots.len() >= limits::OBJECTS {
            bail!(object.span(), "the build grows past the limit of {} objects", limits::OBJECTS);
        }
        if self.may_hold(object.id())
            && let Some(first) = self.iter().find(|other| other.id().key() == object.id().key())
        {
            return Err(duplicate(object.id(), object.span(), first.span()));
        }
        self.note_change(self.slots.len(), &object);
        self.slots.push(Some(object));
        Ok(())
    }

    fn note_change(&mut self, at: usize, object: &Object) {
        self.facets.add(at, object);
        self.unrecorded.iter_mut().for_each(|positions| positions.push(at));
    }

    /// Notes `step` in the history of each object that it changed. With a `field`, other changes do not count.
    pub fn record(&mut self, step: Step, field: Option<&PathPattern>) {
        let is_touched =
            |object: &&mut Object| !field.is_some_and(|field| object.history.has_same(field, object.node()));
        for at in self.unrecorded.replace(Vec::new()).unwrap_or_else(|| (0..self.slots.len()).collect()) {
            self.slots[at].iter_mut().filter(is_touched).for_each(|object| object.record(step));
        }
    }

    /// Remembers `id`, and returns whether the set may already hold an object with that id.
    fn may_hold(&mut self, id: &Id) -> bool {
        let fingerprint = |id: &Id| FixedState::default().hash_one(id.key());
        if self.slots.len() <= SCANNED {
            return true;
        }
        let known = || self.slots.iter().flatten().map(|object| fingerprint(object.id())).collect();
        !self.identities.get_or_insert_with(known).insert(fingerprint(id))
    }

    /// The positions, in order, of the objects for which `accepts` is true. If all those objects have or had the same
    /// name, passing it as `name` saves a scan.
    pub fn find(&mut self, name: Option<&str>, accepts: impl Fn(&Object) -> bool) -> Vec<usize> {
        self.find_by(name.map(|name| Clue::Is(Facet::Name, name)).as_slice(), accepts)
    }

    /// Like [`Self::find`], with several clues. Put the most selective clue first.
    pub fn find_by(&mut self, clues: &[Clue], accepts: impl Fn(&Object) -> bool) -> Vec<usize> {
        match self.facets.narrow(clues, &self.slots) {
            Some(positions) => positions.into_iter().filter(|at| self.get(*at).is_some_and(&accepts)).collect(),
            None => self.positioned().filter(|(_, object)| accepts(object)).map(|(at, _)| at).collect(),
        }
    }

    /// The objects that have or had this identity.
    pub fn find_by_any_id(&mut self, id: &Id) -> Vec<usize> {
        let clues = [Clue::Is(Facet::Name, &id.name), Clue::Is(Facet::Namespace, id.effective_namespace())];
        self.find_by(&clues, |object| object.ids().any(|known| known.key() == id.key()))
    }

    /// Changes one object. If the change leaves the object empty, the object is removed.
    pub fn edit(&mut self, at: usize, change: impl FnOnce(&mut Object) -> Result<()>) -> Result<()> {
        let Some(mut object) = self.slots.get_mut(at).and_then(Option::take) else { return Ok(()) };
        let before = object.id().clone();
        change(&mut object)?;
        if object.node().is_empty() {
            return Ok(());
        }
        if *object.id() != before {
            self.may_have_duplicates |= self.may_hold(object.id());
        }
        self.note_change(at, &object);
        self.slots[at] = Some(object);
        Ok(())
    }

    /// Changes the objects at `positions`, which are in order.
    pub fn edit_each(&mut self, positions: &[usize], change: impl Fn(&mut Object) -> Result<()> + Sync) -> Result<()> {
        // The parallel path visits every slot and discards the indexes, so it pays only when many objects change.
        if positions.len() < PARALLEL.max(self.slots.len() / 8) {
            return positions.iter().try_for_each(|at| self.edit(*at, &change));
        }
        self.edit_slots(|at, object| if positions.binary_search(&at).is_ok() { change(object) } else { Ok(()) })
    }

    pub fn edit_all(&mut self, change: impl Fn(&mut Object) -> Result<()> + Sync) -> Result<()> {
        self.edit_slots(|_, object| change(object))
    }

    fn edit_slots(&mut self, change: impl Fn(usize, &mut Object) -> Result<()> + Sync) -> Result<()> {
        (self.facets, self.identities, self.unrecorded) = Default::default();
        self.may_have_duplicates = true;
        let edit = |(at, slot): (usize, &mut Option<Object>)| {
            let error = change(at, slot.as_mut()?).err();
            slot.take_if(|object| object.node().is_empty());
            error
        };
        let first_error = if self.slots.len() < PARALLEL {
            self.slots.iter_mut().enumerate().find_map(edit)
        } else {
            spread(&mut self.slots).enumerate().find_map_first(edit)
        };
        first_error.map_or(Ok(()), Err)
    }

    /// Edits may leave two objects with one identity. kustomize notices only at certain points.
    pub fn check_unique(&mut self) -> Result<()> {
        if std::mem::take(&mut self.may_have_duplicates) {
            let mut seen = HashMap::default();
            for object in self.iter() {
                if let Some(first) = seen.insert(object.id().key(), object) {
                    return Err(duplicate(object.id(), object.span(), first.span()));
                }
            }
        }
        Ok(())
    }
}

pub fn duplicate(id: &Id, span: crate::base::diag::Span, first: crate::base::diag::Span) -> Diagnostic {
    let error = Diagnostic::error(span, format!("there are two objects `{id}`")).with_related(first, "the other one");
    error.with_help("rename one, or change the first with a patch; no namespace counts as `default`")
}

/// Maps objects or manifests in order, on several threads if there are enough of them.
pub fn map_in_order<T: Send, U: Send>(items: Vec<T>, map: impl Fn(T) -> U + Sync + Send) -> Vec<U> {
    if items.len() <= SCANNED {
        items.into_iter().map(map).collect()
    } else {
        spread(items).with_max_len(4).map(map).collect()
    }
}
