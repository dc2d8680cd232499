//! What to do with one object of a unit, given what the cluster has.

use super::object::{JobState, Object};
use super::removal;

/// What becomes of a Job that has succeeded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FinishedJobs {
    Kept,
    Rerun,
}

/// Whether an object that cannot be changed may be deleted and made anew.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Force {
    Off,
    On,
}

/// What the server says to the new version of an object that it has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fit {
    Same,
    Changed,
    /// With the field that cannot be changed.
    Immutable(String),
}

/// One line of a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Unchanged,
    Replace,
    /// Replace a Job that failed.
    Retry,
    /// Replace a Job that succeeded.
    Rerun,
    /// Wait for a Job that an earlier run started.
    Await,
    /// A Job that has succeeded.
    Finished,
    /// One of Flux's annotations says to leave it alone.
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
            Self::Ignore => "ignore",
        }
    }

    pub fn deletes_first(self) -> bool {
        matches!(self, Self::Replace | Self::Retry | Self::Rerun)
    }
}

/// Why a unit is not touched.
#[derive(Debug, PartialEq, Eq)]
pub enum Refusal {
    OtherRelease(String),
    /// This field changed, and `force` is off.
    Immutable(String),
    /// This field changed, in an object that is never deleted.
    Irreplaceable(String),
}

/// Flux's ways to keep its hands off an object hold here too.
pub fn is_ignored(wanted: &Object, live: Option<&Object>) -> bool {
    let is_disabled =
        |object: &Object| object.has_flux_mark("reconcile", "disabled") || object.has_flux_mark("ssa", "Ignore");
    is_disabled(wanted) || live.is_some_and(|live| is_disabled(live) || wanted.has_flux_mark("ssa", "IfNotPresent"))
}

/// For an object that exists and is not ignored.
pub fn action(
    wanted: &Object,
    live: &Object,
    fit: Fit,
    force: Force,
    finished: FinishedJobs,
) -> Result<Action, Refusal> {
    if let Some((ours, theirs)) = wanted.owner().zip(live.owner())
        && ours.release != theirs.release
    {
        return Err(Refusal::OtherRelease(theirs.release));
    }
    let is_forced = force == Force::On || wanted.has_flux_mark("force", "enabled");
    Ok(match (live.job_state(), fit) {
        _ if live.is_being_deleted() => Action::Replace,
        (Some(JobState::Failed), _) => Action::Retry,
        (Some(JobState::Complete), _) if finished == FinishedJobs::Rerun => Action::Rerun,
        (_, Fit::Immutable(field)) if removal::holds_data(live) || live.is_crd() => {
            return Err(Refusal::Irreplaceable(field));
        }
        (_, Fit::Immutable(_)) if is_forced => Action::Replace,
        (_, Fit::Immutable(field)) => return Err(Refusal::Immutable(field)),
        (Some(JobState::Complete), _) => Action::Finished,
        (Some(JobState::Running), _) => Action::Await,
        (None, Fit::Same) => Action::Unchanged,
        (None, Fit::Changed) => Action::Update,
    })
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
    use crate::units::{RELEASE_LABEL, UNIT_LABEL};
    use FinishedJobs::{Kept, Rerun};

    fn changed() -> Fit {
        Fit::Immutable("spec".into())
    }

    #[test]
    fn a_job_runs_again_only_if_it_failed_changed_or_is_asked_to() {
        for (status, fit, force, finished, expected) in [
            (COMPLETE, Fit::Same, Force::On, Kept, Ok(Action::Finished)),
            (COMPLETE, Fit::Changed, Force::On, Kept, Ok(Action::Finished)),
            (COMPLETE, Fit::Same, Force::Off, Rerun, Ok(Action::Rerun)),
            (COMPLETE, changed(), Force::On, Kept, Ok(Action::Replace)),
            (COMPLETE, changed(), Force::Off, Kept, Err(Refusal::Immutable("spec".into()))),
            (FAILED, Fit::Same, Force::Off, Kept, Ok(Action::Retry)),
            ("", Fit::Same, Force::On, Rerun, Ok(Action::Await)),
            ("", changed(), Force::Off, Rerun, Err(Refusal::Immutable("spec".into()))),
        ] {
            let (wanted, live) = (applied("Job", "a", ""), applied("Job", "a", status));
            assert_eq!(action(&wanted, &live, fit, force, finished), expected, "{status}");
        }
    }

    #[test]
    fn force_never_deletes_a_claim() {
        let claim = applied("PersistentVolumeClaim", "a", "");
        assert_eq!(action(&claim, &claim, changed(), Force::On, Kept), Err(Refusal::Irreplaceable("spec".into())));
    }

    #[test]
    fn an_object_moves_between_units_but_not_between_releases() {
        let wanted = applied("ConfigMap", "a", "");
        let over = |key| action(&wanted, &labelled(wanted.clone(), key, "other"), Fit::Changed, Force::On, Kept);
        assert_eq!(over(UNIT_LABEL), Ok(Action::Update));
        assert_eq!(over(RELEASE_LABEL), Err(Refusal::OtherRelease("other".into())));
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
