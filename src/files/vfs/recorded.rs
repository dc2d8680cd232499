//! A file system that remembers which files were read through it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashSet;

use super::{Kind, Source};

/// One side of a diff. What is read through [`Source::for_scanning`] does not count.
pub struct Recorded {
    inner: Arc<dyn Source>,
    read: Mutex<HashSet<PathBuf>>,
}

impl Recorded {
    pub fn new(inner: Arc<dyn Source>) -> Self {
        Self { inner, read: Mutex::default() }
    }

    pub fn has_read(&self, path: &Path) -> bool {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).contains(path)
    }

    fn note(&self, path: &Path) {
        self.read.lock().unwrap_or_else(PoisonError::into_inner).insert(path.to_owned());
    }
}

impl Source for Recorded {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.inner.kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.note(path);
        self.inner.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.note(path);
        self.inner.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.inner.list(path)
    }

    fn for_scanning(&self) -> Option<Arc<dyn Source>> {
        Some(self.inner.clone())
    }
}
