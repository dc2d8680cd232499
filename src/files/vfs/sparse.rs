//! A file system of which only some folders are checked out.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, Source};

/// A GitRepository's `sparseCheckout`: the file system `whole`, limited to `folders` and their ancestors.
pub struct Sparse {
    pub whole: Arc<dyn Source>,
    pub folders: Vec<PathBuf>,
}

impl Sparse {
    fn holds(&self, path: &Path) -> bool {
        self.folders.iter().any(|folder| path.starts_with(folder) || folder.starts_with(path))
    }
}

impl Source for Sparse {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        let kind = self.whole.kind(path)?;
        let left_out = || io::Error::new(io::ErrorKind::NotFound, "the source's `sparseCheckout` leaves it out");
        if self.holds(path) { Ok(kind) } else { Err(left_out()) }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.whole.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.whole.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let mut entries = self.whole.list(path)?;
        entries.retain(|(name, _)| self.holds(&path.join(name)));
        Ok(entries)
    }

    fn shown(&self, path: &Path) -> PathBuf {
        self.whole.shown(path)
    }
}
