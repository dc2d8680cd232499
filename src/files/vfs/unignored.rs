//! A file system whose folders do not list the files that git ignores, since no controller ever gets those files.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::{Kind, Source, git_status};

/// Only listings leave out ignored files. An ignored file can still be read by its path.
pub struct Unignored {
    disk: Arc<dyn Source>,
    work_tree: PathBuf,
    /// The folders that the user named as inputs. Their listings include ignored files.
    inputs: Vec<PathBuf>,
    /// Git is asked only once a folder is listed, which many runs never do.
    ignored: OnceLock<HashSet<PathBuf>>,
}

impl Unignored {
    pub fn new(disk: Arc<dyn Source>, work_tree: PathBuf, inputs: Vec<PathBuf>) -> Self {
        Self { disk, work_tree, inputs, ignored: OnceLock::new() }
    }
}

impl Source for Unignored {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        self.disk.kind(path)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.disk.read(path)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let mut entries = self.disk.list(path)?;
        if path.starts_with(&self.work_tree) && !self.inputs.iter().any(|input| path.starts_with(input)) {
            // Rendering does not need git. Where it is not installed, nothing is known to be ignored.
            let ask_git = || git_status::ignored_by_repository(&self.work_tree).into_iter().flatten().collect();
            let ignored = self.ignored.get_or_init(ask_git);
            entries.retain(|(name, _)| ignored.is_empty() || !ignored.contains(&path.join(name)));
        }
        Ok(entries)
    }
}
