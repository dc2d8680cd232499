//! The releases that a cluster has before a change, for the units whose upgrade differs from an installation.

use std::sync::Arc;

use foldhash::HashMap;

use super::{Rendering, UnitKey};
use crate::controllers::helm_release::{Predecessor, Spec};

/// Empty unless the run renders the work tree of a diff.
#[derive(Clone, Default)]
pub struct Predecessors(Arc<HashMap<UnitKey, Predecessor>>);

impl Predecessors {
    /// `work_tree` has been rendered as if each release were installed for the first time.
    pub fn between(base: &Rendering, work_tree: &Rendering) -> Self {
        let units = work_tree.units.iter().map(|outcome| &outcome.unit);
        let with_settings = units.filter(|unit| unit.helm_spec().is_some_and(Spec::has_upgrade_settings));
        let keys: foldhash::HashSet<_> = with_settings.map(|unit| &unit.key).collect();
        let found = base.units.iter().filter(|outcome| keys.contains(&outcome.unit.key)).map(|outcome| {
            (outcome.unit.key.clone(), Predecessor::new(outcome.rendered().and_then(|unit| unit.releases.first())))
        });
        Self(Arc::new(found.collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn get(&self, key: &UnitKey) -> Option<&Predecessor> {
        self.0.get(key)
    }
}

impl std::fmt::Debug for Predecessors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}
