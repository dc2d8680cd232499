//! Finds the clusters of a Flux repository, from its files alone.
//!
//! `scan` reads the files that mention Flux, and `reach` tells which files a folder's build would load. From these,
//! `roots` picks the units that a bootstrap applies, and `instance` makes the root units of the Flux Operator. `strays`
//! adds the clusters that have no bootstrap here, in the places where `layout` expects a cluster, unless the repository
//! is a `catalogue` of apps. `overlooked` warns of what looks like a cluster and is left out.

mod argocd;
mod by_file;
mod catalogue;
mod instance;
mod large_file;
mod layout;
mod overlooked;
mod reach;
mod roots;
mod scan;
mod strays;

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Project;
use super::config::Config;
use super::unit::Repository;
use crate::base::diag::{Code, Diagnostic, Files, Result, Span, Str, did_you_mean, listed};
use crate::controllers::Features;
use crate::data::yaml::{Entry, Node, json};
use crate::engines::flux::{self, SourceRef};
use crate::files::vfs::{Tree, paths};
pub use argocd::ArgoCdConfig;
use by_file::ByFile;
pub use overlooked::by_units_file as overlooked_by_units_file;
use reach::Reach;
use roots::Loaded;
pub use scan::OUTPUT_INDEX;
use scan::Scan;

const NO_CLUSTERS: &str =
    "there is no units.yaml or units/units.yaml here, and no cluster of Flux or Argo CD in the repository";

/// Where Flux starts in one cluster.
pub struct Start {
    /// The root unit's folder, or the folder that holds the root units.
    pub folder: PathBuf,
    /// The units that nothing else produces, and the objects that a bootstrap applies with them.
    pub objects: Vec<Node>,
    pub repository: Repository,
    /// What a FluxInstance or the files of the cluster say of its Flux.
    pub features: Features,
    /// How the cluster was found, for `--verbose`.
    evidence: &'static str,
}

impl Start {
    /// A bootstrap applies its objects in Flux's namespace, unless they name another.
    pub fn fill_namespaces(&mut self) {
        for object in self.objects.iter_mut().filter(|object| object.text_at(&["metadata", "namespace"]).is_empty()) {
            let namespace = Node::string(scan::namespace_of(object), object.span);
            object.ensure_map(&["metadata"]).put(Entry::with_string_key("namespace", namespace));
        }
    }

    /// What `flux bootstrap` would start with, for a folder that has no root unit in it. `source_root` is absolute.
    fn bootstrapped(folder: &Path, source: SourceRef, source_root: &Path, root: &Path, evidence: &'static str) -> Self {
        let objects = vec![bootstrap_unit(&paths::relative(source_root, folder), &source)];
        let repository =
            Repository { source, folder: source_root.strip_prefix(root).unwrap_or(Path::new("")).to_owned() };
        Self { folder: folder.to_owned(), objects, repository, features: Features::default(), evidence }
    }
}

/// The source that `flux bootstrap` makes.
pub fn bootstrap_source() -> SourceRef {
    SourceRef { kind: "GitRepository".into(), name: "flux-system".into(), namespace: "flux-system".into() }
}

/// The root unit that `flux bootstrap` makes. It has no place in any file.
pub fn bootstrap_unit(path: &str, source: &SourceRef) -> Node {
    let unit = serde_json::json!({
        "apiVersion": format!("{}/v1", flux::API_GROUP),
        "kind": "Kustomization",
        "metadata": {"name": "flux-system", "namespace": "flux-system"},
        "spec": {
            "path": path,
            "sourceRef": {"kind": source.kind.as_str(), "name": source.name.as_str(), "namespace": source.namespace.as_str()},
        },
    });
    json::from_json(&unit, Span::NONE)
}

/// The result of the search.
pub struct Found {
    /// Each cluster with its name, in the order of their folders.
    pub clusters: Vec<(Str, Start)>,
    /// An error for each file that may start a further cluster but cannot be read.
    pub errors: Vec<Diagnostic>,
    /// A warning for each file or folder that looks as if it belonged to the run, but is left out.
    pub warnings: Vec<Diagnostic>,
}

/// `tree` is confined to `root`.
pub fn find(tree: &Tree, root: &Path, project: &Project) -> Result<Found> {
    let (config, files, log) = (&project.config, project.files(), project.request.log);
    let scan = Scan::read(tree, root, files)?;
    let reach = Reach::new(&scan);
    let mut starts = roots::find(&scan, &reach)?;
    let bootstrapped: Vec<_> = starts.iter().map(|start| start.folder.clone()).collect();
    strays::add(&mut starts, &scan, &reach);
    let catalogued =
        if bootstrapped.is_empty() { catalogue::take_apps(&mut starts, &scan, &reach) } else { Vec::new() };
    starts.sort_by(|one, other| one.folder.cmp(&other.folder));
    // If the settings file gives a path for any cluster, it is taken to list all clusters.
    let is_configured = config.clusters.iter().any(|(_, entry)| entry.path.is_some());
    let mut clusters = if is_configured {
        configured(config, &mut starts, tree, root, files)?
    } else {
        names_for(&starts).into_iter().zip(starts).collect()
    };
    let reached: Vec<_> = clusters.iter().map(|(_, start)| roots::files_of_cluster(start, &reach)).collect();
    let loaded = Loaded::new(&reached);
    let features: ByFile<_> = scan.features.iter().map(|(file, features)| (file.as_path(), *features)).collect();
    let features_below: ByFile<_> =
        scan.features.iter().flat_map(|(file, features)| file.ancestors().map(|above| (above, *features))).collect();
    for ((name, start), own) in clusters.iter_mut().zip(&reached) {
        let Repository { source, folder } = &start.repository;
        log.note(|| {
            let inside =
                if folder.as_os_str().is_empty() { "the repository".into() } else { paths::with_slashes(folder) };
            format!("cluster {name}: {}, {}; {source} is {inside}", files.display(&start.folder), start.evidence)
        });
        let found = features.among(own).into_iter().chain(features_below.at(&start.folder));
        start.features = found.fold(start.features, Features::and);
        for peculiarity in start.features.peculiarities() {
            log.note(|| format!("cluster {name}: its Flux {peculiarity}"));
        }
        let by_hand = roots::applied_by_hand(start, own, &loaded, &scan, &reach);
        start.objects.splice(..0, by_hand);
    }
    let is_loaded = |file: &PathBuf| loaded.is_in_any(file);
    for unit in scan.units.iter().filter(|unit| log.is_on() && unit.place.is_some() && !is_loaded(&unit.file)) {
        log.note(|| format!("{} is no cluster's start, and no written path leads to it", files.display(&unit.file)));
    }
    let warnings = overlooked::by_clusters(&clusters, &bootstrapped, &loaded, &scan);
    let instances =
        scan.broken.iter().filter(|broken| broken.has_instance && !is_configured && !is_loaded(&broken.file));
    let mut errors: Vec<_> = instances.map(|broken| hides_a_cluster(broken.error.clone())).collect();
    // Once the settings file says where clusters start, only the roots that it names count.
    let is_taken = |path: &Path| is_configured || loaded.is_in_any(path);
    let of_argocd = argocd::find(&scan, &reach, project, &is_taken)?;
    errors.extend(of_argocd.errors);
    for installation in of_argocd.installations {
        add_installation(&mut clusters, installation, project);
    }
    if clusters.is_empty() && !is_configured {
        let catalogue = (!catalogued.is_empty()).then(|| catalogue::has_no_cluster(&catalogued, files));
        let reason = catalogue.or(errors.pop()).or(of_argocd.advice);
        return Err(reason.unwrap_or_else(|| nothing_found(&scan, files)));
    }
    Ok(Found { errors, clusters, warnings })
}

/// A cluster of Flux that has the same name is the same cluster.
fn add_installation(clusters: &mut Vec<(Str, Start)>, installation: argocd::Installation, project: &Project) {
    let argocd::Installation { name, folder, objects } = installation;
    let evidence = "where Argo CD starts";
    project.request.log.note(|| format!("cluster {name}: {}, {evidence}", project.files().display(&folder)));
    if let Some((_, start)) = clusters.iter_mut().find(|(own, _)| *own == name) {
        return start.objects.extend(objects);
    }
    let repository = Repository { source: bootstrap_source(), folder: PathBuf::new() };
    clusters.push((name, Start { folder, objects, repository, features: Features::default(), evidence }));
}

fn hides_a_cluster(error: Diagnostic) -> Diagnostic {
    error.with_help("a cluster may start in this file; repair it, or give each cluster a `path` in .unitize.yaml")
}

/// The clusters that the settings file gives a path for.
fn configured(
    config: &Config,
    found: &mut Vec<Start>,
    tree: &Tree,
    root: &Path,
    files: &Files,
) -> Result<Vec<(Str, Start)>> {
    let mut clusters = Vec::new();
    for (name, entry) in config.clusters.iter() {
        let Some(path) = &entry.path else { continue };
        let resolve = |path| {
            let full = config.path_of(path);
            tree.resolve(&full)
                .map(|folder| folder.path)
                .map_err(|error| (error.is_absent(), error.at(path.span, &full, files)))
        };
        let folder = match resolve(path) {
            Ok(folder) => folder,
            // A missing folder is skipped, since the base of a diff may be older than the cluster. In other runs,
            // `unknown_names` reports it.
            Err((true, _)) => continue,
            Err((false, error)) => return Err(error),
        };
        let source_root = entry.source_root.as_ref().map(resolve).transpose().map_err(|(_, error)| error)?;
        let start = match found.iter().position(|start| start.folder == folder) {
            Some(at) if source_root.is_none() => found.remove(at),
            at => {
                let source = at.map_or_else(bootstrap_source, |at| found[at].repository.source.clone());
                Start::bootstrapped(
                    &folder,
                    source,
                    source_root.as_deref().unwrap_or(root),
                    root,
                    "named in .unitize.yaml",
                )
            }
        };
        clusters.push((name.value.clone(), start));
    }
    Ok(clusters)
}

/// An error for each cluster that a flag or the settings file names, and that is not among `found`.
pub fn unknown_names(wanted: &[String], config: &Config, found: &[&str]) -> Vec<Diagnostic> {
    let unknown = |name: &str, span| {
        let help =
            did_you_mean(name, found.iter().copied()).unwrap_or_else(|| format!("the clusters are {}", listed(found)));
        Diagnostic::error(span, format!("there is no cluster `{name}`")).with_help(help)
    };
    let flags = wanted.iter().filter(|name| !found.contains(&name.as_str())).map(|name| unknown(name, Span::NONE));
    let entries = config.clusters.iter().filter(|(name, _)| !found.contains(&name.as_str())).map(|(name, entry)| {
        match &entry.path {
            Some(path) => Diagnostic::error(path.span, format!("there is no folder `{path}`")),
            None => unknown(name, name.span),
        }
    });
    flags.chain(entries).collect()
}

fn names_for(starts: &[Start]) -> Vec<Str> {
    shortest_names(&Vec::from_iter(starts.iter().map(|start| start.folder.as_path())))
}

/// The name of each folder, with as many of those above it as tell it from the others.
fn shortest_names(folders: &[&Path]) -> Vec<Str> {
    let name = |folder: &Path, length: usize| {
        let mut parts: Vec<_> = folder.iter().rev().take(length).map(|part| part.to_string_lossy()).collect();
        parts.reverse();
        Str::from(parts.join("-"))
    };
    let mut names = vec![None; folders.len()];
    for length in 1..folders.iter().map(|folder| folder.iter().count()).max().unwrap_or_default() {
        let mut counts = HashMap::<Str, usize>::default();
        folders.iter().for_each(|folder| *counts.entry(name(folder, length)).or_default() += 1);
        for (folder, found) in folders.iter().zip(&mut names).filter(|(_, found)| found.is_none()) {
            *found = Some(name(folder, length)).filter(|own| counts[own] == 1 && length < folder.iter().count());
        }
    }
    folders.iter().zip(names).map(|(folder, found)| found.unwrap_or_else(|| name(folder, 1))).collect()
}

fn nothing_found(scan: &Scan, files: &Files) -> Diagnostic {
    if let Some(broken) = scan.broken.first() {
        return hides_a_cluster(broken.error.clone());
    }
    let Some(unit) = scan.units.first() else {
        let help = "start one with `unitize init`, or name a units file, Flux Kustomizations or a folder with -f";
        return Diagnostic::general(NO_CLUSTERS).with_code(Code::NothingToRender).with_help(help);
    };
    let help = format!(
        "there are Flux Kustomizations, such as in {}, but none builds a folder that is here; name a cluster's folder with -f, \
         and the folder that `spec.path` starts from with --root",
        files.display(&unit.file)
    );
    Diagnostic::general(NO_CLUSTERS).with_code(Code::NothingToRender).with_help(help)
}
