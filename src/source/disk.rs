//! The real file system.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Kind, Source};
use crate::limits;

/// The files as they are now. It has no state, and confines nothing: that is the work of a `Tree`.
pub struct Disk;

impl Source for Disk {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        Ok(kind_of(fs::symlink_metadata(path)?.file_type()))
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let file = fs::File::open(path)?;
        let size = file.metadata()?.len();
        read_limited(file, size)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        fs::read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let describe = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            Ok((entry.file_name(), kind_of(entry.file_type()?)))
        };
        fs::read_dir(path)?.map(describe).collect()
    }
}

fn kind_of(kind: fs::FileType) -> Kind {
    match kind {
        _ if kind.is_file() => Kind::File,
        _ if kind.is_dir() => Kind::Folder,
        _ if kind.is_symlink() => Kind::Symlink,
        _ => Kind::Special,
    }
}

/// Reads to the end, but refuses more than the limit on a file's size.
pub fn read_limited(reader: impl Read, expected_bytes: u64) -> io::Result<Vec<u8>> {
    let too_large = || io::Error::other(format!("it is over the limit of {} MiB", limits::in_mib(limits::FILE_BYTES)));
    if expected_bytes > limits::FILE_BYTES as u64 {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(expected_bytes as usize + 1);
    reader.take(limits::FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limits::FILE_BYTES { Err(too_large()) } else { Ok(bytes) }
}
