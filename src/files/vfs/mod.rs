//! Reading files: from a folder, a git revision or a composition of others, confined to a root.

mod archive;
mod buffers;
mod common;
mod composed;
mod deferred;
mod disk;
mod git;
mod git_objects;
pub mod git_program;
mod git_remotes;
pub mod git_status;
mod graft;
mod ignore_pattern;
mod ignore_rules;
mod labelled;
pub mod paths;
mod recorded;
mod sparse;
mod symlinks;
mod text;
mod tree;
mod unignored;
mod watched;
mod without_links;

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use buffers::Buffers;
pub use common::Common;
pub use composed::{Composed, Content, Unfetched};
pub use deferred::Deferred;
pub use disk::{Disk, current_folder, read_if_stream, read_limited};
pub use git::{Commit, Listing, ListingEntry, is_blob};
pub use git_objects::{Dialogue, Repository, is_ignored_by_git, os_string};
pub use git_remotes::{WorkTree, repository_key};
pub use graft::Graft;
pub use ignore_rules::Ignore;
pub use labelled::Labelled;
pub use recorded::Recorded;
pub use sparse::Sparse;
pub use text::{SourceText, describe};
pub use tree::{PathError, Resolved, Tree};
pub use unignored::Unignored;
pub use watched::Watched;
pub use without_links::WithoutLinks;

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
    Symlink,
    /// A FIFO, socket or device.
    Special,
}

/// Whether a run may fetch what it lacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Network {
    #[default]
    Online,
    Offline,
}

/// A file system. Paths are absolute, and only their last part may be a symlink, which is not followed.
pub trait Source: Send + Sync {
    fn kind(&self, path: &Path) -> io::Result<Kind>;
    fn read(&self, path: &Path) -> io::Result<Vec<u8>>;
    fn read_link(&self, path: &Path) -> io::Result<PathBuf>;
    /// A folder's entries, in any order.
    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>>;

    /// The size of a file, if reading it can wait until it is needed. A file system that records its reads has no such
    /// files, since it must see all that a result may depend on.
    fn size_if_read_can_wait(&self, _path: &Path) -> Option<usize> {
        None
    }

    /// What messages call a path: its place in the repository, or else a label, which is relative.
    fn shown(&self, path: &Path) -> PathBuf {
        path.to_owned()
    }

    /// If this file system records its reads, returns the same files without the recording. A search through all files
    /// uses that view, because a file that was only searched does not count as examined.
    fn for_scanning(&self) -> Option<Arc<dyn Source>> {
        None
    }
}

/// The top folder of the git work tree that `path` is in.
pub fn work_tree_around<'a>(path: &'a Path, source: &dyn Source) -> Option<&'a Path> {
    path.ancestors().find(|folder| source.kind(&folder.join(".git")).is_ok())
}
