//! A source confined to a root. Every path is resolved here, symlinks included, before it is read.

use std::ffi::OsString;
use std::io;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::ignore_rules::{Ignore, IgnoreRules};
use super::symlinks::Symlinks;
use super::{Composed, Deferred, Kind, Source, SourceText, Unfetched, describe, paths};
use crate::base::diag::{self, Diagnostic, Files, Rule, Span};
use crate::base::limits;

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
    /// The path is in a `.git` folder.
    OfGit,
    Special,
}

impl PathError {
    pub fn is_absent(&self) -> bool {
        use io::ErrorKind::{NotADirectory, NotFound};
        matches!(self, Self::Ignored | Self::OfGit)
            || matches!(self, Self::Io(error) if matches!(error.kind(), NotFound | NotADirectory))
    }

    pub fn unfetched(&self) -> Option<&Unfetched> {
        if let Self::Io(error) = self { error.get_ref()?.downcast_ref() } else { None }
    }

    /// The diagnostic for this error. `span` is where `path` is named.
    pub fn at(&self, span: Span, path: &Path, files: &Files) -> Diagnostic {
        let error = |reason: &str| Diagnostic::error(span, format!("cannot read `{}`: {reason}", files.display(path)));
        if let Some(Unfetched { reason, help }) = self.unfetched() {
            return error(reason).with_optional_help(help.clone()).under_rule(Rule::NotRendered);
        }
        match self {
            Self::Io(cause) => error(&describe(cause)),
            Self::OutsideRoot(label) if label.is_relative() => error("it leads outside its source"),
            Self::OutsideRoot(root) => error(&format!("it leads outside the root `{}`", files.display(root)))
                .with_help("move it below the root, or name a wider one with --root"),
            Self::Ignored => error("Flux leaves it out of the source")
                .with_help("see `.sourceignore` and the source's `ignore`; without either, Flux drops images, archives and CI settings"),
            Self::OfGit => error("it is one of git's own files, which may hold credentials"),
            Self::Special => error("it is a FIFO, socket or device"),
        }
    }
}

impl From<io::Error> for PathError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

/// A checkout in CI keeps its token in `.git/config`. The name is compared without case, as some file systems do.
fn is_in_git_folder(path: &Path, root: &Path) -> bool {
    let below_root = &path.as_os_str().as_encoded_bytes()[root.as_os_str().len()..];
    below_root.split(|byte| std::path::is_separator(char::from(*byte))).any(|name| name.eq_ignore_ascii_case(b".git"))
}

/// The files that a build may read: a source, a root that no path may leave, and perhaps `.sourceignore`.
pub struct Tree {
    source: Arc<dyn Source>,
    root: Option<PathBuf>,
    ignore_rules: Option<IgnoreRules>,
    /// Symlinks are tracked only for a Flux source.
    symlinks: Option<Symlinks>,
    /// Folders as they were asked for, and what they resolved to.
    folders: RwLock<HashMap<OsString, PathBuf>>,
}

impl Tree {
    pub fn unconfined(source: Arc<dyn Source>) -> Self {
        Self { source, root: None, ignore_rules: None, symlinks: None, folders: RwLock::default() }
    }

    /// `root` is a resolved path.
    pub fn confined(source: Arc<dyn Source>, root: PathBuf) -> Self {
        Self { root: Some(root), ..Self::unconfined(source) }
    }

    /// Hides what `.sourceignore` or Flux's defaults leave out.
    pub fn with_source_ignore(self) -> Self {
        let rules = |root| IgnoreRules::new(self.source.clone(), root, Ignore::UserPatterns(""));
        Self { ignore_rules: self.root.clone().map(rules), ..self }
    }

    /// The files of a Flux source, without what source-controller leaves out of an artifact.
    pub fn of_artifact(source: Arc<dyn Source>, root: PathBuf, ignore: Ignore) -> Self {
        let ignore_rules = Some(IgnoreRules::new(source.clone(), root.clone(), ignore));
        Self { ignore_rules, symlinks: Some(Symlinks::default()), ..Self::confined(source, root) }
    }

    pub fn of_composed(mut composed: Composed, ignore: Ignore) -> Self {
        let (root, links) = (composed.root.clone(), std::mem::take(&mut composed.symlinks));
        let symlinks = Symlinks::default();
        links.into_iter().for_each(|(link, shown)| symlinks.meet(link, shown));
        Self { symlinks: Some(symlinks), ..Self::of_artifact(Arc::new(composed), root, ignore) }
    }

    pub fn is_artifact(&self) -> bool {
        self.symlinks.is_some()
    }

    pub fn symlinks(&self) -> Option<&Symlinks> {
        self.symlinks.as_ref()
    }

    /// What messages call `path`. A file of a composed artifact is shown where it was copied from.
    pub fn shown(&self, path: &Path) -> PathBuf {
        self.source.shown(path)
    }

    fn meet_symlink(&self, link: &Path) {
        if let Some(symlinks) = &self.symlinks {
            symlinks.meet(link.to_owned(), self.shown(link));
        }
    }

    /// `path` is absolute.
    pub fn resolve(&self, path: &Path) -> Result<Resolved, PathError> {
        let is_outside = |path: &Path| self.root.as_ref().filter(|root| !path.starts_with(root));
        let (resolved, kind) = self.follow(path, &mut 0).map_err(|error| match is_outside(path) {
            Some(root) => PathError::OutsideRoot(self.shown(root)),
            None => PathError::Io(error),
        })?;
        if let Some(root) = is_outside(&resolved) {
            return Err(PathError::OutsideRoot(self.shown(root)));
        }
        if self.root.as_ref().is_some_and(|root| is_in_git_folder(&resolved, root)) {
            return Err(PathError::OfGit);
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
        self.meet_symlink(&resolved);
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
        Ok(self.read_file(&file.path)?)
    }

    /// `None` if the file must be read at once.
    pub fn defer(&self, file: &Resolved) -> Option<Deferred> {
        let size = self.source.size_if_read_can_wait(&file.path)?;
        Some(Deferred { source: self.source.clone(), path: file.path.clone(), size })
    }

    /// `path` is that of a resolved file.
    pub(super) fn read_file(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.source.read(path)
    }

    /// Resolves, reads and decodes a file that is named at `span`.
    pub fn read_text(&self, path: &Path, span: Span, files: &Files) -> diag::Result<SourceText> {
        let (bytes, shown) = (self.resolve(path).and_then(|file| self.read(&file)), self.shown(path));
        SourceText::decode(files, &shown, bytes.map_err(|error| error.at(span, &shown, files))?)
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
        let entries = entries.into_iter().map(|(name, kind)| (folder.join(name), kind));
        let visible: Vec<_> = entries.filter(|entry| !is_hidden(entry)).collect();
        visible.iter().filter(|(_, kind)| *kind == Kind::Symlink).for_each(|(link, _)| self.meet_symlink(link));
        Ok(visible)
    }
}
