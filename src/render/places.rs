//! Where the inputs of a request lie, which decides the repository that a run is about.

use std::path::{Path, PathBuf};

use super::{DEFAULT_INPUTS, Input, Request};
use crate::files::vfs::Tree;

/// A request, and the files that its paths name.
pub struct Places<'a> {
    pub request: &'a Request,
    pub tree: Tree,
}

impl Places<'_> {
    pub fn real_path(&self, path: &Path) -> Option<PathBuf> {
        self.tree.resolve(&self.request.current_folder.join(path)).ok().map(|found| found.path)
    }

    pub fn is_folder(&self, path: &Path) -> bool {
        self.tree.resolve(path).is_ok_and(|found| found.is_folder)
    }

    /// The files and folders that the user names as inputs.
    pub fn inputs(&self) -> Vec<PathBuf> {
        let on_disk = |input: &Input| if let Input::Path(path) = input { self.real_path(path) } else { None };
        self.request.input.files.iter().filter_map(on_disk).collect()
    }

    fn first_input(&self) -> Option<PathBuf> {
        match self.request.input.files.first() {
            Some(Input::Path(path)) => self.real_path(path),
            Some(Input::Bytes(..)) => None,
            None => DEFAULT_INPUTS.iter().find_map(|name| self.real_path(Path::new(name))),
        }
    }

    /// The folder whose repository the run is about: the root, else the folder of the first input, else the current
    /// folder.
    pub fn anchor(&self) -> PathBuf {
        let found =
            self.request.input.root.as_ref().and_then(|root| self.real_path(root)).or_else(|| self.first_input());
        let folder = found.and_then(|path| path.ancestors().find(|path| self.is_folder(path)).map(Path::to_owned));
        folder.unwrap_or_else(|| self.request.current_folder.clone())
    }

    /// The folder that `copy` is another version of. Going down from the default root, it is the first folder for which
    /// `copy` has the input at the same relative path.
    pub fn counterpart(&self, copy: &Path, work_tree: Option<&Path>, anchor: &Path) -> PathBuf {
        let current_folder = Some(self.request.current_folder.as_path()).filter(|folder| anchor.starts_with(folder));
        let top = work_tree.or(current_folder).unwrap_or(anchor);
        let root = self.request.input.root.as_ref().map(|_| anchor.to_owned());
        let landmarks: Vec<_> = root.iter().cloned().chain(self.first_input()).collect();
        let fits = |folder: &&Path| {
            landmarks
                .iter()
                .filter_map(|path| path.strip_prefix(folder).ok())
                .all(|inside| self.tree.resolve(&copy.join(inside)).is_ok())
        };
        // `copy` may be a copy of the whole root that lacks the input. It then still has some of the root's folders.
        let has_top_folder = anchor.strip_prefix(top).ok().and_then(|inside| inside.iter().next());
        if root.is_none() && has_top_folder.is_some_and(|name| self.is_folder(&copy.join(name))) {
            return top.to_owned();
        }
        let candidates: Vec<_> = anchor.ancestors().take_while(|folder| folder.starts_with(top)).collect();
        candidates.into_iter().rev().find(fits).or(root.as_deref()).unwrap_or(top).to_owned()
    }
}
