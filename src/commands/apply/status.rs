//! What has become of each unit in the cluster. Nothing is written.

use serde::Serialize;

use super::due::Past;
use super::former::FormerUnits;
use super::history::{Run, RunResult};
use super::jobs::Watch;
use super::lease::Claims;
use super::ledger::{Clues, Ledger};
use super::object::{JobState, Object};
use super::session::Session;
use super::survey::Survey;
use super::task::{self, Task, Wanted, Work};
use super::unit_plan::Context;
use super::{Options, Reporter, schedule};
use crate::base::diag::{Diagnostic, Result, counted};
use crate::render::{Project, Rendering};

/// For a unit with several Jobs, the state that comes last in this list counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(into = "&str")]
pub enum State {
    Succeeded,
    Scheduled,
    /// The unit has run, but not with the work that it renders now.
    Changed,
    Pending,
    Failed,
    Running,
}

impl From<State> for &str {
    fn from(state: State) -> Self {
        match state {
            State::Succeeded => "succeeded",
            State::Scheduled => "scheduled",
            State::Changed => "changed",
            State::Pending => "pending",
            State::Failed => "failed",
            State::Running => "running",
        }
    }
}

/// One unit, as `unitize status -o json` prints it.
#[derive(Serialize)]
pub struct UnitStatus {
    pub unit: String,
    pub state: State,
    /// A description for people to read.
    pub detail: String,
    /// The unit's `run` policy.
    pub run: &'static str,
    /// Who holds the Lease of the unit's release.
    pub locked_by: Option<String>,
    /// Newest first.
    pub runs: Vec<Run>,
}

/// The status of each selected unit, in the order in which the units are applied.
pub fn status(
    project: &Project,
    rendering: &Rendering,
    options: &Options,
    reporter: &dyn Reporter,
) -> Result<Vec<UnitStatus>, Vec<Diagnostic>> {
    let mut tasks = task::tasks(project, rendering)?;
    let session = Session::open(project, rendering, &mut tasks, options, reporter)?;
    let context = Context::new(&session, &tasks, Survey::take(&session, project, &tasks)?);
    let claims = Claims::of(project, &tasks).all;
    let holders: Vec<_> = claims.iter().filter_map(|claim| Some((&claim.release, claim.holder(&session)?))).collect();
    if let Some((_, holder)) = holders.first() {
        reporter.note(&format!("an apply holds the Lease of the release: {holder}"));
    }
    FormerUnits::find(&context, project).hint();
    let status_of = |task: &Task| {
        let holder = holders.iter().find(|(release, _)| **release == task.owner.release);
        let seen = Seen::new(&context, task).map_err(|error| error.in_unit(&task.unit.label))?;
        let (state, detail) = seen.state();
        let mut runs: Vec<_> = seen.ledger.runs().cloned().collect();
        runs.sort_by(|one, other| one.started.cmp(&other.started));
        runs.reverse();
        let (unit, locked_by) = (task.unit.label.to_string(), holder.map(|(_, holder)| holder.clone()));
        Ok(UnitStatus { unit, state, detail, run: task.policy().name(), locked_by, runs })
    };
    let results = schedule::side_by_side(&tasks, |task| task.is_selected().then(|| status_of(task)).transpose());
    Ok(results.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?)
}

/// Whether the units that depend on `task` may go on without it.
pub fn is_done(context: &Context, task: &Task) -> Result<bool> {
    let ledger = Seen::new(context, task)?.ledger;
    let is_busy = ledger.unfinished_jobs().any(|job| !job.is_controlled());
    Ok(!is_busy && task.jobs().all(|(job, work)| Past::of(&ledger, job, work).is_done(task.policy())))
}

/// What the cluster has of one unit.
struct Seen<'a> {
    session: &'a Session<'a>,
    task: &'a Task<'a>,
    live: Vec<Object>,
    ledger: Ledger,
}

impl<'a> Seen<'a> {
    fn new(context: &'a Context<'a>, task: &'a Task<'a>) -> Result<Self> {
        let session = context.session;
        if task.rendered.is_none() {
            return Err(Diagnostic::error(task.unit.span, "the unit's state is not known, since it is not rendered"));
        }
        // The state of a Job needs no Secret, so whoever may only view the cluster can ask for it.
        let has_workload = task.objects.iter().any(|wanted| wanted.object.is_workload());
        let objects = task.objects.iter().map(|wanted| &wanted.object);
        let live = session
            .as_user()
            .get(objects.filter(|object| !has_workload || object.is_workload() || object.is("", "ConfigMap")))?;
        let ledger = Ledger::of_task(session, &context.survey, Clues { task, namesakes: &live, with_same_pod: &[] })?;
        Ok(Self { session, task, live, ledger })
    }

    /// The unit's state, with a short description.
    fn state(&self) -> (State, String) {
        if let Some(job) = self.ledger.unfinished_jobs().next() {
            let obstacle = Watch { session: self.session, unit: &self.task.unit.label, job }.obstacle();
            let obstacle = obstacle.map(|reason| format!("; it cannot start: {reason}")).unwrap_or_default();
            return (State::Running, format!("{} since {}{obstacle}", job.shown(), job.created()));
        }
        let of_jobs = self.task.jobs().map(|(job, work)| self.state_of_job(job, work));
        let of_cron_jobs = self.task.cron_jobs().map(|cron_job| self.state_of_cron_job(cron_job));
        of_jobs.chain(of_cron_jobs).max().unwrap_or_else(|| match self.task.objects.len() - self.live.len() {
            0 => (State::Succeeded, "it has no Job, and its objects exist".into()),
            missing => (State::Pending, format!("it has no Job, and lacks {}", counted(missing, "object"))),
        })
    }

    fn state_of_job(&self, job: &Wanted, work: &Work) -> (State, String) {
        let past = Past::of(&self.ledger, job, work);
        let last = past.last().map(|run| {
            let what = match run.result {
                RunResult::Succeeded => "succeeded",
                RunResult::Unknown => "was deleted before its end was seen; it began",
                _ => "failed",
            };
            format!("{} {what} at {}", run.job, run.ended.as_ref().unwrap_or(&run.started))
        });
        match last {
            Some(last) if past.failure().is_some() => (State::Failed, last),
            last if past.is_done(self.task.policy()) => {
                (State::Succeeded, last.unwrap_or("in another namespace".into()))
            }
            Some(last) => (State::Changed, last),
            None => (State::Pending, "it has never run".into()),
        }
    }

    fn state_of_cron_job(&self, wanted: &Wanted) -> (State, String) {
        let Some(live) = self.live.iter().find(|live| live.identity == wanted.object.identity) else {
            return (State::Pending, "its CronJob does not exist".into());
        };
        let [wanted_spec, live_spec] = [&wanted.object, live].map(|cron_job| &cron_job.json["spec"]);
        let does_same_work = match Work::marked_on(live) {
            Some(marked) => Some(marked) == wanted.work,
            None => self.task.fingerprints().is_some_and(|fingerprints| {
                let rendered: Vec<_> = self.task.objects.iter().map(|wanted| &wanted.object.json).collect();
                let beside: Vec<_> = self.live.iter().map(|object| &object.json).collect();
                fingerprints.do_same_work((&wanted.object.json, &rendered), (&live.json, &beside))
            }),
        };
        let schedule = live.text("/spec/schedule");
        if !does_same_work || ["schedule", "timeZone"].iter().any(|field| wanted_spec[field] != live_spec[field]) {
            return (State::Changed, format!("the cluster has another version, at `{schedule}`"));
        }
        if live_spec["suspend"] == true {
            return (State::Pending, "its CronJob is suspended".into());
        }
        match self.ledger.jobs.iter().rfind(|job| job.is_owned_by(live)) {
            Some(job) if job.job_state() == Some(JobState::Failed) => {
                (State::Failed, format!("at `{schedule}`; {} of {} failed", job.shown(), job.created()))
            }
            Some(job) => (State::Scheduled, format!("at `{schedule}`; {} of {} succeeded", job.shown(), job.created())),
            None => (State::Scheduled, format!("at `{schedule}`")),
        }
    }
}
