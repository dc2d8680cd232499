//! The cached objects of one git repository.
//!
//! They are kept in git's packs, which never change and which several commits share. Each pack has an object folder of
//! its own, so git can be shown just those packs that have been verified.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use data_encoding::HEXLOWER;
use ring::digest::{Context, SHA256};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::{create_private, make_way, replace, touch, unusable};
use crate::files::remote::RemoteError;

pub(super) const PACKS: &str = "packs";
const WORKSPACES: &str = "work";
/// Git makes its packs read-only, so a file of this name beside them records the time of their last use.
const USED: &str = "used";
/// A pack and its index.
const EXTENSIONS: [&str; 2] = ["pack", "idx"];
const HEAD: &[u8] = b"ref: refs/heads/none\n";

/// The SHA-256 of a pack and its index.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PackId(String);

/// A repository's folder in the cache. The folder is not pruned until this value is dropped.
pub struct PackStore {
    folder: PathBuf,
    /// `None` in a read-only cache, and on a file system without locks.
    _in_use: Option<File>,
}

impl PackStore {
    pub(super) fn open(folder: PathBuf) -> Result<Self, RemoteError> {
        let store = Self { _in_use: share(&folder).ok(), folder };
        // With `objects`, `refs` and `HEAD`, git takes the folder for a bare repository that has no objects of its own.
        for name in ["objects", "refs"] {
            create_private(&store.folder.join(name)).map_err(unusable(&store.folder))?;
        }
        let head = store.folder.join("HEAD");
        if fs::read(&head).ok().as_deref() != Some(HEAD) {
            replace(&head, &[HEAD])?;
        }
        Ok(store)
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// An empty folder to fetch in.
    pub fn workspace(&self) -> Result<TempDir, RemoteError> {
        let parent = self.folder.join(WORKSPACES);
        create_private(&parent).and_then(|()| tempfile::tempdir_in(&parent)).map_err(unusable(&parent))
    }

    /// The object folder of a pack, relative to [`Self::folder`].
    pub fn object_folder(pack: &PackId) -> PathBuf {
        Path::new(PACKS).join(&pack.0)
    }

    /// Whether the pack exists and is undamaged. Calling this also marks the pack as used.
    pub fn has(&self, pack: &PackId) -> bool {
        touch(&self.folder.join(Self::object_folder(pack)).join(USED));
        identify(&self.pack_file(pack)).is_ok_and(|actual| actual == *pack)
    }

    pub fn size_of(&self, pack: &PackId) -> u64 {
        fs::metadata(self.pack_file(pack)).map_or(0, |metadata| metadata.len())
    }

    /// Moves a `.pack` file and its index into the store.
    pub fn adopt(&self, file: &Path) -> Result<PackId, RemoteError> {
        let adopt = || {
            let pack = identify(file)?;
            for extension in EXTENSIONS {
                let target = self.pack_file(&pack).with_extension(extension);
                make_way(&target)?;
                fs::rename(file.with_extension(extension), target)?;
            }
            Ok(pack)
        };
        let pack = adopt().map_err(unusable(&self.folder))?;
        replace(&self.folder.join(Self::object_folder(&pack)).join(USED), &[])?;
        Ok(pack)
    }

    fn pack_file(&self, pack: &PackId) -> PathBuf {
        self.folder.join(Self::object_folder(pack)).join("pack/pack.pack")
    }
}

fn identify(pack_file: &Path) -> io::Result<PackId> {
    let mut context = Context::new(&SHA256);
    for extension in EXTENSIONS {
        let mut reader = BufReader::with_capacity(1 << 16, File::open(pack_file.with_extension(extension))?);
        while !reader.fill_buf()?.is_empty() {
            context.update(reader.buffer());
            reader.consume(reader.buffer().len());
        }
    }
    Ok(PackId(HEXLOWER.encode(context.finish().as_ref())))
}

pub(super) fn lock_path(repository: &Path) -> PathBuf {
    repository.with_extension("lock")
}

pub(super) fn open_lock(repository: &Path) -> io::Result<File> {
    create_private(repository.parent().unwrap_or(repository))?;
    File::options().create(true).truncate(false).read(true).write(true).open(lock_path(repository))
}

/// Takes a shared lock on a repository. The system releases the lock of a run that is killed.
fn share(repository: &Path) -> io::Result<File> {
    loop {
        let lock = open_lock(repository)?;
        if lock.try_lock().is_ok() {
            // No other run holds the lock, so any workspace was left by a run that was killed.
            fs::remove_dir_all(repository.join(WORKSPACES)).ok();
            lock.unlock()?;
        }
        lock.lock_shared()?;
        // A run that pruned the repository in the meantime has removed the lock's file with it.
        if lock_path(repository).exists() {
            return Ok(lock);
        }
    }
}
