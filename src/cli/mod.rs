//! Flags, formatting and exit status.

mod apply;
mod build;
mod cache;
mod check;
mod console;
mod delete;
mod diff;
mod envsubst;
mod explain;
mod export;
mod init;
mod input_flags;
mod list;
mod manual;
mod output_dir;
mod render;
mod rule;
mod server;
mod status;
mod template;
mod value_names;

use std::num::NonZeroUsize;
use std::process::ExitCode;

use clap::{ColorChoice, Parser, Subcommand};

use crate::base::threads;
use console::{Console, Failed, Verbosity};

#[derive(Parser)]
#[command(name = "unitize", version, about, max_term_width = 110)]
#[command(after_help = "\
Exit status: 0 fine; 1 differences, failing findings or stale output; 2 could not do the job.

Examples:
  unitize init && unitize render
  unitize render --validate | kubectl apply -f -
  helm template ./chart | unitize render -f -")]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The most threads to use, besides those that stand in during fetches [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", display_order = 900)]
    jobs: Option<NonZeroUsize>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value_t, display_order = 901)]
    color: ColorChoice,
    /// Print no warnings, progress or summaries
    #[arg(short, long, global = true, display_order = 902)]
    quiet: bool,
    /// Print each decision: the root, sources, and what became of each unit
    #[arg(short, long, global = true, conflicts_with = "quiet", display_order = 903)]
    verbose: bool,
}

// Deferred, since building every command's flags is a good part of a small run.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Print the objects of all units, or of those named
    Render(render::Flags),
    /// Build a kustomization, as `kustomize build` does
    Build(build::Flags),
    /// Render a chart, as `helm template` does
    Template(template::Flags),
    /// Find what a cluster would refuse, or accept and then not run
    Check(check::Flags),
    /// Explain a rule of `check`, or list them all
    Rule(rule::Flags),
    /// Show what changes against a git revision or a folder, and what applying it will do
    Diff(diff::Flags),
    /// Show where a unit's variables, an object's lines or a field's value came from
    Explain(explain::Flags),
    /// Apply units in order with kubectl, wait for their Jobs, and remove their earlier objects
    Apply(apply::Flags),
    /// Show which units have run in a cluster, and which have changed since
    Status(status::Flags),
    /// Remove the objects of units from a cluster
    Delete(delete::Flags),
    /// List the units with their paths, dependencies and derived names
    List(list::Flags),
    /// Print a units file as plain Flux Kustomizations
    Export(export::Flags),
    /// Write the kube-job base and a starter units file; never overwrite
    Init(init::Flags),
    /// Flux's substitution from stdin to stdout, with variables from the environment
    Envsubst(envsubst::Flags),
    /// Show where fetched charts and sources are kept, or drop those not in use
    Cache(cache::Flags),
    /// Run the language server, which checks as you type in an editor
    Server(server::Flags),
    /// Print shell completions
    Completions(manual::CompletionsFlags),
    /// Print the man page
    Man(manual::ManFlags),
}

/// How a command that could do its job ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Status {
    Fine,
    /// Differences, findings that fail, or stale output.
    Findings,
}

type Outcome = Result<Status, Failed>;

/// Leaks the trees of a run that is about to end, since freeing them would take a good part of the run's time.
fn leave_to_exit<T>(trees: T) {
    std::mem::forget(trees);
}

/// Runs the `unitize` command with the process's arguments.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    let verbosity = match (cli.quiet, cli.verbose) {
        (true, _) => Verbosity::Quiet,
        (_, true) => Verbosity::Verbose,
        _ => Verbosity::Normal,
    };
    let console = Console::new(cli.color, verbosity);
    let jobs = cli.jobs.map(NonZeroUsize::get);
    let dispatch = || match &cli.command {
        Command::Render(flags) => render::run(flags, &console),
        Command::Build(flags) => build::run(flags, &console),
        Command::Template(flags) => template::run(flags, &console),
        Command::Check(flags) => check::run(flags, &console),
        Command::Rule(flags) => rule::run(flags, &console),
        Command::Diff(flags) => diff::run(flags, &console),
        Command::Explain(flags) => explain::run(flags, &console),
        Command::Apply(flags) => apply::run(flags, &console),
        Command::Status(flags) => status::run(flags, &console),
        Command::Delete(flags) => delete::run(flags, &console),
        Command::List(flags) => list::run(flags, &console),
        Command::Export(flags) => export::run(flags, &console),
        Command::Init(flags) => init::run(flags, &console),
        Command::Envsubst(flags) => envsubst::run(flags, &console),
        Command::Cache(flags) => cache::run(flags, &console),
        Command::Server(flags) => server::run(flags, jobs, &console),
        Command::Completions(flags) => manual::completions(flags, &console),
        Command::Man(_) => manual::man(&console),
    };
    let outcome = threads::with_pool_on_demand(jobs, dispatch);
    match outcome.unwrap_or_else(|error| Err(console.fail_with(error))) {
        Ok(Status::Fine) => ExitCode::SUCCESS,
        Ok(Status::Findings) => ExitCode::from(1),
        Err(Failed) => ExitCode::from(2),
    }
}
