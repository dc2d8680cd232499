//! A folder of the cache, under the name of what was fetched into it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use super::{Disk, Kind, Source, paths};

/// The disk, with `label` in place of `root` in messages.
pub struct Labelled {
    pub root: PathBuf,
    pub label: String,
}

impl Source for Labelled {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Disk.kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        Disk.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        Disk.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        Disk.list(path)
    }

    fn shown(&self, path: &Path) -> PathBuf {
        paths::labelled(&self.label, &self.root, path)
    }
}
