//! `unitize apply`, and what `delete` shares with it.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::check::{RenderFlags, Verdict};
use super::console::{Console, Failed};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status};
use crate::apply::{self, Connection, Ending, FinishedJobs, Mode, Options, Reporter};
use crate::diag::{Diagnostic, Files, counted};
use crate::flux::sops;
use crate::remote::Progress;
use crate::render::{Charts, ForeignSources, Request, Selection};
use crate::units::duration;

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 every unit succeeded; 1 a Job did not, or a check found an error; 2 could not do the job.

Examples:
  unitize apply --dry-run
  unitize apply -f units.yaml -f prod.yaml --context prod
  unitize apply migrate --rerun --timeout 2h")]
// What `render` does when asked, `apply` always does.
#[command(mut_arg("validate", |flag| flag.default_value("true").hide(true)))]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    /// Run Jobs again that have succeeded
    #[arg(long)]
    rerun: bool,
    /// How long to wait for each Job or CRD, such as 90s or 1h30m [default: 30m, or more if the Job's deadline is]
    #[arg(long, value_name = "TIME", value_parser = duration::seconds)]
    timeout: Option<u32>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    checks: RenderFlags,
    #[command(flatten)]
    input: InputFlags,
}

// The flags that `delete` has too. A doc comment here would replace each command's summary.
#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    /// kubectl's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// kubectl's configuration [default: as for kubectl]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// Read the cluster and print the plan, but change nothing
    #[arg(long)]
    dry_run: bool,
}

impl ClusterFlags {
    pub fn options(&self) -> Options {
        Options {
            connection: Connection { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() },
            mode: if self.dry_run { Mode::DryRun } else { Mode::Real },
            finished_jobs: FinishedJobs::Kept,
            timeout: None,
        }
    }
}

pub const DRY_RUN_NOTE: &str = "this was a dry run: nothing was changed";

/// The request of a command that acts for units, and so leaves a chart's objects to helm-controller.
pub fn request_without_charts(
    input: &InputFlags,
    selection: Selection,
    sops: sops::Policy,
    console: &Console,
) -> Result<Request, Failed> {
    if input.helm {
        let error = Diagnostic::general(
            "--helm cannot be used here: helm-controller installs and removes a HelmRelease's objects",
        );
        return Err(console.fail_with(error.with_help("to see them, use `unitize render --helm`")));
    }
    Ok(Request { charts: Charts::LeftOut, ..input.request(selection, sops, console)? })
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let mut request = request_without_charts(&flags.input, flags.units.selection(), sops::Policy::Refuse, console)?;
    if matches!(request.sops, sops::Policy::Mask | sops::Policy::Keep | sops::Policy::Skip) {
        let message = "--sops mask, keep and skip cannot be applied: the cluster would lose the values of its Secrets";
        return Err(console.fail_with(Diagnostic::general(message)));
    }
    request.others = flags.checks.others();
    // What is applied is neither fetched unasked nor made up.
    if !flags.input.fetch {
        request.input.foreign_sources = ForeignSources::LeftOut;
    }
    if let Some(config) = &mut request.input.config {
        config.stand_ins.clear();
    }
    let project = input_flags::load(request, console)?;
    let rendering = match flags.checks.render(&project, |_| {}, console)? {
        (rendering, Verdict::Fine) => rendering,
        (_, Verdict::Refused) => return Ok(Status::Findings),
        (_, Verdict::UnitsFailed) => return Err(Failed),
    };
    let options = Options {
        finished_jobs: if flags.rerun { FinishedJobs::Rerun } else { FinishedJobs::Kept },
        timeout: flags.timeout.map(|seconds| Duration::from_secs(seconds.into())),
        ..flags.cluster.options()
    };
    let terminal = Terminal { console, files: project.files() };
    let endings = apply::apply(&project, &rendering, &options, &terminal)
        .map_err(|errors| console.fail(&errors, project.files()))?;
    console.say(&if options.mode == Mode::DryRun { DRY_RUN_NOTE.into() } else { summary(&endings) });
    match endings.into_iter().max() {
        None | Some(Ending::Succeeded) => Ok(Status::Fine),
        Some(Ending::NotStarted | Ending::JobFailed) => Ok(Status::Findings),
        Some(Ending::Failed) => Err(Failed),
    }
}

fn summary(endings: &[Ending]) -> String {
    let count = |wanted: &[Ending]| endings.iter().filter(|ending| wanted.contains(ending)).count();
    let mut summary = format!("{} succeeded", counted(count(&[Ending::Succeeded]), "unit"));
    for (count, word) in
        [(count(&[Ending::JobFailed, Ending::Failed]), "failed"), (count(&[Ending::NotStarted]), "not started")]
    {
        if count > 0 {
            summary += &format!(", {count} {word}");
        }
    }
    summary
}

/// The console as a run's reporter.
pub struct Terminal<'a> {
    pub console: &'a Console,
    pub files: &'a Files,
}

impl Reporter for Terminal<'_> {
    /// A failure to print is reported, and does not leave the cluster half changed.
    fn print(&self, lines: &[String]) {
        let _ = self.console.print_lines(lines);
    }

    fn note(&self, message: &str) {
        self.console.say(message);
    }

    fn progress(&self, message: &str) {
        if matches!(self.console.progress(), Progress::Shown) {
            self.console.say(message);
        }
    }

    fn error(&self, error: Diagnostic) {
        self.console.fail(&[error], self.files);
    }
}
