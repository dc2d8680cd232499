//! `unitize render --output-dir`

use std::path::Path;

use super::console::Console;
use super::{Outcome, Status};
use crate::diag::{Diagnostic, Files};
use crate::output_dir::{self, Fault, Layout, Plan};
use crate::render::Rendering;

/// An output folder, and what to do with it.
pub struct Target<'a> {
    pub folder: &'a Path,
    pub only_checks: bool,
    /// Not all units were selected.
    pub is_partial: bool,
}

pub fn run(target: &Target, rendering: &Rendering, files: &Files, console: &Console) -> Outcome {
    let Target { folder, only_checks, is_partial } = *target;
    let layout = Layout::of(&rendering.selected().collect::<Vec<_>>());
    console.warn(&layout.warnings, files);
    let lock = (!only_checks).then(|| output_dir::lock(folder)).transpose();
    let _lock = lock.map_err(|error| console.fail_with(error))?;
    let plan = Plan::new(folder, &layout).map_err(|errors| console.fail(&errors, files))?;
    let shown = folder.to_string_lossy();
    // Once committed, the loss of a unit's files makes Flux prune its objects.
    if let Some(unit) = plan.dropped_unit()
        && is_partial
    {
        let error = Diagnostic::general(format!("`{shown}` also holds the unit `{unit}`, which this run would remove"));
        return Err(
            console.fail_with(error.with_help("select every unit, or render into another folder; nothing was changed"))
        );
    }
    if !only_checks {
        output_dir::apply(&plan).map_err(|error| console.fail_with(error))?;
    }
    let (all, removed) = (plan.faults().count(), plan.faults().filter(|(_, fault)| *fault == Fault::Obsolete).count());
    if all == 0 {
        console.say(&format!("{shown} is up to date"));
    } else if only_checks {
        console.print_lines(plan.faults().map(|(path, fault)| line(&shown, path, fault)))?;
        console.say(&format!("{shown} is stale: run the same command without --check"));
        return Ok(Status::Findings);
    } else {
        console.say(&format!("{shown}: {} written, {removed} removed", all - removed));
    }
    Ok(Status::Fine)
}

fn line(folder: &str, path: &str, fault: Fault) -> String {
    let word = match fault {
        Fault::Missing => "missing",
        Fault::Outdated => "outdated",
        Fault::Obsolete => "obsolete",
    };
    format!("{word:<8}  {}/{path}", folder.trim_end_matches('/'))
}
