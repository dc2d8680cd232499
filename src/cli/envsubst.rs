//! `unitize envsubst`

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use clap::Args;
use foldhash::HashMap;

use super::console::{Console, Failed};
use super::{Outcome, Status};
use crate::base::diag::{Diagnostic, Files};
use crate::base::go::strings;
use crate::base::subst::{self, Syntax};
use crate::files::vfs::{self, SourceText, describe};

#[derive(Args)]
#[command(after_help = "\
Examples:
  echo 'Hello, ${NAME:-world}' | unitize envsubst
  unitize envsubst --strict < template.yaml")]
pub struct Flags {
    /// Fail on a variable that is unset and has no default
    #[arg(long)]
    strict: bool,
    /// Which spellings of a variable are expanded
    #[arg(long, default_value = "flux")]
    syntax: Syntax,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let input = vfs::read_limited(std::io::stdin().lock(), 0).map_err(|error| {
        console.fail_with(Diagnostic::general(format!("cannot read <stdin>: {}", describe(&error))))
    })?;
    let input = without_nul_tails(input);
    let environment: HashMap<_, _> = std::env::vars_os().collect();
    let lookup = |name: &str| environment.get(OsStr::new(name)).map(|value| value.as_encoded_bytes());

    let expansion =
        subst::expand_bytes(&input, flags.syntax, &lookup).map_err(|error| refuse([error], &input, console))?;
    let mut unset = expansion.uses.iter().filter(|reading| flags.strict && reading.is_missing()).peekable();
    if unset.peek().is_some() {
        let errors = unset.map(|reading| subst::Error {
            offset: reading.expression.start,
            message: format!("the variable `{}` is not set", input[reading.name.clone()].as_bstr()),
        });
        return Err(refuse(errors, &input, console));
    }
    console.print_bytes([&*expansion.text]).map(|()| Status::Fine)
}

/// `flux envsubst` expands line by line, and its scanner takes a NUL for the end.
fn without_nul_tails(input: Vec<u8>) -> Vec<u8> {
    if !input.contains(&0) {
        return input;
    }
    bstr::join("\n", input.split_str("\n").map(|line| &line[..line.find_byte(0).unwrap_or(line.len())]))
}

fn refuse(errors: impl IntoIterator<Item = subst::Error>, input: &[u8], console: &Console) -> Failed {
    // One `?` for each byte that is not UTF-8, so that offsets hold.
    let shown = strings::runes(input).map(|(c, _)| c.unwrap_or('?')).collect();
    let files = Files::new(PathBuf::new());
    let start = SourceText::new(&files, Path::new("<stdin>"), shown).start;
    let located = |error: subst::Error| Diagnostic::error(start.plus(error.offset), error.message);
    console.fail(&errors.into_iter().map(located).collect::<Vec<_>>(), &files)
}
