//! `unitize server`

use std::path::PathBuf;

use clap::Args;

use super::check::RuleFlags;
use super::console::Console;
use super::input_flags::InputFlags;
use super::{Outcome, Status};
use crate::base::diag::Diagnostic;
use crate::render::Selection;
use crate::server::{self, Ending};
use crate::session::Workspace;

#[derive(Args)]
#[command(after_help = "\
An editor starts this command, and speaks the Language Server Protocol on its stdin and stdout. Relative paths start
at the editor's first folder.

Examples:
  unitize server
  unitize server --cluster staging --offline")]
pub struct Flags {
    /// Some editors add this flag to every server's command.
    #[arg(long, hide = true)]
    stdio: bool,
    #[command(flatten)]
    rules: RuleFlags,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(flags: &Flags, threads: Option<usize>, console: &Console) -> Outcome {
    let names_stdin = |path: &PathBuf| path.as_os_str() == "-" || path.as_os_str() == "/dev/stdin";
    if flags.input.paths().chain(flags.rules.paths()).any(names_stdin) {
        return Err(console.fail_with(Diagnostic::general("stdin cannot be an input here: it carries the protocol")));
    }
    let settings = flags.rules.settings(&flags.input, Selection::default(), console)?;
    Workspace::accepts(&settings).map_err(|error| console.fail_with(error))?;
    Ok(match server::serve(settings, threads) {
        Ending::AfterShutdown => Status::Fine,
        Ending::WithoutShutdown => Status::Findings,
    })
}
