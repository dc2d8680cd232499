//! Measures the cache, and drops what has not been used.
//!
//! `UNITIZE_CACHE_DIR` may name a folder that holds other things too. So only names that the cache itself would give
//! are ever counted or removed.

use std::fs::{self, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use walkdir::WalkDir;

use super::digest::is_hexadecimal;
use super::{ANSWERS, BLOBS, Cache, Digest, NAME_DIGITS, REPOSITORIES, packs, replace, unusable};
use crate::files::remote::RemoteError;

const HOUR: Duration = Duration::from_secs(60 * 60);
const DAY: Duration = HOUR.saturating_mul(24);
const UNUSED_LIFETIME: Duration = DAY.saturating_mul(30);
const STAMP: &str = "pruned";

/// The bytes that each part of the cache takes.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    /// Charts, manifests and layers that have a digest.
    pub blobs: u64,
    /// Indexes, files and lists of tags.
    pub answers: u64,
    pub repositories: u64,
}

impl Usage {
    pub fn total(self) -> u64 {
        self.blobs + self.answers + self.repositories
    }
}

/// What pruning did.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pruning {
    pub freed_bytes: u64,
    /// The repositories that were left alone, because another run is reading them.
    pub repositories_in_use: usize,
}

/// A file or folder of the cache, with all that is in it.
struct Entry {
    path: PathBuf,
    bytes: u64,
    last_used: SystemTime,
}

impl Entry {
    fn measure(path: PathBuf) -> Self {
        let (mut bytes, mut last_used) = (0, SystemTime::UNIX_EPOCH);
        // Other runs may be changing the cache, so files that vanish are skipped.
        for metadata in WalkDir::new(&path).into_iter().flatten().filter_map(|entry| entry.metadata().ok()) {
            if !metadata.is_dir() {
                bytes += metadata.len();
                last_used = last_used.max(metadata.modified().unwrap_or(last_used));
            }
        }
        Self { path, bytes, last_used }
    }

    fn remove(&self, pruning: &mut Pruning) -> Result<(), RemoteError> {
        let removal = if self.path.is_dir() { fs::remove_dir_all(&self.path) } else { fs::remove_file(&self.path) };
        match removal {
            Ok(()) => pruning.freed_bytes += self.bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => return Err(unusable(&self.path)(error)),
        }
        Ok(())
    }
}

impl Cache {
    pub fn usage(&self) -> Usage {
        let bytes = |part| entries(&self.root.join(part), is_own_name).map(|entry| entry.bytes).sum();
        Usage { blobs: bytes(BLOBS), answers: bytes(ANSWERS), repositories: bytes(REPOSITORIES) }
    }

    /// Drops the entries that were not used in the last `age`.
    pub fn prune(&self, age: Duration) -> Result<Pruning, RemoteError> {
        let cutoff = SystemTime::now().checked_sub(age).unwrap_or(SystemTime::UNIX_EPOCH);
        self.remove_where(|entry| entry.last_used <= cutoff)
    }

    pub fn clear(&self) -> Result<Pruning, RemoteError> {
        self.remove_where(|_| true)
    }

    /// Prunes at most once a day. Ages are counted back from the previous pruning. Otherwise the first run after a long
    /// break would drop the very entries that it is about to use.
    pub(in crate::files::remote) fn prune_daily(&self) {
        let stamp = self.root.join(STAMP);
        let since_last = fs::metadata(&stamp).and_then(|stamp| stamp.modified()).ok().map(|time| time.elapsed());
        // Upkeep is no reason for a run to fail, so its errors are dropped.
        match since_last {
            Some(Ok(since_last)) if since_last < DAY => {}
            Some(Ok(since_last)) => {
                replace(&stamp, &[]).and_then(|()| self.prune(since_last + UNUSED_LIFETIME)).ok();
            }
            _ => drop(replace(&stamp, &[])),
        }
    }

    /// A run reads a file of the cache in one go, so only repositories need a lock.
    fn remove_where(&self, is_unwanted: impl Fn(&Entry) -> bool) -> Result<Pruning, RemoteError> {
        let mut pruning = Pruning::default();
        for folder in [BLOBS, ANSWERS].map(|part| self.root.join(part)) {
            // A recent temporary file is still being written.
            let leftovers = entries(&folder, is_temporary_name)
                .filter(|entry| entry.last_used.elapsed().is_ok_and(|age| age > HOUR));
            for entry in entries(&folder, is_own_name).filter(&is_unwanted).chain(leftovers) {
                entry.remove(&mut pruning)?;
            }
        }
        for repository in entries(&self.root.join(REPOSITORIES), is_own_name) {
            let lock = packs::open_lock(&repository.path).map_err(unusable(&repository.path))?;
            if matches!(lock.try_lock(), Err(TryLockError::WouldBlock)) {
                pruning.repositories_in_use += 1;
            } else if is_unwanted(&repository) {
                repository.remove(&mut pruning)?;
                fs::remove_file(packs::lock_path(&repository.path)).ok();
            } else {
                for pack in entries(&repository.path.join(packs::PACKS), |_| true).filter(&is_unwanted) {
                    pack.remove(&mut pruning)?;
                }
            }
        }
        Ok(pruning)
    }
}

fn entries(folder: &Path, has_fitting_name: fn(&str) -> bool) -> impl Iterator<Item = Entry> + use<> {
    let listed = fs::read_dir(folder).into_iter().flatten().flatten();
    let fitting = listed.filter(move |entry| entry.file_name().to_str().is_some_and(has_fitting_name));
    fitting.map(|entry| Entry::measure(entry.path()))
}

fn is_own_name(name: &str) -> bool {
    is_hexadecimal(name, NAME_DIGITS) || Digest::parse(&name.replacen('-', ":", 1)).is_ok()
}

/// The names that `tempfile` gives.
fn is_temporary_name(name: &str) -> bool {
    name.strip_prefix(".tmp").is_some_and(|random| random.len() == 6)
}
