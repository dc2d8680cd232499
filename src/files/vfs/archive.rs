//! Reads a gzipped tar archive into memory.

use std::io::{self, Read};
use std::path::{Component, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::base::limits;

const UNPACKED_BYTES: usize = 512 << 20;

/// A file or folder of an archive.
pub struct Member {
    /// Relative, with no `..` in it.
    pub path: PathBuf,
    /// `None` for a folder.
    pub content: Option<Vec<u8>>,
}

/// Links and devices are passed over, as in Flux.
pub fn unpack(bytes: &[u8]) -> io::Result<Vec<Member>> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(bytes).take(UNPACKED_BYTES as u64));
    let members = archive.entries().and_then(|entries| entries.filter_map(|entry| read(entry).transpose()).collect());
    if archive.into_inner().limit() == 0 {
        return Err(io::Error::other(format!("it grows past the limit of {} MiB", limits::in_mib(UNPACKED_BYTES))));
    }
    members
}

fn read(entry: io::Result<tar::Entry<impl Read>>) -> io::Result<Option<Member>> {
    let mut entry = entry?;
    let kind = entry.header().entry_type();
    if !kind.is_file() && !kind.is_dir() {
        return Ok(None);
    }
    let path: PathBuf = entry.path()?.components().filter(|part| *part != Component::CurDir).collect();
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(io::Error::other(format!("its entry {path:?} leads out of it")));
    }
    if path.iter().count() > limits::NESTING {
        return Err(io::Error::other(format!("its folders are nested past the limit of {} levels", limits::NESTING)));
    }
    let mut content = Vec::new();
    entry.read_to_end(&mut content)?;
    Ok(Some(Member { path, content: kind.is_file().then_some(content) }))
}
