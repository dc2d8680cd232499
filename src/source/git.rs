//! A commit, served under the paths of its work tree. Only the folders that are asked for are read.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use foldhash::HashMap;

use super::git_objects::{GitObject, Repository};
use super::{Kind, Source};

pub struct Commit {
    repository: Arc<Repository>,
    id: String,
    folders: RwLock<HashMap<PathBuf, Arc<Folder>>>,
}

struct Folder {
    repository: Arc<Repository>,
    entries: BTreeMap<OsString, Entry>,
}

#[derive(Clone)]
struct Entry {
    kind: Kind,
    is_submodule: bool,
    id: String,
}

impl Commit {
    pub fn new(repository: Repository, id: String) -> Self {
        Self { repository: Arc::new(repository), id, folders: RwLock::default() }
    }

    fn folder(&self, path: &Path) -> io::Result<Arc<Folder>> {
        if let Some(known) = self.folders.read().unwrap_or_else(PoisonError::into_inner).get(path) {
            return Ok(known.clone());
        }
        let folder = if path == self.repository.work_tree {
            Folder::read(self.repository.clone(), &self.id)?
        } else {
            match self.entry(path)? {
                // As in the work tree, one that is not checked out is empty.
                (repository, Entry { is_submodule: true, .. }) if !path.join(".git").exists() => {
                    Folder { repository, entries: BTreeMap::new() }
                }
                (repository, Entry { is_submodule: true, id, .. }) => {
                    Folder::read(Arc::new(Repository::open(path, repository.is_offline)?), &id)?
                }
                (repository, Entry { kind: Kind::Folder, id, .. }) => Folder::read(repository, &id)?,
                _ => return Err(io::ErrorKind::NotADirectory.into()),
            }
        };
        let mut folders = self.folders.write().unwrap_or_else(PoisonError::into_inner);
        Ok(folders.entry(path.to_owned()).or_insert(Arc::new(folder)).clone())
    }

    fn entry(&self, path: &Path) -> io::Result<(Arc<Repository>, Entry)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
        let folder = self.folder(parent)?;
        Ok((folder.repository.clone(), folder.entries.get(name).ok_or(io::ErrorKind::NotFound)?.clone()))
    }
}

impl Source for Commit {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        if path == self.repository.work_tree { Ok(Kind::Folder) } else { Ok(self.entry(path)?.1.kind) }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (repository, entry) = self.entry(path)?;
        Ok(required(&repository, &entry.id)?.content)
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        Ok(os_string(&self.read(path)?).into())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        Ok(self.folder(path)?.entries.iter().map(|(name, entry)| (name.clone(), entry.kind)).collect())
    }
}

impl Folder {
    /// A tree is a run of `MODE NAME`, a NUL and a binary id.
    fn read(repository: Arc<Repository>, id: &str) -> io::Result<Self> {
        let tree = required(&repository, &format!("{id}^{{tree}}"))?;
        let damaged = || io::Error::other(format!("git's tree {} is damaged", tree.id));
        let (mut entries, mut rest) = (BTreeMap::new(), tree.content.as_slice());
        while !rest.is_empty() {
            let (head, tail) = split_at_byte(rest, 0).ok_or_else(damaged)?;
            let (mode, name) = split_at_byte(head, b' ').ok_or_else(damaged)?;
            let binary_id;
            (binary_id, rest) = tail.split_at_checked(tree.id.len() / 2).ok_or_else(damaged)?;
            if matches!(name, b"" | b"." | b"..") || name.contains(&b'/') {
                return Err(damaged());
            }
            let kind = match mode {
                b"40000" | b"040000" | b"160000" => Kind::Folder,
                b"120000" => Kind::Symlink,
                _ => Kind::File,
            };
            let mut id = String::with_capacity(tree.id.len());
            binary_id.iter().try_for_each(|byte| write!(id, "{byte:02x}")).map_err(io::Error::other)?;
            entries.insert(os_string(name), Entry { kind, is_submodule: mode == b"160000", id });
        }
        Ok(Self { repository, entries })
    }
}

fn required(repository: &Repository, name: &str) -> io::Result<GitObject> {
    repository.find(name)?.ok_or_else(|| io::Error::other(format!("git lacks the object {name}; fetch it")))
}

fn split_at_byte(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

#[cfg(unix)]
fn os_string(bytes: &[u8]) -> OsString {
    std::os::unix::ffi::OsStringExt::from_vec(bytes.to_vec())
}

#[cfg(not(unix))]
fn os_string(bytes: &[u8]) -> OsString {
    String::from_utf8_lossy(bytes).into_owned().into()
}
