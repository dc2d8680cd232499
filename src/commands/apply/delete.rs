//! Removes the objects of units.

use foldhash::HashSet;

use super::client::Client;
use super::history::RunResult;
use super::ledger::{Clues, Ledger};
use super::object::Object;
use super::removal::{self, Fate};
use super::session::Session;
use super::survey::Survey;
use super::task::{self, Task};
use super::{Mode, Options, Reporter};
use crate::base::diag::{Diagnostic, Result};
use crate::controllers::units::Owner;
use crate::data::kube::Identity;
use crate::render::{Project, Rendering};

/// Deletes the objects of units. A unit need not render, nor still be in the units file, since its objects are found by
/// their labels.
///
/// This takes no Lease, since it is the way to end a Job that an `apply` is waiting for.
pub fn delete(
    project: &Project,
    rendering: &Rendering,
    options: &Options,
    reporter: &dyn Reporter,
) -> Result<(), Vec<Diagnostic>> {
    let mut errors = rendering.run_errors.clone();
    // Without its spec, a unit's release and cluster are not known.
    let unread = rendering.units.iter().filter(|unit| unit.is_selected() && unit.unit.spec.is_err());
    errors.extend(unread.flat_map(|unit| unit.errors()).cloned());
    let file = project.units_file.as_ref();
    if file.is_none() {
        errors.extend(rendering.unmatched.iter().cloned());
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut tasks = task::tasks(project, rendering)?;
    let session = Session::open(project, rendering, &mut tasks, options, reporter)?;
    let is_unknown = |name: &&String| !tasks.iter().any(|task| task.unit.key.is_named(name));
    let unknown = project.request.selection.names.iter().filter(is_unknown);
    let former: Vec<_> = unknown.filter_map(|name| Some((name, file?.owner_of(name)))).collect();
    let survey = Survey::take(&session, project, &tasks)?;
    if former.iter().any(|(_, owner)| survey.units().all(|(known, _)| known != owner)) {
        return Err(rendering.unmatched.clone());
    }

    let others = tasks.iter().filter(|task| !task.is_selected());
    let deletion = Deletion { survey: &survey, shared: others.flat_map(identities).collect() };
    for (name, owner) in &former {
        let mut ledger = Ledger::of_former_unit(&session, &survey, owner)?;
        deletion.remove(session.as_user(), name, std::slice::from_ref(owner), &HashSet::default(), &mut ledger)?;
        // A disabled unit may come back, and one that was renamed has a successor. Both need the history.
        let has_successor = tasks.iter().any(|task| task.owners().contains(owner));
        if !has_successor && file.is_some_and(|file| !file.lists_unit(name)) {
            ledger.stored_objects().try_for_each(|history| session.as_user().sweep(name, history, Fate::Remove))?;
        }
    }
    for task in tasks.iter().rev().filter(|task| task.is_selected()) {
        let client = session.acting_for(task);
        // The survey misses objects that the user may not list. Getting the objects by name turns that into an error,
        // and not a false "nothing to remove".
        let namesakes =
            client.get(task.objects.iter().map(|wanted| &wanted.object).filter(|object| object.owner().is_some()))?;
        let mut ledger = Ledger::of_task(&session, &survey, Clues { task, namesakes: &namesakes, with_same_pod: &[] })?;
        deletion.remove(client, &task.unit.label.name, &task.owners(), &identities(task).collect(), &mut ledger)?;
    }
    Ok(())
}

fn identities<'a>(task: &'a Task) -> impl Iterator<Item = &'a Identity> {
    task.objects.iter().map(|wanted| &wanted.object.identity)
}

struct Deletion<'a> {
    survey: &'a Survey,
    /// The objects that the remaining units render.
    shared: HashSet<&'a Identity>,
}

impl Deletion<'_> {
    /// Removes one unit's objects. An object that the unit renders now and that has the unit's labels belongs to the
    /// unit, even if kubectl applied it.
    fn remove(
        &self,
        client: Client,
        name: &str,
        owners: &[Owner],
        rendered: &HashSet<&Identity>,
        ledger: &mut Ledger,
    ) -> Result<()> {
        let session = client.session;
        let is_units = |object: &Object| object.is_applied_by_us() || rendered.contains(&object.identity);
        // Controllers copy labels to the objects that they make. Such objects go with their owners, and are not
        // reported.
        let is_by_hand = |object: &Object| {
            object.items("/metadata/ownerReferences").is_empty()
                && object.managers().any(|name| name.starts_with("kubectl"))
        };
        let labelled = self.survey.objects_of(owners).into_iter();
        let mut objects: Vec<_> = labelled.filter(|object| is_units(object) || is_by_hand(object)).cloned().collect();
        if objects.is_empty() {
            session.reporter.note(&format!("{name}: no object has the labels of this unit and release"));
        }
        removal::sort(&mut objects);
        let fate_of = |object: &Object| {
            if !is_units(object) {
                Fate::Keep("unitize did not apply it")
            } else if self.shared.contains(&object.identity) {
                Fate::Keep("another unit has it too")
            } else {
                removal::fate_on_request(object)
            }
        };
        // The runs are recorded first, so that the next `apply` does not repeat what has succeeded.
        for job in ledger.unfinished_jobs().filter(|job| fate_of(job) == Fate::Remove).cloned().collect::<Vec<_>>() {
            ledger.set_result(&job, RunResult::Failed);
        }
        if session.options.mode == Mode::Real {
            ledger.save(session)?;
        }
        objects.iter().try_for_each(|object| client.sweep(name, object, fate_of(object)))
    }
}
