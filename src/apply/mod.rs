//! Applies and deletes rendered units through the user's kubectl.
//!
//! Nothing is remembered between runs, but for two labels and the field manager on each object. Every run looks at the
//! cluster and does what is missing, so one that was killed needs no repair.
//!
//! `task` says what each unit wants. `schedule` takes the units in order, each through `unit_run`. The decisions are in
//! `plan` and `removal`, which need no cluster. `session` has the requests.

mod catalog;
mod delete;
mod jobs;
mod kubectl;
mod mask;
mod object;
mod plan;
mod pod_trouble;
mod removal;
mod schedule;
mod session;
mod sweep;
mod task;
mod unit_run;

use std::time::Duration;

pub use delete::delete;
pub use kubectl::Connection;
pub use plan::FinishedJobs;
pub use schedule::apply;

use crate::diag::Diagnostic;

/// Whether a run changes the cluster.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Real,
    DryRun,
}

/// What a caller asks of a run, besides its units.
pub struct Options {
    pub connection: Connection,
    pub mode: Mode,
    pub finished_jobs: FinishedJobs,
    /// For each wait. `None` is a default that yields to a Job's own deadline.
    pub timeout: Option<Duration>,
}

/// How a unit or a run ended, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Succeeded,
    /// Something that it depends on did not succeed.
    NotStarted,
    /// A Job failed, or did not end in time.
    JobFailed,
    /// unitize refused, or the cluster did.
    Failed,
}

/// Where a run's messages go, from several threads. No text holds a secret, but any may hold control codes.
pub trait Reporter: Sync {
    /// What is done to objects, and the logs of Jobs. The lines of one call stay together.
    fn print(&self, lines: &[String]);
    fn note(&self, message: &str);
    /// Only for somebody who is watching.
    fn progress(&self, message: &str);
    fn error(&self, error: Diagnostic);
}
