//! What to do with one object of a unit, given what the cluster has.

use super::due::Verdict;
use super::history::RunResult;
use super::object::{JobState, Object};
use super::{ownership, removal};
use crate::controllers::units::Owner;

/// Whether an object that cannot be changed may be deleted and made anew.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Off,
    On,
}

/// What a dry run shows about applying the new version of an object that the server already has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    Same,
    /// Only labels and annotations change.
    Relabelled,
    Changed,
    /// The change touches this field, which is immutable.
    Immutable(String),
}

/// One line of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Unchanged,
    Replace,
    /// Start a Job whose last try failed.
    Retry,
    /// Start a Job whose work has succeeded before.
    Rerun,
    /// Wait for a Job that an earlier run started.
    Await,
    /// A Job whose work is done.
    Finished,
    /// A Job whose last run ended in this way, and that is not run again unless the user asks.
    Hold(RunResult),
    /// One of Flux's annotations says to leave the object alone, or the object is another tool's Namespace and needs no
    /// change.
    Ignore,
}

impl Action {
    pub fn word(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Unchanged => "unchanged",
            Self::Replace => "replace",
            Self::Retry => "retry",
            Self::Rerun => "rerun",
            Self::Await => "await",
            Self::Finished => "finished",
            Self::Hold(_) => "hold",
            Self::Ignore => "ignore",
        }
    }

    /// Whether the action creates the object again, after deleting any existing object of that name.
    pub fn makes_anew(self) -> bool {
        matches!(self, Self::Replace | Self::Retry | Self::Rerun)
    }

    pub fn creates(self) -> bool {
        self == Self::Create || self.makes_anew()
    }
}

/// Why an object is not applied.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    OtherRelease(String),
    /// This tool or controller manages the object.
    OtherManager(String),
    /// Somebody made the object by hand, and its content would be lost.
    NotOurs,
    /// This field changed, and `force` is off.
    Immutable(String),
    /// This field changed, in an object that is never deleted.
    Irreplaceable(String),
}

/// Whether the unit's labels are part of its rendered output, so that an object piped to kubectl has them too.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    Rendered,
    AddedByApply,
}

/// Whether the object must be left alone. The annotations that make Flux skip an object apply here too.
pub fn is_ignored(wanted: &Object, live: Option<&Object>) -> bool {
    let is_disabled =
        |object: &Object| object.has_flux_mark("reconcile", "disabled") || object.has_flux_mark("ssa", "Ignore");
    is_disabled(wanted) || live.is_some_and(|live| is_disabled(live) || wanted.has_flux_mark("ssa", "IfNotPresent"))
}

/// Why `live` is not the unit's to change, if it is not. `owners` are the unit under its names.
pub fn claim_on(wanted: &Object, live: &Object, fit: &Fit, owners: &[Owner], labels: Labels) -> Option<Refusal> {
    if let Some((ours, theirs)) = wanted.owner().zip(live.owner())
        && ours.release != theirs.release
        && !owners.contains(&theirs)
    {
        return Some(Refusal::OtherRelease(theirs.release));
    }
    if let Some(manager) = ownership::other_manager(live, Some(wanted)) {
        return Some(Refusal::OtherManager(manager));
    }
    let is_strange = labels == Labels::Rendered && wanted.owner().is_some() && live.owner().is_none();
    (is_strange && matches!(fit, Fit::Changed | Fit::Immutable(_))).then_some(Refusal::NotOurs)
}

fn check_force(wanted: &Object, field: &str, force: Force) -> Result<Action, Refusal> {
    if force == Force::On || wanted.has_flux_mark("force", "enabled") {
        Ok(Action::Replace)
    } else {
        Err(Refusal::Immutable(field.to_owned()))
    }
}

/// The action for an object that exists and is not a Job.
pub fn action(wanted: &Object, live: &Object, fit: &Fit, force: Force) -> Result<Action, Refusal> {
    match fit {
        _ if live.is_being_deleted() => Ok(Action::Replace),
        Fit::Immutable(field) if removal::holds_data(live) || live.is_crd() => {
            Err(Refusal::Irreplaceable(field.clone()))
        }
        Fit::Immutable(field) => check_force(wanted, field, force),
        Fit::Same => Ok(Action::Unchanged),
        Fit::Relabelled | Fit::Changed => Ok(Action::Update),
    }
}

/// `namesake` is the Job of that name in the cluster.
pub fn job_action(
    wanted: &Object,
    namesake: Option<(&Object, &Fit)>,
    verdict: Verdict,
    force: Force,
) -> Result<Action, Refusal> {
    match (verdict, namesake) {
        (Verdict::Finished, _) => Ok(Action::Finished),
        (Verdict::Hold(result), _) => Ok(Action::Hold(result)),
        (Verdict::Retry, _) => Ok(Action::Retry),
        (Verdict::Rerun, _) => Ok(Action::Rerun),
        (Verdict::Run, None) => Ok(Action::Create),
        (Verdict::Run, Some((live, Fit::Immutable(field))))
            if live.job_state() != Some(JobState::Failed) && !live.is_being_deleted() =>
        {
            check_force(wanted, field, force)
        }
        (Verdict::Run, Some(_)) => Ok(Action::Replace),
    }
}

/// The field that the API server's `message` says cannot be changed. Each kind's validation has its own words.
pub fn immutable_field(message: &str) -> Option<&str> {
    const PHRASES: [&str; 5] =
        ["is immutable", "cannot change roleRef", "may not change", "updates to statefulset spec", "are forbidden"];
    let (_, causes) = message.split_once(" is invalid:")?;
    let field = causes.trim_start_matches([' ', '*', '[']).split(':').next()?;
    PHRASES.iter().any(|phrase| causes.contains(phrase)).then_some(field)
}

#[cfg(test)]
mod tests {
    use super::super::object::testing::{COMPLETE, FAILED, applied, labelled};
    use super::*;
    use crate::controllers::units::{RELEASE_LABEL, UNIT_LABEL};

    fn changed() -> Fit {
        Fit::Immutable("spec".into())
    }

    #[test]
    fn new_work_under_an_old_name_needs_force_unless_the_old_job_failed() {
        for (status, force, expected) in [
            (COMPLETE, Force::On, Ok(Action::Replace)),
            (COMPLETE, Force::Off, Err(Refusal::Immutable("spec".into()))),
            ("", Force::Off, Err(Refusal::Immutable("spec".into()))),
            (FAILED, Force::Off, Ok(Action::Replace)),
        ] {
            let (wanted, live) = (applied("Job", "a", ""), applied("Job", "a", status));
            assert_eq!(job_action(&wanted, Some((&live, &changed())), Verdict::Run, force), expected, "{status}");
        }
    }

    #[test]
    fn force_never_deletes_a_claim() {
        let claim = applied("PersistentVolumeClaim", "a", "");
        assert_eq!(action(&claim, &claim, &changed(), Force::On), Err(Refusal::Irreplaceable("spec".into())));
    }

    #[test]
    fn an_object_moves_between_units_but_not_between_releases() {
        let wanted = applied("ConfigMap", "a", "");
        let over =
            |key| claim_on(&wanted, &labelled(wanted.clone(), key, "other"), &Fit::Changed, &[], Labels::Rendered);
        assert_eq!(over(UNIT_LABEL), None);
        assert_eq!(over(RELEASE_LABEL), Some(Refusal::OtherRelease("other".into())));
    }

    #[test]
    fn if_not_present_is_only_created() {
        let wanted = labelled(applied("Secret", "a", ""), "kustomize.toolkit.fluxcd.io/ssa", "IfNotPresent");
        assert_eq!([is_ignored(&wanted, None), is_ignored(&wanted, Some(&wanted))], [false, true]);
    }

    #[test]
    fn only_a_refusal_to_change_counts_as_immutable() {
        let job = r#"The Job "a" is invalid: spec.template: Invalid value: {"a":1}: field is immutable"#;
        assert_eq!(immutable_field(job), Some("spec.template"));
        assert_eq!(immutable_field(r#"The Job "a" is invalid: spec.backoffLimit: Invalid value: -1"#), None);
        assert_eq!(immutable_field("Error from server (Forbidden): updates are forbidden"), None);
    }
}
