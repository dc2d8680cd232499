//! Copies files and folders from one artifact into another artifact that is being composed.

use std::io;
use std::path::{Path, PathBuf};

use super::{Artifact, merge};
use crate::base::diag::{Code, Diagnostic, Files, Result, Span};
use crate::base::limits;
use crate::files::vfs::{Composed, Content, Kind, PathError, Resolved, Source, SourceText, describe};

/// The work of one entry of `copy` or `include`.
pub struct Staging<'a> {
    pub from: &'a Artifact,
    pub into: &'a mut Composed,
    /// Where the entry is written.
    pub span: Span,
    /// Called for each path of `from` inside a folder that is copied.
    pub is_excluded: &'a dyn Fn(&Path) -> bool,
}

impl Staging<'_> {
    fn files(&self) -> &Files {
        &self.from.builder.environment.files
    }

    pub fn unreadable(&self, error: &PathError, path: &Path) -> Diagnostic {
        error.at(self.span, &self.from.tree().shown(path), self.files())
    }

    pub fn resolve(&self, path: &Path) -> Result<Resolved> {
        self.from.tree().resolve(path).map_err(|error| self.unreadable(&error, path))
    }

    fn failure(&self, path: &Path, error: &io::Error) -> Diagnostic {
        let name = self.files().display(&self.from.tree().shown(path));
        Diagnostic::error(self.span, format!("cannot copy `{name}`: {}", describe(error)))
    }

    /// Takes the result of adding `path` to the artifact.
    fn check_added(&self, added: io::Result<()>, path: &Path) -> Result<()> {
        added.map_err(|error| self.failure(path, &error))?;
        if self.into.size() > limits::ARTIFACT_BYTES {
            let message =
                format!("the artifact grows past the limit of {} MiB", limits::in_mib(limits::ARTIFACT_BYTES));
            return Err(Diagnostic::error(self.span, message).with_code(Code::GrowthLimit));
        }
        Ok(())
    }

    /// Makes `to` a copy of the file or folder at `path`.
    pub fn copy(&mut self, path: &Path, to: &Path) -> Result<()> {
        self.copy_resolved(path, &self.resolve(path)?, to, &mut Vec::new())
    }

    /// `open` holds the folders that are being copied, since a symlink may lead back to one.
    fn copy_resolved(&mut self, path: &Path, found: &Resolved, to: &Path, open: &mut Vec<PathBuf>) -> Result<()> {
        let tree = self.from.tree();
        let origin = tree.shown(&found.path);
        let added = if found.is_folder {
            self.into.add_folder(to, Some(origin))
        } else {
            self.into.add_file(to, Content::In(tree.clone(), found.path.clone()), origin)
        };
        self.check_added(added, path)?;
        if let Some(link) = tree.symlinks().and_then(|symlinks| symlinks.on(path)) {
            self.into.symlinks.insert(to.to_owned(), link);
        }
        if !found.is_folder || open.iter().any(|folder| folder.starts_with(&found.path)) {
            return Ok(());
        }
        open.push(found.path.clone());
        for (inner, kind) in tree.list(&found.path).map_err(|error| self.unreadable(&error, path))? {
            let resolved = match kind {
                _ if (self.is_excluded)(&inner) => None,
                Kind::File | Kind::Folder => Some(Resolved { path: inner.clone(), is_folder: kind == Kind::Folder }),
                // A dangling symlink is left out, just as Flux leaves out every symlink.
                Kind::Symlink | Kind::Special => tree.resolve(&inner).ok(),
            };
            if let Some((resolved, name)) = resolved.zip(inner.file_name()) {
                self.copy_resolved(&inner, &resolved, &to.join(name), open)?;
            }
        }
        open.pop();
        Ok(())
    }

    /// Unpacks the archive at `path` into the folder `to`.
    pub fn extract(&mut self, path: &Path, to: &Path) -> Result<()> {
        let tree = self.from.tree();
        let bytes = tree.read(&self.resolve(path)?).map_err(|error| self.unreadable(&error, path))?;
        let added = self.into.add_archive(to, &bytes, &tree.shown(path));
        self.check_added(added, path)
    }

    /// Merges the file at `path` into the file `to`, as Helm merges values files.
    pub fn merge(&mut self, path: &Path, to: &Path) -> Result<()> {
        let (files, names) = (self.files(), [self.into.shown(to), self.from.tree().shown(path)]);
        let earlier = self.into.read(to).map_err(|error| self.failure(path, &error))?;
        let sources =
            [SourceText::decode(files, &names[0], earlier)?, self.from.tree().read_text(path, self.span, files)?];
        let (text, origins) = merge::merged(&sources)?;
        let label = PathBuf::from(format!("<{} merged with {}>", files.display(&names[0]), files.display(&names[1])));
        files.note_merged(&label, origins.into());
        let added = self.into.add_file(to, Content::Bytes(text.into_bytes()), label);
        self.check_added(added, path)
    }
}
