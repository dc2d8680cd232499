//! The units of a release that are gone from its units file, or disabled.

use std::collections::BTreeSet;

use super::history::RunResult;
use super::jobs::Watch;
use super::ledger::{Clues, Ledger};
use super::object::{JobState, Object};
use super::removal::{self, Fate};
use super::survey::Traces;
use super::task::{Task, Work};
use super::unit_plan::{Context, UnitPlan};
use super::{FinishedJobs, Leftovers, ownership, release, sweep};
use crate::base::diag::{Diagnostic, Result, UnitLabel, listed};
use crate::controllers::units::{Owner, UnitsFile};
use crate::render::Project;

/// Where the kube-job base runs the Jobs of all units that name no namespace.
const SHARED_NAMESPACE: &str = "kube-job";

/// What the cluster still has of such units.
pub struct FormerUnits<'a> {
    context: &'a Context<'a>,
    file: Option<&'a UnitsFile>,
    units: Vec<(&'a Owner, &'a Traces)>,
    /// A run that names or selects units touches no other.
    is_whole_run: bool,
}

impl<'a> FormerUnits<'a> {
    pub fn find(context: &'a Context<'a>, project: &'a Project) -> Self {
        let (file, selection) = (project.units_file.as_ref(), &project.request.selection);
        let release = file.map(|file| file.owner_of("").release);
        // By name alone, since the release of a unit that cannot be read is not known.
        let present: BTreeSet<_> = context.tasks.iter().map(|task| &task.owner.unit).collect();
        let taken_over: BTreeSet<_> = context.tasks.iter().flat_map(Task::owners).collect();
        let is_former = |owner: &Owner| {
            Some(&owner.release) == release.as_ref() && !present.contains(&owner.unit) && !taken_over.contains(owner)
        };
        let units = context.survey.units().filter(|(owner, _)| is_former(owner)).collect();
        Self { context, file, units, is_whole_run: selection.names.is_empty() && selection.labels.is_empty() }
    }

    /// Refuses a unit that has never run but would repeat work that was done under another name.
    pub fn check_new_unit(&self, plan: &UnitPlan) -> Result<()> {
        let (task, Some(file)) = (plan.task, self.file) else { return Ok(()) };
        if plan.ledger.runs().next().is_some() || self.context.session.options.finished_jobs == FinishedJobs::Rerun {
            return Ok(());
        }
        let name = &task.unit.label;
        for (_, work) in plan.new_jobs() {
            if let Some((former, _)) = self.units.iter().find(|(_, traces)| self.has_run(traces, task, work)) {
                let former = &former.unit;
                let message = format!("the unit is new, but does what `{former}` has run, which is gone or disabled");
                return Err(Diagnostic::error(task.unit.span, message).with_help(format!(
                    "if it is the same unit, give it `renamed_from: {former}`; to run it anyway, use `unitize apply {name} --rerun`"
                )));
            }
            let unnamed = Owner { unit: task.owner.unit.clone(), release: release::unnamed_release(file) };
            let mut before_naming =
                self.context.survey.units().filter(|(owner, _)| **owner == unnamed && **owner != task.owner);
            if before_naming.any(|(_, traces)| self.has_run(traces, task, work)) {
                let message =
                    format!("the unit has run already in the release `{}`, which had no name", unnamed.release);
                return Err(Diagnostic::error(task.unit.span, message).with_help(format!(
                    "if that is this project, write `release: {{name: unitize}}`, or give the unit `renamed_from: unitize/{name}`; \
                     to run it anyway, use `unitize apply {name} --rerun`"
                )));
            }
        }
        Ok(())
    }

    /// Refuses to stop a unit that is in a namespace of which the units file knows nothing. That is how it looks when two
    /// environments share a release, and only the other one has the unit.
    pub fn check_namespaces(&self) -> Result<()> {
        let Some(file) = self.file.filter(|_| !self.is_pruned()) else { return Ok(()) };
        let mut known: BTreeSet<_> = self.context.rendered.iter().map(|identity| identity.namespace.as_str()).collect();
        known.extend(["", SHARED_NAMESPACE, &file.release.namespace]);
        for (owner, traces) in self.units.iter().filter(|(_, traces)| !self.stops(traces).is_empty()) {
            let written = file.values.text_at(&["units", &owner.unit, "namespace"]);
            let is_elsewhere = |object: &&Object| {
                object.identity.namespace != written && !known.contains(object.identity.namespace.as_str())
            };
            if let Some(object) = self.left_behind(traces).find(is_elsewhere) {
                let (unit, shown) = (&owner.unit, object.shown());
                let message =
                    format!("`{unit}` is gone or disabled, and has {shown} in a namespace that no unit renders into");
                return Err(Diagnostic::general(message).with_help(format!(
                    "if it is another environment's, give each environment its own `release.namespace` or `release.name`; \
                     otherwise --prune or `unitize delete {unit}` removes it"
                )));
            }
        }
        Ok(())
    }

    fn has_run(&self, traces: &Traces, task: &Task, work: &Work) -> bool {
        let mut runs = traces.histories.iter().flat_map(|history| &history.runs);
        let mut jobs = traces.objects.iter().filter(|object| object.is_job() && !object.is_controlled());
        let clues = Clues { task, namesakes: &[], with_same_pod: &[] };
        let work_of = |job| Work::marked_on(job).or_else(|| clues.work_of(job, &self.context.survey));
        runs.any(|run| run.fingerprint == work.fingerprint && run.result != RunResult::Cancelled)
            || jobs.any(|job| work_of(job).is_some_and(|done| done.fingerprint == work.fingerprint))
    }

    fn is_pruned(&self) -> bool {
        self.is_whole_run && self.context.session.options.leftovers == Leftovers::Pruned
    }

    fn left_behind(&self, traces: &'a Traces) -> impl Iterator<Item = &'a Object> {
        traces.objects.iter().filter(|object| self.context.is_left_behind(object))
    }

    /// The steps that stop a former unit without losing anything: its CronJobs are suspended, and its bindings to
    /// ServiceAccounts that it does not own are removed.
    fn stops(&self, traces: &'a Traces) -> Vec<(&'a Object, Fate)> {
        let is_busy = traces.objects.iter().any(|object| object.job_state() == Some(JobState::Running));
        let mut stops = Vec::new();
        for object in self.left_behind(traces).filter(|_| self.is_whole_run) {
            if removal::can_be_suspended(object) {
                stops.push((object, Fate::Suspend("the unit is gone or disabled")));
            } else if object.is_lent()
                && !is_busy
                && !self.is_pruned()
                && ownership::other_manager(object, None).is_none()
            {
                stops.push((object, Fate::Remove));
            }
        }
        stops
    }

    /// What `--prune` does with `objects`, beside the unit's `jobs`. A Job that cannot start does not count as running.
    fn removals(&self, owner: &Owner, mut objects: Vec<Object>, jobs: &[Object]) -> Vec<(Object, Fate)> {
        let unit = UnitLabel { cluster: "".into(), kind: "", namespace: "".into(), name: owner.unit.as_str().into() };
        let mut jobs = jobs.to_vec();
        for job in jobs.iter_mut().filter(|job| job.job_state() == Some(JobState::Running)) {
            if (Watch { session: self.context.session, unit: &unit, job }).obstacle().is_some() {
                let uid = job.uid().to_owned();
                objects.iter_mut().for_each(|object| object.take_as_ended(&uid));
                job.take_as_ended(&uid);
            }
        }
        removal::sort(&mut objects);
        let fates = removal::fates(&objects, &jobs);
        objects.into_iter().zip(fates).collect()
    }

    /// The plan's lines for what [`Self::stop`] would do.
    pub fn stop_lines(&self) -> Vec<String> {
        let lines = |(owner, traces): &(&Owner, &'a Traces)| {
            self.stops(traces)
                .into_iter()
                .map(|(object, fate)| sweep::line(&owner.unit, object, fate))
                .collect::<Vec<_>>()
        };
        self.units.iter().flat_map(lines).collect()
    }

    /// The plan's lines for what [`Self::prune`] would do.
    pub fn prune_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (owner, traces) in self.units.iter().filter(|_| self.is_pruned()) {
            let removals = self.removals(owner, self.left_behind(traces).cloned().collect(), &traces.objects);
            lines.extend(removals.iter().map(|(object, fate)| sweep::line(&owner.unit, object, *fate)));
        }
        lines
    }

    /// Stops the former units. This runs before the other units, so that a renamed CronJob never runs under both names.
    pub fn stop(&self) -> Result<()> {
        for (owner, traces) in &self.units {
            for (object, fate) in self.stops(traces) {
                self.context.session.as_user().sweep(&owner.unit, object, fate)?;
            }
        }
        Ok(())
    }

    /// Removes the former units' objects. This runs after the other units have succeeded. The histories stay, so that a
    /// unit which comes back runs nothing twice.
    pub fn prune(&self) -> Result<()> {
        let Context { session, survey, .. } = self.context;
        for (owner, traces) in self.units.iter().filter(|_| self.is_pruned()) {
            let mut objects = session.as_user().get(self.left_behind(traces))?;
            objects.retain(|object| object.owner().as_ref() == Some(owner));
            if objects.is_empty() {
                continue;
            }
            let mut ledger = Ledger::of_former_unit(session, survey, owner)?;
            let removals = self.removals(owner, objects, &ledger.jobs);
            for job in ledger.unfinished_jobs().cloned().collect::<Vec<_>>() {
                if removals.iter().any(|(object, fate)| object.uid() == job.uid() && *fate == Fate::Remove) {
                    ledger.set_result(&job, RunResult::Cancelled);
                }
            }
            ledger.save(session)?;
            removals.iter().try_for_each(|(object, fate)| session.as_user().sweep(&owner.unit, object, *fate))?;
        }
        Ok(())
    }

    /// Prints a hint that names the former units whose objects stay in the cluster.
    pub fn hint(&self) {
        let has_objects = |traces: &'a Traces| {
            self.left_behind(traces).any(|object| removal::fate_on_request(object) == Fate::Remove)
        };
        let names: Vec<_> =
            self.units.iter().filter(|(_, traces)| has_objects(traces)).map(|(owner, _)| &owner.unit).collect();
        if !names.is_empty() && !self.is_pruned() {
            self.context.session.reporter.note(&format!(
                "hint: the release has objects of units that are gone or disabled: {}; `unitize apply --prune` removes them",
                listed(names)
            ));
        }
    }
}
