//! Whether a Job is due, by its unit's `run` and by what has run before.

use super::FinishedJobs;
use super::history::{Run, RunResult};
use super::ledger::Ledger;
use super::task::{Wanted, Work};
use crate::controllers::units::RunPolicy;

/// What is to become of a Job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The Job's work has not run before.
    Run,
    /// The Job's last run failed.
    Retry,
    /// The Job's work has succeeded before, and runs again.
    Rerun,
    Finished,
    /// The Job's last run ended in this way, and only the user can say whether another run is safe.
    Hold(RunResult),
}

/// The runs of one Job that have ended.
pub struct Past<'a> {
    fingerprint: &'a str,
    /// The runs in the Job's namespace, oldest first.
    here: Vec<&'a Run>,
    has_succeeded_anywhere: bool,
}

/// What the unit and the command line ask of one Job.
#[derive(Clone, Copy)]
pub struct Demand<'a> {
    pub policy: RunPolicy,
    pub is_named: bool,
    pub finished_jobs: FinishedJobs,
    /// The Job's `backoffLimit` is not 0.
    pub may_be_retried: bool,
    /// The uids of the Jobs that this run has waited for.
    pub awaited: &'a [String],
}

impl<'a> Past<'a> {
    pub fn of(ledger: &'a Ledger, job: &Wanted, work: &'a Work) -> Self {
        let mut runs = ledger.runs_in_slot(&work.slot);
        runs.retain(|(_, run)| !matches!(run.result, RunResult::Running | RunResult::Cancelled));
        let has_succeeded_anywhere = runs.iter().any(|(_, run)| run.result == RunResult::Succeeded);
        runs.retain(|(namespace, _)| job.object.identity.namespace == *namespace);
        Self {
            fingerprint: &work.fingerprint,
            here: runs.into_iter().map(|(_, run)| run).collect(),
            has_succeeded_anywhere,
        }
    }

    pub fn last(&self) -> Option<&'a Run> {
        self.here.last().copied()
    }

    /// The last run, if that run had the Job's current fingerprint and did not succeed.
    pub fn failure(&self) -> Option<&'a Run> {
        self.last().filter(|run| run.fingerprint == self.fingerprint && run.result != RunResult::Succeeded)
    }

    /// Whether the units that depend on the Job may go on without another run of it.
    pub fn is_done(&self, policy: RunPolicy) -> bool {
        if policy == RunPolicy::Once {
            return self.has_succeeded_anywhere;
        }
        let last_success = self.here.iter().rfind(|run| run.result == RunResult::Succeeded);
        last_success.is_some_and(|run| run.fingerprint == self.fingerprint)
    }

    /// A unit with `run: manual` gets here only when it is named.
    pub fn verdict(&self, demand: Demand) -> Verdict {
        let Demand { policy, is_named, .. } = demand;
        let is_rerun = demand.finished_jobs == FinishedJobs::Rerun;
        // This `apply` waited for a run of the same work, as happens after an earlier `apply` was killed. That run
        // counts as the requested one.
        if let Some(last) =
            self.last().filter(|run| run.fingerprint == self.fingerprint && demand.awaited.contains(&run.uid))
        {
            return if last.result == RunResult::Succeeded { Verdict::Finished } else { Verdict::Hold(last.result) };
        }
        let is_wanted_again = match policy {
            RunPolicy::Always | RunPolicy::Manual => true,
            RunPolicy::OnChange => is_rerun || is_named && self.failure().is_some(),
            RunPolicy::Once => is_rerun && is_named,
        };
        if self.is_done(policy) && !is_wanted_again {
            return Verdict::Finished;
        }
        let is_asked_for = is_named || is_rerun;
        if let Some(failure) = self.failure() {
            let is_safe = failure.result == RunResult::Failed && demand.may_be_retried && policy != RunPolicy::Once;
            return if is_safe || is_asked_for { Verdict::Retry } else { Verdict::Hold(failure.result) };
        }
        // A run with an unknown result may have succeeded, and a `once` Job that has succeeded must not run again.
        if policy == RunPolicy::Once && !is_asked_for && self.last().is_some_and(|run| run.result == RunResult::Unknown)
        {
            return Verdict::Hold(RunResult::Unknown);
        }
        let repeats = |run: &&Run| run.fingerprint == self.fingerprint && run.result == RunResult::Succeeded;
        if self.is_done(policy) || self.here.iter().any(repeats) { Verdict::Rerun } else { Verdict::Run }
    }
}

#[cfg(test)]
mod tests {
    use super::super::history::tests::run;
    use super::*;
    use RunPolicy::{Always, Manual, OnChange, Once};
    use RunResult::{Failed, Succeeded, Unknown};

    /// `flags` may hold `named`, `rerun` and `retries`. The Job's fingerprint is `new`.
    fn verdict(policy: RunPolicy, runs: &[(&str, RunResult)], flags: &str) -> Verdict {
        let runs: Vec<_> = runs.iter().map(|(fingerprint, result)| run(fingerprint, *result)).collect();
        let has_succeeded_anywhere = runs.iter().any(|run| run.result == Succeeded);
        Past { fingerprint: "new", here: runs.iter().collect(), has_succeeded_anywhere }.verdict(Demand {
            policy,
            is_named: flags.contains("named"),
            finished_jobs: if flags.contains("rerun") { FinishedJobs::Rerun } else { FinishedJobs::Kept },
            may_be_retried: flags.contains("retries"),
            awaited: &[],
        })
    }

    #[test]
    fn each_policy_runs_what_it_says_and_no_more() {
        for (policy, runs, flags, expected) in [
            (OnChange, &[][..], "", Verdict::Run),
            (OnChange, &[("new", Succeeded)], "named", Verdict::Finished),
            (OnChange, &[("new", Succeeded)], "rerun", Verdict::Rerun),
            (OnChange, &[("old", Succeeded)], "", Verdict::Run),
            (OnChange, &[("new", Succeeded), ("old", Failed)], "", Verdict::Finished),
            (OnChange, &[("new", Succeeded), ("old", Succeeded)], "", Verdict::Rerun),
            (Once, &[("old", Succeeded)], "named", Verdict::Finished),
            (Once, &[("old", Succeeded)], "rerun", Verdict::Finished),
            (Once, &[("old", Succeeded)], "named rerun", Verdict::Rerun),
            (Always, &[("new", Succeeded)], "", Verdict::Rerun),
            (Manual, &[("new", Succeeded)], "named", Verdict::Rerun),
        ] {
            assert_eq!(verdict(policy, runs, flags), expected, "{policy:?} {runs:?} {flags}");
        }
    }

    #[test]
    fn a_failure_is_retried_unasked_only_where_that_is_known_to_be_safe() {
        for (policy, last, flags, expected) in [
            (OnChange, ("new", Failed), "retries", Verdict::Retry),
            (OnChange, ("new", Failed), "", Verdict::Hold(Failed)),
            (OnChange, ("new", Failed), "named", Verdict::Retry),
            (OnChange, ("old", Failed), "", Verdict::Run),
            (OnChange, ("new", Unknown), "retries", Verdict::Hold(Unknown)),
            (Always, ("new", Failed), "", Verdict::Hold(Failed)),
            (Once, ("new", Failed), "retries", Verdict::Hold(Failed)),
            (Once, ("old", Failed), "", Verdict::Run),
            (Once, ("old", Unknown), "", Verdict::Hold(Unknown)),
        ] {
            assert_eq!(verdict(policy, &[last], flags), expected, "{policy:?} {last:?} {flags}");
        }
    }
}
