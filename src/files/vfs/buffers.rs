//! The unsaved texts of an editor, as a layer over another file system.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Kind, Source, read_limited};

/// Each buffer is a file, also one that was never saved, and so are the folders that lead to it.
pub struct Buffers {
    /// By their paths, which have no symlink in them.
    pub texts: BTreeMap<PathBuf, Arc<String>>,
    pub below: Arc<dyn Source>,
}

impl Buffers {
    /// The way from `folder` to each buffer below it.
    fn inside<'a>(&'a self, folder: &'a Path) -> impl Iterator<Item = &'a Path> {
        self.texts.range(folder.to_owned()..).map_while(move |(path, _)| path.strip_prefix(folder).ok())
    }
}

impl Source for Buffers {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        match self.below.kind(path) {
            Err(_) if self.texts.contains_key(path) => Ok(Kind::File),
            Err(_) if self.inside(path).next().is_some() => Ok(Kind::Folder),
            kind => kind,
        }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.texts.get(path) {
            Some(text) => read_limited(text.as_bytes(), text.len() as u64),
            None => self.below.read(path),
        }
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.below.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let mut entries = match self.below.list(path) {
            Err(_) if self.inside(path).next().is_some() => Vec::new(),
            entries => entries?,
        };
        for way in self.inside(path) {
            let mut names = way.iter();
            if let Some(name) = names.next()
                && entries.iter().all(|(known, _)| known != name)
            {
                entries.push((name.to_owned(), if names.next().is_some() { Kind::Folder } else { Kind::File }));
            }
        }
        Ok(entries)
    }
}
