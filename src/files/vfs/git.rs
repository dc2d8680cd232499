//! A commit, served under the paths of its work tree.

mod checkout;
mod listing;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashMap;
use sha2::Digest;

use self::checkout::Checkout;
use self::listing::Folder;
pub use self::listing::{Listing, ListingEntry};
use super::git_objects::{Repository, os_string};
use super::{Disk, Kind, Source};

/// The files of one revision as a checkout would write them, but read straight from git.
pub struct Commit {
    repository: Repository,
    id: String,
    /// The listing is read on first use, so that this runs in parallel with the rendering of the other side of a diff.
    contents: OnceLock<Result<Contents, String>>,
    /// Opened when the first file is read whose content on disk differs from the commit.
    checkout: OnceLock<Result<Checkout, String>>,
}

struct Contents {
    listing: Listing,
    /// The submodules by path. Each is opened on first use, and is `None` if it is not checked out.
    submodules: HashMap<PathBuf, OnceLock<Option<Commit>>>,
}

impl Commit {
    pub fn new(repository: Repository, id: String) -> Self {
        Self { repository, id, contents: OnceLock::new(), checkout: OnceLock::new() }
    }

    fn contents(&self) -> io::Result<&Contents> {
        let read = || {
            let listing = Listing::parse(&self.repository.list(&self.id)?)?;
            let paths = listing.submodules().map(|inside| self.repository.work_tree.join(inside));
            let submodules = paths.map(|path| (path, OnceLock::new())).collect();
            Ok(Contents { listing, submodules })
        };
        let contents = self.contents.get_or_init(|| read().map_err(|error: io::Error| error.to_string()));
        contents.as_ref().map_err(|message| io::Error::other(message.clone()))
    }

    /// The entries of a folder, and the commit that has them. As on disk, a submodule that is not checked out is empty.
    fn folder(&self, path: &Path) -> io::Result<(&Self, Option<&Folder>)> {
        let inside = path.strip_prefix(&self.repository.work_tree).map_err(|_| io::ErrorKind::NotFound)?;
        if let Some(folder) = self.contents()?.listing.folder(inside) {
            return Ok((self, Some(folder)));
        }
        let (holder, entry) = self.entry(path)?;
        if let Some(submodule) = holder.contents()?.submodules.get(path) {
            let open = || {
                if !path.join(".git").exists() {
                    return None;
                }
                Some(Self::new(Repository::open(path, holder.repository.network).ok()?, entry.id.clone()))
            };
            return submodule.get_or_init(open).as_ref().map_or(Ok((holder, None)), |commit| commit.folder(path));
        }
        match entry.kind {
            Kind::Folder if !std::ptr::eq(holder, self) => holder.folder(path),
            Kind::Folder => Ok((holder, None)),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    fn entry(&self, path: &Path) -> io::Result<(&Self, &ListingEntry)> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::NotFound)?;
        let (holder, folder) = self.folder(parent)?;
        Ok((holder, folder.and_then(|folder| folder.get(name)).ok_or(io::ErrorKind::NotFound)?))
    }
}

impl Source for Commit {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        if path == self.repository.work_tree { Ok(Kind::Folder) } else { Ok(self.entry(path)?.1.kind) }
    }

    /// Uses the file on disk if its hash shows that it is unchanged, as most files are. Reading and hashing a file
    /// takes a tenth of the time of asking git for it.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let (holder, ListingEntry { id, .. }) = self.entry(path)?;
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
        let (holder, ListingEntry { id, .. }) = self.entry(path)?;
        Ok(os_string(&holder.repository.blob(id)?).into())
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        Ok(self.folder(path)?.1.into_iter().flatten().map(|(name, entry)| (name.clone(), entry.kind)).collect())
    }
}

/// Whether `id` is the id of a blob with this content.
pub fn is_blob(content: &[u8], id: &str) -> bool {
    const SHA1_DIGITS: usize = 40;
    let header = format!("blob {}\0", content.len());
    id == match id.len() {
        SHA1_DIGITS => format!("{:x}", sha1::Sha1::new_with_prefix(header).chain_update(content).finalize()),
        _ => format!("{:x}", sha2::Sha256::new_with_prefix(header).chain_update(content).finalize()),
    }
}
