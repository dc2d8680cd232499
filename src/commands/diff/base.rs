//! Finds the folder or revision that `--base` names, and adapts the request to it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changed_files;
use super::work_tree::{Revision, WorkTree};
use crate::base::diag::{Diagnostic, Result};
use crate::files::vfs::{
    Commit, Graft, Repository, Source, Tree, describe, is_ignored_by_git, paths, work_tree_around,
};
use crate::files::vfs::{Unignored, git_status};
use crate::render::{DEFAULT_INPUTS, Input, Places, Request};

const HEAD: &str = "HEAD";

/// The older side of a diff. Its files appear under the paths of the newer side.
#[derive(Clone)]
pub struct Base {
    /// `None` before a repository's first commit.
    graft: Option<Graft>,
    /// What the newer side is read from.
    pub work_tree: Arc<dyn Source>,
    /// The files that differ between the two sides.
    pub(super) changed_files: BTreeSet<PathBuf>,
    /// The top folder of the git work tree, if the base is one of its revisions.
    pub(super) repository: Option<PathBuf>,
    /// The files that git changes whenever the revision may have moved to another commit.
    pub head_files: Vec<PathBuf>,
}

impl Base {
    /// `name` is a folder or a revision. All files outside git are read from `disk`.
    pub fn open(name: Option<&str>, request: &Request, disk: &Arc<dyn Source>) -> Result<Self> {
        let places = Places { request, tree: Tree::unconfined(disk.clone()) };
        let anchor = places.anchor();
        let work_tree = work_tree_around(&anchor, disk.as_ref());
        let open = |work_tree| Repository::open(work_tree, request.network);
        let folder_named = |name: &str| places.real_path(Path::new(name)).filter(|path| places.is_folder(path));
        if let Some((name, from)) =
            name.filter(|name| !name.is_empty()).and_then(|name| Some((name, folder_named(name)?)))
        {
            if work_tree.and_then(|work_tree| open(work_tree).ok()?.commit(name).ok()?).is_some() {
                let error = Diagnostic::general(format!("--base: `{name}` is both a folder and a revision"));
                return Err(error.with_help(format!("write `./{name}` for the folder, or `{name}~0` for the revision")));
            }
            let at = places.counterpart(&from, work_tree, &anchor);
            let graft = Graft { host: disk.clone(), at, donor: disk.clone(), from, kept: Vec::new() };
            let changed_files = changed_in_folder(&graft, work_tree);
            let (graft, work_tree) = (Some(graft), disk.clone());
            return Ok(Self { graft, work_tree, changed_files, repository: None, head_files: Vec::new() });
        }
        let Some(work_tree) = work_tree else {
            let lead = name.map(|name| format!("--base: `{name}` is not a folder, and ")).unwrap_or_default();
            return Err(Diagnostic::general(format!("{lead}`{}` is not in a git work tree", anchor.display()))
                .with_help("compare with another copy of the files: --base DIR"));
        };
        let repository = open(work_tree).map_err(unreadable)?;
        let commit = find_commit(&repository, name.unwrap_or(HEAD))?;
        let newer = Arc::new(WorkTree::open(&repository, disk.clone(), places.inputs()).map_err(unreadable)?);
        let candidates = commit.as_ref().map(|id| git_status::possibly_changed(work_tree, id));
        let candidates = candidates.transpose().map_err(unreadable)?.unwrap_or_default();
        let graft = commit.map(|id| Graft {
            host: disk.clone(),
            at: work_tree.to_owned(),
            donor: Arc::new(Revision { commit: Commit::new(repository, id), work_tree: newer.clone() }),
            from: work_tree.to_owned(),
            kept: Vec::new(),
        });
        let changed_files = graft.as_ref().map(|graft| changed_files::among(candidates, graft, newer.as_ref()));
        Ok(Self {
            graft,
            work_tree: newer,
            changed_files: changed_files.unwrap_or_default(),
            repository: Some(work_tree.to_owned()),
            head_files: head_files(work_tree, disk.as_ref()),
        })
    }

    /// The same base, for a newer side that is read from `disk`.
    pub fn beside(self, disk: Arc<dyn Source>) -> Self {
        Self { work_tree: disk, ..self }
    }

    /// The files of the base. Before the first commit there are none, and then no file counts as changed.
    pub(super) fn files(&self) -> Arc<dyn Source> {
        self.graft.clone().map_or_else(|| self.work_tree.clone(), |graft| Arc::new(graft))
    }

    /// The request for this side, without the inputs that this side lacks. `None` if no input is left.
    pub(super) fn adapt(&self, request: &Request) -> Option<(Request, Arc<dyn Source>)> {
        let mut graft = self.graft.clone()?;
        let (tree, on_disk) = (Tree::unconfined(Arc::new(graft.clone())), Tree::unconfined(graft.host.clone()));
        let real_path = |path: &Path| on_disk.resolve(path).ok().map(|found| found.path);
        let is_absent = |path: &Path| tree.resolve(path).is_err_and(|error| error.is_absent());
        // The current folder itself may be missing from the base, so each path is made absolute first.
        let (mut request, current_folder) = (request.clone(), &request.current_folder);
        let pin = |path: &mut PathBuf| {
            *path = paths::join(current_folder, &path);
            !is_absent(path)
        };
        let has_input = if request.input.clusters.is_some() {
            true
        } else if request.input.files.is_empty() {
            DEFAULT_INPUTS.iter().any(|name| pin(&mut name.into()))
        } else {
            // A file that git ignores, such as a local Secret, is in no revision, and so serves both sides.
            let mut is_local = |path: &PathBuf| {
                let real = real_path(path).filter(|real| is_ignored_by_git(real));
                real.map(|real| graft.kept.push(real)).is_some()
            };
            request
                .input
                .files
                .retain_mut(|input| if let Input::Path(path) = input { pin(path) || is_local(path) } else { true });
            !request.input.files.is_empty()
        };
        if !has_input || !request.input.root.as_mut().is_none_or(pin) {
            return None;
        }
        // Local variables and checkouts of other sources are not under version control, and so are no change.
        let variables = request.variables.files.iter_mut();
        let variables = variables.filter_map(|file| if let Input::Path(path) = file { Some(path) } else { None });
        for path in variables
            .chain(&mut request.input.charts.values)
            .chain(request.input.sources.iter_mut().map(|mapping| &mut mapping.folder))
        {
            if !pin(path) {
                *path = real_path(path).unwrap_or_else(|| path.clone());
                graft.kept.push(path.clone());
            }
        }
        Some((request, Arc::new(graft)))
    }
}

/// The files that differ from a copy in a folder. If the copy lies inside the work tree, it is not counted as part of
/// the work tree. Files that git ignores are not counted either.
fn changed_in_folder(graft: &Graft, work_tree: Option<&Path>) -> BTreeSet<PathBuf> {
    let newer: Arc<dyn Source> = match work_tree {
        Some(work_tree) => Arc::new(Unignored::new(graft.host.clone(), work_tree.to_owned(), Vec::new())),
        None => graft.host.clone(),
    };
    let mut changed = changed_files::among(vec![graft.at.clone()], graft, newer.as_ref());
    changed.retain(|file| !file.starts_with(&graft.from) || graft.at.starts_with(&graft.from));
    changed
}

fn find_commit(repository: &Repository, name: &str) -> Result<Option<String>> {
    let commit = |revision: &str| {
        repository.commit(revision).map_err(unreadable)?.ok_or_else(|| {
            Diagnostic::general(format!("--base: `{revision}` is neither a folder nor a commit of this repository"))
                .with_help("a shallow clone may lack it, and CI often has a branch only as `origin/NAME`")
        })
    };
    match name.strip_suffix("...").or(name.strip_suffix("...HEAD")) {
        _ if name == HEAD => repository.commit(HEAD).map_err(unreadable),
        Some(branch) => {
            let found = repository.merge_base(&commit(branch)?, &commit(HEAD)?).map_err(unreadable)?;
            let error = Diagnostic::general(format!("--base: `{branch}` and {HEAD} have no commit in common"));
            found.map(Some).ok_or(error.with_help("a shallow clone needs more history: git fetch --unshallow"))
        }
        None if name.contains("..") && !name.starts_with(['.', ':', '/']) => {
            Err(Diagnostic::general(format!("--base: `{name}` is a range, but the other side is always the work tree"))
                .with_help("name one revision, or write `BRANCH...` for the merge base"))
        }
        None => commit(name).map(Some),
    }
}

fn unreadable(error: std::io::Error) -> Diagnostic {
    Diagnostic::general(format!("cannot read the base: {}", describe(&error)))
}

fn head_files(work_tree: &Path, disk: &dyn Source) -> Vec<PathBuf> {
    let marker = work_tree.join(".git");
    // In a linked work tree, `.git` is a file that names the real folder.
    let link = disk.read(&marker).ok().and_then(|bytes| String::from_utf8(bytes).ok());
    let folder = link.and_then(|text| Some(work_tree.join(text.strip_prefix("gitdir:")?.trim()))).unwrap_or(marker);
    ["HEAD", "logs/HEAD", "FETCH_HEAD"].map(|name| folder.join(name)).into()
}
