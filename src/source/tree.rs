//! A source confined to a root. Every path is resolved here, symlinks included, before it is read.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::ignore_rules::IgnoreRules;
use super::{Kind, Source, SourceText, describe, paths};
use crate::diag::{self, Diagnostic, Files, Span};
use crate::limits;

/// An existing file or folder inside the root, with no symlink or `..` left in its path.
#[derive(Clone, Debug)]
pub struct Resolved {
    pub path: PathBuf,
    pub is_folder: bool,
}

/// Why a path cannot be used. It has no position: [`PathError::at`] adds the place that names the path.
#[derive(Debug)]
pub enum PathError {
    Io(io::Error),
    OutsideRoot(PathBuf),
    Ignored,
    Special,
}

impl PathError {
    pub fn is_absent(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Ignored)
            || matches!(self, Self::Io(error) if matches!(error.kind(), NotFound | NotADirectory))
    }

    /// `span` is where `path` is named.
    pub fn at(&self, span: Span, path: &Path, files: &Files) -> Diagnostic {
        let error = |reason: &str| Diagnostic::error(span, format!("cannot read `{}`: {reason}", files.display(path)));
        match self {
            Self::Io(cause) => error(&describe(cause)),
            Self::OutsideRoot(root) => error(&format!("it leads outside the root `{}`", files.display(root)))
                .with_help("move it below the root, or name a wider one with --root"),
            Self::Ignored => error("Flux leaves it out of the source")
                .with_help("see `.sourceignore`; without that file Flux drops images, archives and CI settings"),
            Self::Special => error("it is a FIFO, socket or device"),
        }
    }
}

impl From<io::Error> for PathError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// The files that a build may read: a source, a root that no path may leave, and perhaps `.sourceignore`.
pub struct Tree {
    source: Arc<dyn Source>,
    root: Option<PathBuf>,
    ignore_rules: Option<IgnoreRules>,
    /// Folders as they were asked for, and what they resolved to.
    folders: RwLock<HashMap<OsString, PathBuf>>,
}

impl Tree {
    pub fn unconfined(source: Arc<dyn Source>) -> Self {
        Self { source, root: None, ignore_rules: None, folders: RwLock::default() }
    }

    /// `root` is a resolved path.
    pub fn confined(source: Arc<dyn Source>, root: PathBuf) -> Self {
        Self { root: Some(root), ..Self::unconfined(source) }
    }

    /// Hides what Flux's source-controller leaves out of an artifact.
    pub fn with_source_ignore(self) -> Self {
        let ignore_rules = self.root.clone().map(|root| IgnoreRules::new(self.source.clone(), root));
        Self { ignore_rules, ..self }
    }

    /// `path` is absolute.
    pub fn resolve(&self, path: &Path) -> Result<Resolved, PathError> {
        let is_outside = |path: &Path| self.root.as_ref().filter(|root| !path.starts_with(root));
        let (resolved, kind) = self.follow(path, &mut 0).map_err(|error| match is_outside(path) {
            Some(root) => PathError::OutsideRoot(root.clone()),
            None => PathError::Io(error),
        })?;
        if let Some(root) = is_outside(&resolved) {
            return Err(PathError::OutsideRoot(root.clone()));
        }
        if kind == Kind::Special {
            return Err(PathError::Special);
        }
        let is_folder = kind == Kind::Folder;
        if self.ignore_rules.as_ref().is_some_and(|rules| rules.hides(&resolved, kind)) {
            return Err(PathError::Ignored);
        }
        Ok(Resolved { path: resolved, is_folder })
    }

    fn follow(&self, path: &Path, links: &mut usize) -> io::Result<(PathBuf, Kind)> {
        let (Some(parent), Some(last)) = (path.parent(), path.components().next_back()) else {
            return Ok((path.to_owned(), Kind::Folder));
        };
        let mut resolved = self.folder(parent, links)?;
        if last == Component::ParentDir {
            resolved.pop();
            return Ok((resolved, Kind::Folder));
        }
        resolved.push(last);
        let kind = self.source.kind(&resolved)?;
        if kind != Kind::Symlink {
            return Ok((resolved, kind));
        }
        *links += 1;
        if *links > limits::SYMLINKS {
            return Err(io::Error::other("its symlinks form a loop"));
        }
        let target = self.source.read_link(&resolved)?;
        resolved.pop();
        self.follow(&resolved.join(target), links)
    }

    fn folder(&self, path: &Path, links: &mut usize) -> io::Result<PathBuf> {
        const LONGEST_PATH: usize = 4096;
        if let Some(known) = self.folders.read().unwrap_or_else(PoisonError::into_inner).get(path.as_os_str()) {
            return Ok(known.clone());
        }
        if path.as_os_str().len() > LONGEST_PATH {
            return Err(io::ErrorKind::InvalidFilename.into());
        }
        let (resolved, Kind::Folder) = self.follow(path, links)? else {
            return Err(io::ErrorKind::NotADirectory.into());
        };
        self.folders.write().unwrap_or_else(PoisonError::into_inner).insert(path.into(), resolved.clone());
        Ok(resolved)
    }

    pub fn read(&self, file: &Resolved) -> Result<Vec<u8>, PathError> {
        if file.is_folder {
            return Err(io::Error::other("it is a folder").into());
        }
        Ok(self.source.read(&file.path)?)
    }

    /// Resolves, reads and decodes a file that is named at `span`.
    pub fn read_text(&self, path: &Path, span: Span, files: &Files) -> diag::Result<SourceText> {
        let bytes =
            self.resolve(path).and_then(|file| self.read(&file)).map_err(|error| error.at(span, path, files))?;
        SourceText::decode(files, path, bytes)
    }

    /// All YAML files below a resolved folder, depth first.
    pub fn yaml_files(&self, folder: &Path, files: &Files) -> diag::Result<Vec<PathBuf>> {
        let (mut found, mut pending) = (Vec::new(), vec![(folder.to_owned(), Kind::Folder)]);
        while let Some((path, kind)) = pending.pop() {
            if kind == Kind::Folder {
                pending.extend(self.list(&path).map_err(|error| error.at(Span::NONE, &path, files))?.into_iter().rev());
            } else if paths::is_yaml(&path) {
                found.push(path);
            }
        }
        Ok(found)
    }

    /// The entries of a resolved folder, in byte order. Symlinks are not followed.
    pub fn list(&self, folder: &Path) -> Result<Vec<(PathBuf, Kind)>, PathError> {
        let mut entries = self.source.list(folder)?;
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        let is_hidden =
            |(path, kind): &(PathBuf, Kind)| self.ignore_rules.as_ref().is_some_and(|rules| rules.hides(path, *kind));
        Ok(entries
            .into_iter()
            .map(|(name, kind)| (folder.join(name), kind))
            .filter(|entry| !is_hidden(entry))
            .collect())
    }
}
