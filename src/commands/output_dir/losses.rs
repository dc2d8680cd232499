//! Refuses to remove the files of a unit that the run did not render. Once such a removal is committed, Flux prunes the
//! unit's objects.

use super::Plan;
use super::names::FileName;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::render::{Project, Rendering, UnitKey};

pub fn refuse(plan: &Plan, project: &Project, rendering: &Rendering) -> Result<()> {
    let dropped: Vec<_> = plan.dropped_units().collect();
    if dropped.is_empty() || plan.layout.files.is_empty() {
        return Ok(());
    }
    let refusal = |folder: &str, help: &str| {
        let message =
            format!("`{}` also holds the unit `{folder}`, which this run would remove", plan.folder.display());
        Diagnostic::error(Span::NONE, message).with_help(format!("{help}; nothing was changed"))
    };
    if !project.request.selection.is_everything() {
        return Err(refusal(dropped[0], "select every unit, or render into another folder"));
    }
    // The children of a unit that did not render are unknown. But they have folders only if that unit has one too, so
    // checking the unit is enough.
    let folder_of = |key: &UnitKey| {
        let is_here = plan.layout.cluster.as_ref().is_none_or(|cluster| key.cluster.name == **cluster);
        dropped.iter().find(|folder| is_here && FileName::may_be_of_unit(folder, key))
    };
    for outcome in rendering.units.iter().filter(|outcome| !outcome.is_selected() || outcome.rendered().is_none()) {
        if let Some(folder) = folder_of(&outcome.unit.key) {
            let help = "the unit is skipped or not rendered; give the run what it lacks, or delete its folder";
            return Err(refusal(folder, help).with_related(outcome.unit.span, "the unit"));
        }
    }
    for definition in rendering.unfollowed_definitions(&project.request) {
        if let Some(folder) = folder_of(&definition.key) {
            let flag = if definition.key.kind.is_chart() { "--helm" } else { "--recursive" };
            let help = format!("the unit is rendered only with {flag}; use that, or delete its folder");
            return Err(refusal(folder, &help).with_related(definition.manifest.span(), "the unit"));
        }
    }
    Ok(())
}
