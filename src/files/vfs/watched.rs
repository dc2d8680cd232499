//! The real file system, with a record of each path that was accessed.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;
use std::{fs, io};

use foldhash::HashMap;

use super::{Disk, Kind, Source};

/// The disk for `--watch`: it can tell whether anything that a run looked at has changed since.
#[derive(Default)]
pub struct Watched(Mutex<HashMap<(PathBuf, Interest), Option<Stamp>>>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Interest {
    /// Only the path's presence matters, as for an ancestor of a file, whose other contents may change all the time.
    Presence,
    Content,
}

#[derive(PartialEq)]
struct Stamp {
    kind: fs::FileType,
    content: Option<(u64, Option<SystemTime>)>,
}

fn stamp(path: &Path, interest: Interest) -> Option<Stamp> {
    let metadata = fs::symlink_metadata(path).ok()?;
    let content = (interest == Interest::Content).then(|| (metadata.len(), metadata.modified().ok()));
    Some(Stamp { kind: metadata.file_type(), content })
}

impl Watched {
    /// Call this before reading, so that a save during the read is not missed.
    fn note(&self, path: &Path, interest: Interest) {
        let stamp = stamp(path, interest);
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry((path.to_owned(), interest)).or_insert(stamp);
    }

    pub fn watch(&self, path: &Path) {
        self.note(path, Interest::Content);
    }

    /// Whether any recorded access might now give a different result.
    pub fn has_changed(&self) -> bool {
        let seen = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        seen.iter().any(|((path, interest), known)| stamp(path, *interest) != *known)
    }
}

impl Source for Watched {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.note(path, Interest::Presence);
        Disk.kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.watch(path);
        Disk.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.watch(path);
        Disk.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.watch(path);
        Disk.list(path)
    }
}
