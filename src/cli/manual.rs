//! `unitize completions` and `unitize man`

use clap::{Args, CommandFactory};
use clap_complete::Shell;
use clap_mangen::Man;

use super::console::Console;
use super::{Cli, Outcome, Status};
use crate::base::diag::Diagnostic;

#[derive(Args)]
#[command(after_help = "\
Examples:
  source <(unitize completions bash)
  unitize completions fish > ~/.config/fish/completions/unitize.fish")]
pub struct CompletionsFlags {
    shell: Shell,
}

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize man > /usr/local/share/man/man1/unitize.1")]
pub struct ManFlags {}

pub fn completions(flags: &CompletionsFlags, console: &Console) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(flags.shell, &mut Cli::command(), "unitize", &mut script);
    console.print(&String::from_utf8_lossy(&script)).map(|()| Status::Fine)
}

pub fn man(console: &Console) -> Outcome {
    let page = one_page().map_err(|error| console.fail_with(Diagnostic::general(error.to_string())))?;
    console.print(&page).map(|()| Status::Fine)
}

/// The page of the program, then a section for each command.
fn one_page() -> std::io::Result<String> {
    let text = |render: &dyn Fn(&mut Vec<u8>) -> std::io::Result<()>| {
        let mut bytes = Vec::new();
        render(&mut bytes).map(|()| String::from_utf8_lossy(&bytes).into_owned())
    };
    let mut program = Cli::command().disable_help_subcommand(true);
    program.build();
    let top = Man::new(program.clone());
    let mut page = text(&|out| {
        [
            Man::render_title,
            Man::render_name_section,
            Man::render_synopsis_section,
            Man::render_options_section,
            Man::render_extra_section,
        ]
        .iter()
        .try_for_each(|section| section(&top, out))
    })?;
    for command in program.get_subcommands() {
        let man = Man::new(command.clone());
        let sections = [
            Man::render_description_section,
            Man::render_synopsis_section,
            Man::render_options_section,
            Man::render_extra_section,
        ];
        let body = text(&|out| sections.iter().try_for_each(|section| section(&man, out)))?;
        page += &format!(".SH \"UNITIZE {}\"\n{}", command.get_name().to_uppercase(), body.replace(".SH ", ".SS "));
    }
    Ok(page.replace(" EXTRA\n", " EXAMPLES\n"))
}
