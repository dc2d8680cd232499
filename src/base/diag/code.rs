//! What kind of fault a diagnostic reports. Code that reacts to a fault matches on this, and never on the message.

use super::Rule;

/// The kind of a diagnostic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Code {
    /// No other code reacts to this fault, so it needs no kind of its own.
    General,
    /// A finding of a rule of `check`.
    Rule(Rule),
    /// The inputs hold no unit, or the repository holds no cluster.
    NothingToRender,
    /// The repository has a cluster that the run leaves out.
    ClusterLeftOut,
    /// A build has grown past its limit.
    GrowthLimit,
    /// A kustomization has `helmCharts`, and the build does not allow them.
    ChartsNotEnabled,
    /// A kustomization names a file outside its folder, and the build does not allow that.
    LoadRestricted,
    /// A kustomization needs a plugin that is a program.
    ExternalPlugin,
    /// A template has used up the work that one chart or string may do.
    WorkLimit,
    /// The run as a whole has used up its budget.
    RunLimit,
    /// A template calls a function that its engine does not have.
    UnknownFunction,
    /// No unit defines the Flux source that a unit names, and that source is not this repository.
    UndefinedSource,
    /// A build failed on a file that it would have read decrypted, if it had the key.
    StillEncrypted,
}
