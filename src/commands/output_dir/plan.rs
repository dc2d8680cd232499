//! Compares a folder with a layout. Nothing here writes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use super::generated::Records;
use super::index::{self, Index};
use super::layout::{KUSTOMIZATION, SHARED};
use super::{Layout, failure};
use crate::base::diag::{Diagnostic, Result};
use crate::base::threads::prelude::*;

/// What is wrong with one file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Missing,
    Outdated,
    /// Written earlier, and no longer rendered.
    Obsolete,
}

/// What has to change for a folder to match a layout. `--check` prints it, and a render carries it out.
pub struct Plan<'a> {
    pub(super) folder: &'a Path,
    pub(super) layout: &'a Layout<'a>,
    /// The faults by path. The index file is not among them.
    pub(super) faults: BTreeMap<String, Fault>,
    pub(super) index_fault: Option<Fault>,
    /// What earlier runs are known to have written.
    pub(super) owned: BTreeSet<String>,
    /// The folders that earlier runs made or were about to make.
    pub(super) old_folders: BTreeSet<String>,
    pub(super) old_records: Records,
    pub(super) old_cluster: Option<String>,
    /// The stored index lists exactly the files of the layout. Its records of generated values may still differ.
    lists_all_files: bool,
}

enum Found {
    Nothing,
    File,
    /// A folder, a symlink or a device, or a path that leads through anything but a folder.
    Obstacle,
}

impl<'a> Plan<'a> {
    /// Fails if a file that is not ours is in the way.
    pub fn new(folder: &'a Path, layout: &'a Layout<'a>) -> Result<Self, Vec<Diagnostic>> {
        if fs::metadata(folder).is_ok_and(|metadata| !metadata.is_dir()) {
            return Err(Diagnostic::general(format!("`{}` is not a folder", folder.display())).into());
        }
        let stored = match look(folder, index::FILE_NAME)? {
            Found::Nothing => None,
            Found::File => Some(Index::parse(&read(folder, index::FILE_NAME)?, &folder.join(index::FILE_NAME))?),
            Found::Obstacle => return Err(in_the_way(folder, index::FILE_NAME).into()),
        };
        let mut plan = Self {
            folder,
            layout,
            faults: BTreeMap::new(),
            index_fault: None,
            owned: BTreeSet::new(),
            old_folders: BTreeSet::new(),
            old_records: Records::new(),
            old_cluster: None,
            lists_all_files: false,
        };
        plan.index_fault = match stored {
            None => Some(Fault::Missing),
            Some(stored) => {
                let is_outdated = stored != plan.final_index();
                let fault = if layout.files.is_empty() {
                    Some(Fault::Obsolete)
                } else {
                    is_outdated.then_some(Fault::Outdated)
                };
                plan.take_over(stored)?;
                fault
            }
        };
        let judged: Vec<_> = spread(&layout.files).map(|(path, text)| (path, plan.judge(path, text))).collect();
        let mut errors = Vec::new();
        for (path, verdict) in judged {
            match verdict {
                Ok(fault) => plan.faults.extend(fault.map(|fault| (path.clone(), fault))),
                Err(error) => errors.push(error),
            }
        }
        for path in plan.owned.iter().filter(|path| !layout.files.contains_key(*path)) {
            if matches!(look(folder, path)?, Found::File) {
                plan.faults.insert(path.clone(), Fault::Obsolete);
            }
        }
        if errors.is_empty() { Ok(plan) } else { Err(errors) }
    }

    fn take_over(&mut self, Index { cluster, files, pending, generated, .. }: Index) -> Result<()> {
        self.old_cluster = cluster;
        self.lists_all_files = pending.is_empty() && files.iter().eq(self.layout.files.keys());
        self.old_records = generated;
        let folders = files.iter().chain(pending.keys()).filter_map(|path| path.split_once('/'));
        self.old_folders = folders.map(|(folder, _)| folder.to_owned()).collect();
        self.owned = files;
        for (path, digest) in pending {
            if matches!(look(self.folder, &path)?, Found::File) && index::digest(&read(self.folder, &path)?) == digest {
                self.owned.insert(path);
            }
        }
        Ok(())
    }

    fn judge(&self, path: &str, text: &str) -> Result<Option<Fault>> {
        match look(self.folder, path)? {
            Found::Nothing => Ok(Some(Fault::Missing)),
            Found::File if read(self.folder, path)? == text.as_bytes() => Ok(None),
            Found::File if self.owned.contains(path) => Ok(Some(Fault::Outdated)),
            _ => Err(in_the_way(self.folder, path)),
        }
    }

    pub(super) fn final_index(&self) -> Index {
        Index::new(self.layout.files.keys().cloned().collect(), BTreeMap::new(), self.layout.records.clone())
            .for_cluster(self.layout.cluster.clone())
    }

    /// Whether the folder has exactly the files of the layout. A run may still add records to an older index.
    pub fn is_up_to_date(&self) -> bool {
        self.lists_all_files && self.faults.is_empty()
    }

    /// The folders of the units that the run would remove.
    pub fn dropped_units(&self) -> impl Iterator<Item = &str> {
        let obsolete = self.faults.iter().filter(|(_, fault)| **fault == Fault::Obsolete);
        let lists = obsolete.filter_map(|(path, _)| path.split_once('/')).filter(|(_, file)| *file == KUSTOMIZATION);
        lists.map(|(folder, _)| folder).filter(|folder| *folder != SHARED)
    }

    /// Each file that a run would touch, the index included.
    pub fn faults(&self) -> impl Iterator<Item = (&str, Fault)> {
        let index = self.index_fault.map(|fault| (index::FILE_NAME, fault));
        index.into_iter().chain(self.faults.iter().map(|(path, fault)| (path.as_str(), *fault)))
    }
}

/// `None` unless `path` is a file that can be read. A plan reports whatever else is there.
pub(super) fn read_if_file(folder: &Path, path: &str) -> Option<Vec<u8>> {
    if matches!(look(folder, path), Ok(Found::File)) { read(folder, path).ok() } else { None }
}

/// Follows no symlink below `folder`.
fn look(folder: &Path, path: &str) -> Result<Found> {
    if let Some((parent, _)) = path.split_once('/')
        && file_type(&folder.join(parent))?.is_some_and(|found| !found.is_dir())
    {
        return Ok(Found::Obstacle);
    }
    Ok(match file_type(&folder.join(path))? {
        None => Found::Nothing,
        Some(found) if found.is_file() => Found::File,
        Some(_) => Found::Obstacle,
    })
}

fn file_type(path: &Path) -> Result<Option<fs::FileType>> {
    match fs::symlink_metadata(path) {
        Ok(metadata) => Ok(Some(metadata.file_type())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => Err(failure("read", path, &error)),
    }
}

fn read(folder: &Path, path: &str) -> Result<Vec<u8>> {
    let path = folder.join(path);
    fs::read(&path).map_err(|error| failure("read", &path, &error))
}

fn in_the_way(folder: &Path, path: &str) -> Diagnostic {
    let is_no_folder = |parent: &&str| !fs::symlink_metadata(folder.join(parent)).is_ok_and(|found| found.is_dir());
    let culprit = path.split_once('/').map(|(parent, _)| parent).filter(is_no_folder).unwrap_or(path);
    Diagnostic::general(format!("`{}` is in the way, and unitize did not write it", folder.join(culprit).display()))
        .with_help("move it, or render into another folder; nothing was changed")
}
