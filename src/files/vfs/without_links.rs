//! A file system with some symlinks removed, to imitate Flux's artifacts, which hold no symlinks.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, Source};

/// The file system `whole`, without the symlinks that are among `paths`.
pub struct WithoutLinks {
    pub whole: Arc<dyn Source>,
    pub paths: Arc<BTreeSet<PathBuf>>,
}

impl Source for WithoutLinks {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        match self.whole.kind(path)? {
            Kind::Symlink if self.paths.contains(path) => {
                Err(io::Error::new(io::ErrorKind::NotFound, "it is a symlink, which Flux leaves out of the source"))
            }
            kind => Ok(kind),
        }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.whole.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.whole.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let mut entries = self.whole.list(path)?;
        entries.retain(|(name, kind)| *kind != Kind::Symlink || !self.paths.contains(&path.join(name)));
        Ok(entries)
    }

    fn shown(&self, path: &Path) -> PathBuf {
        self.whole.shown(path)
    }
}
