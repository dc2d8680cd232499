//! `unitize init`

#![allow(clippy::disallowed_methods, reason = "it looks at the files that it is about to write")]

use std::path::PathBuf;

use clap::Args;

use super::console::{self, Console};
use super::{Outcome, Status};
use crate::base::diag::{Diagnostic, Result};
use crate::controllers::units::Starter;
use crate::files::vfs::describe;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize init && unitize render
  unitize init units --name shop")]
pub struct Flags {
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
    /// The release's name, which no other project on a cluster may have [default: the folder's, with a random ending]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
}

/// A second `init` keeps the name that the first has made up.
fn starter(flags: &Flags) -> Result<Starter> {
    if let Some(name) = &flags.name {
        return Starter::named(name);
    }
    let earlier = std::fs::read_to_string(flags.folder.join(Starter::UNITS_FILE)).unwrap_or_default();
    let folder = std::path::absolute(&flags.folder).unwrap_or_default();
    Starter::that_wrote(&earlier)
        .map_or_else(|| Starter::for_folder(&folder.file_name().unwrap_or_default().to_string_lossy()), Ok)
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let contents = starter(flags).map_err(|error| console.fail_with(error))?.files();
    let files: Vec<_> = contents.iter().map(|(name, text)| (flags.folder.join(name), text.as_ref())).collect();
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
