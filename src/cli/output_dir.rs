//! `unitize render --output-dir`

use std::path::Path;

use super::console::{Console, Failed};
use super::{Outcome, Status};
use crate::commands::output_dir::{Fault, FolderReport, Folders, Mode};
use crate::render::{Project, Rendering};

pub fn run(top: &Path, mode: Mode, project: &Project, rendering: &Rendering, console: &Console) -> Outcome {
    let folders = Folders::new(top, project, rendering);
    console.warn(&folders.warnings, project.files());
    let mut status = Status::Fine;
    for report in folders.bring_up_to_date(mode).map_err(|errors| console.fail(&errors, project.files()))? {
        if show(&report, mode, console)? == Status::Findings {
            status = Status::Findings;
        }
    }
    Ok(status)
}

fn show(report: &FolderReport, mode: Mode, console: &Console) -> Result<Status, Failed> {
    let (folder, faults) = (report.folder.to_string_lossy(), &report.faults);
    if faults.is_empty() || mode == Mode::Check && report.was_up_to_date {
        console.say(&format!("{folder} is up to date"));
    } else if mode == Mode::Check {
        console.print_lines(faults.iter().map(|(path, fault)| line(&folder, path, *fault)))?;
        console.say(&format!("{folder} is stale: run the same command without --check"));
        return Ok(Status::Findings);
    } else {
        let removed = faults.iter().filter(|(_, fault)| *fault == Fault::Obsolete).count();
        console.say(&format!("{folder}: {} written, {removed} removed", faults.len() - removed));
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
