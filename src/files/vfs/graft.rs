//! A file system in which one folder is replaced by another version of it.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, Source};

/// The old side of a diff: `host`, but with one folder taken from `donor`.
#[derive(Clone)]
pub struct Graft {
    pub host: Arc<dyn Source>,
    /// The folder of `host` that is replaced.
    pub at: PathBuf,
    pub donor: Arc<dyn Source>,
    /// The folder of `donor` that replaces it.
    pub from: PathBuf,
    /// The files and folders below `at` that still come from `host`.
    pub kept: Vec<PathBuf>,
}

impl Graft {
    fn route(&self, path: &Path) -> (&dyn Source, PathBuf) {
        // `.git` marks the default root, which must be the same in both versions.
        let is_kept = path.ends_with(".git") || self.kept.iter().any(|kept| path.starts_with(kept));
        match path.strip_prefix(&self.at) {
            Ok(inside) if !is_kept => {
                (self.donor.as_ref(), self.from.components().chain(inside.components()).collect())
            }
            _ => (self.host.as_ref(), path.to_owned()),
        }
    }
}

impl Source for Graft {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        let (source, routed) = self.route(path);
        let leads_to_kept = || self.kept.iter().any(|kept| kept.starts_with(path));
        source.kind(&routed).or_else(|error| if leads_to_kept() { self.host.kind(path) } else { Err(error) })
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (source, routed) = self.route(path);
        source.read(&routed)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        let (source, routed) = self.route(path);
        let target = source.read_link(&routed).or_else(|_| self.host.read_link(path))?;
        Ok(target.strip_prefix(&self.from).map_or_else(|_| target.clone(), |inside| self.at.join(inside)))
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let (source, routed) = self.route(path);
        source.list(&routed)
    }
}
