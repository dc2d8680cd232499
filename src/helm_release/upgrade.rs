//! How an upgrade differs from the first installation, which is what a release is rendered as.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Installation, Printed, Release};
use crate::diag::{Span, Str};
use crate::environment::Environment;
use crate::helm::Operation;

const SECOND: i64 = 2;

impl Release {
    /// The places of the values that depend on `.Release.Revision`.
    pub fn revised_places(&self, environment: &Environment) -> HashSet<Span> {
        // Not as an upgrade, which many charts refuse when `lookup` does not find their passwords.
        let next = Installation { revision: SECOND, ..self.installation.clone() };
        self.compare_with(next, environment).unwrap_or_default().texts.into_keys().collect()
    }

    /// The templates that print more objects for an upgrade.
    pub fn templates_for_upgrades(&self, environment: &Environment) -> BTreeSet<Str> {
        let next = Installation { revision: SECOND, operation: Operation::Upgrade, ..self.installation.clone() };
        let Ok(upgrade) = next.print(environment) else { return BTreeSet::new() };
        let count =
            |printed: &Printed, source: &Str| printed.documents.iter().filter(|it| it.source == *source).count();
        let mut sources = BTreeSet::from_iter(upgrade.documents.iter().map(|document| document.source.clone()));
        sources.retain(|source| count(&upgrade, source) > count(&self.printed, source));
        sources
    }
}
