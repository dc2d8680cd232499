//! Which files the build of a folder would load, without building it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;

use super::by_file::ByFile;
use super::scan::{RawUnit, Scan};
use crate::base::cache::Cache;
use crate::base::diag::{Files, Span};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::{Kind, Tree, paths};

/// A file or folder that a build loads.
#[derive(Clone)]
pub enum Entry {
    File(PathBuf),
    Folder(PathBuf),
}

/// Follows `resources`, `bases` and `components`, and Flux's listing of a folder that has no kustomization.
pub struct Reach<'a> {
    tree: &'a Tree,
    files: &'a Files,
    entries: Cache<PathBuf, Arc<[Entry]>>,
    /// The units that each file defines.
    pub units: ByFile<'a, &'a RawUnit>,
}

impl<'a> Reach<'a> {
    pub fn new(scan: &'a Scan) -> Self {
        let units = scan.units.iter().map(|unit| (unit.file.as_path(), unit)).collect();
        Self { tree: scan.tree, files: scan.files, entries: Cache::default(), units }
    }

    /// The files and folders that `folder` leads to, itself included.
    pub fn of(&self, folder: &Path) -> HashSet<PathBuf> {
        let mut reached = HashSet::default();
        self.extend(&mut reached, folder);
        reached
    }

    /// Adds what `folder` leads to to `reached`, and returns the files that were not in `reached` before.
    pub fn extend(&self, reached: &mut HashSet<PathBuf>, folder: &Path) -> Vec<PathBuf> {
        let (mut new_files, mut pending) = (Vec::new(), vec![Entry::Folder(folder.to_owned())]);
        while let Some(entry) = pending.pop() {
            match entry {
                Entry::File(path) if reached.insert(path.clone()) => new_files.push(path),
                Entry::Folder(path) if reached.insert(path.clone()) => {
                    pending.extend(self.entries(&path).iter().cloned())
                }
                _ => {}
            }
        }
        new_files
    }

    /// What `folder` itself lists.
    pub fn entries(&self, folder: &Path) -> Arc<[Entry]> {
        let key = folder.to_owned();
        self.entries.get(&key).unwrap_or_else(|| self.entries.insert(key, self.read(folder).into()))
    }

    fn read(&self, folder: &Path) -> Vec<Entry> {
        let kustomization =
            FILE_NAMES.iter().find_map(|name| self.tree.read_text(&folder.join(name), Span::NONE, self.files).ok());
        let Some(source) = kustomization else {
            let entry = |(path, kind): (PathBuf, Kind)| match kind {
                Kind::Folder => Some(Entry::Folder(path)),
                _ => paths::is_yaml(&path).then_some(Entry::File(path)),
            };
            return self.tree.list(folder).unwrap_or_default().into_iter().filter_map(entry).collect();
        };
        let Ok(document) = yaml::parse_first(&source.text, source.start, Dialect::Config) else { return Vec::new() };
        let listed =
            ["resources", "bases", "components"].into_iter().filter_map(|key| document.get(key)).flat_map(Node::items);
        let found = listed.filter_map(|name| self.tree.resolve(&paths::join(folder, name.text())).ok());
        found.map(|found| if found.is_folder { Entry::Folder(found.path) } else { Entry::File(found.path) }).collect()
    }
}
