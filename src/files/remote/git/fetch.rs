//! Fetches one commit into a temporary repository, and moves its new objects into the cache.

use std::path::{Path, PathBuf};
use std::{fs, io};

use tempfile::TempDir;
use walkdir::WalkDir;

use super::program::Git;
use super::url::is_commit_id;
use super::{RepoUrl, Snapshot, Writing};
use crate::files::remote::backoff::Backoff;
use crate::files::remote::cache::{PackId, PackStore, unusable};
use crate::files::remote::{RemoteError, credentials};

/// The limit for git's objects and the files together, submodules included.
const SIZE_LIMIT: u64 = 2048 << 20;
/// Every run verifies all the packs of a snapshot. So the packs are merged into one when there are more than this many,
/// or when the later packs outweigh the first by `SLACK_BYTES`.
const MOST_PACKS: usize = 64;
const SLACK_BYTES: u64 = 4 << 20;
/// In `info/attributes`, this overrides every `.gitattributes` and `core.autocrlf`.
const NO_CONVERSIONS: &str = "* -text -eol -filter -ident -working-tree-encoding\n";
const COMMIT_REF: &str = "refs/heads/fetched";
const TREE_REF: &str = "refs/tags/written";

/// A repository that lasts for one fetch.
pub(super) struct Workspace<'a> {
    git: Git<'a>,
    store: &'a PackStore,
    _folder: TempDir,
}

impl<'a> Workspace<'a> {
    pub(super) fn new(url: &'a RepoUrl, store: &'a PackStore, backoff: &'a Backoff) -> Result<Self, RemoteError> {
        credentials::check_encoding(url.userinfo())?;
        let folder = store.workspace()?;
        let (work_tree, template) = (folder.path().join("files"), folder.path().join("template"));
        // The template reaches the repositories of submodules too.
        write(&template.join("info/attributes"), if url.writing() == Writing::AsStored { NO_CONVERSIONS } else { "" })?;
        fs::create_dir(&work_tree).map_err(unusable(&work_tree))?;
        let git = Git { url, work_tree, template, backoff, size_limit: SIZE_LIMIT };
        git.run(&["init", "--quiet", "--object-format=sha1"])?;
        Ok(Self { git, store, _folder: folder })
    }

    pub(super) fn list_tags(&self) -> Result<Vec<String>, RemoteError> {
        let listing = self.git.run_remote(&["ls-remote", "--tags", "--refs", "--", &self.git.url.anonymous_url()])?;
        Ok(listing.lines().filter_map(|line| Some(line.split_once("\trefs/tags/")?.1.to_owned())).collect())
    }

    /// Fetches what the URL's ref has beyond `base`, and returns the id of its commit.
    pub(super) fn fetch(&self, base: Option<&Snapshot>) -> Result<String, RemoteError> {
        let (git, url) = (&self.git, self.git.url);
        let reference = if url.reference().is_empty() { "HEAD" } else { url.reference() };
        if reference.starts_with('-') || reference.contains(|c: char| c.is_control() || c == ':' || c == '*') {
            return Err(RemoteError::new("the ref is not the name of a branch, tag or commit"));
        }
        if let Some(base) = base {
            let object_folder = |pack| self.store.folder().join(PackStore::object_folder(pack));
            let alternates = base.packs.iter().map(|pack| format!("{}\n", object_folder(pack).display()));
            write(&self.git_path("objects/info/alternates"), &String::from_iter(alternates))?;
            write(&self.git_path("shallow"), &format!("{}\n", base.commit))?;
            git.run(&["update-ref", COMMIT_REF, &base.commit])?;
        }
        // Relative submodule URLs are resolved against `origin`.
        git.run(&["remote", "add", "--", "origin", &url.anonymous_url()])?;
        git.run_remote(&[
            "fetch",
            "--quiet",
            "--depth=1",
            "--no-tags",
            "--no-recurse-submodules",
            "--",
            "origin",
            reference,
        ])?;
        let commit = git.run(&["rev-parse", "--verify", "FETCH_HEAD^{commit}"])?;
        if !is_commit_id(&commit) {
            return Err(RemoteError::new("git did not name the fetched commit with a SHA-1 id"));
        }
        Ok(commit)
    }

    /// Moves the objects of a commit that was fetched on top of `base` into the cache.
    pub(super) fn store(&self, commit: String, base: Option<&Snapshot>) -> Result<Snapshot, RemoteError> {
        let git = &self.git;
        git.run(&["update-ref", COMMIT_REF, &commit])?;
        let tree = if git.url.writing() == Writing::AsStored && !git.url.wants_submodules() {
            git.run(&["rev-parse", "--verify", &format!("{commit}^{{tree}}")])?
        } else {
            self.tree_of_checkout(&commit)?
        };
        git.check_size()?;
        let mut packs = base.map(|base| base.packs.clone()).unwrap_or_default();
        if self.is_overgrown(&packs)? {
            git.run(&["repack", "-a", "-d", "-n", "--quiet", "--no-write-bitmap-index"])?;
            packs.clear();
        }
        for file in self.new_packs()? {
            packs.push(self.store.adopt(&file)?);
        }
        Ok(Snapshot { commit, tree, packs })
    }

    /// Has git write the files, with submodules and conversions, and then records them exactly as they were written.
    fn tree_of_checkout(&self, commit: &str) -> Result<String, RemoteError> {
        let git = &self.git;
        git.run_remote(&["checkout", "--quiet", "--detach", commit])?;
        if git.url.wants_submodules() && git.work_tree.join(".gitmodules").exists() {
            let mut update = vec!["submodule", "--quiet", "update", "--init", "--recursive"];
            // go-git does not read a submodule's `update = none`.
            update.extend((git.url.writing() == Writing::AsStored).then_some("--checkout"));
            git.run_remote(&update)?;
            detach_submodules(&git.work_tree).map_err(unusable(&git.work_tree))?;
        }
        git.check_size()?;
        write(&self.git_path("info/attributes"), NO_CONVERSIONS)?;
        git.run(&["read-tree", "--empty"])?;
        git.run(&["add", "--all", "--force"])?;
        let tree = git.run(&["write-tree"])?;
        git.run(&["update-ref", TREE_REF, &tree])?;
        git.run(&["repack", "-l", "-d", "-n", "--quiet", "--no-write-bitmap-index"])?;
        Ok(tree)
    }

    fn is_overgrown(&self, base_packs: &[PackId]) -> Result<bool, RemoteError> {
        let mut sizes: Vec<_> = base_packs.iter().map(|pack| self.store.size_of(pack)).collect();
        sizes.extend(self.new_packs()?.iter().map(|file| fs::metadata(file).map_or(0, |metadata| metadata.len())));
        let Some((first, later)) = sizes.split_first() else { return Ok(false) };
        Ok(sizes.len() > MOST_PACKS || later.iter().sum::<u64>() > first + SLACK_BYTES)
    }

    /// The packs in the workspace, largest first.
    fn new_packs(&self) -> Result<Vec<PathBuf>, RemoteError> {
        let folder = self.git_path("objects/pack");
        let mut packs = Vec::new();
        for entry in fs::read_dir(&folder).map_err(unusable(&folder))? {
            let path = entry.map_err(unusable(&folder))?.path();
            packs.extend(path.extension().is_some_and(|extension| extension == "pack").then_some(path));
        }
        packs.sort_by_cached_key(|file| std::cmp::Reverse(fs::metadata(file).map_or(0, |metadata| metadata.len())));
        Ok(packs)
    }

    fn git_path(&self, name: &str) -> PathBuf {
        self.git.work_tree.join(".git").join(name)
    }
}

fn write(path: &Path, text: &str) -> Result<(), RemoteError> {
    fs::create_dir_all(path.parent().unwrap_or(path)).and_then(|()| fs::write(path, text)).map_err(unusable(path))
}

/// Removes the `.git` file of each submodule, so that git takes its files for those of the outer repository.
fn detach_submodules(work_tree: &Path) -> io::Result<()> {
    let is_outer_git_folder = |entry: &walkdir::DirEntry| entry.depth() == 1 && entry.file_name() == ".git";
    for entry in WalkDir::new(work_tree).into_iter().filter_entry(|entry| !is_outer_git_folder(entry)) {
        let entry = entry?;
        if entry.file_name() == ".git" {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}
