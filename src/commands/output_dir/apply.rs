//! Carries out a plan, in such an order that the next run can repair the folder wherever this run stops.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::index::{self, Index};
use super::{Fault, Plan, failure};
use crate::base::diag::{Diagnostic, Result};

const STAGE: &str = ".unitize-stage";

/// Makes the folder, and keeps other runs out of it until the result is dropped.
pub fn lock(folder: &Path) -> Result<Option<File>> {
    fs::create_dir_all(folder).map_err(|error| failure("make the folder", folder, &error))?;
    // Windows and some network disks cannot lock a folder.
    Ok(File::open(folder).ok().filter(|handle| handle.lock().is_ok()))
}

pub fn apply(plan: &Plan) -> Result<()> {
    let stage = Stage { folder: plan.folder.join(STAGE) };
    stage.clear()?;
    if plan.faults().next().is_none() {
        return Ok(());
    }
    let outcome = stage.open().and_then(|()| commit(plan, &stage));
    let cleared = stage.clear();
    outcome.and(cleared)?;
    if plan.index_fault == Some(Fault::Obsolete) {
        let index = plan.folder.join(index::FILE_NAME);
        fs::remove_file(&index).map_err(|error| failure("remove", &index, &error))?;
        // This fails, as it should, if the folder holds anything of the user's.
        fs::remove_dir(plan.folder).ok();
    }
    Ok(())
}

fn commit(plan: &Plan, stage: &Stage) -> Result<()> {
    let with = |wanted: Fault| plan.faults.iter().filter(move |(_, fault)| **fault == wanted).map(|(path, _)| path);
    let content = |path: &String| plan.layout.files[path].as_bytes();
    // A new file is listed in the index before it appears, and an old file is dropped from the index only once it is
    // gone.
    let pending = with(Fault::Missing).map(|path| (path.clone(), index::digest(content(path))));
    let claim = Index::new(plan.owned.clone(), pending.collect(), plan.old_records.clone());
    let cluster = plan.layout.cluster.clone().or_else(|| plan.old_cluster.clone());
    let claim = plan.index_fault.map(|_| claim.for_cluster(cluster).text());
    let final_index = plan.index_fault.map(|_| plan.final_index().text());
    // New files are written first, so that a kustomization never names a file that is not there yet.
    let files = with(Fault::Missing).chain(with(Fault::Outdated)).map(|path| (path.as_str(), content(path)));
    let writes: Vec<_> = claim.iter().map(|text| (index::FILE_NAME, text.as_bytes())).chain(files).collect();

    // All bytes reach the disk before anything is replaced, so a full disk changes nothing.
    let staged = |number: usize, (path, bytes): (&str, &[u8])| stage.add(number, plan.folder.join(path), bytes);
    let moves: Vec<_> = writes.iter().enumerate().map(|(at, write)| staged(at, *write)).collect::<Result<_>>()?;
    let last = final_index.map(|text| staged(moves.len(), (index::FILE_NAME, text.as_bytes()))).transpose()?;

    moves.iter().try_for_each(Move::make)?;
    for path in with(Fault::Obsolete).map(|path| plan.folder.join(path)) {
        fs::remove_file(&path).map_err(|error| failure("remove", &path, &error))?;
    }
    for folder in plan.old_folders.iter().map(|folder| plan.folder.join(folder)) {
        // This fails, as it should, while the folder holds anything.
        if fs::symlink_metadata(&folder).is_ok_and(|metadata| metadata.is_dir()) {
            fs::remove_dir(folder).ok();
        }
    }
    last.iter().try_for_each(Move::make)
}

/// A folder of numbered files that wait to be moved into place.
struct Stage {
    folder: PathBuf,
}

struct Move {
    from: PathBuf,
    to: PathBuf,
}

impl Stage {
    fn open(&self) -> Result<()> {
        fs::create_dir_all(&self.folder).map_err(|error| failure("make the folder", &self.folder, &error))
    }

    fn add(&self, number: usize, to: PathBuf, bytes: &[u8]) -> Result<Move> {
        let from = self.folder.join(number.to_string());
        let write = || -> io::Result<()> {
            let mut file = File::create_new(&from)?;
            // An existing file keeps its permissions, since someone may have restricted who can read a Secret.
            fs::metadata(&to).map_or(Ok(()), |existing| file.set_permissions(existing.permissions()))?;
            file.write_all(bytes)
        };
        write().map_err(|error| failure("write", &to, &error))?;
        Ok(Move { from, to })
    }

    /// Removes the staging folder, including any files that a killed run left there.
    fn clear(&self) -> Result<()> {
        match fs::symlink_metadata(&self.folder) {
            Err(_) => return Ok(()),
            Ok(metadata) if metadata.is_dir() => {}
            Ok(_) => return Err(Diagnostic::general(format!("`{}` is in the way", self.folder.display()))),
        }
        let remove = |entry: io::Result<fs::DirEntry>| {
            let entry = entry?;
            let is_ours = entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
            if is_ours { fs::remove_file(entry.path()) } else { Ok(()) }
        };
        let emptied = fs::read_dir(&self.folder).and_then(|mut entries| entries.try_for_each(remove));
        fs::remove_dir(&self.folder).ok();
        emptied.map_err(|error| failure("clear", &self.folder, &error))
    }
}

impl Move {
    fn make(&self) -> Result<()> {
        let rename = || fs::rename(&self.from, &self.to);
        let moved = rename().or_else(|_| self.to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| rename()));
        moved.map_err(|error| failure("write", &self.to, &error))
    }
}
