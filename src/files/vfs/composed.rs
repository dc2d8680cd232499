//! A file system that is put together from parts of other file systems. Nothing is written to disk, and each file keeps
//! its origin.

use std::ffi::OsString;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use foldhash::HashMap;

use super::{Kind, Source, Tree, archive, paths, read_limited};
use crate::base::limits;

const MOST_ENTRIES: usize = 1_000_000;
/// The memory that a file or folder takes, without its path and content.
const ENTRY_BYTES: usize = 768;

/// Files that were copied or unpacked to `root`, on top of a backdrop of other files.
pub struct Composed {
    pub root: PathBuf,
    backdrop: Backdrop,
    entries: HashMap<PathBuf, Entry>,
    /// The entries that are copies of what a symlink leads to, each with that symlink as it is shown.
    pub symlinks: HashMap<PathBuf, PathBuf>,
    /// The memory of all entries that were added, also of those that a later one has replaced.
    size: usize,
}

enum Backdrop {
    /// No other files. A path that has no origin is shown under this label.
    Empty(String),
    Files(Arc<dyn Source>),
}

enum Entry {
    Folder { names: Vec<OsString>, origin: Option<PathBuf> },
    File { content: Content, origin: PathBuf },
    Unfetched(Unfetched),
}

/// Where the bytes of a file are.
pub enum Content {
    In(Arc<Tree>, PathBuf),
    Bytes(Vec<u8>),
}

/// The error for every path in a folder whose files were not fetched. It holds the reason, and advice on what to do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unfetched {
    pub reason: String,
    pub help: Option<String>,
}

impl fmt::Display for Unfetched {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Unfetched {}

impl Composed {
    pub fn empty(label: String) -> Self {
        Self::new(Path::new(MAIN_SEPARATOR_STR).join("artifact"), Backdrop::Empty(label))
    }

    pub fn over(source: Arc<dyn Source>, root: PathBuf) -> Self {
        Self::new(root, Backdrop::Files(source))
    }

    fn new(root: PathBuf, backdrop: Backdrop) -> Self {
        let entries = HashMap::from_iter([(root.clone(), Entry::Folder { names: Vec::new(), origin: None })]);
        Self { root, backdrop, entries, symlinks: HashMap::default(), size: 0 }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    fn grow(&mut self, path: &Path, content_bytes: usize) {
        self.size += ENTRY_BYTES + 2 * path.as_os_str().len() + content_bytes;
    }

    /// Adds a folder. A folder that is filled from several origins keeps the first origin.
    pub fn add_folder(&mut self, path: &Path, from: Option<PathBuf>) -> io::Result<()> {
        self.grow(path, 0);
        self.ensure_folder(path, from)
    }

    fn ensure_folder(&mut self, path: &Path, from: Option<PathBuf>) -> io::Result<()> {
        match self.entries.get_mut(path) {
            Some(Entry::Folder { origin, .. }) => *origin = origin.take().or(from),
            Some(_) => return Err(self.clash(path, "is a file, where a folder is needed")),
            None => self.add(path, Entry::Folder { names: Vec::new(), origin: from })?,
        }
        Ok(())
    }

    /// Adds a file, replacing any earlier file at `path`.
    pub fn add_file(&mut self, path: &Path, content: Content, origin: PathBuf) -> io::Result<()> {
        self.grow(path, if let Content::Bytes(bytes) = &content { bytes.len() } else { 0 });
        self.symlinks.remove(path);
        match self.entries.get_mut(path) {
            Some(file @ Entry::File { .. }) => *file = Entry::File { content, origin },
            Some(_) => return Err(self.clash(path, "is a folder, where a file is to go")),
            None => self.add(path, Entry::File { content, origin })?,
        }
        Ok(())
    }

    /// Adds a folder whose files were not fetched. `path` must not exist yet.
    pub fn add_unfetched(&mut self, path: &Path, unfetched: Unfetched) -> io::Result<()> {
        self.add(path, Entry::Unfetched(unfetched))
    }

    /// Unpacks a gzipped tar archive, which is shown as `origin`, into `folder`.
    pub fn add_archive(&mut self, folder: &Path, bytes: &[u8], origin: &Path) -> io::Result<()> {
        for archive::Member { path, content } in archive::unpack(bytes)? {
            match content {
                Some(bytes) => self.add_file(&paths::join(folder, &path), Content::Bytes(bytes), origin.join(&path))?,
                None => self.add_folder(&paths::join(folder, &path), None)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, entry: Entry) -> io::Result<()> {
        let (parent, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidFilename)?;
        if self.entries.len() >= MOST_ENTRIES || path.iter().count() > 2 * limits::NESTING {
            return Err(io::Error::other("the artifact has too many files, or nests them too deeply"));
        }
        self.ensure_folder(parent, None)?;
        if let Some(Entry::Folder { names, .. }) = self.entries.get_mut(parent) {
            names.push(name.to_owned());
        }
        self.entries.insert(path.to_owned(), entry);
        Ok(())
    }

    fn clash(&self, path: &Path, problem: &str) -> io::Error {
        io::Error::other(format!("`{}` {problem}", paths::relative(&self.root, path)))
    }

    fn backdrop(&self) -> io::Result<&dyn Source> {
        match &self.backdrop {
            Backdrop::Files(source) => Ok(source.as_ref()),
            Backdrop::Empty(_) => Err(io::ErrorKind::NotFound.into()),
        }
    }
}

impl Source for Composed {
    fn kind(&self, path: &Path) -> io::Result<Kind> {
        match self.entries.get(path) {
            Some(Entry::File { .. }) => Ok(Kind::File),
            Some(_) => Ok(Kind::Folder),
            None => match path.parent().and_then(|parent| self.entries.get(parent)) {
                Some(Entry::Unfetched(unfetched)) => Err(io::Error::other(unfetched.clone())),
                _ => self.backdrop()?.kind(path),
            },
        }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        match self.entries.get(path) {
            Some(Entry::File { content: Content::In(tree, path), .. }) => tree.read_file(path),
            Some(Entry::File { content: Content::Bytes(bytes), .. }) => read_limited(&bytes[..], bytes.len() as u64),
            _ => self.backdrop()?.read(path),
        }
    }

    fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.backdrop()?.read_link(path)
    }

    fn list(&self, path: &Path) -> io::Result<Vec<(OsString, Kind)>> {
        let behind = self.backdrop().and_then(|source| source.list(path));
        match self.entries.get(path) {
            Some(Entry::Folder { names, .. }) => {
                let mut entries = behind.unwrap_or_default();
                entries.retain(|(name, _)| !self.entries.contains_key(&path.join(name)));
                for name in names {
                    entries.push((name.clone(), self.kind(&path.join(name))?));
                }
                Ok(entries)
            }
            Some(Entry::Unfetched(unfetched)) => Err(io::Error::other(unfetched.clone())),
            _ => behind,
        }
    }

    fn shown(&self, path: &Path) -> PathBuf {
        match (self.entries.get(path), &self.backdrop) {
            (Some(Entry::File { origin, .. } | Entry::Folder { origin: Some(origin), .. }), _) => origin.clone(),
            (_, Backdrop::Files(source)) => source.shown(path),
            (_, Backdrop::Empty(label)) => paths::labelled(label, &self.root, path),
        }
    }
}
