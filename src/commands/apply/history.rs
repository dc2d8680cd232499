//! The record of a unit's runs, as a cluster stores it.
//!
//! The record is a ConfigMap in the namespace of the unit's Job. Whoever may run the Job can write there, so everyone
//! who applies a unit shares one record. The ConfigMap lacks the labels of the unit's objects, so that a removal by
//! those labels leaves it in place.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::object::{JobState, Object, own_name};
use crate::base::diag::{Diagnostic, Result};
use crate::controllers::units::Owner;

/// The label that marks a history. Its value is the release.
pub const HISTORY_LABEL: &str = "unitize/history";
/// This version covers the fields of [`Run`], and how fingerprints are made.
const FORMAT_VERSION: &str = "1";
/// How many of the latest runs are kept, besides the runs that later decisions depend on.
const MOST_RUNS: usize = 20;

/// What is known of a run's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RunResult {
    /// The Job is running or has yet to start.
    Running,
    Succeeded,
    Failed,
    /// The Job was deleted because it could not start.
    Cancelled,
    /// The Job was deleted before its end was seen.
    Unknown,
}

impl From<JobState> for RunResult {
    fn from(state: JobState) -> Self {
        match state {
            JobState::Running => Self::Running,
            JobState::Complete => Self::Succeeded,
            JobState::Failed => Self::Failed,
        }
    }
}

/// One Job that was created. The times come from the cluster's clock.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    /// The Job's name, as messages show it.
    pub job: String,
    pub uid: String,
    /// Identifies which of the unit's Jobs this run belongs to.
    pub slot: String,
    /// Empty for a Job that `apply` did not mark, and that did other work than its unit does now.
    pub fingerprint: String,
    pub result: RunResult,
    pub started: String,
    pub ended: Option<String>,
}

/// The runs of one unit in one namespace, oldest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct History {
    pub owner: Owner,
    pub namespace: String,
    pub runs: Vec<Run>,
}

impl History {
    pub fn empty(owner: &Owner, namespace: &str) -> Self {
        Self { owner: owner.clone(), namespace: namespace.to_owned(), runs: Vec::new() }
    }

    /// A history that cannot be read is an error, since treating it as empty would run its Jobs again.
    pub fn read(object: &Object) -> Result<Self> {
        let unreadable =
            |reason: String| Diagnostic::general(format!("cannot read the history {}: {reason}", object.shown()));
        let version = object.text("/data/version");
        if version != FORMAT_VERSION {
            let error =
                unreadable(format!("its format is `{version}`, and this unitize reads format {FORMAT_VERSION}"));
            return Err(error.with_help("use the unitize that wrote it, or a later one"));
        }
        let runs = serde_json::from_str(object.text("/data/runs")).map_err(|error| {
            unreadable(error.to_string())
                .with_help("mend its `runs`, or delete it to keep only what the unit's Jobs show")
        })?;
        let owner = Owner { unit: object.text("/data/unit").into(), release: object.text("/data/release").into() };
        Ok(Self { owner, namespace: object.identity.namespace.to_string(), runs })
    }

    pub fn to_object(&self) -> Object {
        let Owner { unit, release } = &self.owner;
        let runs = serde_json::to_string_pretty(&self.runs).unwrap_or_default();
        Object::new(json!({
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": {
                "name": own_name("unitize-history", unit, &format!("{release}/{unit}")),
                "namespace": self.namespace,
                "labels": {HISTORY_LABEL: release},
            },
            "data": {"version": FORMAT_VERSION, "release": release, "unit": unit, "runs": runs},
        }))
    }

    /// Keeps the latest runs, the last success, and for each of `slots` the last run and the last success.
    pub fn trim(&mut self, slots: &[&str]) {
        let last = |fits: &dyn Fn(&Run) -> bool| self.runs.iter().rposition(fits);
        let has_succeeded = |run: &Run| run.result == RunResult::Succeeded;
        let mut needed = vec![last(&has_succeeded)];
        for slot in slots {
            needed.push(last(&|run| run.slot == *slot && run.result != RunResult::Cancelled));
            needed.push(last(&|run| run.slot == *slot && has_succeeded(run)));
        }
        let first_recent = self.runs.len().saturating_sub(MOST_RUNS);
        let runs = std::mem::take(&mut self.runs).into_iter().enumerate();
        self.runs =
            runs.filter(|(at, _)| *at >= first_recent || needed.contains(&Some(*at))).map(|(_, run)| run).collect();
    }
}

#[cfg(test)]
pub mod tests {
    use super::super::object::testing::owner;
    use super::*;

    pub fn run(fingerprint: &str, result: RunResult) -> Run {
        let [job, uid, slot, started] = Default::default();
        Run { job, uid, slot, fingerprint: fingerprint.into(), result, started, ended: None }
    }

    #[test]
    fn the_last_success_outlasts_any_number_of_failures() {
        let mut history = History::empty(&owner(), "shop");
        history.runs = vec![run("old", RunResult::Succeeded), run("good", RunResult::Succeeded)];
        history.runs.extend(vec![run("bad", RunResult::Failed); 100]);
        history.trim(&[""]);
        assert_eq!((history.runs.len(), history.runs[0].fingerprint.as_str()), (MOST_RUNS + 1, "good"));
        assert_eq!(History::read(&history.to_object()).unwrap(), history);
    }
}
