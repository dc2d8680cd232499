//! Where clusters lie in a repository. By Flux's own guide, each folder in `clusters` is one cluster.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::Start;
use super::scan::{Scan, namespace_of};
use crate::engines::kustomize::FILE_NAMES;

pub struct Layout<'a> {
    root: &'a Path,
    /// Folders that hold several clusters, such as `clusters/prod` with `eu` and `us` in it.
    groups: HashSet<&'a Path>,
    /// The folders above a cluster that has a bootstrap.
    above_known: HashSet<PathBuf>,
}

pub fn folder_of(file: &Path) -> &Path {
    file.parent().unwrap_or(file)
}

impl<'a> Layout<'a> {
    pub fn new(scan: &'a Scan, known: &[Start]) -> Self {
        let above_known = known.iter().flat_map(|start| start.folder.ancestors().skip(1)).map(Path::to_owned).collect();
        Self { root: scan.root, groups: groups(scan), above_known }
    }

    /// The direct child of a `clusters` folder that is `folder` or contains it.
    fn top<'f>(&self, folder: &'f Path) -> Option<&'f Path> {
        let is_clusters =
            |parent: &Path| parent.starts_with(self.root) && parent != self.root && parent.ends_with("clusters");
        folder.ancestors().find(|folder| folder.parent().is_some_and(is_clusters))
    }

    pub fn is_in_clusters(&self, folder: &Path) -> bool {
        self.top(folder).is_some()
    }

    /// The cluster that the files in `folder` would belong to.
    pub fn cluster_folder<'f>(&self, folder: &'f Path) -> &'f Path {
        let Some(top) = self.top(folder) else { return folder };
        let is_one = |folder: &&Path| !self.groups.contains(folder);
        let highest = folder.ancestors().take_while(|above| above.starts_with(top)).filter(is_one).last();
        highest.filter(|highest| !self.above_known.contains(*highest)).unwrap_or(folder)
    }

    /// A cluster beside `folder`, or in another part of the same `clusters`.
    pub fn neighbour<'s>(&self, folder: &Path, starts: &'s [Start]) -> Option<&'s Start> {
        starts.iter().find(|start| match (self.top(folder), self.top(&start.folder)) {
            (Some(own), Some(other)) if own != other => own.parent() == other.parent(),
            _ => folder.parent() == start.folder.parent(),
        })
    }
}

/// The folders that hold several clusters. One cluster cannot hold a unit twice. So a folder is a group if two of its
/// subfolders define the same unit, and it has no kustomization to choose between them.
fn groups<'a>(scan: &'a Scan) -> HashSet<&'a Path> {
    let (mut groups, mut last_seen) = (HashSet::default(), HashMap::default());
    for unit in &scan.units {
        let folder = folder_of(&unit.file);
        let key = (namespace_of(&unit.node), unit.node.text_at(&["metadata", "name"]));
        let Some(other): Option<&Path> = last_seen.insert(key, folder) else { continue };
        let Some(common) = folder.ancestors().find(|above| other.starts_with(above)) else { continue };
        let has_kustomization = FILE_NAMES.iter().any(|name| scan.paths.binary_search(&common.join(name)).is_ok());
        if common != folder && common != other && !has_kustomization {
            groups.extend(common.ancestors());
        }
    }
    groups
}
