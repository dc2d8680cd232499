//! Removes the objects of units.

use foldhash::HashSet;

use super::mask::Mask;
use super::object::Object;
use super::removal::{self, Fate};
use super::session::Session;
use super::task::{self, Task};
use super::{Options, Reporter};
use crate::diag::{Diagnostic, Result};
use crate::kube::Identity;
use crate::render::{Project, Rendering};
use crate::units::Owner;

/// A unit need not render for this, nor be in the units file any more: its objects are found by their labels.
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
    let of_file = rendering.units.iter().find_map(|unit| Some(&unit.unit.entry()?.owner));
    if of_file.is_none() {
        errors.extend(rendering.unmatched.iter().cloned());
    }
    if !errors.is_empty() {
        return Err(errors);
    }
    let mut tasks = task::tasks(rendering)?;
    let session = Session::open(&mut tasks, Mask::of(project, rendering), options, reporter)?;
    let is_unknown = |name: &&String| !tasks.iter().any(|task| task.unit.key.is_named(name));
    let unknown = project.request.selection.names.iter().filter(is_unknown);
    let former: Vec<_> = unknown.filter_map(|name| Some((name, of_file?.sibling(name)))).collect();
    let survey = session.survey(&tasks, &former.iter().map(|(_, owner)| owner.release.as_str()).collect::<Vec<_>>());
    if former.iter().any(|(_, owner)| !survey.iter().any(|object| object.owner().as_ref() == Some(owner))) {
        return Err(rendering.unmatched.clone());
    }

    let others = tasks.iter().filter(|task| !task.is_selected());
    let deletion = Deletion { session: &session, survey: &survey, shared: others.flat_map(identities).collect() };
    for (name, owner) in &former {
        deletion.remove(name, owner, &HashSet::default())?;
    }
    for task in tasks.iter().rev().filter(|task| task.is_selected()) {
        // The survey misses what the user may not list. That must be an error here, and no "nothing to remove".
        session.get(task.objects.iter().map(|wanted| &wanted.object).filter(|object| object.owner().is_some()))?;
        deletion.remove(&task.unit.label.name, &task.owner, &identities(task).collect())?;
    }
    Ok(())
}

fn identities<'a>(task: &'a Task) -> impl Iterator<Item = &'a Identity> {
    task.objects.iter().map(|wanted| &wanted.object.identity)
}

struct Deletion<'a> {
    session: &'a Session<'a>,
    survey: &'a [Object],
    /// What the units that stay render.
    shared: HashSet<&'a Identity>,
}

impl Deletion<'_> {
    /// What the unit renders now is its own even if kubectl applied it, as long as it has the labels.
    fn remove(&self, name: &str, owner: &Owner, rendered: &HashSet<&Identity>) -> Result<()> {
        let is_units = |object: &Object| object.is_applied_by_us() || rendered.contains(&object.identity);
        // Controllers copy labels to what they make, which goes with its maker and is not worth a line.
        let is_by_hand = |object: &Object| {
            object.items("/metadata/ownerReferences").is_empty()
                && object.managers().any(|name| name.starts_with("kubectl"))
        };
        let labelled = self.survey.iter().filter(|object| object.owner().as_ref() == Some(owner));
        let mut objects: Vec<_> = labelled.filter(|object| is_units(object) || is_by_hand(object)).cloned().collect();
        if objects.is_empty() {
            self.session.reporter.note(&format!("{name}: no object has the labels of this unit and release"));
        }
        removal::sort(&mut objects);
        for object in &objects {
            let fate = if !is_units(object) {
                Fate::Keep("unitize did not apply it")
            } else if self.shared.contains(&object.identity) {
                Fate::Keep("another unit has it too")
            } else {
                removal::fate_on_request(object)
            };
            self.session.sweep(name, object, fate)?;
        }
        Ok(())
    }
}
