//! `unitize rule`

use clap::Args;

use super::console::Console;
use super::{Outcome, Status};
use crate::base::diag::Span;
use crate::commands::check::Rule;
use crate::commands::report;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize rule
  unitize rule dangling-reference")]
pub struct Flags {
    /// The rule to explain [default: list all]
    id: Option<String>,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    if let Some(id) = &flags.id {
        let rule = Rule::parse(id, Span::NONE).map_err(|error| console.fail_with(error))?;
        console.print(&format!("{rule}: {}\n\n{}", rule.summary(), report::explanation(rule)))?;
    } else {
        let width = Rule::ALL.iter().map(|rule| rule.id().len()).max().unwrap_or_default();
        console.print_lines(Rule::ALL.iter().map(|rule| format!("{:width$}  {}", rule.id(), rule.summary())))?;
    }
    Ok(Status::Fine)
}
