//! The whole work of `--output-dir`. Each cluster has a folder, and all folders are checked before any is changed.

use std::fs;
use std::path::{Path, PathBuf};

use super::index::{self, Index};
use super::plaintext::{self, Plaintext};
use super::{Fault, Layout, Plan, apply, losses};
use crate::base::diag::{Code, Diagnostic, Span};
use crate::render::{Project, Rendering};

/// What to do with an output folder that is stale.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Write(Plaintext),
    Check,
}

/// What was found in one folder. In [`Mode::Write`], the faults have already been fixed.
pub struct FolderReport {
    pub folder: PathBuf,
    /// By path below the folder.
    pub faults: Vec<(String, Fault)>,
    /// The folder had exactly the right files. Its index may still have lacked a record.
    pub was_up_to_date: bool,
}

/// The folders that a rendering makes.
pub struct Folders<'a> {
    project: &'a Project,
    rendering: &'a Rendering,
    layouts: Vec<(PathBuf, Layout<'a>)>,
    pub warnings: Vec<Diagnostic>,
}

impl<'a> Folders<'a> {
    /// Each discovered cluster gets its own folder below `top`. If exactly one cluster is named, it gets `top` itself.
    pub fn new(top: &Path, project: &'a Project, rendering: &'a Rendering) -> Self {
        let mut folders = Self { project, rendering, layouts: Vec::new(), warnings: Vec::new() };
        let named = project.request.input.clusters.as_ref();
        for cluster in &project.clusters {
            let units: Vec<_> =
                rendering.selected().filter(|rendered| rendered.unit.key.cluster.name == *cluster).collect();
            let folder =
                if named.is_some_and(|named| named.len() != 1) { top.join(cluster.as_str()) } else { top.to_owned() };
            let mut layout = Layout::of(&units);
            layout.cluster = named.map(|_| cluster.to_string());
            layout.keep_generated(&folder);
            folders.warnings.append(&mut layout.warnings);
            folders.layouts.push((folder, layout));
        }
        if named.is_some_and(Vec::is_empty) && project.request.selection.is_everything() {
            folders.add_clusters_that_are_gone(top);
        }
        folders
    }

    /// A cluster that is gone gets an empty layout, so that all its files are obsolete.
    fn add_clusters_that_are_gone(&mut self, top: &Path) {
        let subfolders = fs::read_dir(top).into_iter().flatten().flatten();
        let subfolders = subfolders.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        let mut others: Vec<_> = subfolders.map(|entry| entry.path()).collect();
        others.retain(|folder| !self.layouts.iter().any(|(known, _)| known == folder));
        others.sort();
        let knows_all_clusters = !self.rendering.warnings.iter().any(|warning| warning.code == Code::ClusterLeftOut);
        for folder in others {
            let path = folder.join(index::FILE_NAME);
            let Some(index) = fs::read(&path).ok().and_then(|bytes| Index::parse(&bytes, &path).ok()) else { continue };
            // Any other folder may be the output of another command.
            if knows_all_clusters && index.cluster.is_some_and(|name| folder.ends_with(name)) {
                self.layouts.push((folder, Layout::default()));
            } else {
                let message = format!("`{}` has rendered files that are of no cluster of this run", folder.display());
                self.warnings
                    .push(Diagnostic::warning(Span::NONE, message).with_help("if their cluster is gone, delete it"));
            }
        }
    }

    pub fn bring_up_to_date(&self, mode: Mode) -> Result<Vec<FolderReport>, Vec<Diagnostic>> {
        let (mut locks, mut plans) = (Vec::new(), Vec::new());
        for (folder, layout) in &self.layouts {
            if mode != Mode::Check && folder.is_dir() {
                locks.push(apply::lock(folder)?);
            }
            let plan = Plan::new(folder, layout)?;
            losses::refuse(&plan, self.project, self.rendering)?;
            plans.push(plan);
        }
        if mode == Mode::Write(Plaintext::Refused) {
            plaintext::refuse(&plans, self.project, self.rendering)?;
        }
        if mode != Mode::Check && self.layouts.iter().any(|(folder, _)| !folder.is_dir()) {
            // A run that is refused must leave no new folder behind, so new folders are made and locked only now.
            drop(locks);
            self.layouts.iter().try_for_each(|(folder, _)| apply::lock(folder).map(drop))?;
            return self.bring_up_to_date(mode);
        }
        let mut reports = Vec::new();
        for plan in &plans {
            if mode != Mode::Check {
                apply::apply(plan)?;
            }
            let faults = plan.faults().map(|(path, fault)| (path.to_owned(), fault)).collect();
            reports.push(FolderReport { folder: plan.folder.to_owned(), faults, was_up_to_date: plan.is_up_to_date() });
        }
        Ok(reports)
    }
}
