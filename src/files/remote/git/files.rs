//! The files of a snapshot, read from git's objects as they are needed.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{env, io};

use super::Snapshot;
use crate::files::remote::RemoteError;
use crate::files::remote::cache::{PackStore, unusable};
use crate::files::vfs::git_program::{self, Trust, cannot_run};
use crate::files::vfs::{Dialogue, Kind, Listing, ListingEntry, Source, is_blob, os_string, read_limited};

/// Each reader costs a process and three file descriptors, and a run may have hundreds of sources.
const MOST_IDLE_READERS: usize = 16;

/// The `git cat-file` processes that nobody is using, each with the root that it reads. The oldest comes first.
#[derive(Default)]
pub(super) struct Readers(Mutex<VecDeque<(PathBuf, Dialogue)>>);

impl Readers {
    fn take(&self, root: &Path) -> Option<Dialogue> {
        let mut idle = self.idle();
        let at = idle.iter().rposition(|(own_root, _)| own_root == root)?;
        Some(idle.remove(at)?.1)
    }

    fn give_back(&self, root: &Path, reader: Dialogue) {
        let mut idle = self.idle();
        idle.push_back((root.to_owned(), reader));
        if idle.len() > MOST_IDLE_READERS {
            idle.pop_front();
        }
    }

    fn idle(&self) -> MutexGuard<'_, VecDeque<(PathBuf, Dialogue)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A file system that has nothing but one tree, at `root`.
pub(super) struct GitFiles {
    root: PathBuf,
    listing: Listing,
    store: Arc<PackStore>,
    /// The object folders of the snapshot's packs, as a search path.
    alternates: OsString,
    readers: Arc<Readers>,
}

impl GitFiles {
    /// The snapshot's packs have been verified.
    pub(super) fn open(
        root: PathBuf,
        store: Arc<PackStore>,
        snapshot: &Snapshot,
        readers: &Arc<Readers>,
    ) -> Result<Self, RemoteError> {
        let alternates = env::join_paths(snapshot.packs.iter().map(PackStore::object_folder)).unwrap_or_default();
        let mut files = Self { root, listing: Listing::default(), store, alternates, readers: readers.clone() };
        files.listing = files.list_tree(&snapshot.tree)?;
        Ok(files)
    }

    fn list_tree(&self, tree: &str) -> Result<Listing, RemoteError> {
        let mut command = self.git();
        command.args(Listing::ARGUMENTS).arg(tree).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| RemoteError::new(cannot_run(error).to_string()))?;
        // The pipe closes here, which ends a git process whose output is longer than the limit.
        let output = child.stdout.take().map_or_else(|| Ok(Vec::new()), |stdout| read_limited(stdout, 0));
        let is_whole = child.wait().is_ok_and(|status| status.success());
        let unlisted = |error| RemoteError::new(format!("cannot read its list of files: {error}"));
        let output = output.map_err(unlisted)?;
        if !is_whole {
            return Err(unusable(self.store.folder())(io::Error::other("git cannot list its files")));
        }
        Listing::parse(&output).map_err(unlisted)
    }

    fn git(&self) -> Command {
        let mut command = git_program::command(self.store.folder(), Trust::Untrusted);
        command.arg("--git-dir=.").env("GIT_ALTERNATE_OBJECT_DIRECTORIES", &self.alternates);
        command
    }

    fn inside<'p>(&self, path: &'p Path) -> io::Result<&'p Path> {
        path.strip_prefix(&self.root).map_err(|_| io::ErrorKind::NotFound.into())
    }

    fn entry(&self, path: &Path) -> io::Result<&ListingEntry> {
        let inside = self.inside(path)?;
        let entry =
            inside.parent().zip(inside.file_name()).and_then(|(folder, name)| self.listing.folder(folder)?.get(name));
        entry.ok_or_else(|| io::ErrorKind::NotFound.into())
    }
}

impl Source for GitFiles {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        if self.root.starts_with(path) { Ok(Kind::Folder) } else { Ok(self.entry(path)?.kind) }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let id = &self.entry(path)?.id;
        let mut reader = match self.readers.take(&self.root) {
            Some(reader) => reader,
            None => Dialogue::start(self.git().args(["cat-file", "--batch"]))?,
        };
        let object = reader.object(id)?;
        self.readers.give_back(&self.root, reader);
        match object {
            Some(object) if is_blob(&object.content, id) => Ok(object.content),
            _ => Err(io::Error::other("the cache was damaged during this run")),
        }
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(os_string(&self.read(path)?).into())
    }

    /// As on disk, a submodule that is not checked out is an empty folder.
    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        if self.kind(path)? != Kind::Folder {
            return Err(io::ErrorKind::NotADirectory.into());
        }
        let entries = self.listing.folder(self.inside(path)?).into_iter().flatten();
        Ok(entries.map(|(name, entry)| (name.clone(), entry.kind)).collect())
    }
}
