//! Fetched files, under the name of what they were fetched from.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, Source, paths};

/// `files`, with `label` in place of `root` in messages.
pub struct Labelled {
    pub files: Arc<dyn Source>,
    pub root: PathBuf,
    pub label: String,
}

impl Source for Labelled {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.files.kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.files.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.files.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        self.files.list(path)
    }

    fn shown(&self, path: &Path) -> PathBuf {
        paths::labelled(&self.label, &self.root, path)
    }
}
