//! `unitize delete`

use clap::Args;

use super::apply::{ClusterFlags, DRY_RUN_NOTE, Terminal};
use super::console::Console;
use super::input_flags::InputFlags;
use super::{Outcome, Status};
use crate::commands::apply::{self, Mode};
use crate::render::Selection;

#[derive(Args)]
#[command(after_help = "\
A Job that runs is ended. Namespaces and claims always stay, and so does the history of a unit that is still in the file.

Examples:
  unitize delete hello --dry-run
  unitize delete -f units.yaml -f prod.yaml --context prod migrate backup")]
pub struct Flags {
    /// NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME; also one that has left the units file
    #[arg(value_name = "UNIT", required = true)]
    names: Vec<String>,
    #[command(flatten)]
    cluster: ClusterFlags,
    #[command(flatten)]
    input: InputFlags,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let selection = Selection { names: flags.names.clone(), ..Selection::default() };
    let session = flags.input.session(selection, console)?;
    let project = session.load_to_find_objects().map_err(|failure| console.fail_on(failure))?;
    let (options, files) = (flags.cluster.options(), project.files());
    apply::delete(&project, &project.render(), &options, &Terminal::new(console, files))
        .map_err(|errors| console.fail(&errors, files))?;
    if options.mode == Mode::DryRun {
        console.say(DRY_RUN_NOTE);
    }
    Ok(Status::Fine)
}
