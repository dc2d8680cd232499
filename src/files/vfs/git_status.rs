//! What git knows of the files of a work tree: which may have changed, and which it would not commit as they are.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::git_objects::os_string;
use super::git_program::{self, Trust, cannot_run, complaint};

/// The files that may differ from the commit with this id, new files included. Git judges by timestamps, so some of the
/// files may be unchanged. A submodule is one path. The index is not written.
pub fn possibly_changed(work_tree: &Path, id: &str) -> io::Result<Vec<PathBuf>> {
    let tracked =
        || paths(work_tree, git(work_tree).args(["diff-index", "-z", "--name-only", "--no-renames", id, "--"]));
    let new = || paths(work_tree, git(work_tree).args(["ls-files", "-z", "--others", "--exclude-standard"]));
    let (tracked, new) = crate::base::threads::join(tracked, new);
    Ok([tracked?, new?].concat())
}

/// The files and folders that the repository's own rules ignore. The user's global rules are left out, so that a run
/// finds the same on every machine.
pub fn ignored_by_repository(work_tree: &Path) -> io::Result<Vec<PathBuf>> {
    let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
    paths(work_tree, git(work_tree).args(["-c", "core.excludesFile="]).args(listing))
}

/// Whether a commit would hold the text of `file` as it is on disk. It would not if git ignores the file, or sends it
/// through a filter such as git-crypt's.
pub fn commits_as_is(file: &Path) -> io::Result<bool> {
    let folder = file.parent().unwrap_or(file);
    let ignoring = git(folder).args(["check-ignore", "--quiet", "--"]).arg(file).output().map_err(cannot_run)?;
    let attribute = output(git(folder).args(["check-attr", "filter", "--"]).arg(file))?;
    let has_filter = ![&b": unspecified"[..], b": unset"].iter().any(|end| attribute.trim_ascii_end().ends_with(end));
    Ok(!ignoring.status.success() && !has_filter)
}

fn git(folder: &Path) -> Command {
    let mut command = git_program::command(folder, Trust::Trusted);
    // A partial clone would otherwise fetch what it lacks.
    command.env("GIT_NO_LAZY_FETCH", "1");
    command
}

fn output(command: &mut Command) -> io::Result<Vec<u8>> {
    let output = command.output().map_err(cannot_run)?;
    if !output.status.success() {
        return Err(io::Error::other(format!("git failed: {}", complaint(&String::from_utf8_lossy(&output.stderr)))));
    }
    Ok(output.stdout)
}

fn paths(work_tree: &Path, command: &mut Command) -> io::Result<Vec<PathBuf>> {
    let listed = output(command)?;
    let names = listed.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    Ok(names.map(|name| work_tree.join(os_string(name)).components().collect()).collect())
}
