//! The clusters whose bootstrap is in the repository, and the files that a cluster loads.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use foldhash::HashSet;

use super::by_file::ByFile;
use super::reach::Reach;
use super::scan::{Place, RawUnit, Scan};
use super::{Start, bootstrap_source, instance};
use crate::base::diag::Result;
use crate::controllers::Features;
use crate::data::yaml::Node;
use crate::files::vfs::paths;
use crate::render::unit::{Kind, Repository};

pub fn find(scan: &Scan, reach: &Reach) -> Result<Vec<Start>> {
    // The most reliable evidence comes first, since only the first start for a folder is kept.
    let mut starts = instance::starts(scan)?;
    starts.extend(self_producing(scan, reach));
    starts.extend(left_for_bootstrap(scan));
    Ok(outermost(starts, reach))
}

fn repository_of(unit: &RawUnit, place: &Place, scan: &Scan) -> Repository {
    Repository {
        source: unit.source.clone(),
        folder: place.source_root.strip_prefix(scan.root).unwrap_or(Path::new("")).to_owned(),
    }
}

/// What `flux bootstrap` commits: a unit whose folder holds its own definition.
fn self_producing(scan: &Scan, reach: &Reach) -> Vec<Start> {
    let mut starts = Vec::new();
    let others = scan.documents.iter().filter(|(_, node)| Kind::of(node).is_none());
    let others: ByFile<_> = others.map(|(file, node)| (file.as_path(), node)).collect();
    for unit in &scan.units {
        let path = unit.node.text_at(&["spec", "path"]);
        let places = match &unit.place {
            None if path.contains("${") => scan.expand(path, |known| scan.locate(known, &unit.file)),
            place => place.iter().cloned().collect(),
        };
        for place in places.iter().filter(|place| reach.of(&place.folder).contains(&unit.file)) {
            let mut node = unit.node.clone();
            if let Some(path) = node.get_mut("spec").and_then(|spec| spec.get_mut("path"))
                && unit.place.is_none()
            {
                *path = Node::string(paths::relative(&place.source_root, &place.folder), path.span);
            }
            let objects = others.at(&unit.file).cloned().chain([node]).collect();
            let (folder, repository) = (place.folder.clone(), repository_of(unit, place, scan));
            starts.push(Start {
                folder,
                objects,
                repository,
                features: Features::default(),
                evidence: "whose unit produces itself",
            });
        }
    }
    starts
}

/// Finds the clusters that are prepared but not bootstrapped: they have the file that `flux bootstrap` will fill, with
/// no unit in it.
fn left_for_bootstrap(scan: &Scan) -> impl Iterator<Item = Start> {
    let has_units: HashSet<_> = scan.units.iter().map(|unit| &unit.file).collect();
    let files =
        scan.paths.iter().filter(move |path| path.ends_with("flux-system/gotk-sync.yaml") && !has_units.contains(path));
    let folders = files.filter_map(|path| path.ancestors().nth(2));
    folders.map(|folder| {
        Start::bootstrapped(folder, bootstrap_source(), scan.root, scan.root, "which is ready for a bootstrap")
    })
}

/// Leaves out each start that another start leads to, as a hub cluster leads to its spokes.
fn outermost(starts: Vec<Start>, reach: &Reach) -> Vec<Start> {
    let reached: Vec<_> = starts.iter().map(|start| files_of_cluster(start, reach)).collect();
    let by_folder: ByFile<_> = starts.iter().map(|start| start.folder.as_path()).zip(0..).collect();
    let mut inner = vec![false; starts.len()];
    for (from, files) in reached.iter().enumerate() {
        for to in by_folder.among(files).into_iter().filter(|to| *to != from) {
            // Of two that lead to each other, the first stays.
            inner[to] |= from < to || !reached[to].contains(&starts[from].folder);
        }
    }
    starts.into_iter().zip(inner).filter(|(_, is_inner)| !is_inner).map(|(start, _)| start).collect()
}

/// The files and folders that a cluster's units load, as far as their written paths tell.
pub fn files_of_cluster(start: &Start, reach: &Reach) -> HashSet<PathBuf> {
    let (mut reached, mut folders) = (HashSet::default(), vec![start.folder.as_path()]);
    while let Some(folder) = folders.pop() {
        for file in reach.extend(&mut reached, folder) {
            folders.extend(reach.units.at(&file).flat_map(|unit| &unit.place).map(|place| place.folder.as_path()));
        }
    }
    reached
}

/// The files and folders that each cluster loads.
pub struct Loaded<'a> {
    pub by_cluster: &'a [HashSet<PathBuf>],
    by_any: OnceLock<HashSet<&'a Path>>,
}

impl<'a> Loaded<'a> {
    pub fn new(by_cluster: &'a [HashSet<PathBuf>]) -> Self {
        Self { by_cluster, by_any: OnceLock::new() }
    }

    pub fn is_in_any(&self, path: &Path) -> bool {
        match self.by_cluster {
            [only] => only.contains(path),
            all => self.by_any.get_or_init(|| all.iter().flatten().map(PathBuf::as_path).collect()).contains(path),
        }
    }
}

/// The ConfigMaps and Secrets that a cluster takes variables from, either before its units can make them or although no
/// unit makes them. Somebody applies such objects by hand. They are the weakest objects of the store, and the object
/// from the nearest file comes last. `own` has the cluster's files.
pub fn applied_by_hand(
    start: &Start,
    own: &HashSet<PathBuf>,
    loaded: &Loaded,
    scan: &Scan,
    reach: &Reach,
) -> Vec<Node> {
    let units = reach.units.among(own).into_iter().map(|unit| &unit.node).chain(&start.objects);
    let wanted = units.filter_map(|unit| unit.at(&["spec", "postBuild", "substituteFrom"])).flat_map(Node::items);
    let names: HashSet<_> = wanted
        .filter(|source| source.text_at(&["optional"]) != "true")
        .map(|source| source.text_at(&["name"]))
        .collect();
    if names.is_empty() {
        return Vec::new();
    }
    let is_ours = |path: &Path| own.contains(path) || !loaded.is_in_any(path);
    let mut found = scan.data_named(&names, is_ours);
    let nearness = |path: &Path| path.iter().zip(&start.folder).take_while(|(one, other)| one == other).count();
    found.sort_by_key(|(path, _)| (own.contains(*path), nearness(path)));
    found.into_iter().map(|(_, node)| node).collect()
}
