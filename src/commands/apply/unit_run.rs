//! Applies one unit: let earlier Jobs end, apply, run its Jobs, and remove what is left of earlier runs.

use serde_json::json;

use super::Ending;
use super::client::Client;
use super::history::RunResult;
use super::jobs::{self, End, Until, Watch};
use super::ledger::{Clues, Ledger};
use super::object::Object;
use super::ownership;
use super::plan::{Action, Fit};
use super::removal;
use super::session::Session;
use super::task::{Task, Wanted, Work};
use super::unit_plan::{Context, EarlierJob, NO_LONGER_SCHEDULED, Step, UnitPlan, taking_back};
use crate::base::diag::{Diagnostic, Result};

/// One selected unit, whose turn has come.
pub struct UnitRun<'a> {
    context: &'a Context<'a>,
    session: &'a Session<'a>,
    client: Client<'a>,
    task: &'a Task<'a>,
    /// The unit's name in messages.
    name: String,
}

impl<'a> UnitRun<'a> {
    pub fn new(context: &'a Context<'a>, task: &'a Task<'a>) -> Self {
        let session = context.session;
        Self { context, session, client: session.acting_for(task), task, name: task.unit.label.to_string() }
    }

    /// Applies the unit. Without a `plan` that is still valid, the unit is planned first.
    pub fn run(&self, plan: Option<UnitPlan<'a>>) -> Ending {
        let plan = plan.map_or_else(|| UnitPlan::new(self.context, self.task, &[]), Ok);
        let ending = plan.and_then(|plan| self.carry_out(plan));
        // The bindings to existing ServiceAccounts are removed even after a failure.
        let taken_back = self.take_back_lent_rules();
        let ending = ending.and_then(|ending| taken_back.map(|()| ending)).and_then(|ending| {
            if ending == Ending::Succeeded && !self.task.is_left_alone() {
                self.remove_earlier_objects()?;
            }
            Ok(ending)
        });
        ending.unwrap_or_else(|error| {
            self.report(error);
            Ending::Failed
        })
    }

    fn report(&self, error: Diagnostic) {
        self.session.reporter.error(error.in_unit(&self.task.unit.label));
    }

    fn carry_out(&self, mut plan: UnitPlan<'a>) -> Result<Ending> {
        // The state of the cluster's Jobs is recorded first, before a Job or a ConfigMap that identifies its work can
        // change.
        plan.ledger.save(self.session)?;
        let mut awaited = Vec::new();
        for cron_job in self.client.get(self.context.given_up_schedules(self.task))? {
            self.client.sweep(&self.name, &cron_job, NO_LONGER_SCHEDULED)?;
        }
        while self.task.jobs().next().is_some() && !plan.earlier_jobs.is_empty() {
            for earlier in &plan.earlier_jobs {
                if self.let_end(earlier, &mut plan.ledger)? == Ending::JobFailed {
                    return Ok(Ending::JobFailed);
                }
                awaited.push(earlier.job.uid().to_owned());
            }
            plan = UnitPlan::new(self.context, self.task, &awaited)?;
        }
        self.session.reporter.print(&plan.step_lines());
        self.apply_all_but_jobs(&plan.steps)?;
        // The stuck Jobs of a scheduled unit are deleted only now, so that its CronJob's next Job has the corrected
        // spec.
        for earlier in &plan.earlier_jobs {
            self.cancel(&earlier.job, &mut plan.ledger)?;
        }
        plan.holds().into_iter().for_each(|hold| self.report(hold));
        let mut running = Vec::new();
        for step in plan.steps.iter().filter(|step| step.wanted.object.is_job()) {
            if step.action.creates() {
                running.extend(self.start(step, &mut plan.ledger)?);
            } else if step.action != Action::Ignore {
                self.update_job(step, &plan.ledger);
                running.extend(step.live.clone().filter(|_| step.runs()));
            }
        }
        for job in &running {
            plan.ending = plan.ending.max(self.await_job(job, &mut plan.ledger)?);
        }
        Ok(plan.ending)
    }

    /// Waits for the Job, and records its result as soon as the result is seen.
    fn watch(&self, job: &Object, until: Until, ledger: &mut Ledger) -> Result<End> {
        Watch { session: self.session, unit: &self.task.unit.label, job }.wait(until, |end| {
            match end {
                End::Complete(ended) | End::Failed(ended, _) => ledger.observe(ended),
                End::Deleted => ledger.set_result(job, RunResult::Unknown),
                End::Stuck | End::TimedOut(_) => {}
            }
            ledger.save(self.session)
        })
    }

    fn let_end(&self, earlier: &EarlierJob, ledger: &mut Ledger) -> Result<Ending> {
        let job = &earlier.job;
        if !earlier.is_stuck {
            self.session.reporter.print(&[earlier.line(&self.name)]);
        }
        // The Job is checked again even if it was stuck, since the plan may have waited for the user's confirmation.
        match self.watch(job, Until::EndedOrStuck, ledger)? {
            End::Complete(_) => self.print_about(job, "succeeded"),
            End::Failed(_, what) => self.print_about(job, &what),
            End::Deleted => self.print_about(job, "was deleted"),
            End::Stuck => self.cancel(job, ledger)?,
            End::TimedOut(what) => {
                let help = "it is not replaced while it runs; the same command waits for it again, and `unitize delete` ends it";
                self.report(Diagnostic::general(format!("{} {what}", job.shown())).with_help(help));
                return Ok(Ending::JobFailed);
            }
        }
        Ok(Ending::Succeeded)
    }

    /// Deletes a Job that cannot start, so that it cannot start later either.
    fn cancel(&self, job: &Object, ledger: &mut Ledger) -> Result<()> {
        self.session.reporter.print(&[EarlierJob { job: job.clone(), is_stuck: true }.line(&self.name)]);
        ledger.set_result(job, RunResult::Cancelled);
        ledger.save(self.session)?;
        self.client.delete_and_wait(job)?;
        Watch { session: self.session, unit: &self.task.unit.label, job }.wait_for_its_pods_to_stop()
    }

    fn apply_all_but_jobs(&self, steps: &[Step]) -> Result<()> {
        for step in steps.iter().filter(|step| step.is_adopted) {
            let Some(live) = &step.live else { continue };
            if let Some(patch) = ownership::unmarking(live, &step.wanted.object) {
                self.client.merge_patch(live, &patch, &[], &format!("adopt {}", live.shown()))?;
            }
        }
        let steps = || steps.iter().filter(|step| !step.wanted.object.is_job() && step.action != Action::Ignore);
        for live in steps().filter(|step| step.action.makes_anew()).filter_map(|step| step.live.as_ref()) {
            self.client.delete_and_wait(live)?;
        }
        let (crds, others): (Vec<_>, Vec<_>) =
            steps().map(|step| &step.wanted.object).partition(|object| object.is_crd());
        self.client.apply(&crds)?;
        for crd in crds {
            self.client
                .wait_until(crd, "established", |now| now.is_some_and(|now| now.condition("Established").is_some()))?;
        }
        self.client.apply(&others).map(drop)
    }

    /// Starts the Job, and returns it as the cluster has stored it.
    fn start(&self, step: &Step, ledger: &mut Ledger) -> Result<Option<Object>> {
        if let Some(live) = &step.live {
            self.client.delete_and_wait(live)?;
        }
        if ledger.runs().next().is_some() {
            jobs::wait_for_terminating_pods(self.session, &self.task.owners(), &step.wanted.object)?;
        }
        let job = match &step.wanted.made_from {
            Some(cron_job) => self.start_for(cron_job, step.wanted)?,
            None => self.client.apply(&[&step.wanted.object])?.pop(),
        };
        job.iter().for_each(|job| ledger.observe(job));
        ledger.save(self.session)?;
        Ok(job)
    }

    /// Starts a Job that is owned by the CronJob, so that the CronJob cleans it up in time like its other Jobs.
    fn start_for(&self, cron_job: &Object, wanted: &Wanted) -> Result<Option<Object>> {
        let Some(cron_job) = self.client.get([cron_job])?.pop() else {
            return Err(Diagnostic::general(format!("cannot start {}: it does not exist", cron_job.shown())));
        };
        let reference = |object: &Object| {
            let (kind, name) = (object.identity.kind.as_str(), object.identity.name.as_str());
            json!({"apiVersion": "batch/v1", "kind": kind, "name": name, "uid": object.uid()})
        };
        let (mut job, mut owner) = (wanted.object.clone(), reference(&cron_job));
        owner["controller"] = true.into();
        job.json["metadata"]["ownerReferences"] = json!([owner]);
        let Some(job) = self.client.apply(&[&job])?.pop() else { return Ok(None) };

        // `concurrencyPolicy` looks only at the Jobs that the CronJob's status lists.
        let mut entry = reference(&job);
        entry["namespace"] = job.identity.namespace.as_str().into();
        let active = [cron_job.items("/status/active"), &[entry]].concat();
        let attempt = "keep the schedule from starting another Job meanwhile";
        if let Err(error) = self.client.merge_patch(
            &cron_job,
            &json!({"status": {"active": active}}),
            &["--subresource=status"],
            attempt,
        ) {
            self.session.reporter.note(&format!("warning: {}: {}", self.name, error.message));
        }
        Ok(Some(job))
    }

    /// Updates the labels, deadline and other mutable fields of a Job that is kept.
    fn update_job(&self, step: &Step, ledger: &Ledger) {
        let Some(live) = step.live.as_ref().filter(|_| matches!(step.fit, Fit::Relabelled | Fit::Changed)) else {
            return;
        };
        let mut job = step.wanted.object.clone();
        // Without the uid, a Job that has just been deleted would be created, and run.
        job.json["metadata"]["uid"] = live.uid().into();
        if let Some(run) = ledger.run_of(live) {
            Work { slot: run.slot.clone(), fingerprint: run.fingerprint.clone() }.mark(&mut job);
        }
        if let Err(error) = self.client.apply(&[&job]) {
            self.session.reporter.note(&format!(
                "warning: {}: {} stays as it is: {}",
                self.name,
                live.shown(),
                error.message
            ));
        }
    }

    fn await_job(&self, job: &Object, ledger: &mut Ledger) -> Result<Ending> {
        let again = if job.is_controlled() { " --rerun" } else { "" };
        let name_it = format!("to run it again, name the unit: `unitize apply {}{again}`", self.name);
        let (what, help) = match self.watch(job, Until::Ended, ledger)? {
            End::Complete(_) => {
                self.print_about(job, "succeeded");
                return Ok(Ending::Succeeded);
            }
            End::Failed(_, what) => (what, name_it),
            End::Deleted | End::Stuck => ("was deleted before its end was seen".into(), name_it),
            End::TimedOut(what) => (what, "it is left as it is; the same command waits for it again".into()),
        };
        self.report(Diagnostic::general(format!("{} {what}", job.shown())).with_help(help));
        Ok(Ending::JobFailed)
    }

    fn print_about(&self, job: &Object, what: &str) {
        self.session.reporter.print(&[format!("{}: {} {what}", self.name, job.shown())]);
    }

    /// Reads the unit's ledger afresh from the cluster.
    fn ledger(&self) -> Result<Ledger> {
        Ledger::of_task(
            self.session,
            &self.context.survey,
            Clues { task: self.task, namesakes: &[], with_same_pod: &[] },
        )
    }

    fn take_back_lent_rules(&self) -> Result<()> {
        let wanted = self.task.objects.iter().map(|wanted| &wanted.object);
        let mut lent = self.client.get(self.context.lent_by(self.task, wanted))?;
        let owners = self.task.owners();
        lent.retain(|binding| binding.owner().is_some_and(|owner| owners.contains(&owner)));
        lent.retain(|binding| ownership::other_manager(binding, None).is_none());
        if lent.is_empty() || self.ledger()?.unfinished_jobs().next().is_some() {
            return Ok(());
        }
        for binding in &lent {
            self.session.reporter.print(&[taking_back(&self.name, binding)]);
            self.client.delete(binding)?;
        }
        Ok(())
    }

    fn remove_earlier_objects(&self) -> Result<()> {
        // The objects are read again, since the survey may be hours old.
        let (mut earlier, owners) = (self.client.get(self.context.left_behind_by(self.task))?, self.task.owners());
        earlier.retain(|object| {
            self.context.is_left_behind(object) && object.owner().is_some_and(|owner| owners.contains(&owner))
        });
        if earlier.is_empty() {
            return Ok(());
        }
        for (object, fate) in removal::with_fates(self.task, earlier, &self.ledger()?.jobs) {
            self.client.sweep(&self.name, &object, fate)?;
        }
        Ok(())
    }
}
