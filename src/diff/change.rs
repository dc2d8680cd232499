//! The result of a comparison. No secret value is left in it.

use std::collections::BTreeMap;

use serde::Serialize;

use super::fields::Field;
use crate::diag::{Str, UnitLabel};
use crate::kube::Id;
use crate::subst::Syntax;
use crate::yaml::Node;

/// All that differs, and all that could not be compared.
#[derive(Default)]
pub struct Report {
    /// Those that lose data come first. Among them and among the rest, those of one unit are together.
    pub changes: Vec<Change>,
    /// Units that only one side could render.
    pub uncompared: Vec<UnitName>,
    /// Units that neither side rendered.
    pub skipped: Vec<UnitName>,
    /// Units that neither side rendered, although their definition changes.
    pub unseen: Vec<UnitName>,
    /// The templates that have objects for an upgrade only, each with its release.
    pub upgrade_only: Vec<(UnitName, Str)>,
    /// The releases that are rendered without something that only the cluster has, by their warning.
    pub doubts: BTreeMap<Str, Vec<UnitName>>,
    /// Units that other units produce, in a run that does not follow them.
    pub unfollowed: usize,
    /// The base failed as a whole, so nothing was compared.
    pub lacks_base: bool,
}

impl Report {
    pub fn finds_no_difference(&self) -> bool {
        self.changes.is_empty() && self.has_both_sides()
    }

    /// Of all that either side renders.
    pub fn has_both_sides(&self) -> bool {
        self.uncompared.is_empty() && !self.lacks_base
    }
}

/// A unit, by as much of its name as tells it from the others of its cluster.
#[derive(Clone, PartialEq, Eq)]
pub struct UnitName {
    pub label: UnitLabel,
    pub short: String,
}

/// With its cluster, if that has a name.
impl std::fmt::Display for UnitName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.label.cluster() {
            Some(cluster) => write!(f, "{cluster}: {}", self.short),
            None => f.write_str(&self.short),
        }
    }
}

/// What happens to one object.
pub struct Change {
    pub unit: UnitName,
    /// The `kubeConfig` that leads to the object's cluster. Empty for the one that Flux runs in.
    pub kube_config: Str,
    pub id: Id,
    pub old_name: Option<Str>,
    pub verdict: Verdict,
    pub fields: Vec<Field>,
    /// Without the ignored fields, and with a token for each secret value.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// `None` unless the object is on both sides.
    pub target: Option<Target>,
}

impl Change {
    /// There is nothing to say of it but that its labels carry the chart's version.
    pub fn is_folded(&self) -> bool {
        let Verdict { effect, causes, notes, .. } = &self.verdict;
        let is_plain = *effect == Effect::Update && causes.is_empty() && notes.is_empty();
        is_plain && self.fields.iter().all(|field| field.carries_version)
    }
}

/// What applying the newer side does to an object, and why.
pub struct Verdict {
    pub effect: Effect,
    /// For `recreate` and `refused` the immutable fields, for `not-rerun` the objects that changed, for `run`
    /// the hook's events, and for `create`, `update` and `delete` the setting that keeps Flux from doing it.
    pub causes: Vec<String>,
    /// Whatever else a reviewer should know, as sentences.
    pub notes: Vec<String>,
    /// A claim, a Namespace or the like is deleted, with all that it holds.
    pub loses_data: bool,
}

impl Verdict {
    pub fn new(effect: Effect, causes: impl IntoIterator<Item = String>) -> Self {
        Self { effect, causes: Vec::from_iter(causes), notes: Vec::new(), loses_data: false }
    }

    /// A setting keeps Flux from making the change.
    pub fn is_held(&self) -> bool {
        matches!(self.effect, Effect::Create | Effect::Update | Effect::Delete) && !self.causes.is_empty()
    }
}

/// How a patch of the base's unit finds the object, before names are changed and variables substituted.
pub struct Target {
    pub api_version: Str,
    pub name: Str,
    /// Only where the name is not enough.
    pub namespace: Option<Str>,
    /// The syntax that the patch's values will be expanded in, if any.
    pub syntax: Option<Syntax>,
}

/// What applying the newer side does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    Create,
    Update,
    Delete,
    Recreate,
    Refused,
    NotRerun,
    /// Helm runs it as a hook.
    Run,
}

impl Effect {
    pub const ALL: [Self; 7] =
        [Self::Create, Self::Update, Self::Delete, Self::Recreate, Self::Run, Self::Refused, Self::NotRerun];

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Delete => "delete",
            Self::Recreate => "recreate",
            Self::Refused => "refused",
            Self::NotRerun => "not-rerun",
            Self::Run => "run",
        }
    }
}
