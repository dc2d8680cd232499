//! The cache folder.
//!
//! ```text
//! blobs/ALGORITHM-DIGITS     a chart, manifest or layer, named by its digest
//! http/KEY                   a server's last answer: a file, a list of tags, or the commit of a ref
//! git/URL/packs/DIGITS/      one pack of a repository's objects, named by its digest
//! git/URL.lock               shared by the runs that read the repository, so that it is not pruned under them
//! pruned                     its modification time is that of the last automatic pruning
//! ```
//!
//! `KEY` and `URL` are hashes. Every entry is held against a digest when it is read, and one that is damaged counts as
//! missing. Entries appear by a rename, so a kill leaves nothing half-written. An entry's modification time is the time
//! of its last use.

mod digest;
mod packs;
mod upkeep;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use data_encoding::HEXLOWER;
use ring::digest::{Context, SHA256};
use tempfile::{NamedTempFile, TempDir};

use super::{RemoteError, credentials};
pub(super) use digest::Digest;
pub(super) use packs::{PackId, PackStore};
pub use upkeep::Pruning;

const BLOBS: &str = "blobs";
const ANSWERS: &str = "http";
const REPOSITORIES: &str = "git";
/// Goes into every hashed name. Entries of another format are thus never found, and are pruned in time.
const FORMAT: &str = "2";
const NAME_DIGITS: usize = 32;
const CHECKSUM_DIGITS: usize = 64;

pub struct Cache {
    root: PathBuf,
    /// A temporary cache for one run, used where the user has no writable cache folder, as in many containers.
    _temporary: Option<TempDir>,
}

/// What a server said when it was last asked.
pub(super) enum Answer {
    Body(Vec<u8>),
    Absent,
}

/// The file of an answer is a checksum, one of these two marks, and the body.
const BODY_MARK: u8 = b'\n';
const ABSENCE_MARK: u8 = b'!';

impl Cache {
    pub fn from_environment() -> Result<Self, RemoteError> {
        if let Some(chosen) = std::env::var_os("UNITIZE_CACHE_DIR").filter(|value| !value.is_empty()) {
            return Self::open(Path::new(&chosen));
        }
        if let Some(cache) = dirs::cache_dir().and_then(|folder| Self::open(&folder.join("unitize")).ok()) {
            return Ok(cache);
        }
        let temporary = tempfile::tempdir().map_err(unusable(&std::env::temp_dir()))?;
        let root = Self::open(temporary.path())?.root;
        Ok(Self { root, _temporary: Some(temporary) })
    }

    pub(super) fn open(folder: &Path) -> Result<Self, RemoteError> {
        let root = create_private(folder).and_then(|()| dunce::canonicalize(folder)).map_err(unusable(folder))?;
        Ok(Self { root, _temporary: None })
    }

    pub fn folder(&self) -> &Path {
        &self.root
    }

    pub(super) fn blob(&self, digest: &Digest) -> Option<Vec<u8>> {
        read_and_touch(&self.blob_path(digest)).filter(|bytes| digest.verify(bytes).is_ok())
    }

    /// The caller has verified that `bytes` have this digest.
    pub(super) fn keep_blob(&self, digest: &Digest, bytes: &[u8]) -> Result<(), RemoteError> {
        replace(&self.blob_path(digest), &[bytes])
    }

    fn blob_path(&self, digest: &Digest) -> PathBuf {
        self.root.join(BLOBS).join(digest.to_string().replace(':', "-"))
    }

    pub(super) fn answer(&self, key: &str) -> Option<Answer> {
        let name = hashed_name(key);
        let content = read_and_touch(&self.root.join(ANSWERS).join(&name))?;
        let (recorded, rest) = content.split_at_checked(CHECKSUM_DIGITS)?;
        let (mark, body) = rest.split_first()?;
        if recorded != checksum(&name, *mark, body).as_bytes() {
            return None;
        }
        Some(if *mark == ABSENCE_MARK { Answer::Absent } else { Answer::Body(body.to_vec()) })
    }

    pub(super) fn body(&self, key: &str) -> Option<Vec<u8>> {
        match self.answer(key)? {
            Answer::Body(body) => Some(body),
            Answer::Absent => None,
        }
    }

    pub(super) fn keep_body(&self, key: &str, body: &[u8]) -> Result<(), RemoteError> {
        self.keep_answer(key, BODY_MARK, body)
    }

    pub(super) fn keep_absence(&self, key: &str) -> Result<(), RemoteError> {
        self.keep_answer(key, ABSENCE_MARK, &[])
    }

    fn keep_answer(&self, key: &str, mark: u8, body: &[u8]) -> Result<(), RemoteError> {
        let name = hashed_name(key);
        replace(&self.root.join(ANSWERS).join(&name), &[checksum(&name, mark, body).as_bytes(), &[mark], body])
    }

    /// The objects of the git repository at `url`.
    pub(super) fn packs(&self, url: &str) -> Result<PackStore, RemoteError> {
        PackStore::open(self.root.join(REPOSITORIES).join(hashed_name(url)))
    }
}

/// The checksum of an entry. It covers the file's name, so that one entry cannot pass for another.
fn checksum(name: &str, mark: u8, body: &[u8]) -> String {
    let mut context = Context::new(&SHA256);
    for part in [name.as_bytes(), &[mark], body] {
        context.update(part);
    }
    HEXLOWER.encode(context.finish().as_ref())
}

/// A login in the key is left out of the hash, so that a renewed token finds the same entries.
fn hashed_name(key: &str) -> String {
    let key = credentials::without_userinfo(key, credentials::userinfo(key));
    Digest::sha256(format!("{FORMAT} {key}").as_bytes()).digits()[..NAME_DIGITS].to_owned()
}

/// An entry that cannot be read is as good as missing.
fn read_and_touch(path: &Path) -> Option<Vec<u8>> {
    let bytes = fs::read(path).ok()?;
    touch(path);
    Some(bytes)
}

/// A read-only cache can still be used, so a failure is ignored.
fn touch(path: &Path) {
    File::options().write(true).open(path).and_then(|file| file.set_modified(SystemTime::now())).ok();
}

fn replace(path: &Path, parts: &[&[u8]]) -> Result<(), RemoteError> {
    let write = || {
        let mut file = NamedTempFile::new_in(make_way(path)?)?;
        for part in parts {
            file.write_all(part)?;
        }
        file.persist(path)?;
        Ok(())
    };
    write().map_err(unusable(path))
}

/// Prepares for a file to be renamed to `path`, and returns the folder that it will be in.
fn make_way(path: &Path) -> io::Result<&Path> {
    if path.is_dir() {
        fs::remove_dir_all(path)?;
    }
    let folder = path.parent().unwrap_or(path);
    create_private(folder)?;
    Ok(folder)
}

/// The cache holds copies of private repositories, so other users are kept out.
fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub(super) fn unusable(path: &Path) -> impl FnOnce(io::Error) -> RemoteError {
    move |error| {
        RemoteError::new(format!("cannot use the cache at {}: {error}", path.display()))
            .with_help("run `unitize cache --clear`, or set UNITIZE_CACHE_DIR to a writable folder")
    }
}
