//! The cache folder. Entries appear by a rename, so a reader needs no lock and a kill leaves nothing half-written.
//!
//! ```text
//! git/REPOSITORY/COMMIT/     the files of a commit, without `.git`
//! git/REPOSITORY/REF.commit  where the ref last pointed
//! git/REPOSITORY/REF.lock    held while fetching into REF.work/
//! http/URL                   the last body, list of tags, or manifest of a tag
//! blobs/ALGORITHM-DIGITS     a manifest or layer, by its digest
//! ```
//!
//! `REPOSITORY`, `REF` and `URL` are hashes.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tempfile::{NamedTempFile, TempDir};

use super::repo_url::is_commit_id;
use super::{RemoteError, RepoUrl, credentials};

/// The root of the cache, which hands out the place for each repository and file.
pub(super) struct Cache {
    root: PathBuf,
    /// Stands in for one run where the user has no writable cache folder, as in many containers.
    _temporary: Option<TempDir>,
}

impl Cache {
    pub(super) fn from_environment() -> Result<Self, RemoteError> {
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

    pub(super) fn repository(&self, url: &RepoUrl) -> RepositorySlot {
        let folder = self.root.join("git").join(hash(&format!("{} {}", url.wants_submodules(), url.anonymous_url())));
        RepositorySlot {
            pointer: folder.join(hash(url.reference())).with_extension("commit"),
            pinned: url.is_pinned().then(|| url.reference().to_ascii_lowercase()),
            folder,
        }
    }

    /// `digest` is well-formed.
    pub(super) fn blob(&self, digest: &str) -> FileSlot {
        let folder = self.root.join("blobs");
        FileSlot { path: folder.join(digest.replace(':', "-")), folder }
    }

    pub(super) fn file(&self, url: &str) -> FileSlot {
        let folder = self.root.join("http");
        FileSlot { path: folder.join(hash(&credentials::without_userinfo(url, credentials::userinfo(url)))), folder }
    }
}

/// The place of one ref of one repository.
pub(super) struct RepositorySlot {
    folder: PathBuf,
    pointer: PathBuf,
    pinned: Option<String>,
}

/// An empty folder to fetch in, and the sole right to fetch this ref.
pub(super) struct Workspace {
    // Fields drop in order: the folder goes before the lock does.
    pub(super) folder: TempDir,
    _lock: File,
}

impl RepositorySlot {
    pub(super) fn tree(&self, commit: &str) -> Option<PathBuf> {
        Some(self.folder.join(commit)).filter(|tree| is_commit_id(commit) && tree.is_dir())
    }

    /// The files that the ref led to when it was last fetched.
    pub(super) fn last_tree(&self) -> Option<PathBuf> {
        let pinned = self.pinned.as_ref().and_then(|commit| self.tree(commit));
        pinned.or_else(|| self.tree(&fs::read_to_string(&self.pointer).ok()?))
    }

    /// Waits for other runs that fetch this ref. The system releases the lock of a run that is killed.
    pub(super) fn lock(&self) -> Result<Workspace, RemoteError> {
        let lock = || {
            create_private(&self.folder)?;
            let lock = File::create(self.pointer.with_extension("lock"))?;
            let work = self.pointer.with_extension("work");
            // Without locks, as on some network file systems, work is only repeated and leftovers stay.
            if lock.lock().is_ok() {
                fs::remove_dir_all(&work).ok();
            }
            create_private(&work)?;
            // The name is new each time, because the git of a killed run may still be writing.
            Ok(Workspace { folder: tempfile::tempdir_in(work)?, _lock: lock })
        };
        lock().map_err(unusable(&self.folder))
    }

    /// Moves finished files into place.
    pub(super) fn publish(&self, commit: &str, files: &Path) -> Result<PathBuf, RemoteError> {
        let tree = self.folder.join(commit);
        match fs::rename(files, &tree) {
            // A run that came to the same commit by another ref may have been first.
            Err(error) if !tree.is_dir() => Err(unusable(&tree)(error)),
            _ => Ok(tree),
        }
    }

    pub(super) fn point_to(&self, commit: &str) -> Result<(), RemoteError> {
        replace(&self.folder, &self.pointer, commit.as_bytes())
    }
}

/// The place of one downloaded file.
pub(super) struct FileSlot {
    folder: PathBuf,
    path: PathBuf,
}

impl FileSlot {
    pub(super) fn read(&self) -> Result<Option<Vec<u8>>, RemoteError> {
        match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            result => result.map(Some).map_err(unusable(&self.path)),
        }
    }

    pub(super) fn write(&self, body: &[u8]) -> Result<(), RemoteError> {
        replace(&self.folder, &self.path, body)
    }
}

fn replace(folder: &Path, path: &Path, content: &[u8]) -> Result<(), RemoteError> {
    let write = || {
        create_private(folder)?;
        let mut file = NamedTempFile::new_in(folder)?;
        file.write_all(content)?;
        file.persist(path)?;
        Ok(())
    };
    write().map_err(unusable(path))
}

/// The cache holds copies of private repositories, so other users are kept out.
fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

fn hash(text: &str) -> String {
    Sha256::digest(text)[..16].iter().map(|byte| format!("{byte:02x}")).collect()
}

pub(super) fn unusable(path: &Path) -> impl FnOnce(io::Error) -> RemoteError {
    move |error| {
        RemoteError::new(format!("cannot use the cache at {}: {error}", path.display()))
            .with_help("set UNITIZE_CACHE_DIR to a writable folder")
    }
}
