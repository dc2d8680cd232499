//! What a run's output depends on, beside its templates and values.

use std::collections::BTreeSet;

use super::functions::Query;
use crate::base::diag::Str;

#[derive(Clone, Default)]
pub struct Dependence {
    /// The run used a random value or the time.
    pub uses_entropy: bool,
    /// Every call of `lookup`.
    pub queries: BTreeSet<Query>,
    /// The kinds for which `lookup` found nothing, in a form that a message may show.
    pub missed_kinds: BTreeSet<Str>,
    /// The arguments of `.Capabilities.APIVersions.Has`.
    pub asked_apis: BTreeSet<Str>,
    /// A template took `.Capabilities.APIVersions` itself, and may have looked at any item.
    pub reads_all_apis: bool,
}
