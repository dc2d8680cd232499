//! `unitize status`

use clap::{Args, ValueEnum};

use super::apply::{ConnectionFlags, Terminal};
use super::console::{Console, columns, json_text};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status};
use crate::commands::apply::{self, UnitStatus};
use crate::session::Inspected;

#[derive(Args)]
#[command(after_help = "\
States: pending, running, succeeded, failed, changed, scheduled. The exit status is 0 for any of them.

Examples:
  unitize status
  unitize status migrate -f units.yaml -f prod.yaml --context prod -o json")]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    /// With each unit's history
    Json,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let session = flags.input.session(flags.units.selection(), console)?;
    let Inspected { project, rendering } = input_flags::require_success(session.render_to_find_runs(), console)?;
    let files = project.files();
    let units = apply::status(&project, &rendering, &flags.connection.options(), &Terminal::new(console, files))
        .map_err(|errors| console.fail(&errors, files))?;
    match flags.output {
        Format::Text => console.print_lines(table(&units))?,
        Format::Json => console.print(&json_text(&units))?,
    }
    Ok(Status::Fine)
}

fn table(units: &[UnitStatus]) -> Vec<String> {
    let row = |unit: &UnitStatus| [unit.unit.as_str(), unit.state.into(), unit.run, &unit.detail].map(String::from);
    let heading = ["UNIT", "STATE", "RUN", "DETAIL"].map(String::from);
    columns(&[heading].into_iter().chain(units.iter().map(row)).collect::<Vec<_>>())
}
