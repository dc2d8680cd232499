//! Which units a bootstrap applies, as opposed to those that other units produce.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use super::reach::{Entry, Reach};
use super::scan::{Place, RawUnit, Scan};
use super::{Start, bootstrap_source, instance};
use crate::diag::Result;
use crate::kustomize::FILE_NAMES;
use crate::render::unit::{Kind, Repository};
use crate::source::paths;
use crate::yaml::Node;

pub fn find(scan: &Scan, reach: &Reach) -> Result<Vec<Start>> {
    // The surest first, since the first start for a folder is kept.
    let mut starts = instance::starts(scan)?;
    starts.extend(self_producing(scan, reach));
    starts.extend(left_for_bootstrap(scan));
    let mut starts = outermost(starts, scan, reach);
    let parents: HashSet<_> = starts.iter().filter_map(|start| start.folder.parent().map(Path::to_owned)).collect();
    let reached: Vec<_> = starts.iter().map(|start| files_of_cluster(start, scan, reach)).collect();
    // Beside a cluster that is known, other stray units are ones that have been switched off.
    let is_sibling =
        |start: &Start| parents.is_empty() || start.folder.parent().is_some_and(|parent| parents.contains(parent));
    let is_new = |start: &Start| !reached.iter().any(|files| files.contains(&start.folder));
    starts.extend(unproduced(scan, reach).into_iter().filter(|start| is_sibling(start) && is_new(start)));
    Ok(starts)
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
            let beside = scan.documents.iter().filter(|(file, node)| *file == unit.file && Kind::of(node).is_none());
            let objects = beside.map(|(_, node)| node.clone()).chain([node]).collect();
            let (folder, repository) = (place.folder.clone(), repository_of(unit, place, scan));
            starts.push(Start {
                folder,
                objects,
                repository,
                strictness: None,
                evidence: "whose unit produces itself",
            });
        }
    }
    starts
}

/// A template for clusters has the file that `flux bootstrap` will fill.
fn left_for_bootstrap(scan: &Scan) -> impl Iterator<Item = Start> {
    let has_units: HashSet<_> = scan.units.iter().map(|unit| &unit.file).collect();
    let files =
        scan.paths.iter().filter(move |path| path.ends_with("flux-system/gotk-sync.yaml") && !has_units.contains(path));
    let folders = files.filter_map(|path| path.ancestors().nth(2));
    folders.map(|folder| {
        Start::bootstrapped(folder, bootstrap_source(), scan.root, scan.root, "which is ready for a bootstrap")
    })
}

/// Leaves out each start that another one leads to, as a hub does to its spokes.
fn outermost(starts: Vec<Start>, scan: &Scan, reach: &Reach) -> Vec<Start> {
    let reached: Vec<_> = starts.iter().map(|start| files_of_cluster(start, scan, reach)).collect();
    let leads = |from: usize, to: usize| reached[from].contains(&starts[to].folder);
    let is_inner =
        |at: usize| (0..starts.len()).any(|other| other != at && leads(other, at) && (other < at || !leads(at, other)));
    let inner: Vec<_> = (0..starts.len()).map(is_inner).collect();
    starts.into_iter().zip(inner).filter(|(_, is_inner)| !is_inner).map(|(start, _)| start).collect()
}

/// The files and folders that a cluster's units load, as far as their written paths tell.
pub fn files_of_cluster(start: &Start, scan: &Scan, reach: &Reach) -> HashSet<PathBuf> {
    let mut by_file = HashMap::<&Path, Vec<&Place>>::default();
    for unit in &scan.units {
        by_file.entry(&unit.file).or_default().extend(&unit.place);
    }
    let (mut reached, mut folders) = (HashSet::default(), vec![start.folder.as_path()]);
    while let Some(folder) = folders.pop() {
        for file in reach.extend(&mut reached, folder) {
            folders.extend(by_file.get(file.as_path()).into_iter().flatten().map(|place| place.folder.as_path()));
        }
    }
    reached
}

/// For a repository that does not hold its bootstrap: the units that no unit produces, by their folders.
fn unproduced(scan: &Scan, reach: &Reach) -> Vec<Start> {
    let files_of = |units: &[&RawUnit]| {
        let mut files = HashSet::default();
        units
            .iter()
            .filter_map(|unit| unit.place.as_ref())
            .for_each(|place| drop(reach.extend(&mut files, &place.folder)));
        files
    };
    let mut units: Vec<_> = scan.units.iter().collect();
    let (loaded, folders) = (
        files_of(&units),
        HashSet::from_iter(units.iter().filter_map(|unit| Some(unit.place.as_ref()?.folder.as_path()))),
    );
    // One that lies in a unit's folder and is not loaded has been switched off.
    units.retain(|unit| loaded.contains(&unit.file) || !unit.file.ancestors().any(|folder| folders.contains(folder)));
    let produced = files_of(&units);
    let mut unlisted: Vec<_> = units.into_iter().filter(|unit| !produced.contains(&unit.file)).collect();
    if unlisted.is_empty() {
        return Vec::new();
    }
    let (mut starts, mut listed) = (Vec::new(), HashSet::default());
    for folder in top_kustomizations(scan, reach, &produced) {
        let files = reach.of(folder);
        if let Some((unit, place)) = unlisted
            .iter()
            .filter(|unit| files.contains(&unit.file))
            .find_map(|unit| Some((unit, unit.place.as_ref()?)))
        {
            let folder = cluster_folder(folder, scan.root);
            starts.push(Start::bootstrapped(
                folder,
                unit.source.clone(),
                &place.source_root,
                scan.root,
                "which no unit produces",
            ));
            reach.extend(&mut listed, folder);
        }
    }
    unlisted.retain(|unit| !listed.contains(&unit.file));
    let mut by_folder = BTreeMap::<&Path, Vec<&RawUnit>>::new();
    for unit in unlisted {
        by_folder.entry(cluster_folder(unit.file.parent().unwrap_or(scan.root), scan.root)).or_default().push(unit);
    }
    for (folder, units) in by_folder {
        let Some((unit, place)) = units.iter().find_map(|unit| Some((unit, unit.place.as_ref()?))) else { continue };
        let mut start = Start::bootstrapped(
            folder,
            unit.source.clone(),
            &place.source_root,
            scan.root,
            "whose units no unit produces",
        );
        if folder == place.source_root {
            // No bootstrap builds all the YAML of a repository, so only the files with units count.
            let has_unit = |file: &PathBuf| units.iter().any(|unit| unit.file == *file);
            start.objects =
                scan.documents.iter().filter(|(file, _)| has_unit(file)).map(|(_, node)| node.clone()).collect();
        }
        starts.push(start);
    }
    starts.sort_by(|one, other| one.folder.cmp(&other.folder));
    starts.dedup_by(|inner, outer| {
        inner.folder.starts_with(&outer.folder) && reach.of(&outer.folder).contains(&inner.folder)
    });
    starts
}

/// The folders with a kustomization that neither a unit nor another kustomization loads.
fn top_kustomizations<'a>(scan: &'a Scan, reach: &Reach, produced: &HashSet<PathBuf>) -> Vec<&'a Path> {
    let kustomizations = scan.paths.iter().filter(|path| FILE_NAMES.iter().any(|name| path.ends_with(name)));
    let folders: Vec<_> =
        kustomizations.filter_map(|path| path.parent()).filter(|folder| !produced.contains(*folder)).collect();
    let mut inner = HashSet::default();
    for entry in folders.iter().flat_map(|folder| reach.entries(folder).to_vec()) {
        if let Entry::Folder(folder) = entry {
            inner.insert(folder);
        }
    }
    folders.into_iter().filter(|folder| !inner.contains(*folder)).collect()
}

/// By Flux's own guide, each folder in `clusters` is one cluster, whatever is below it.
fn cluster_folder<'a>(folder: &'a Path, root: &Path) -> &'a Path {
    let is_cluster = |folder: &&Path| {
        folder.parent().is_some_and(|parent| parent.starts_with(root) && parent != root && parent.ends_with("clusters"))
    };
    folder.ancestors().find(is_cluster).unwrap_or(folder)
}

/// The sources of variables that the cluster at `at` needs before its units can make them, or that none of them makes.
/// Somebody applies those by hand. They are the weakest objects of the store, and the nearest file comes last.
pub fn applied_by_hand(start: &Start, at: usize, reached: &[HashSet<PathBuf>], scan: &Scan) -> Vec<Node> {
    let units =
        scan.units.iter().filter(|unit| reached[at].contains(&unit.file)).map(|unit| &unit.node).chain(&start.objects);
    let wanted = units.filter_map(|unit| unit.at(&["spec", "postBuild", "substituteFrom"])).flat_map(Node::items);
    let names = wanted
        .filter(|source| source.text_at(&["optional"]) != "true")
        .map(|source| source.text_at(&["name"]))
        .collect();
    let is_ours = |path: &Path| reached[at].contains(path) || !reached.iter().any(|files| files.contains(path));
    let mut found = scan.data_named(&names, is_ours);
    let nearness = |path: &Path| path.iter().zip(&start.folder).take_while(|(one, other)| one == other).count();
    found.sort_by_key(|(path, _)| (reached[at].contains(*path), nearness(path)));
    found.into_iter().map(|(_, node)| node).collect()
}
