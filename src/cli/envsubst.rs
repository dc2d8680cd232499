//! `unitize envsubst`

use std::path::{Path, PathBuf};

use clap::Args;
use foldhash::HashMap;

use super::console::Console;
use super::{Outcome, Status};
use crate::diag::{Diagnostic, Files};
use crate::source::{self, SourceText, describe};
use crate::subst::{self, Syntax};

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
    let bytes = source::read_limited(std::io::stdin().lock(), 0).map_err(|error| describe(&error));
    let text = bytes.and_then(|bytes| String::from_utf8(bytes).map_err(|_| "it is not UTF-8".into()));
    let text =
        text.map_err(|reason| console.fail_with(Diagnostic::general(format!("cannot read <stdin>: {reason}"))))?;
    let files = Files::new(PathBuf::new());
    let SourceText { text, start } = SourceText::new(&files, Path::new("<stdin>"), text);
    let lossy = |text: std::ffi::OsString| text.to_string_lossy().into_owned();
    let environment: HashMap<_, _> = std::env::vars_os().map(|(name, value)| (lossy(name), lossy(value))).collect();

    let expansion = subst::expand(&text, flags.syntax, &|name| environment.get(name).map(String::as_str))
        .map_err(|error| console.fail(&[Diagnostic::error(start.plus(error.offset), error.message)], &files))?;
    let unset = expansion.uses.iter().filter(|reading| flags.strict && reading.is_missing()).map(|reading| {
        Diagnostic::error(
            start.plus(reading.expression.start),
            format!("the variable `{}` is not set", &text[reading.name.clone()]),
        )
    });
    let unset: Vec<_> = unset.collect();
    if !unset.is_empty() {
        return Err(console.fail(&unset, &files));
    }
    console.print(&expansion.text).map(|()| Status::Fine)
}
