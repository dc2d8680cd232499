//! The result of a comparison. No secret value is left in it.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::coverage::Coverage;
use super::fields::Field;
use super::job_runs::Runner;
use super::name_hashes::NewHash;
use super::revisions::Move;
use crate::base::diag::{Str, UnitLabel};
use crate::base::subst::Syntax;
use crate::controllers::Applier;
use crate::data::kube::Id;
use crate::data::yaml::Node;

/// All that differs, and all that could not be compared.
#[derive(Default)]
pub struct Report {
    /// The changes that lose data come first. Within each of the two groups, the changes of one unit are together.
    pub changes: Vec<Change>,
    /// The entries of a units file whose Jobs will run.
    pub job_runs: Vec<(UnitName, Runner)>,
    /// Units that only one side could render.
    pub uncompared: Vec<UnitName>,
    /// Units that neither side rendered.
    pub skipped: Vec<UnitName>,
    /// Units that neither side rendered, although their definition changes.
    pub unseen: Vec<UnitName>,
    /// The releases that are rendered without something that only the cluster has, grouped by the text of their
    /// warning.
    pub partly_known: BTreeMap<Str, Vec<UnitName>>,
    /// Units that other units produce, in a run that does not follow them.
    pub unfollowed: usize,
    pub coverage: Coverage,
    pub moves: Vec<Move>,
    /// The suspended sources of the units that change, as in `GitRepository/flux-system in prod`.
    pub suspended_sources: BTreeSet<Str>,
    /// The base failed as a whole, so nothing was compared.
    pub lacks_base: bool,
}

impl Report {
    pub fn finds_no_difference(&self) -> bool {
        self.changes.is_empty() && self.is_whole()
    }

    /// Whether every change was examined, so that the objects of the report are all that differs.
    pub fn is_whole(&self) -> bool {
        self.uncompared.is_empty()
            && self.unseen.is_empty()
            && !self.lacks_base
            && self.coverage.is_whole()
            && self.moves.iter().all(|moved| moved.is_compared)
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
    pub applier: Applier,
    /// The `kubeConfig` that leads to the object's cluster. Empty for the cluster that Flux runs in.
    pub kube_config: Str,
    pub id: Id,
    pub old_name: Option<Str>,
    pub verdict: Verdict,
    pub fields: Vec<Field>,
    pub new_hash: Option<NewHash>,
    /// The old version, without the ignored fields and with a token in place of each secret value.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// `None` unless the object is on both sides.
    pub target: Option<Target>,
}

impl Change {
    /// The fields that people are shown.
    pub fn telling_fields(&self) -> impl Iterator<Item = &Field> {
        let fields = self.new_hash.as_ref().map_or(&self.fields, |new_hash| &new_hash.other_fields);
        fields.iter().filter(|field| !field.carries_version)
    }

    /// There is nothing to say of it but that its name has a new hash. A new Job is always worth a line.
    pub fn is_only_rehashed(&self) -> bool {
        let Verdict { effect, causes, notes, loses_data } = &self.verdict;
        let is_plain = *effect == Effect::Create && causes.is_empty() && notes.is_empty() && !loses_data;
        is_plain && self.new_hash.is_some() && self.telling_fields().next().is_none() && !self.id.is("batch", "Job")
    }

    /// There is nothing to say of it but that its labels carry the chart's version, or that its name has a new hash.
    pub fn is_folded(&self) -> bool {
        let Verdict { effect, causes, notes, .. } = &self.verdict;
        let is_plain = *effect == Effect::Update && causes.is_empty() && notes.is_empty();
        is_plain && self.fields.iter().all(|field| field.carries_version) || self.is_only_rehashed()
    }
}

/// What applying the newer side does to an object, and why.
pub struct Verdict {
    pub effect: Effect,
    /// The causes depend on the effect. For `recreate` and `refused` they are the immutable fields. For `not-rerun`
    /// they are the objects that changed, and for `run` the hook's events. For `create`, `update` and `delete` they are
    /// the setting that keeps Flux from acting.
    pub causes: Vec<String>,
    /// Whatever else a reviewer should know, as sentences.
    pub notes: Vec<String>,
    /// A PersistentVolumeClaim, a Namespace or the like is deleted, with all that it holds.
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
    /// This is set only where the name alone is ambiguous.
    pub namespace: Option<Str>,
    /// The syntax that the patch's values will be expanded in, if any.
    pub syntax: Option<Syntax>,
}

/// What applying the newer side does to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Effect {
    /// The object is new.
    Create,
    /// The object is changed in place.
    Update,
    /// The object is removed.
    Delete,
    /// The object is deleted and created again.
    Recreate,
    /// The API server refuses the change, since it is to a field that cannot change.
    Refused,
    /// A Job's inputs change, but the Job does not, so it does not run again.
    NotRerun,
    /// Helm runs it as a hook.
    Run,
}

impl Effect {
    pub(crate) const ALL: [Self; 7] =
        [Self::Create, Self::Update, Self::Delete, Self::Recreate, Self::Run, Self::Refused, Self::NotRerun];

    /// What `unitize diff` calls it, such as `not-rerun`.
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
