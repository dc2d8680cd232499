//! What a run's output depends on, beside its templates and values.

use std::collections::BTreeSet;

use crate::diag::Str;

#[derive(Clone, Default)]
pub struct Dependence {
    /// Chance or the clock.
    pub uses_entropy: bool,
    /// The kinds that `lookup` was asked for.
    pub lookups: BTreeSet<Str>,
    /// The arguments of `.Capabilities.APIVersions.Has`.
    pub asked_apis: BTreeSet<Str>,
    /// A template took `.Capabilities.APIVersions` itself, and may have looked at any item.
    pub reads_all_apis: bool,
}
