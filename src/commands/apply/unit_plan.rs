//! What a run will do for one unit. Planning changes nothing.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::due::{Demand, Past};
use super::history::RunResult;
use super::jobs::Watch;
use super::ledger::{Clues, Ledger};
use super::object::{JobState, Object};
use super::plan::{self, Action, Fit, Refusal};
use super::rehearsal::Rehearsal;
use super::removal::{self, Fate};
use super::session::Session;
use super::survey::Survey;
use super::task::{Task, Wanted, Work};
use super::{Ending, ForeignObjects, Leftovers, sweep};
use crate::base::diag::{Diagnostic, Result, listed};
use crate::controllers::units::RunPolicy;
use crate::data::kube::Identity;

pub const NO_LONGER_SCHEDULED: Fate = Fate::Suspend("the unit is no longer scheduled");

/// What all units of a run are planned and applied with.
pub struct Context<'a> {
    pub session: &'a Session<'a>,
    pub tasks: &'a [Task<'a>],
    pub survey: Survey,
    /// What any unit renders, selected or not.
    pub rendered: HashSet<&'a Identity>,
}

/// The plan of one selected unit.
pub struct UnitPlan<'a> {
    pub task: &'a Task<'a>,
    pub ledger: Ledger,
    /// The unit's Jobs that have not ended and that it no longer wants. The steps assume that each such Job will
    /// succeed if it can start.
    pub earlier_jobs: Vec<EarlierJob>,
    /// Jobs come last, so that everything they need exists when they start. Empty for a manual unit that is not named.
    pub steps: Vec<Step<'a>>,
    /// What the unit has left behind.
    pub removals: Vec<(Object, Fate)>,
    /// How the unit ends if all its Jobs succeed.
    pub ending: Ending,
}

pub struct EarlierJob {
    pub job: Object,
    pub is_stuck: bool,
}

pub struct Step<'a> {
    pub wanted: &'a Wanted,
    pub live: Option<Object>,
    pub fit: Fit,
    pub action: Action,
    pub is_adopted: bool,
}

impl Step<'_> {
    /// Whether this is a Job that the run starts or waits for.
    pub fn runs(&self) -> bool {
        self.wanted.object.is_job() && (self.action.creates() || self.action == Action::Await)
    }
}

impl<'a> UnitPlan<'a> {
    /// `awaited` are the uids of the Jobs that this run has waited for.
    pub fn new(context: &'a Context<'a>, task: &'a Task<'a>, awaited: &[String]) -> Result<Self> {
        let Context { session, survey, .. } = context;
        let client = session.acting_for(task);
        let namesakes = client.get(task.objects.iter().map(|wanted| &wanted.object))?;
        if task.is_left_alone() {
            let ledger = Ledger::of_task(session, survey, Clues { task, namesakes: &namesakes, with_same_pod: &[] })?;
            return Ok(Self::leaving_alone(task, ledger));
        }
        let live: HashMap<_, _> = namesakes.iter().map(|object| (&object.identity, object)).collect();
        let rehearsal = Rehearsal::new(client, task, context.tasks);
        let mut fits = rehearsal.run(&live)?;
        let with_same_pod: Vec<_> = fits
            .iter()
            .filter(|(_, fit)| !matches!(fit, Fit::Immutable(_)))
            .map(|(identity, _)| identity.clone())
            .collect();
        let ledger =
            Ledger::of_task(session, survey, Clues { task, namesakes: &namesakes, with_same_pod: &with_same_pod })?;

        let mut plan = Self {
            task,
            ledger,
            earlier_jobs: Vec::new(),
            steps: Vec::new(),
            removals: Vec::new(),
            ending: Ending::Succeeded,
        };
        for wanted in &task.objects {
            let (identity, action) = (&wanted.object.identity, Action::Create);
            let (live, fit) = (live.get(identity).copied().cloned(), fits.remove(identity).unwrap_or(Fit::Changed));
            let mut step = Step { wanted, live, fit, action, is_adopted: false };
            plan.decide(&mut step, session).map_err(|refusal| refusal_of(wanted, refusal))?;
            plan.steps.push(step);
        }
        plan.find_earlier_jobs(session);
        plan.decide_jobs(session, awaited)?;
        plan.steps.sort_by_key(|step| step.wanted.object.is_job());
        for step in plan.steps.iter().filter(|step| step.runs()) {
            if step.action.makes_anew() && step.live.is_some() {
                rehearsal.try_successor(step.wanted)?;
            }
            rehearsal.try_history(&plan.ledger.object_in(&step.wanted.object.identity.namespace))?;
        }
        if !plan.needs_lent_rules() {
            plan.steps.retain(|step| !step.wanted.object.is_lent());
        }
        plan.find_removals(context)?;
        Ok(plan)
    }

    fn leaving_alone(task: &'a Task<'a>, ledger: Ledger) -> Self {
        let is_done = task.jobs().all(|(job, work)| Past::of(&ledger, job, work).is_done(task.policy()));
        let ending =
            if is_done && ledger.unfinished_jobs().next().is_none() { Ending::Succeeded } else { Ending::Manual };
        Self { task, ledger, earlier_jobs: Vec::new(), steps: Vec::new(), removals: Vec::new(), ending }
    }

    /// Decides the action of one step. A Job that is not awaited keeps the action `Create` until [`Self::decide_jobs`].
    fn decide(&self, step: &mut Step, session: &Session) -> Result<(), Refusal> {
        let wanted = &step.wanted.object;
        if plan::is_ignored(wanted, step.live.as_ref()) {
            step.action = Action::Ignore;
            return Ok(());
        }
        let Some(live) = &step.live else { return Ok(()) };
        match plan::claim_on(wanted, live, &step.fit, &self.task.owners(), self.task.labels()) {
            None => {}

            Some(_) if wanted.is("", "Namespace") && step.fit == Fit::Same => {
                step.action = Action::Ignore;
                return Ok(());
            }
            Some(Refusal::OtherManager(_) | Refusal::NotOurs)
                if session.options.foreign_objects == ForeignObjects::Adopted =>
            {
                step.is_adopted = true;
            }
            Some(refusal) => return Err(refusal),
        }
        if !wanted.is_job() {
            step.action = plan::action(wanted, live, &step.fit, self.task.force())?;
        } else if live.job_state() == Some(JobState::Running) && !live.is_being_deleted() {
            let fingerprint = self.ledger.run_of(live).map(|run| &run.fingerprint);
            let does_same_work = fingerprint == step.wanted.work.as_ref().map(|work| &work.fingerprint);
            if does_same_work && !matches!(step.fit, Fit::Immutable(_)) {
                step.action = Action::Await;
            }
        }
        Ok(())
    }

    /// Finds the unfinished Jobs that are in the way. A scheduled unit waits for no Job: it only deletes the Jobs that
    /// cannot start and would block later ones.
    fn find_earlier_jobs(&mut self, session: &Session) {
        let has_job = self.task.jobs().next().is_some();
        for job in self.ledger.unfinished_jobs() {
            let step_of = |is_meant: &dyn Fn(&Object) -> bool| {
                self.steps.iter().find(|step| step.live.as_ref().is_some_and(is_meant))
            };
            let own_step = step_of(&|live| live.uid() == job.uid());
            if own_step.is_some_and(|step| matches!(step.action, Action::Await | Action::Ignore)) {
                continue;
            }
            let maker = step_of(&|live| job.is_owned_by(live));
            let is_current = maker.is_some_and(|maker| is_made_as_wanted(job, maker));
            // If the unit has both a Job and a CronJob, the CronJob's Jobs do other work, and so are not in the way.
            let is_rival = has_job && maker.is_none_or(|_| self.task.jobs().all(|(job, _)| job.made_from.is_some()));
            if !is_rival && is_current {
                continue;
            }
            let is_stuck = Watch { session, unit: &self.task.unit.label, job }.obstacle().is_some();
            if is_rival || is_stuck {
                self.earlier_jobs.push(EarlierJob { job: job.clone(), is_stuck });
            }
        }
    }

    fn decide_jobs(&mut self, session: &Session, awaited: &[String]) -> Result<()> {
        let (mut ledger, mut awaited) = (self.ledger.clone(), awaited.to_vec());
        for EarlierJob { job, is_stuck } in &self.earlier_jobs {
            ledger.set_result(job, if *is_stuck { RunResult::Cancelled } else { RunResult::Succeeded });
            awaited.push(job.uid().to_owned());
        }
        for step in self.steps.iter_mut().filter(|step| step.wanted.object.is_job() && step.action == Action::Create) {
            let (job, Some(work)) = (step.wanted, &step.wanted.work) else { continue };
            let verdict = Past::of(&ledger, job, work).verdict(Demand {
                policy: if job.made_from.is_some() { RunPolicy::Always } else { self.task.policy() },
                is_named: self.task.is_named,
                finished_jobs: session.options.finished_jobs,
                may_be_retried: job.object.json["spec"]["backoffLimit"] != 0,
                awaited: &awaited,
            });
            let is_cancelled =
                |live: &&Object| ledger.run_of(live).is_some_and(|run| run.result == RunResult::Cancelled);
            let namesake = step.live.as_ref().filter(|live| !is_cancelled(live)).map(|live| (live, &step.fit));
            step.action = plan::job_action(&job.object, namesake, verdict, self.task.force())
                .map_err(|refusal| refusal_of(job, refusal))?;
            if matches!(step.action, Action::Hold(_)) {
                self.ending = Ending::JobFailed;
            }
        }
        Ok(())
    }

    /// Whether the bindings to an existing ServiceAccount are needed. They are only while a Job runs or a CronJob may
    /// start one.
    fn needs_lent_rules(&self) -> bool {
        self.steps.iter().any(Step::runs) || self.task.cron_jobs().next().is_some()
    }

    fn find_removals(&mut self, context: &Context) -> Result<()> {
        let mut earlier: Vec<_> = context.left_behind_by(self.task).into_iter().cloned().collect();
        if context.session.options.leftovers == Leftovers::Kept {
            self.check_namespaces(&earlier)?;
        }
        if self.ending != Ending::Succeeded {
            return Ok(());
        }
        let mut jobs = self.ledger.jobs.clone();
        for EarlierJob { job, is_stuck } in &self.earlier_jobs {
            earlier.retain(|object| !(*is_stuck && object.uid() == job.uid()));
            earlier.iter_mut().chain(&mut jobs).for_each(|object| object.take_as_ended(job.uid()));
        }
        self.removals = removal::with_fates(self.task, earlier, &jobs);
        Ok(())
    }

    /// Refuses to remove objects in a namespace that the unit no longer renders into. That is what happens when two
    /// environments share a release, and each would remove the other's objects.
    fn check_namespaces(&self, earlier: &[Object]) -> Result<()> {
        let current: BTreeSet<_> = self.task.objects.iter().map(|wanted| &wanted.object.identity.namespace).collect();
        let is_at_risk =
            |object: &&Object| removal::prunes(self.task) && removal::fate_on_request(object) == Fate::Remove;
        let is_elsewhere =
            |object: &&Object| !object.identity.namespace.is_empty() && !current.contains(&object.identity.namespace);
        let left: Vec<_> = earlier.iter().filter(is_at_risk).filter(is_elsewhere).map(Object::shown).collect();
        if left.is_empty() {
            return Ok(());
        }
        let message = format!("the unit has objects in a namespace that it no longer renders into: {}", listed(left));
        Err(Diagnostic::error(self.task.unit.span, message).with_help(
            "if they are another environment's, give each environment its own `release.namespace` or `release.name`; \
             if the unit has moved, --prune removes them",
        ))
    }

    /// The Jobs that the run will start.
    pub fn new_jobs(&self) -> impl Iterator<Item = (&Wanted, &Work)> {
        let started = self.steps.iter().filter(|step| step.runs() && step.action != Action::Await);
        started.filter_map(|step| Some((step.wanted, step.wanted.work.as_ref()?)))
    }

    /// Whether the plan removes, replaces or reruns something.
    pub fn needs_consent(&self) -> bool {
        self.steps.iter().any(|step| step.action.makes_anew() || step.is_adopted)
            || self.earlier_jobs.iter().any(|earlier| earlier.is_stuck)
            || self.removals.iter().any(|(_, fate)| !matches!(fate, Fate::Keep(_)))
    }

    pub fn step_lines(&self) -> Vec<String> {
        let unit = &self.task.unit.label;
        if self.task.is_left_alone() {
            return vec![format!("{unit}: left alone, since it has `run: manual` and is not named")];
        }
        let line = |step: &Step| {
            let word = if step.is_adopted && !step.wanted.object.is_job() { "adopt" } else { step.action.word() };
            format!("{unit}: {word} {}", step.wanted.object.shown())
        };
        self.steps.iter().map(line).collect()
    }

    /// Everything that the real run prints, except for how its Jobs go.
    pub fn lines(&self, context: &Context) -> Vec<String> {
        let unit = self.task.unit.label.to_string();
        let suspension = |cron_job| sweep::line(&unit, cron_job, NO_LONGER_SCHEDULED);
        let mut lines: Vec<_> = context.given_up_schedules(self.task).into_iter().map(suspension).collect();
        lines.extend(self.earlier_jobs.iter().map(|earlier| earlier.line(&unit)));
        lines.extend(self.step_lines());
        let applied = self.steps.iter().map(|step| &step.wanted.object);
        let is_busy = self.task.is_left_alone() && self.ledger.unfinished_jobs().next().is_some();
        if !is_busy {
            lines.extend(context.lent_by(self.task, applied).into_iter().map(|binding| taking_back(&unit, binding)));
        }
        lines.extend(self.removals.iter().map(|(object, fate)| sweep::line(&unit, object, *fate)));
        lines
    }

    /// An error for each Job that is not run again unless the user asks.
    pub fn holds(&self) -> Vec<Diagnostic> {
        let unit = &self.task.unit.label;
        let hold = |step: &Step| {
            let Action::Hold(result) = step.action else { return None };
            let what = match result {
                RunResult::Unknown => "was deleted before its end was seen, so it may have done its work",
                _ => "has failed, and may not be safe to repeat",
            };
            let error = Diagnostic::general(format!("the last run of {} {what}", step.wanted.object.shown()));
            Some(error.with_help(format!("to run it again, name the unit: `unitize apply {unit}`")).in_unit(unit))
        };
        self.steps.iter().filter_map(hold).collect()
    }
}

impl EarlierJob {
    pub fn line(&self, unit: &str) -> String {
        match self.is_stuck {
            true => format!("{unit}: remove {}, since it cannot start", self.job.shown()),
            false => format!("{unit}: await {}, which comes first", self.job.shown()),
        }
    }
}

pub fn taking_back(unit: &str, binding: &Object) -> String {
    format!("{unit}: take back {}", binding.shown())
}

impl<'a> Context<'a> {
    pub fn new(session: &'a Session<'a>, tasks: &'a [Task<'a>], survey: Survey) -> Self {
        let rendered = tasks.iter().flat_map(|task| &task.objects).map(|wanted| &wanted.object.identity).collect();
        Self { session, tasks, survey, rendered }
    }

    /// The objects that `apply` made for the unit, and that no unit renders now.
    pub fn left_behind_by(&self, task: &Task) -> Vec<&Object> {
        let is_taken_back = |object: &Object| object.is_lent() && task.cron_jobs().next().is_none();
        let objects = self.survey.objects_of(&task.owners()).into_iter();
        objects.filter(|object| self.is_left_behind(object) && !is_taken_back(object)).collect()
    }

    /// The CronJobs of a unit that now has a Job instead. They would go on starting Jobs beside that one.
    pub fn given_up_schedules(&self, task: &Task) -> Vec<&Object> {
        let has_only_jobs = task.jobs().next().is_some() && task.cron_jobs().next().is_none();
        let mut earlier = if has_only_jobs && removal::prunes(task) { self.left_behind_by(task) } else { Vec::new() };
        earlier.retain(|object| removal::can_be_suspended(object));
        earlier
    }

    pub fn is_left_behind(&self, object: &Object) -> bool {
        removal::is_removable(object) && !self.rendered.contains(&object.identity)
    }

    /// The bindings to existing ServiceAccounts that must be removed once the unit's Jobs have ended. They come from
    /// `applied` and from earlier runs.
    pub fn lent_by<'o>(&'o self, task: &'o Task, applied: impl Iterator<Item = &'o Object>) -> Vec<&'o Object> {
        if task.cron_jobs().next().is_some() {
            return Vec::new();
        }
        let is_wanted_as_lent = |object: &Object| {
            task.objects.iter().any(|wanted| wanted.object.is_lent() && wanted.object.identity == object.identity)
        };
        let mut earlier = self.survey.objects_of(&task.owners());
        earlier.retain(|object| object.is_lent() && self.is_left_behind(object) || is_wanted_as_lent(object));
        let mut lent: Vec<_> = applied.filter(|object| object.is_lent()).chain(earlier).collect();
        lent.sort_by(|one, other| one.identity.cmp(&other.identity));
        lent.dedup_by(|one, other| one.identity == other.identity);
        lent
    }
}

/// Whether `job` has the pod that its CronJob has, and will still have after the step `maker`.
fn is_made_as_wanted(job: &Object, maker: &Step) -> bool {
    let pod = maker.live.as_ref().and_then(|cron_job| cron_job.json.pointer("/spec/jobTemplate/spec/template/spec"));
    maker.fit != Fit::Changed && pod == job.json.pointer("/spec/template/spec")
}

fn refusal_of(wanted: &Wanted, refusal: Refusal) -> Diagnostic {
    let cannot_change = |field| format!("`{field}` has changed, and the cluster cannot change it");
    let adopt = "give the unit's object another name, or take this one over with --adopt";
    let (message, help) = match refusal {
        Refusal::OtherRelease(release) => (
            format!("the object belongs to the release `{release}`"),
            "give the unit another name; or, if the release has been renamed, give the unit `renamed_from: RELEASE/UNIT`",
        ),
        Refusal::OtherManager(manager) => (format!("the object exists, and {manager} manages it"), adopt),
        Refusal::NotOurs => ("the object exists with other content, and no unit made it".into(), adopt),
        Refusal::Immutable(field) => {
            (cannot_change(field), "set `force: true` in the unit's spec to replace the object, or give it a new name")
        }
        Refusal::Irreplaceable(field) => {
            (cannot_change(field), "its data would go with it, so it is never replaced; give it a new name")
        }
    };
    wanted.about(Diagnostic::general(message).with_help(help))
}
