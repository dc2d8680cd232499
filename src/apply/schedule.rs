//! Takes the units of a run in dependency order, and independent ones together.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use foldhash::HashSet;

use super::mask::Mask;
use super::object::{JobState, Object};
use super::session::Session;
use super::task::{self, Task};
use super::unit_run::UnitRun;
use super::{Ending, Mode, Options, Reporter};
use crate::diag::{Diagnostic, Result, listed};
use crate::kube::pods;
use crate::render::{Project, Rendering, Role};
use crate::source::describe;

/// Gives the ending of each selected unit. With an error, nothing was changed.
pub fn apply(
    project: &Project,
    rendering: &Rendering,
    options: &Options,
    reporter: &dyn Reporter,
) -> Result<Vec<Ending>, Vec<Diagnostic>> {
    let mut tasks = task::tasks(rendering)?;
    let refusals = task::refusals(rendering);
    if !refusals.is_empty() {
        return Err(refusals);
    }
    let session = Session::open(&mut tasks, Mask::of(project, rendering), options, reporter)?;
    check_kinds(&session, &tasks)?;
    check_unselected_dependencies(&session, &tasks)?;
    tasks.iter().filter(|task| task.is_selected()).for_each(|task| note_what_is_not_awaited(task, &tasks, reporter));

    let survey = session.survey(&tasks, &[]);
    let rendered = tasks.iter().flat_map(|task| &task.objects).map(|wanted| wanted.object.identity.clone()).collect();
    let run = |task: &Task| UnitRun { session: &session, task, survey: &survey, rendered: &rendered }.run();
    let endings = run_in_order(&tasks, &session, &run);
    note_abandoned_units(&tasks, &survey, reporter);
    Ok(tasks.iter().zip(endings).filter(|(task, _)| task.is_selected()).map(|(_, ending)| ending).collect())
}

/// Each unit has a thread, since it spends its time waiting. A dry run has none, so that its plan has one order.
fn run_in_order(tasks: &[Task], session: &Session, run: &(dyn Fn(&Task) -> Ending + Sync)) -> Vec<Ending> {
    let endings: Vec<OnceLock<Ending>> = tasks.iter().map(|_| OnceLock::new()).collect();
    let take_turn = |at: usize| {
        let _release_dependents = FailOnPanic(&endings[at]);
        let task = &tasks[at];
        let obstacle = task.after.iter().find(|before| *endings[**before].wait() != Ending::Succeeded);
        let ending = match obstacle {
            // The order holds through a unit that is not selected.
            None if !task.is_selected() => Ending::Succeeded,
            None => run(task),
            Some(before) => {
                if task.is_selected() {
                    let (unit, before) = (&task.unit.label, &tasks[*before].unit.label);
                    session.reporter.print(&[format!("{unit}: not started, since it waits for {before}")]);
                }
                Ending::NotStarted
            }
        };
        endings[at].get_or_init(|| ending);
    };
    std::thread::scope(|scope| {
        for (at, task) in tasks.iter().enumerate() {
            if session.options.mode == Mode::DryRun {
                take_turn(at);
            } else if let Err(error) = std::thread::Builder::new().spawn_scoped(scope, move || take_turn(at)) {
                let error = Diagnostic::general(format!("cannot start a thread: {}", describe(&error)));
                session.reporter.error(error.in_unit(&task.unit.label));
                endings[at].get_or_init(|| Ending::Failed);
            }
        }
    });
    endings.iter().map(|ending| *ending.wait()).collect()
}

/// Without it, a panic would leave the dependent units waiting for ever.
struct FailOnPanic<'a>(&'a OnceLock<Ending>);

impl Drop for FailOnPanic<'_> {
    fn drop(&mut self) {
        self.0.get_or_init(|| Ending::Failed);
    }
}

/// A unit that waits for others may get its kinds from them in ways that no output shows, such as an operator.
fn check_kinds(session: &Session, tasks: &[Task]) -> Result<()> {
    for task in tasks.iter().filter(|task| task.is_selected() && task.after.is_empty()) {
        for wanted in task.objects.iter().filter(|wanted| session.catalog.get(&wanted.object.identity).is_none()) {
            if !task.objects.iter().any(|crd| crd.object.defines(&wanted.object)) {
                let error = Diagnostic::error(wanted.span, "the cluster does not serve this kind")
                    .with_help("install its CRD first, or depend on the unit that has it");
                return Err(error.in_unit(&task.unit.label).in_object(wanted.object.shown()));
            }
        }
    }
    Ok(())
}

/// Selecting a unit must not run it before a Job that it depends on. `--skip` says that the user knows better.
fn check_unselected_dependencies(session: &Session, tasks: &[Task]) -> Result<()> {
    let selected = tasks.iter().filter(|task| task.is_selected());
    let awaited: BTreeSet<_> = selected.flat_map(|task| &task.after).collect();
    for task in
        awaited.into_iter().map(|at| &tasks[*at]).filter(|task| task.role != Role::Skipped && !task.is_selected())
    {
        let jobs: Vec<_> = task.objects.iter().map(|wanted| &wanted.object).filter(|object| object.is_job()).collect();
        let live = session.get(jobs.iter().copied()).map_err(|error| error.in_unit(&task.unit.label))?;
        let succeeded = live.iter().filter(|job| job.job_state() == Some(JobState::Complete)).count();
        let fault = match task.rendered {
            None => "does not render",
            Some(_) if succeeded < jobs.len() => "has a Job that has not succeeded",
            Some(_) => continue,
        };
        let name = &task.unit.label;
        let error = Diagnostic::error(task.unit.span, format!("a selected unit depends on `{name}`, which {fault}"));
        return Err(error.with_help(format!("select it too, or go on without it: --skip {name}")));
    }
    Ok(())
}

/// What Flux would wait for, and this run does not.
fn note_what_is_not_awaited(task: &Task, tasks: &[Task], reporter: &dyn Reporter) {
    let (unit, Some(rendered)) = (&task.unit.label, task.rendered) else { return };
    for (key, _) in task.unit.dependencies() {
        if !task.after.iter().any(|before| tasks[*before].unit.key == key) {
            let name = rendered.secrets.screen(&key.name);
            reporter
                .note(&format!("warning: {unit} depends on {name}, which is not in the input and is not waited for"));
        }
    }
    let mut workloads = rendered.manifests.iter().filter(|manifest| pods::template(manifest).is_some());
    let waits = task.setting("wait").is_some_and(|wait| wait.text() == "true");
    if task.setting("healthChecks").is_some() || waits && workloads.any(|manifest| manifest.id.group() != "batch") {
        reporter.note(&format!("warning: {unit} has health checks, but only Jobs and CRDs are waited for"));
    }
}

/// A unit that has left the units file is never applied again, so nothing removes its objects.
fn note_abandoned_units(tasks: &[Task], survey: &[Object], reporter: &dyn Reporter) {
    let releases: HashSet<_> = tasks.iter().filter_map(|task| Some(&task.unit.entry()?.owner.release)).collect();
    let removable = survey.iter().filter(|object| object.is_applied_by_us() && !super::removal::holds_data(object));
    let owners = removable.filter_map(Object::owner).filter(|owner| releases.contains(&owner.release));
    let known: HashSet<_> = tasks.iter().map(|task| &task.owner.unit).collect();
    let names: BTreeSet<_> = owners.map(|owner| owner.unit).filter(|name| !known.contains(name)).collect();
    if !names.is_empty() {
        reporter.note(&format!(
            "hint: the release has objects of units that are gone or disabled: {}; `unitize delete UNIT` removes them",
            listed(names)
        ));
    }
}
