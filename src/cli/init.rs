//! `unitize init`

use std::path::PathBuf;

use clap::Args;

use super::console::{self, Console};
use super::{Outcome, Status};
use crate::diag::Diagnostic;
use crate::source::describe;
use crate::units::STARTER_FILES;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize init && unitize render
  unitize init units")]
pub struct Flags {
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let files: Vec<_> = STARTER_FILES.iter().map(|(name, text)| (flags.folder.join(name), *text)).collect();
    let (present, missing): (Vec<_>, Vec<_>) = files.into_iter().partition(|(path, _)| path.symlink_metadata().is_ok());
    let differing =
        present.iter().filter(|(path, text)| !std::fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()));
    let differing: Vec<_> = differing.map(|(path, _)| format!("`{}`", path.display())).collect();
    if !differing.is_empty() {
        let error =
            Diagnostic::general(format!("nothing was written, because this would overwrite {}", differing.join(", ")));
        return Err(console.fail_with(error.with_help("name another folder, such as `unitize init units`")));
    }
    for (path, text) in &missing {
        let folder = path.parent().unwrap_or(&flags.folder);
        let created = std::fs::create_dir_all(folder).map_err(|error| {
            Diagnostic::general(format!("cannot create `{}`: {}", folder.display(), describe(&error)))
        });
        created.and_then(|()| console::write_file(path, [*text])).map_err(|error| console.fail_with(error))?;
        console.say(&format!("wrote {}", path.display()));
    }
    present.iter().for_each(|(path, _)| console.say(&format!("kept {}, which exists", path.display())));
    Ok(Status::Fine)
}
