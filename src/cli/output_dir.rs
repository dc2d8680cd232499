//! `unitize render --output-dir`

use std::path::Path;

use super::console::Console;
use super::{Outcome, Status};
use crate::diag::Files;
use crate::output_dir::{self, Fault, Layout, Plan};
use crate::render::Rendering;
use crate::report::printable;

pub fn run(folder: &Path, only_checks: bool, rendering: &Rendering, files: &Files, console: &Console) -> Outcome {
    let layout = Layout::of(&rendering.units);
    console.warn(&layout.warnings, files);
    let lock = (!only_checks).then(|| output_dir::lock(folder)).transpose();
    let _lock = lock.map_err(|error| console.fail_with(error))?;
    let plan = Plan::new(folder, &layout).map_err(|errors| console.fail(&errors, files))?;
    let shown = printable(&folder.to_string_lossy());
    if !only_checks {
        output_dir::apply(&plan).map_err(|error| console.fail_with(error))?;
    }
    let (all, removed) = (plan.faults().count(), plan.faults().filter(|(_, fault)| *fault == Fault::Obsolete).count());
    if all == 0 {
        console.say(&format!("{shown} is up to date"));
    } else if only_checks {
        console.print(&plan.faults().map(|(path, fault)| line(&shown, path, fault)).collect::<String>())?;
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
    format!("{word:<8}  {}/{path}\n", folder.trim_end_matches('/'))
}
