//! The units that are known at the start of a round: the given units, and the units that their outputs define.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::walk::Attempts;
use super::{Depth, Project, Unit, UnitKey};
use crate::base::diag::{Result, bail};
use crate::base::limits;

/// The given units, then their children breadth first. A unit in an output replaces a given unit with the same key.
#[derive(Default)]
pub struct Plan {
    pub units: Vec<Arc<Unit>>,
    places: HashMap<UnitKey, usize>,
}

impl Plan {
    pub fn new(project: &Project, attempts: &Attempts) -> Result<Self> {
        if project.request.depth == Depth::Given {
            return Ok(Self::of(project.given.clone()));
        }
        let mut plan = Self::of(given_but_not_moved(project, attempts));
        let (mut depths, mut produced, mut at) = (vec![0; plan.units.len()], HashSet::default(), 0);
        while let Some(parent) = plan.units.get(at) {
            let children = attempts.get(&parent.key).map_or(&[][..], |attempt| &attempt.children);
            let depth = depths[at] + 1;
            for child in children.iter().filter(|child| produced.insert(&child.key)) {
                if depth > limits::RECURSION_DEPTH || plan.units.len() >= limits::UNITS {
                    let (levels, units) = (limits::RECURSION_DEPTH, limits::UNITS);
                    bail!(child.span, "units produce units past the limit of {levels} levels or {units} units");
                }
                let place = plan.put(child);
                depths.resize(plan.units.len(), 0);
                depths[place] = depth;
            }
            at += 1;
        }
        Ok(plan)
    }

    pub fn of(units: Vec<Arc<Unit>>) -> Self {
        Self { places: units.iter().enumerate().map(|(at, unit)| (unit.key.clone(), at)).collect(), units }
    }

    fn put(&mut self, unit: &Arc<Unit>) -> usize {
        let place = *self.places.entry(unit.key.clone()).or_insert(self.units.len());
        match self.units.get_mut(place) {
            Some(given) => *given = unit.clone(),
            None => self.units.push(unit.clone()),
        }
        place
    }

    pub fn place_of(&self, key: &UnitKey) -> Option<usize> {
        self.places.get(key).copied()
    }

    /// The unit at `at`, its parent, and so on. Two units may produce each other, so the chain's length is limited.
    pub fn lineage(&self, at: usize) -> impl Iterator<Item = usize> {
        let parent = |at: &usize| self.place_of(self.units[*at].ancestry.parent.as_ref()?);
        std::iter::successors(Some(at), parent).take(limits::RECURSION_DEPTH + 1)
    }
}

/// The given units, without each one that another unit produces under a different name or namespace.
fn given_but_not_moved(project: &Project, attempts: &Attempts) -> Vec<Arc<Unit>> {
    // Clusters share files but not units, so the cluster is part of the place.
    let place = |unit: &Unit| (unit.key.cluster.name.clone(), project.files().locate(unit.span));
    let mut keys = HashMap::<_, HashSet<&UnitKey>>::default();
    for attempt in attempts.values().filter(|attempt| !attempt.children.is_empty()) {
        let parent_place = place(&attempt.unit);
        for child in &attempt.children {
            let child_place = place(child);
            if child_place != parent_place {
                keys.entry(child_place).or_default().insert(&child.key);
            }
        }
    }
    let stays = |unit: &&Arc<Unit>| keys.get(&place(unit)).is_none_or(|keys| keys.contains(&unit.key));
    project.given.iter().filter(stays).cloned().collect()
}
