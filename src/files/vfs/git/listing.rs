//! The files and folders of a git tree, as `git ls-tree` prints them.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use foldhash::HashMap;

use crate::files::vfs::Kind;
use crate::files::vfs::git_objects::os_string;

/// The entries of each folder that has any, by its path as git spells it.
#[derive(Default)]
pub struct Listing(HashMap<Vec<u8>, Folder>);

pub type Folder = HashMap<OsString, ListingEntry>;

pub struct ListingEntry {
    pub kind: Kind,
    pub id: String,
    /// A submodule counts as a folder, and its id is that of a commit.
    pub is_submodule: bool,
}

impl Listing {
    /// The command whose output `parse` reads. The id of a commit or tree follows it.
    pub const ARGUMENTS: [&str; 5] = ["ls-tree", "-r", "-t", "-z", "--full-tree"];

    /// Each record is `MODE TYPE ID`, a tab and a path.
    pub fn parse(output: &[u8]) -> io::Result<Self> {
        let damaged = || io::Error::other("git's tree is damaged");
        let mut folders = HashMap::<_, Folder>::from_iter([(Vec::new(), Folder::default())]);
        for record in output.split(|byte| *byte == 0).filter(|record| !record.is_empty()) {
            let (head, path) = record.split_at(memchr::memchr(b'\t', record).ok_or_else(damaged)?);
            let (head, path) = (str::from_utf8(head).map_err(|_| damaged())?, &path[1..]);
            let (folder, name) =
                memchr::memrchr(b'/', path).map_or((&[][..], path), |at| (&path[..at], &path[at + 1..]));
            if matches!(name, b"" | b"." | b"..") {
                return Err(damaged());
            }
            let mode = head.split(' ').next().unwrap_or_default();
            let kind = match mode {
                "040000" | "160000" => Kind::Folder,
                "120000" => Kind::Symlink,
                _ => Kind::File,
            };
            let id = head.rsplit(' ').next().unwrap_or_default().to_owned();
            let entry = ListingEntry { kind, id, is_submodule: mode == "160000" };
            folders.entry(folder.to_vec()).or_default().insert(os_string(name), entry);
        }
        Ok(Self(folders))
    }

    /// `path` is relative to the top of the tree.
    pub fn folder(&self, path: &Path) -> Option<&Folder> {
        let names: Vec<_> = path.iter().map(|name| name.as_encoded_bytes()).collect();
        self.0.get(&names.join(&b'/'))
    }

    /// The paths of the submodules, relative to the top of the tree.
    pub(super) fn submodules(&self) -> impl Iterator<Item = PathBuf> {
        self.0.iter().flat_map(|(folder, entries)| {
            let submodules = entries.iter().filter(|(_, entry)| entry.is_submodule);
            submodules.map(move |(name, _)| Path::new(&os_string(folder)).join(name))
        })
    }
}
