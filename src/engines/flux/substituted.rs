//! What substitution did in one unit.

use std::collections::BTreeSet;

use super::{Variable, Variables};
use crate::base::diag::{Span, Str};
use crate::base::subst::{Expansion, Syntax};

/// Whether placeholders were expanded at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PostBuildRun {
    /// The unit has no `postBuild`.
    #[default]
    Absent,
    /// Flux expands nothing, not even a default, unless some variable is set.
    WithoutVariables,
    Done,
}

/// The state of a unit's substitution. With it, any placeholder of the unit can be expanded again, to say where a value
/// came from.
#[derive(Clone, Default)]
pub struct Substituted {
    pub run: PostBuildRun,
    pub syntax: Syntax,
    pub variables: Variables,
    /// The names that were read, set or not.
    pub used: BTreeSet<Str>,
    /// The first `$<...>` that was expanded, which a cluster would leave as it is.
    pub angle_use: Option<Span>,
}

impl Substituted {
    /// Expands one value by itself. `None` for what parses only as part of the printed object.
    pub fn expand<'t>(&self, text: &'t str) -> Option<Expansion<'t>> {
        self.variables.expand(text, self.syntax).ok()
    }

    /// The names that `text` reads, each once, with their variables if they are set.
    pub fn read_by<'t>(&self, text: &'t str) -> Vec<(&'t str, Option<&Variable>)> {
        let uses = self.expand(text).map(|expansion| expansion.uses).unwrap_or_default();
        let mut seen = foldhash::HashSet::default();
        let names = uses.into_iter().map(|reading| &text[reading.name]).filter(|name| seen.insert(*name));
        names.map(|name| (name, self.variables.get(name))).collect()
    }

    /// The variables that were read and are set.
    pub fn used_variables(&self) -> impl Iterator<Item = &Variable> {
        self.used.iter().filter_map(|name| self.variables.get(name))
    }
}
