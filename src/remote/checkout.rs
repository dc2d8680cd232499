//! Brings one commit's files into the cache.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::WalkDir;

use super::cache::{RepositorySlot, Workspace, unusable};
use super::git::Git;
use super::repo_url::is_commit_id;
use super::{RemoteError, RepoUrl, credentials};

/// For git's objects and the files together, submodules included.
const SIZE_LIMIT: u64 = 2048 << 20;

pub(super) fn fetch(url: &RepoUrl, slot: &RepositorySlot, workspace: &Workspace) -> Result<PathBuf, RemoteError> {
    credentials::check_encoding(url.userinfo())?;
    let reference = if url.reference().is_empty() { "HEAD" } else { url.reference() };
    if reference.starts_with('-') || reference.contains(|c: char| c.is_control() || c == ':' || c == '*') {
        return Err(RemoteError::new("the ref is not the name of a branch, tag or commit"));
    }
    let files = workspace.folder.path().join("files");
    fs::create_dir(&files).map_err(unusable(&files))?;
    let git = Git { url, folder: &files, size_limit: SIZE_LIMIT };
    git.run(&["init", "--quiet", "--template="])?;
    // Relative submodule URLs are resolved against `origin`.
    git.run(&["remote", "add", "--", "origin", &url.anonymous_url()])?;
    git.run(&["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--", "origin", reference])?;
    let commit = git.run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])?;
    if !is_commit_id(&commit) {
        return Err(RemoteError::new("git did not name the fetched commit with a SHA-1 id"));
    }
    let tree = match slot.tree(&commit) {
        Some(tree) => tree,
        None => {
            git.run(&["checkout", "--quiet", "--detach", &commit])?;
            if url.wants_submodules() && files.join(".gitmodules").exists() {
                git.run(&["submodule", "--quiet", "update", "--init", "--recursive"])?;
            }
            git.check_size()?;
            remove_git_data(&files).map_err(unusable(&files))?;
            slot.publish(&commit, &files)?
        }
    };
    slot.point_to(&commit)?;
    Ok(tree)
}

pub(super) fn list_tags(url: &RepoUrl, workspace: &Workspace) -> Result<Vec<String>, RemoteError> {
    let git = Git { url, folder: workspace.folder.path(), size_limit: SIZE_LIMIT };
    // Otherwise git would take the settings of a repository that the cache lies in.
    git.run(&["init", "--quiet", "--template="])?;
    let listing = git.run(&["ls-remote", "--tags", "--refs", "--", &url.anonymous_url()])?;
    Ok(listing.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1.to_owned())).collect())
}

/// Removes `.git` here and in submodules. Symlinks are not followed.
fn remove_git_data(folder: &Path) -> io::Result<()> {
    // Contents first, so that nothing is removed before the walk has left it.
    for entry in WalkDir::new(folder).contents_first(true) {
        let entry = entry?;
        if entry.file_name() != ".git" {
            continue;
        }
        if entry.file_type().is_dir() { fs::remove_dir_all(entry.path())? } else { fs::remove_file(entry.path())? }
    }
    Ok(())
}
