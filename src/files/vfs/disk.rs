//! The real file system.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::{Kind, Source, describe};
use crate::base::diag::{self, Diagnostic};
use crate::base::limits;

/// The files as they are now on disk. `Disk` has no state, and confining paths to a root is left to `Tree`.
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

    /// A file that some users may not read is read at once, so that it fails whether or not it is needed.
    #[cfg(unix)]
    fn size_if_read_can_wait(&self, path: &Path) -> Option<usize> {
        use std::os::unix::fs::PermissionsExt;
        const READABLE_BY_ALL: u32 = 0o444;
        let metadata = fs::symlink_metadata(path).ok()?;
        let can_wait = metadata.is_file() && metadata.permissions().mode() & READABLE_BY_ALL == READABLE_BY_ALL;
        if can_wait { metadata.len().try_into().ok() } else { None }
    }
}

/// The current working directory, as an absolute path with no symlink in it.
pub fn current_folder() -> diag::Result<PathBuf> {
    let unusable = |error| Diagnostic::general(format!("cannot use the current folder: {}", describe(&error)));
    dunce::canonicalize(".").map_err(unusable)
}

/// The content of a pipe or a device, which can be read only once. `None` if `path` names a file, a folder or nothing.
pub fn read_if_stream(path: &Path) -> Option<io::Result<Vec<u8>>> {
    if path == Path::new("-") {
        return Some(read_limited(io::stdin().lock(), 0));
    }
    // `/dev/stdin` may lead to a regular file, and yet its content may be gone for a second reader.
    let is_stream = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
        || path.starts_with("/dev") && !path.is_dir();
    is_stream.then(|| fs::File::open(path).and_then(|file| read_limited(file, 0)))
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
