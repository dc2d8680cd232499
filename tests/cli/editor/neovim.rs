//! A real Neovim, with the set-up that the documentation gives.

use std::fs;
use std::path::Path;

use super::{JOB, JOB_TEXT, fleet};
use crate::support::{Scratch, assert_mentions, project, run};

/// Neovim's own commands, in order: type a mistake, print its finding, take the fix, and save once it is gone.
const COMMANDS: [&str; 7] = [
    "lua assert(vim.wait(60000, function() return #vim.lsp.get_clients({ bufnr = 0 }) == 1 end))",
    "call search('backoffLimit') | normal! ciwbackofLimit",
    "lua assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == 1 end))",
    "lua local found = vim.diagnostic.get(0)[1]; io.write(found.lnum, ':', found.col, ' ', found.code, ' ', found.message)",
    "lua vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })",
    "lua assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == 0 end)); io.write(' and it is gone')",
    "write fixed.yaml | quitall!",
];

#[test]
#[ignore = "needs nvim"]
fn neovim_shows_a_mistake_and_applies_its_fix() {
    let page = fs::read_to_string(project().join("docs/editors.md")).unwrap();
    let set_up = page.split_once("```lua\n").unwrap().1.split_once("```").unwrap().0;
    let (scratch, home) = (fleet(), Scratch::new(&[("init.lua", set_up)]));
    let binaries = Path::new(env!("CARGO_BIN_EXE_unitize")).parent().unwrap();
    let mut command = scratch.command("nvim");
    command.env("PATH", format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap()));
    command.envs(["CONFIG", "DATA", "STATE", "CACHE"].map(|kind| (format!("XDG_{kind}_HOME"), home.path(kind))));
    command.args(["--headless", "-n", "-u"]).arg(home.path("init.lua")).arg(JOB);
    command.args(COMMANDS.iter().flat_map(|line| ["-c", line]));
    let outcome = run(&mut command, "");
    let said = format!("{}{}", outcome.stdout, outcome.stderr);
    assert_mentions(&said, &["4:2 schema", "did you mean `backoffLimit`?", "and it is gone"]);
    assert_eq!(scratch.read("fixed.yaml"), JOB_TEXT);
}
