//! A commit, served under the paths of its work tree.

mod checkout;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashMap;
use sha2::Digest;

use self::checkout::Checkout;
use super::git_objects::{Repository, os_string};
use super::{Disk, Kind, Source};

/// The files of one revision as a checkout would write them, but read straight from git.
pub struct Commit {
    repository: Repository,
    id: String,
    /// By path below the work tree, as git spells it. Read at first use, beside the rendering of the other side.
    folders: OnceLock<Result<HashMap<Vec<u8>, Folder>, String>>,
    /// Opened for the first file that is not on disk as it is in the commit.
    checkout: OnceLock<Result<Checkout, String>>,
}

type Folder = HashMap<OsString, Entry>;

struct Entry {
    kind: Kind,
    id: String,
    /// For a submodule: its commit, once it is asked for. `None` inside if it is not checked out.
    submodule: Option<OnceLock<Option<Box<Commit>>>>,
}

impl Commit {
    pub fn new(repository: Repository, id: String) -> Self {
        Self { repository, id, folders: OnceLock::new(), checkout: OnceLock::new() }
    }

    /// Each record is `MODE TYPE ID`, a tab and a path.
    fn read_folders(&self) -> io::Result<HashMap<Vec<u8>, Folder>> {
        let mut folders = HashMap::<_, Folder>::from_iter([(Vec::new(), Folder::default())]);
        for record in self.repository.list(&self.id)?.split(|byte| *byte == 0).filter(|record| !record.is_empty()) {
            let damaged = || io::Error::other(format!("git's commit {} is damaged", self.id));
            let (head, path) = record.split_at(memchr::memchr(b'\t', record).ok_or_else(damaged)?);
            let (head, path) = (str::from_utf8(head).map_err(|_| damaged())?, &path[1..]);
            let (folder, name) =
                memchr::memrchr(b'/', path).map_or((&[][..], path), |at| (&path[..at], &path[at + 1..]));
            if matches!(name, b"" | b"." | b"..") {
                return Err(damaged());
            }
            let (kind, submodule) = match head.split(' ').next() {
                Some("040000") => (Kind::Folder, None),
                Some("160000") => (Kind::Folder, Some(OnceLock::new())),
                Some("120000") => (Kind::Symlink, None),
                _ => (Kind::File, None),
            };
            let id = head.rsplit(' ').next().unwrap_or_default().to_owned();
            folders.entry(folder.to_vec()).or_default().insert(os_string(name), Entry { kind, id, submodule });
        }
        Ok(folders)
    }

    /// The entries of a folder, and the commit that has them. As on disk, a submodule that is not checked out is empty.
    fn folder(&self, path: &Path) -> io::Result<(&Self, Option<&Folder>)> {
        let folders = self.folders.get_or_init(|| self.read_folders().map_err(|error| error.to_string()));
        let folders = folders.as_ref().map_err(|message| io::Error::other(message.clone()))?;
        let inside = path.strip_prefix(&self.repository.work_tree).map_err(|_| io::ErrorKind::NotFound)?;
        let names: Vec<_> = inside.iter().map(|name| name.as_encoded_bytes()).collect();
        if let Some(folder) = folders.get(&names.join(&b'/')) {
            return Ok((self, Some(folder)));
        }
        match self.entry(path)? {
            (holder, Entry { submodule: Some(submodule), id, .. }) => {
                let open = || {
                    if path.join(".git").exists() {
                        Repository::open(path, holder.repository.network).ok()
                    } else {
                        None
                    }
                };
                let commit = submodule.get_or_init(|| Some(Box::new(Self::new(open()?, id.clone()))));
                commit.as_ref().map_or(Ok((holder, None)), |commit| commit.folder(path))
            }
            (holder, Entry { kind: Kind::Folder, .. }) if !std::ptr::eq(holder, self) => holder.folder(path),
            (holder, Entry { kind: Kind::Folder, .. }) => Ok((holder, None)),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    fn entry(&self, path: &Path) -> io::Result<(&Self, &Entry)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
        let (holder, folder) = self.folder(parent)?;
        Ok((holder, folder.and_then(|folder| folder.get(name)).ok_or(io::ErrorKind::NotFound)?))
    }
}

impl Source for Commit {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        if path == self.repository.work_tree { Ok(Kind::Folder) } else { Ok(self.entry(path)?.1.kind) }
    }

    /// Most files are unchanged, and reading and hashing one takes a tenth of the time of asking git for it.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (holder, Entry { id, .. }) = self.entry(path)?;
        let on_disk = Disk.kind(path).ok().filter(|kind| *kind == Kind::File).and_then(|_| Disk.read(path).ok());
        match on_disk {
            Some(content) if is_blob(&content, id) => Ok(content),
            _ => {
                let repository = &holder.repository;
                let checkout =
                    holder.checkout.get_or_init(|| Checkout::open(repository).map_err(|error| error.to_string()));
                let checkout = checkout.as_ref().map_err(|message| io::Error::other(message.clone()))?;
                checkout.convert(repository, path.strip_prefix(&repository.work_tree).unwrap_or(path), id, on_disk)
            }
        }
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        let (holder, Entry { id, .. }) = self.entry(path)?;
        Ok(os_string(&holder.repository.blob(id)?).into())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        Ok(self.folder(path)?.1.into_iter().flatten().map(|(name, entry)| (name.clone(), entry.kind)).collect())
    }
}

fn is_blob(content: &[u8], id: &str) -> bool {
    const SHA1_DIGITS: usize = 40;
    let header = format!("blob {}\0", content.len());
    id == match id.len() {
        SHA1_DIGITS => format!("{:x}", sha1::Sha1::new_with_prefix(header).chain_update(content).finalize()),
        _ => format!("{:x}", sha2::Sha256::new_with_prefix(header).chain_update(content).finalize()),
    }
}
