//! Finds what `--base` names, and what to ask of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::work_tree::{Revision, WorkTree};
use crate::diag::{Diagnostic, Result};
use crate::render::{DEFAULT_INPUTS, Input, Request};
use crate::source::{
    Commit, Disk, Graft, Repository, Source, Tree, describe, is_ignored_by_git, paths, work_tree_around,
};

const HEAD: &str = "HEAD";

/// The older side of a diff, as files under the paths of the newer.
#[derive(Clone)]
pub struct Base {
    /// `None` before a repository's first commit.
    graft: Option<Graft>,
    /// What the newer side is read from.
    pub work_tree: Arc<dyn Source>,
    /// Files that git changes when the revision may have moved.
    pub signs_of_a_move: Vec<PathBuf>,
}

impl Base {
    /// `name` is a folder or a revision. All files outside git are read from `disk`.
    pub fn open(name: Option<&str>, request: &Request, disk: &Arc<dyn Source>) -> Result<Self> {
        let anchor = anchor(request);
        let work_tree = work_tree_around(&anchor, &Disk);
        let open = |work_tree| Repository::open(work_tree, request.network);
        let folder_named = |name| dunce::canonicalize(request.current_folder.join(name)).ok().filter(|at| at.is_dir());
        if let Some((name, from)) =
            name.filter(|name| !name.is_empty()).and_then(|name| Some((name, folder_named(name)?)))
        {
            if work_tree.and_then(|work_tree| open(work_tree).ok()?.commit(name).ok()?).is_some() {
                let error = Diagnostic::general(format!("--base: `{name}` is both a folder and a revision"));
                return Err(error.with_help(format!("write `./{name}` for the folder, or `{name}~0` for the revision")));
            }
            let at = counterpart(&from, work_tree, &anchor, request);
            let graft = Graft { host: disk.clone(), at, donor: disk.clone(), from, kept: Vec::new() };
            return Ok(Self { graft: Some(graft), work_tree: disk.clone(), signs_of_a_move: Vec::new() });
        }
        let Some(work_tree) = work_tree else {
            let lead = name.map(|name| format!("--base: `{name}` is not a folder, and ")).unwrap_or_default();
            return Err(Diagnostic::general(format!("{lead}`{}` is not in a git work tree", anchor.display()))
                .with_help("compare with another copy of the files: --base DIR"));
        };
        let repository = open(work_tree).map_err(unreadable)?;
        let commit = find_commit(&repository, name.unwrap_or(HEAD))?;
        let inputs = request.input.files.iter().filter_map(|input| match input {
            Input::Path(path) => real_path(path, request),
            Input::Bytes(..) => None,
        });
        let newer = Arc::new(WorkTree::open(&repository, disk.clone(), inputs.collect()).map_err(unreadable)?);
        let graft = commit.map(|id| Graft {
            host: disk.clone(),
            at: work_tree.to_owned(),
            donor: Arc::new(Revision { commit: Commit::new(repository, id), work_tree: newer.clone() }),
            from: work_tree.to_owned(),
            kept: Vec::new(),
        });
        Ok(Self { graft, work_tree: newer, signs_of_a_move: signs_of_a_move(work_tree) })
    }

    /// The same base, for a newer side that is read from `disk`.
    pub fn beside(self, disk: Arc<dyn Source>) -> Self {
        Self { work_tree: disk, ..self }
    }

    /// The request for this side, without the inputs that it lacks. `None` if it has none.
    pub(super) fn adapt(&self, request: &Request) -> Option<(Request, Arc<dyn Source>)> {
        let mut graft = self.graft.clone()?;
        let tree = Tree::unconfined(Arc::new(graft.clone()));
        let is_absent = |path: &Path| tree.resolve(path).is_err_and(|error| error.is_absent());
        // The current folder itself may be new, so no path may lead through it.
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
                let real = dunce::canonicalize(path).ok().filter(|real| is_ignored_by_git(real));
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
        for path in variables.chain(request.input.sources.iter_mut().map(|mapping| &mut mapping.folder)) {
            if !pin(path) {
                *path = dunce::canonicalize(&path).unwrap_or_else(|_| path.clone());
                graft.kept.push(path.clone());
            }
        }
        Some((request, Arc::new(graft)))
    }
}

fn real_path(path: &Path, request: &Request) -> Option<PathBuf> {
    dunce::canonicalize(request.current_folder.join(path)).ok()
}

fn first_input(request: &Request) -> Option<PathBuf> {
    match request.input.files.first() {
        Some(Input::Path(path)) => real_path(path, request),
        Some(Input::Bytes(..)) => None,
        None => DEFAULT_INPUTS.iter().find_map(|name| real_path(Path::new(name), request)),
    }
}

/// The folder whose repository counts: the root, else that of the first input, else the current one.
fn anchor(request: &Request) -> PathBuf {
    let found = request.input.root.as_ref().and_then(|root| real_path(root, request)).or_else(|| first_input(request));
    let folder = found.and_then(|path| path.ancestors().find(|path| path.is_dir()).map(Path::to_owned));
    folder.unwrap_or_else(|| request.current_folder.clone())
}

/// The folder that `copy` is a version of: the outermost, from the default root down, whose input is in the copy too.
fn counterpart(copy: &Path, work_tree: Option<&Path>, anchor: &Path, request: &Request) -> PathBuf {
    let current_folder = Some(request.current_folder.as_path()).filter(|folder| anchor.starts_with(folder));
    let top = work_tree.or(current_folder).unwrap_or(anchor);
    let root = request.input.root.as_ref().map(|_| anchor.to_owned());
    let landmarks: Vec<_> = root.iter().cloned().chain(first_input(request)).collect();
    let fits = |folder: &&Path| {
        landmarks.iter().filter_map(|path| path.strip_prefix(folder).ok()).all(|inside| copy.join(inside).exists())
    };
    // A copy of the whole root in which the input is still missing has at least some of the root's folders.
    let has_top_folder = anchor.strip_prefix(top).ok().and_then(|inside| inside.iter().next());
    if root.is_none() && has_top_folder.is_some_and(|name| copy.join(name).is_dir()) {
        return top.to_owned();
    }
    let candidates: Vec<_> = anchor.ancestors().take_while(|folder| folder.starts_with(top)).collect();
    candidates.into_iter().rev().find(fits).or(root.as_deref()).unwrap_or(top).to_owned()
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

fn signs_of_a_move(work_tree: &Path) -> Vec<PathBuf> {
    let marker = work_tree.join(".git");
    // In a linked work tree it is a file that names the real folder.
    let link = std::fs::read_to_string(&marker).ok();
    let folder = link.and_then(|text| Some(work_tree.join(text.strip_prefix("gitdir:")?.trim()))).unwrap_or(marker);
    ["HEAD", "logs/HEAD", "FETCH_HEAD"].map(|name| folder.join(name)).into()
}
