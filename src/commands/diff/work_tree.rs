//! The two sides of a diff against a commit, such that they differ only where `git status` would say so.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use crate::files::vfs::{Commit, Kind, Repository, Source};

/// The work tree, without the differences that git does not look at.
pub struct WorkTree {
    disk: Arc<dyn Source>,
    /// The paths that git ignores. Flux never sees them, so no folder lists them. An ignored file that is asked for by
    /// name serves both sides.
    ignored: HashSet<PathBuf>,
    /// The folders that the user named as inputs. Their listings include ignored files, on both sides.
    inputs: Vec<PathBuf>,
    /// `None` if git compares every file with the disk.
    assumed: Option<Assumed>,
}

/// The files that git takes to be unchanged, whatever the disk has.
struct Assumed {
    head: Commit,
    files: HashSet<PathBuf>,
    /// Every folder above one of `files`.
    folders: HashSet<PathBuf>,
}

impl WorkTree {
    pub fn open(repository: &Repository, disk: Arc<dyn Source>, inputs: Vec<PathBuf>) -> io::Result<Self> {
        let (ignored, assumed) =
            crate::base::threads::join(|| repository.ignored_paths(), || Assumed::open(repository));
        Ok(Self { disk, ignored: HashSet::from_iter(ignored?), inputs, assumed: assumed? })
    }

    fn is_ignored(&self, path: &Path) -> bool {
        !self.ignored.is_empty() && path.ancestors().any(|path| self.ignored.contains(path))
    }

    fn source_of(&self, path: &Path) -> &dyn Source {
        match &self.assumed {
            Some(assumed) if assumed.files.contains(path) => &assumed.head,
            _ => self.disk.as_ref(),
        }
    }

    /// What `HEAD` has below `path`, if any of it is assumed.
    fn assumed_below(&self, path: &Path) -> Option<&Assumed> {
        self.assumed.as_ref().filter(|assumed| assumed.folders.contains(path))
    }
}

impl Assumed {
    fn open(repository: &Repository) -> io::Result<Option<Self>> {
        let mut files = repository.assumed_paths()?;
        if files.is_empty() {
            return Ok(None);
        }
        let Some(id) = repository.commit("HEAD")? else { return Ok(None) };
        let head = Commit::new(Repository::open(&repository.work_tree, repository.network)?, id);
        files.retain(|file| head.kind(file).is_ok());
        let folders = files.iter().flat_map(|file| file.ancestors().skip(1)).map(Path::to_owned).collect();
        Ok(Some(Self { head, files: HashSet::from_iter(files), folders }))
    }
}

impl Source for WorkTree {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.source_of(path).kind(path).or_else(|error| self.assumed_below(path).map(|_| Kind::Folder).ok_or(error))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.source_of(path).read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.source_of(path).read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let mut entries = match self.assumed_below(path) {
            None => self.disk.list(path)?,
            Some(Assumed { head, files, folders }) => {
                let is_assumed =
                    |name: &OsString| [files, folders].iter().any(|paths| paths.contains(&path.join(name)));
                let assumed = head.list(path)?.into_iter().filter(|(name, _)| is_assumed(name));
                merged(self.disk.list(path).unwrap_or_default(), assumed)
            }
        };
        if !self.ignored.is_empty() && !self.inputs.iter().any(|input| path.starts_with(input)) {
            entries.retain(|(name, _)| !self.ignored.contains(&path.join(name)));
        }
        Ok(entries)
    }
}

/// The files of a commit. Where the commit has no file, the work tree's ignored files are served.
pub struct Revision {
    pub commit: Commit,
    pub work_tree: Arc<WorkTree>,
}

impl Revision {
    fn source_of(&self, path: &Path) -> &dyn Source {
        let is_local = self.work_tree.is_ignored(path) && self.commit.kind(path).is_err();
        if is_local { self.work_tree.as_ref() } else { &self.commit }
    }
}

impl Source for Revision {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.source_of(path).kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.source_of(path).read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.source_of(path).read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let (entries, work_tree) = (self.source_of(path).list(path)?, &self.work_tree);
        if !work_tree.inputs.iter().any(|input| path.starts_with(input)) {
            return Ok(entries);
        }
        let mut local = work_tree.list(path).unwrap_or_default();
        local.retain(|(name, _)| work_tree.ignored.contains(&path.join(name)));
        Ok(merged(local, entries))
    }
}

/// Merges two listings. If both have a name, the entry of `stronger` stays.
fn merged(
    weaker: Vec<(OsString, Kind)>,
    stronger: impl IntoIterator<Item = (OsString, Kind)>,
) -> Vec<(OsString, Kind)> {
    BTreeMap::from_iter(weaker.into_iter().chain(stronger)).into_iter().collect()
}
