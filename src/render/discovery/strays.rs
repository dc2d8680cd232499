//! The clusters whose bootstrap is not in the repository, or is damaged.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::by_file::{ByFile, with_ancestors};
use super::layout::{Layout, folder_of};
use super::reach::{Entry, Reach};
use super::roots::files_of_cluster;
use super::scan::{RawUnit, Scan};
use super::{Start, bootstrap_source};
use crate::engines::kustomize::FILE_NAMES;
use crate::render::unit::Kind;

/// Adds such clusters to `starts`, which holds the clusters that have a bootstrap.
pub fn add(starts: &mut Vec<Start>, scan: &Scan, reach: &Reach) {
    let layout = Layout::new(scan, starts);
    let mut found = unproduced(scan, reach, &layout);
    // Far from the known clusters, a unit that nothing produces has been switched off, and starts no cluster.
    found.retain(|stray| starts.is_empty() || layout.neighbour(&stray.folder, starts).is_some());
    let mut reached = files_of_all(starts, reach);
    found.retain(|stray| !reached.contains(&stray.folder));
    reached.extend(files_of_all(&found, reach));
    starts.extend(found);

    let mut doubtful = sharing_a_unit(starts, scan, reach, &reached);
    doubtful.extend(damaged(starts, scan, &layout).map(|(file, evidence)| (file.as_path(), evidence)));
    let around_starts = with_ancestors(starts.iter().map(|start| &start.folder));
    let mut around_starts: HashSet<_> = around_starts.into_iter().map(Path::to_owned).collect();
    for (file, evidence) in doubtful {
        let folder = layout.cluster_folder(folder_of(file));
        let is_known = reached.contains(file) || reached.contains(folder);
        if is_known || around_starts.contains(folder) {
            continue;
        }
        let (source, source_root) = match layout.neighbour(folder, starts) {
            Some(Start { repository, .. }) => (repository.source.clone(), scan.root.join(&repository.folder)),
            None if starts.is_empty() && layout.is_in_clusters(folder) => (bootstrap_source(), scan.root.to_owned()),
            None => continue,
        };
        let start = Start::bootstrapped(folder, source, &source_root, scan.root, evidence);
        reached.extend(files_of_cluster(&start, reach));
        around_starts.extend(folder.ancestors().map(Path::to_owned));
        starts.push(start);
    }
}

fn files_of_all(starts: &[Start], reach: &Reach) -> HashSet<PathBuf> {
    starts.iter().flat_map(|start| files_of_cluster(start, reach)).collect()
}

/// The faulty files that start a cluster if they lie where clusters do. A mistake must not hide a cluster: the
/// cluster's build will say what is wrong.
fn damaged<'a>(
    starts: &[Start],
    scan: &'a Scan,
    layout: &Layout,
) -> impl Iterator<Item = (&'a PathBuf, &'static str)> + use<'a> {
    let broken = scan.broken.iter().map(|broken| (&broken.file, "whose Flux file cannot be read"));
    // Outside `clusters`, a unit with a wrong path has been switched off and is no longer maintained.
    let may_be_root = |unit: &&RawUnit| {
        layout.is_in_clusters(folder_of(&unit.file))
            || unit.node.text_at(&["metadata", "name"]) == bootstrap_source().name
    };
    let misled: Vec<_> = scan.units.iter().filter(|unit| unit.has_wrong_path).filter(may_be_root).collect();
    let misled = misled.into_iter().map(|unit| (&unit.file, "whose unit names a folder that is not there"));
    let documents = if starts.is_empty() { &scan.documents[..] } else { &[] };
    let sets = documents.iter().filter(|(_, node)| Kind::of(node) == Some(Kind::ResourceSet));
    broken.chain(misled).chain(sets.map(|(file, _)| (file, "whose ResourceSet no unit produces")))
}

/// The kustomizations of clusters that share one root unit, with each cluster patching the unit's path.
fn sharing_a_unit<'a>(
    starts: &[Start],
    scan: &'a Scan,
    reach: &Reach,
    reached: &HashSet<PathBuf>,
) -> Vec<(&'a Path, &'static str)> {
    let start_folders: HashSet<_> = starts.iter().map(|start| &start.folder).collect();
    let may_be_root = |unit: &&RawUnit| match &unit.place {
        Some(place) => start_folders.contains(&place.folder) && reach.of(&place.folder).contains(&unit.file),
        None => unit.has_wrong_path,
    };
    let unit_files: HashSet<_> = scan.units.iter().filter(may_be_root).map(|unit| &unit.file).collect();
    let tops: HashSet<_> = top_kustomizations(scan, reach, reached).into_iter().collect();
    let loads_one = |file: &&PathBuf| reach.of(folder_of(file)).iter().any(|loaded| unit_files.contains(loaded));
    let found = kustomizations(scan).filter(|file| tops.contains(folder_of(file))).filter(loads_one);
    found.map(|file| (file.as_path(), "which no unit produces")).collect()
}

fn kustomizations<'a>(scan: &'a Scan) -> impl Iterator<Item = &'a PathBuf> {
    scan.paths.iter().filter(|path| FILE_NAMES.iter().any(|name| path.ends_with(name)))
}

/// The units that no unit produces, by their folders.
fn unproduced(scan: &Scan, reach: &Reach, layout: &Layout) -> Vec<Start> {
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
    // A unit that lies in another unit's folder without being loaded has been switched off.
    units.retain(|unit| loaded.contains(&unit.file) || !unit.file.ancestors().any(|folder| folders.contains(folder)));
    let produced = files_of(&units);
    let mut unlisted: Vec<_> = units.into_iter().filter(|unit| !produced.contains(&unit.file)).collect();
    if unlisted.is_empty() {
        return Vec::new();
    }
    let (mut starts, mut listed) = (Vec::new(), HashSet::default());
    let by_file: ByFile<_> = unlisted.iter().map(|unit| (unit.file.as_path(), *unit)).collect();
    for folder in top_kustomizations(scan, reach, &produced) {
        let loaded = by_file.among(&reach.of(folder));
        if let Some((unit, place)) = loaded.into_iter().find_map(|unit| Some((unit, unit.place.as_ref()?))) {
            let folder = layout.cluster_folder(folder);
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
        by_folder.entry(layout.cluster_folder(folder_of(&unit.file))).or_default().push(unit);
    }
    let documents: ByFile<_> = scan.documents.iter().map(|(file, node)| (file.as_path(), node)).collect();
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
            let files = units.iter().map(|unit| unit.file.clone()).collect();
            start.objects = documents.among(&files).into_iter().cloned().collect();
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
    let folders: Vec<_> =
        kustomizations(scan).map(|file| folder_of(file)).filter(|folder| !produced.contains(*folder)).collect();
    let mut inner = HashSet::default();
    for entry in folders.iter().flat_map(|folder| reach.entries(folder).to_vec()) {
        if let Entry::Folder(folder) = entry {
            inner.insert(folder);
        }
    }
    folders.into_iter().filter(|folder| !inner.contains(*folder)).collect()
}
