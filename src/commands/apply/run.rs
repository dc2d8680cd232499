//! One `apply`: take the Lease, plan every unit, ask for confirmation, and only then write.

use std::collections::BTreeSet;
use std::sync::Mutex;

use super::former::FormerUnits;
use super::lease::{Claims, Cover, Taker};
use super::object::Object;
use super::plan::Action;
use super::session::Session;
use super::survey::Survey;
use super::task::{self, Task};
use super::unit_plan::{Context, Step, UnitPlan};
use super::unit_run::UnitRun;
use super::{Ending, FinishedJobs, Mode, Options, Reporter, refusals, schedule, status};
use crate::base::diag::{Diagnostic, Result};
use crate::data::kube::pods;
use crate::render::{Project, Rendering, Role};

/// Returns how each selected unit ended. If the result is an error, no unit was applied.
pub fn apply(
    project: &Project,
    rendering: &Rendering,
    options: &Options,
    reporter: &dyn Reporter,
) -> Result<Vec<Ending>, Vec<Diagnostic>> {
    let mut tasks = task::tasks(project, rendering)?;
    for refusals in [refusals::of_units(rendering), refusals::of_parameters(project, rendering)] {
        if !refusals.is_empty() {
            return Err(refusals);
        }
    }
    let session = Session::open(project, rendering, &mut tasks, options, reporter)?;
    if options.finished_jobs == FinishedJobs::Rerun {
        tasks.iter_mut().filter(|task| task.is_named).for_each(Task::add_jobs_for_now);
    }
    check_kinds(&session, &tasks)?;
    tasks.iter().filter(|task| task.is_selected()).for_each(|task| note_what_is_not_awaited(task, &tasks, reporter));
    session.leases.keep_during(&session, |taker| run_under_lease(project, &session, &tasks, taker))
}

fn run_under_lease(
    project: &Project,
    session: &Session,
    tasks: &[Task],
    taker: &Taker,
) -> Result<Vec<Ending>, Vec<Diagnostic>> {
    let claims = Claims::of(project, tasks);
    if taker.take(&claims)? == Cover::NeedsNamespaces && session.options.mode == Mode::Real {
        // The first run on a cluster may bring the only namespaces that can hold its Lease.
        let context = Context::new(session, tasks, Survey::take(session, project, tasks)?);
        let plans = plan_all(&context, &FormerUnits::find(&context, project))?;
        for plan in plans.iter().flatten() {
            let is_needed = |step: &&Step| {
                let (object, name) = (&step.wanted.object, &step.wanted.object.identity.name);
                step.action == Action::Create
                    && object.is("", "Namespace")
                    && claims.all.iter().any(|claim| *name == claim.namespace)
            };
            let namespaces: Vec<_> = plan.steps.iter().filter(is_needed).map(|step| &step.wanted.object).collect();
            let line = |namespace: &&Object| format!("{}: create {}", plan.task.unit.label, namespace.shown());
            session.reporter.print(&namespaces.iter().map(line).collect::<Vec<_>>());
            session.acting_for(plan.task).apply(&namespaces)?;
        }
        taker.take(&claims)?;
    }

    let context = Context::new(session, tasks, Survey::take(session, project, tasks)?);
    check_unselected_dependencies(&context)?;
    let former = FormerUnits::find(&context, project);
    former.check_namespaces()?;
    let plans = plan_all(&context, &former)?;
    plans.iter().flatten().for_each(|plan| hint_at_rerun(plan, session.reporter));
    let endings = match session.options.mode {
        Mode::DryRun => show(&context, &plans, &former),
        Mode::Real => {
            ask(&context, &plans, &former)?;
            carry_out(&context, plans, &former)?
        }
    };
    former.hint();
    Ok(endings)
}

/// A plan for each task. The plan is `None` for a unit that is not selected, or that cannot be planned before its turn.
fn plan_all<'a>(context: &'a Context<'a>, former: &FormerUnits) -> Result<Vec<Option<UnitPlan<'a>>>, Vec<Diagnostic>> {
    let results = schedule::side_by_side(context.tasks, |task| {
        let plan = || UnitPlan::new(context, task, &[]).and_then(|plan| former.check_new_unit(&plan).map(|()| plan));
        task.is_selected().then(plan).transpose()
    });
    let (mut plans, mut errors) = (Vec::new(), Vec::new());
    for (task, result) in context.tasks.iter().zip(results) {
        let plan = result.unwrap_or_else(|error| {
            if !awaits_its_rights(task, context.tasks, &plans) {
                errors.push(error.in_unit(&task.unit.label));
            }
            None
        });
        plans.push(plan);
    }
    if errors.is_empty() { Ok(plans) } else { Err(errors) }
}

/// Whether the unit acts as a ServiceAccount, and an earlier unit is about to change what accounts may do.
fn awaits_its_rights(task: &Task, tasks: &[Task], earlier_plans: &[Option<UnitPlan>]) -> bool {
    let grants = |step: &Step| {
        step.wanted.object.identity.group == "rbac.authorization.k8s.io"
            && !matches!(step.action, Action::Unchanged | Action::Ignore)
    };
    let changes_rights = |at: usize| earlier_plans[at].as_ref().is_none_or(|plan| plan.steps.iter().any(grants));
    task.account.is_some() && task.selected_before(tasks).into_iter().any(changes_rights)
}

fn lines_of(context: &Context, task: &Task, plan: &Option<UnitPlan>) -> Vec<String> {
    match plan {
        Some(plan) => plan.lines(context),
        None => {
            vec![format!("{}: planned in its turn, since an earlier unit gives its account rights", task.unit.label)]
        }
    }
}

fn show(context: &Context, plans: &[Option<UnitPlan>], former: &FormerUnits) -> Vec<Ending> {
    let reporter = context.session.reporter;
    reporter.print(&former.stop_lines());
    let endings = schedule::in_order(context.tasks, context.session, &|at| {
        reporter.print(&lines_of(context, &context.tasks[at], &plans[at]));
        plans[at].iter().flat_map(UnitPlan::holds).for_each(|hold| reporter.error(hold));
        plans[at].as_ref().map_or(Ending::Succeeded, |plan| plan.ending)
    });
    if have_succeeded(&endings) {
        reporter.print(&former.prune_lines());
    }
    endings
}

fn ask(context: &Context, plans: &[Option<UnitPlan>], former: &FormerUnits) -> Result<()> {
    let (stops, removals) = (former.stop_lines(), former.prune_lines());
    if stops.is_empty() && removals.is_empty() && !plans.iter().flatten().any(UnitPlan::needs_consent) {
        return Ok(());
    }
    let selected = context.tasks.iter().zip(plans).filter(|(task, _)| task.is_selected());
    let of_units = selected.flat_map(|(task, plan)| lines_of(context, task, plan)).collect();
    if context.session.reporter.confirm(&[stops, of_units, removals].concat()) {
        return Ok(());
    }
    Err(Diagnostic::general("the plan was declined, and nothing was changed"))
}

fn carry_out<'a>(
    context: &'a Context<'a>,
    plans: Vec<Option<UnitPlan<'a>>>,
    former: &FormerUnits,
) -> Result<Vec<Ending>> {
    former.stop()?;
    let plans: Vec<_> = plans.into_iter().map(Mutex::new).collect();
    let mut endings = schedule::in_order(context.tasks, context.session, &|at| {
        let task = &context.tasks[at];
        // A unit that has earlier units is planned again, since those may have taken hours and have changed the
        // cluster.
        let is_current = task.selected_before(context.tasks).is_empty();
        let plan = plans[at].lock().ok().and_then(|mut plan| plan.take());
        UnitRun::new(context, task).run(if is_current { plan } else { None })
    });
    if have_succeeded(&endings)
        && let Err(error) = former.prune()
    {
        context.session.reporter.error(error);
        endings.push(Ending::Failed);
    }
    Ok(endings)
}

/// Whoever names a unit may expect it to run, as after a trial with `--set` has used up its `run: once`.
fn hint_at_rerun(plan: &UnitPlan, reporter: &dyn Reporter) {
    if plan.task.is_named
        && plan.earlier_jobs.is_empty()
        && plan.steps.iter().any(|step| step.action == Action::Finished)
    {
        reporter
            .note(&format!("hint: {} has succeeded before and does not run; --rerun runs it", plan.task.unit.label));
    }
}

fn have_succeeded(endings: &[Ending]) -> bool {
    endings.iter().all(|ending| *ending <= Ending::Manual)
}

/// Refuses to run a selected unit before an unselected Job that it depends on has succeeded. `--skip` overrides this.
fn check_unselected_dependencies(context: &Context) -> Result<()> {
    let tasks = context.tasks;
    let mut unseen: Vec<_> = tasks.iter().filter(|task| task.is_selected()).flat_map(|task| &task.after).collect();
    let mut seen = BTreeSet::new();
    while let Some(at) = unseen.pop() {
        let task = &tasks[*at];
        if task.role == Role::Skipped || task.is_selected() || !seen.insert(at) {
            continue;
        }
        let name = &task.unit.label;
        let fault = if task.rendered.is_none() {
            "does not render"
        } else if task.jobs().next().is_none() {
            unseen.extend(&task.after);
            continue;
        } else if status::is_done(context, task).map_err(|error| error.in_unit(name))? {
            continue;
        } else {
            "has a Job that has not succeeded"
        };
        let error = Diagnostic::error(task.unit.span, format!("a selected unit depends on `{name}`, which {fault}"));
        return Err(error.with_help(format!("select it too, or go on without it: --skip {name}")));
    }
    Ok(())
}

/// Refuses a kind that the cluster does not serve. A unit with dependencies is not checked, since they may add kinds in
/// ways that no output shows, such as through an operator.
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

/// Warns of what Flux would wait for, and this run does not.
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
