//! Help, completions and the man page.

use crate::support::{Scratch, assert_mentions};

const COMMANDS: [&str; 16] = [
    "render",
    "build",
    "check",
    "rule",
    "diff",
    "explain",
    "apply",
    "status",
    "delete",
    "list",
    "export",
    "init",
    "envsubst",
    "server",
    "completions",
    "man",
];

#[test]
fn every_command_has_examples_completions_and_a_section_of_the_man_page() {
    let scratch = Scratch::new(&[]);
    let page = scratch.line("man").success();
    for command in COMMANDS {
        let help = scratch.line(&format!("{command} --help")).success();
        assert_mentions(help.split_once("Examples:").unwrap().1, &[&format!("unitize {command}")]);
        assert_mentions(&page, &[&format!(".SH \"UNITIZE {}\"", command.to_uppercase())]);
    }
    for shell in ["bash", "elvish", "fish", "powershell", "zsh"] {
        assert_mentions(&scratch.line(&format!("completions {shell}")).success(), &COMMANDS);
    }
}
