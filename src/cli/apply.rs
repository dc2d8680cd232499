//! `unitize apply`, and what `delete` and `status` share with it.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use super::check::{RenderFlags, report_on};
use super::console::{Console, Failed};
use super::input_flags::{InputFlags, UnitFlags};
use super::{Outcome, Status};
use crate::base::diag::{Diagnostic, Files, counted};
use crate::commands::apply::{
    self, Connection, Ending, FinishedJobs, ForeignObjects, Leftovers, Mode, Options, Reporter,
};
use crate::controllers::units::duration;
use crate::files::remote::Progress;
use crate::session::{Output, Verdict};

#[derive(Args)]
#[command(after_help = "\
Exit status: 0 every unit succeeded; 1 a Job did not, or a check found an error; 2 could not do the job.

Examples:
  unitize apply --dry-run
  unitize apply -f units.yaml -f prod.yaml --context prod
  unitize apply migrate --rerun --timeout 2h")]
// `render` validates only with `--validate`, but `apply` always does.
#[command(mut_arg("validate", |flag| flag.default_value("true").hide(true)))]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    /// Run Jobs again that have succeeded, and start a scheduled unit that is named
    #[arg(long)]
    rerun: bool,
    /// Remove units that are gone or disabled, and objects in a namespace that their unit has left
    #[arg(long)]
    prune: bool,
    /// Take over objects that another tool manages, or that somebody made by hand
    #[arg(long)]
    adopt: bool,
    /// Do not ask before removing, replacing or rerunning
    #[arg(short, long)]
    yes: bool,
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

// The flags that `delete` and `status` have too. A doc comment here would replace each command's summary.
#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ConnectionFlags {
    /// kubectl's context [default: the current one]
    #[arg(long, value_name = "NAME")]
    context: Option<String>,
    /// kubectl's configuration [default: as for kubectl]
    #[arg(long, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
}

impl ConnectionFlags {
    pub fn options(&self) -> Options {
        let connection = Connection { kubeconfig: self.kubeconfig.clone(), context: self.context.clone() };
        Options { connection, ..Options::default() }
    }
}

// The flags of the commands that write to a cluster.
#[derive(Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterFlags {
    #[command(flatten)]
    connection: ConnectionFlags,
    /// Read the cluster and print the plan, but change nothing
    #[arg(long)]
    dry_run: bool,
}

impl ClusterFlags {
    pub fn options(&self) -> Options {
        Options { mode: if self.dry_run { Mode::DryRun } else { Mode::Real }, ..self.connection.options() }
    }
}

pub const DRY_RUN_NOTE: &str = "this was a dry run: nothing was changed";

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let session = flags.checks.session(&flags.input, flags.units.selection(), console)?;
    let Output { project, rendering, verdict, .. } = report_on(session.render_to_apply(), console)?;
    match verdict {
        Verdict::Fine => {}
        Verdict::Refused => return Ok(Status::Findings),
        Verdict::UnitsFailed | Verdict::Failed => return Err(Failed),
    }
    let options = Options {
        finished_jobs: if flags.rerun { FinishedJobs::Rerun } else { FinishedJobs::Kept },
        leftovers: if flags.prune { Leftovers::Pruned } else { Leftovers::Kept },
        foreign_objects: if flags.adopt { ForeignObjects::Adopted } else { ForeignObjects::Refused },
        timeout: flags.timeout.map(|seconds| Duration::from_secs(seconds.into())),
        ..flags.cluster.options()
    };
    let terminal = Terminal { has_consent: flags.yes, ..Terminal::new(console, project.files()) };
    let endings = apply::apply(&project, &rendering, &options, &terminal)
        .map_err(|errors| console.fail(&errors, project.files()))?;
    console.say(&if options.mode == Mode::DryRun { DRY_RUN_NOTE.into() } else { summary(&endings) });
    match endings.into_iter().max() {
        None | Some(Ending::Succeeded | Ending::Manual) => Ok(Status::Fine),
        Some(Ending::NotStarted | Ending::JobFailed) => Ok(Status::Findings),
        Some(Ending::Failed) => Err(Failed),
    }
}

fn summary(endings: &[Ending]) -> String {
    let count = |wanted: &[Ending]| endings.iter().filter(|ending| wanted.contains(ending)).count();
    let mut summary = format!("{} succeeded", counted(count(&[Ending::Succeeded]), "unit"));
    for (count, word) in [
        (count(&[Ending::JobFailed, Ending::Failed]), "failed"),
        (count(&[Ending::NotStarted]), "not started"),
        (count(&[Ending::Manual]), "left to be run by name"),
    ] {
        if count > 0 {
            summary += &format!(", {count} {word}");
        }
    }
    summary
}

/// The console as a run's reporter.
pub struct Terminal<'a> {
    console: &'a Console,
    files: &'a Files,
    /// Whether `--yes` was given.
    has_consent: bool,
}

impl<'a> Terminal<'a> {
    pub fn new(console: &'a Console, files: &'a Files) -> Self {
        Self { console, files, has_consent: false }
    }
}

impl Reporter for Terminal<'_> {
    /// A failure to print is reported but does not stop the run, which would leave the cluster half changed.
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

    fn confirm(&self, plan: &[String]) -> bool {
        self.has_consent || self.console.ask(plan, "Carry out this plan?").unwrap_or(true)
    }
}
