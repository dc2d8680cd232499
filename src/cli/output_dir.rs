//! `unitize render --output-dir`

use std::path::{Path, PathBuf};

use super::console::{Console, Failed};
use super::{Outcome, Status};
use crate::diag::Diagnostic;
use crate::output_dir::{self, Fault, Layout, Plan};
use crate::render::{Project, Rendering};

/// What to do with an output folder that is stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write,
    Check,
}

pub fn run(folder: &Path, mode: Mode, project: &Project, rendering: &Rendering, console: &Console) -> Outcome {
    let layouts = layouts(folder, project, rendering);
    // Every folder is looked at before any is changed.
    let (mut locks, mut plans) = (Vec::new(), Vec::new());
    for (folder, layout) in &layouts {
        console.warn(&layout.warnings, project.files());
        if mode == Mode::Write {
            locks.push(output_dir::lock(folder).map_err(|error| console.fail_with(error))?);
        }
        let plan = Plan::new(folder, layout).map_err(|errors| console.fail(&errors, project.files()))?;
        // Once committed, the loss of a unit's files makes Flux prune its objects.
        if let Some(unit) = plan.dropped_unit()
            && !project.request.selection.is_everything()
        {
            let error = Diagnostic::general(format!(
                "`{}` also holds the unit `{unit}`, which this run would remove",
                folder.display()
            ));
            return Err(console
                .fail_with(error.with_help("select every unit, or render into another folder; nothing was changed")));
        }
        plans.push((folder.to_string_lossy(), plan));
    }
    let mut status = Status::Fine;
    for (folder, plan) in &plans {
        if carry_out(plan, folder, mode, console)? == Status::Findings {
            status = Status::Findings;
        }
    }
    Ok(status)
}

/// Clusters that are found get a folder each, unless just one is named.
fn layouts<'a>(folder: &Path, project: &Project, rendering: &'a Rendering) -> Vec<(PathBuf, Layout<'a>)> {
    let has_subfolders = project.request.input.clusters.as_ref().is_some_and(|named| named.len() != 1);
    let layout = |cluster: &str| {
        let units: Vec<_> = rendering.selected().filter(|rendered| rendered.unit.key.cluster.name == cluster).collect();
        let (folder, mut layout) =
            (if has_subfolders { folder.join(cluster) } else { folder.to_owned() }, Layout::of(&units));
        layout.keep_generated(&folder);
        (folder, layout)
    };
    project.clusters.iter().map(|cluster| layout(cluster)).collect()
}

fn carry_out(plan: &Plan, folder: &str, mode: Mode, console: &Console) -> Result<Status, Failed> {
    if mode == Mode::Write {
        output_dir::apply(plan).map_err(|error| console.fail_with(error))?;
    }
    let (all, removed) = (plan.faults().count(), plan.faults().filter(|(_, fault)| *fault == Fault::Obsolete).count());
    if all == 0 {
        console.say(&format!("{folder} is up to date"));
    } else if mode == Mode::Check {
        console.print_lines(plan.faults().map(|(path, fault)| line(folder, path, fault)))?;
        console.say(&format!("{folder} is stale: run the same command without --check"));
        return Ok(Status::Findings);
    } else {
        console.say(&format!("{folder}: {} written, {removed} removed", all - removed));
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
