//! A file that has been found and measured, and is read only if somebody needs it.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Kind, Source};

pub struct Deferred {
    pub(super) source: Arc<dyn Source>,
    /// A resolved path.
    pub(super) path: PathBuf,
    pub(super) size: usize,
}

impl Deferred {
    pub fn size(&self) -> usize {
        self.size
    }

    /// The caller has checked the file's place and size, so a file that is now a symlink or has another size is refused.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        let changed = || io::Error::other("it changed during the run");
        if self.source.kind(&self.path)? != Kind::File {
            return Err(changed());
        }
        let bytes = self.source.read(&self.path)?;
        if bytes.len() == self.size { Ok(bytes) } else { Err(changed()) }
    }
}
