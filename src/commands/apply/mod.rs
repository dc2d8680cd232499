//! Applies and deletes rendered units through the user's kubectl, and tells what has run.
//!
//! The cluster is the only state: labels on each object, a history of each unit's runs, and a Lease. Every run looks at
//! the cluster and does what is missing, so one that was killed needs no repair.
//!
//! | Part | Modules |
//! |---|---|
//! | What the units want | `task`, `release`, `refusals` |
//! | What the cluster has | `survey`, `history`, `ledger`, `status` |
//! | Decisions that need no cluster | `due`, `plan`, `ownership`, `removal` |
//! | Planning, which changes nothing | `unit_plan`, `rehearsal`, `former` |
//! | Acting | `run`, `lease`, `schedule`, `unit_run`, `jobs`, `logs`, `sweep`, `delete` |
//! | Requests | `session`, `client`, `kubectl`, `catalog` |

mod catalog;
mod client;
mod delete;
mod due;
mod former;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod history;
mod jobs;
mod kubectl;
mod lease;
mod ledger;
mod logs;
mod mask;
mod object;
mod ownership;
mod plan;
mod pod_trouble;
mod presence;
mod refusals;
mod rehearsal;
mod release;
mod removal;
mod run;
mod schedule;
mod session;
mod status;
mod survey;
mod sweep;
mod task;
mod unit_plan;
mod unit_run;

use std::time::Duration;

pub use delete::delete;
pub use kubectl::Connection;
pub use run::apply;
pub use status::{UnitStatus, status};

use crate::base::diag::Diagnostic;

/// Whether a run changes the cluster.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Real,
    DryRun,
}

/// What becomes of a Job whose work has been done.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum FinishedJobs {
    #[default]
    Kept,
    Rerun,
}

/// What becomes of units that are gone, and of objects in a namespace that their unit has left.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Leftovers {
    #[default]
    Kept,
    Pruned,
}

/// What becomes of an object that a unit renders and that another tool has made.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum ForeignObjects {
    #[default]
    Refused,
    Adopted,
}

/// What a caller asks of a run, besides its units.
#[derive(Default)]
pub struct Options {
    pub connection: Connection,
    pub mode: Mode,
    pub finished_jobs: FinishedJobs,
    pub leftovers: Leftovers,
    pub foreign_objects: ForeignObjects,
    /// The limit for each wait. `None` means the default, which gives way to a Job's own deadline.
    pub timeout: Option<Duration>,
}

/// How a unit or a run ended, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Succeeded,
    /// The unit has `run: manual`, was not named, and has work left to do.
    Manual,
    /// A dependency of the unit did not succeed.
    NotStarted,
    /// A Job failed, or did not end in time.
    JobFailed,
    /// unitize refused, or the cluster did.
    Failed,
}

/// Where a run's messages go, from several threads. No text holds a secret, but any may hold control codes.
pub trait Reporter: Sync {
    /// Prints what is done to objects, and the logs of Jobs. The lines of one call stay together.
    fn print(&self, lines: &[String]);
    fn note(&self, message: &str);
    /// Shows progress, which is only for a person who is watching.
    fn progress(&self, message: &str);
    fn error(&self, error: Diagnostic);
    /// Whether to carry out a plan that removes, replaces or reruns something. The answer is yes if there is nobody to
    /// ask.
    fn confirm(&self, plan: &[String]) -> bool;
}
