//! `unitize delete`

use clap::Args;

use super::apply::{ClusterFlags, DRY_RUN_NOTE, Terminal, request_without_charts};
use super::console::Console;
use super::input_flags::{self, InputFlags};
use super::{Outcome, Status};
use crate::apply::{self, Mode};
use crate::flux::sops;
use crate::render::{Others, Request, Selection};

#[derive(Args)]
#[command(after_help = "\
A Job that runs is ended. Namespaces and claims always stay.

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
    // No value is sent, so none has to be known. The other units say which objects are shared.
    let request = Request {
        others: Others::Always,
        ..request_without_charts(&flags.input, selection, sops::Policy::Mask, console)?
    };
    let project = input_flags::load(request, console)?;
    let (options, files) = (flags.cluster.options(), project.files());
    apply::delete(&project, &project.render(), &options, &Terminal { console, files })
        .map_err(|errors| console.fail(&errors, files))?;
    if options.mode == Mode::DryRun {
        console.say(DRY_RUN_NOTE);
    }
    Ok(Status::Fine)
}
