//! Where a units file's paths lead.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::base::diag::{Files, Span};
use crate::base::subst::Syntax;
use crate::data::yaml::decode::Text;
use crate::engines::template::Entropy;
use crate::files::environment::Environment;
use crate::files::vfs::{Tree, paths};

/// What turning entries into units needs from the run, besides the units file itself.
#[derive(Clone)]
pub struct Context {
    pub environment: Arc<Environment>,
    pub tree: Arc<Tree>,
    pub root: PathBuf,
    pub is_root_given: bool,
    /// The folder to use for an input that has no folder, such as stdin.
    pub fallback_folder: PathBuf,
    pub syntax: Syntax,
    pub entropy: Entropy,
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

    /// Resolves `kustomization_spec.path`, which Flux takes to be relative to the root.
    pub(super) fn locate_base(&self, path: &Text) -> PathBuf {
        let beside_file = self.beside_file(path);
        if self.is_root_given {
            self.first_found(paths::join(&self.root, path.as_str()), beside_file)
        } else {
            beside_file
        }
    }

    /// Resolves the path of a script or another file that a unit names.
    pub(super) fn locate_file(&self, path: &Text) -> PathBuf {
        let beside_file = self.beside_file(path);
        if self.is_root_given {
            self.first_found(beside_file, paths::join(&self.root, path.as_str()))
        } else {
            beside_file
        }
    }

    fn beside_file(&self, path: &Text) -> PathBuf {
        paths::join(&self.folder_of(path.span), path.as_str())
    }

    fn first_found(&self, first: PathBuf, second: PathBuf) -> PathBuf {
        if self.tree.resolve(&first).is_err() && self.tree.resolve(&second).is_ok() { second } else { first }
    }
}
