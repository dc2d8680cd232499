//! Where a units file's paths lead.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diag::{Files, Span};
use crate::environment::Environment;
use crate::source::{Tree, paths};
use crate::subst::Syntax;
use crate::yaml::decode::Text;

pub struct Context {
    pub environment: Arc<Environment>,
    pub tree: Arc<Tree>,
    pub root: PathBuf,
    pub is_root_given: bool,
    /// For a file that has no folder, such as stdin.
    pub fallback_folder: PathBuf,
    pub syntax: Syntax,
}

impl Context {
    pub(super) fn files(&self) -> &Files {
        &self.environment.files
    }

    /// The folder of the file that wrote the value at `span`.
    pub(super) fn folder_of(&self, span: Span) -> PathBuf {
        let file = self.files().path(span).filter(|path| path.is_absolute());
        file.as_deref().and_then(Path::parent).unwrap_or(&self.fallback_folder).to_owned()
    }

    /// With `--root`, a path may be relative to it or to its file; `prefers_root` says which is tried first.
    pub(super) fn locate(&self, path: &Text, prefers_root: bool) -> PathBuf {
        let beside_file = paths::join(&self.folder_of(path.span), path.as_str());
        if !self.is_root_given {
            return beside_file;
        }
        let below_root = paths::join(&self.root, path.as_str());
        let (first, second) = if prefers_root { (below_root, beside_file) } else { (beside_file, below_root) };
        if self.tree.resolve(&first).is_err() && self.tree.resolve(&second).is_ok() { second } else { first }
    }
}
