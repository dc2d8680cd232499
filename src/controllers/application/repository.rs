//! The files of one repository at one revision.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::kustomize::BuildOptions;
use crate::base::cache::Cache;
use crate::base::diag::{Diagnostic, Files, Result, Span, bail, did_you_mean};
use crate::data::yaml::Node;
use crate::engines::kustomize::Builder;
use crate::files::environment::Environment;
use crate::files::vfs::{Kind, PathError, Source, SourceText, Tree, paths};

/// All Applications on a repository share it, and with it what has been parsed and built from its files.
pub struct Repository {
    pub root: PathBuf,
    pub tree: Arc<Tree>,
    /// `None` for the working tree and for a mirror's folder, whose files need not be those of any commit.
    pub commit: Option<String>,
    source: Arc<dyn Source>,
    pub(super) environment: Arc<Environment>,
    pub(super) manifests: Cache<PathBuf, Arc<[Node]>>,
    pub(super) value_files: Cache<PathBuf, Arc<[Node]>>,
    pub(super) builders: Cache<BuildOptions, Arc<Builder>>,
    /// The names in each folder that lacks something, since many Applications may miss their folders at once.
    names: Cache<PathBuf, Arc<[String]>>,
}

impl Repository {
    pub fn new(files: Arc<dyn Source>, root: PathBuf, commit: Option<String>, environment: Arc<Environment>) -> Self {
        Self {
            tree: Arc::new(Tree::confined(files.clone(), root.clone())),
            source: files,
            root,
            commit,
            environment,
            manifests: Cache::default(),
            value_files: Cache::default(),
            builders: Cache::default(),
            names: Cache::default(),
        }
    }

    pub(super) fn files(&self) -> &Files {
        &self.environment.files
    }

    /// The folder that the `path` of a source names.
    pub fn folder_of(&self, source: &super::Source) -> Result<PathBuf> {
        let path = &source.path;
        if path.starts_with('/') {
            let error = Diagnostic::error(path.span, "Argo CD refuses a `path` that starts with `/`");
            return Err(error.with_help("a path starts at the top of the repository without it"));
        }
        let top = if source.is_oci() { self.top_of_artifact() } else { self.root.clone() };
        let folder = paths::join(&top, path.as_str());
        let found = self.tree.resolve(&folder).map_err(|error| self.unreadable(&error, &folder, path.span))?;
        if !found.is_folder {
            bail!(path.span, "`path` must be a folder, and `{path}` is a file");
        }
        Ok(found.path)
    }

    /// A packaged chart has its files in one folder, which Argo CD takes for the top of the artifact.
    fn top_of_artifact(&self) -> PathBuf {
        match &self.tree.list(&self.root).unwrap_or_default()[..] {
            [(only, Kind::Folder)] if !self.lacks(&only.join("Chart.yaml")) => only.clone(),
            _ => self.root.clone(),
        }
    }

    pub(super) fn read_text(&self, path: &Path, span: Span) -> Result<SourceText> {
        self.tree.resolve(path).map_err(|error| self.unreadable(&error, path, span))?;
        self.tree.read_text(path, span, self.files())
    }

    /// Whether the repository is known to lack `path`. A path that leads outside it is an error of its own.
    pub(super) fn lacks(&self, path: &Path) -> bool {
        self.tree.resolve(path).is_err_and(|error| error.is_absent())
    }

    /// Argo CD refuses a symlink that points outside the repository, even if nothing is there.
    pub(super) fn refuse_link_to_outside(&self, path: &Path, span: Span) -> Result<()> {
        let (Ok(target), Some(folder)) = (self.source.read_link(path), path.parent()) else { return Ok(()) };
        if paths::join(folder, target).starts_with(&self.root) {
            return Ok(());
        }
        Err(self.unreadable(&PathError::OutsideRoot(self.tree.shown(&self.root)), path, span))
    }

    /// The entries of a folder, by name, without git's own.
    pub(super) fn list(&self, folder: &Path, span: Span) -> Result<Vec<(PathBuf, Kind)>> {
        let mut entries = self.tree.list(folder).map_err(|error| self.unreadable(&error, folder, span))?;
        entries.retain(|(path, _)| !path.ends_with(".git"));
        Ok(entries)
    }

    /// All that is below `folder` and is no folder, depth first. Nothing if there is no such folder.
    pub(super) fn files_below(&self, folder: &Path, span: Span) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        if !self.tree.resolve(folder).is_ok_and(|resolved| resolved.is_folder) {
            return Ok(found);
        }
        let mut pending = vec![(folder.to_owned(), Kind::Folder)];
        while let Some((path, kind)) = pending.pop() {
            if kind == Kind::Folder {
                pending.extend(self.list(&path, span)?.into_iter().rev());
            } else {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// `span` is where `path` is named.
    pub(super) fn unreadable(&self, error: &PathError, path: &Path, span: Span) -> Diagnostic {
        let diagnostic = error.at(span, &self.tree.shown(path), self.files());
        if matches!(error, PathError::OutsideRoot(_)) {
            return diagnostic.with_help("Argo CD reads nothing outside the repository");
        }
        let Some(parent) = path.parent().filter(|parent| error.is_absent() && parent.starts_with(&self.root)) else {
            return diagnostic;
        };
        let (name, siblings) = (path.file_name().unwrap_or_default().to_string_lossy(), self.names_in(parent));
        diagnostic.with_optional_help(did_you_mean(&name, siblings.iter().map(String::as_str)))
    }

    fn names_in(&self, folder: &Path) -> Arc<[String]> {
        self.names.get(&folder.to_owned()).unwrap_or_else(|| {
            let entries = self.tree.resolve(folder).and_then(|folder| self.tree.list(&folder.path)).unwrap_or_default();
            let names = entries.iter().filter_map(|(path, _)| Some(path.file_name()?.to_str()?.to_owned()));
            self.names.insert(folder.to_owned(), names.collect())
        })
    }
}
