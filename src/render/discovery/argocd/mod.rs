//! Finds where Argo CD starts in a repository: the Applications and ApplicationSets that no other unit produces.
//!
//! `survey` reads the files and follows each unit to the files that it loads. A root is a file or a kustomization that
//! nothing leads to. Roots share a cluster unless they define the same unit. `config` has those that the user names.

mod config;
mod survey;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub use config::ArgoCdConfig;
use foldhash::{HashMap, HashSet};

use self::survey::{Closure, Survey, is_whole_unit};
use super::by_file::ByFile;
use super::reach::{Entry, Reach};
use super::scan::Scan;
use crate::base::budget::Account;
use crate::base::diag::{Code, Diagnostic, Result, Span, Str};
use crate::base::threads::prelude::*;
use crate::controllers::application::{
    API_GROUP, API_VERSION, APPLICATION, IN_CLUSTER_SERVER, KnownCluster, PROJECT_KIND, SETTINGS_NAME, Source,
    USUAL_NAMESPACES,
};
use crate::data::kube::Id;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Node, json};
use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::paths;
use crate::render::Project;
use crate::render::sources::THIS_REPOSITORY;

/// The name of the cluster, where there is no other to tell it from.
const CLUSTER_NAME: &str = "argocd";
/// What is in such a folder counts only if the repository has no other root, and no Flux Kustomization.
const FOLDERS_OF_SAMPLES: [&str; 6] = ["docs", "example", "examples", "hack", "testdata", "tests"];

/// Something that is applied by hand.
pub struct Root {
    /// A file or a folder.
    path: PathBuf,
    /// The objects of the file, or a unit that gives those of the folder.
    objects: Vec<Node>,
}

/// One installation of Argo CD.
pub struct Installation {
    pub name: Str,
    pub folder: PathBuf,
    /// Its roots, and the settings, clusters and projects that seem to be applied with them.
    pub objects: Vec<Node>,
}

/// The result of the search.
#[derive(Default)]
pub struct Found {
    pub installations: Vec<Installation>,
    /// For each file that may be a root, and cannot be read.
    pub errors: Vec<Diagnostic>,
    /// What to tell the user if nothing else is found.
    pub advice: Option<Diagnostic>,
}

/// A root that the search has found, and all that it leads to.
struct Candidate {
    root: Root,
    closure: Closure,
}

/// `is_taken` tells the files that a cluster of Flux loads.
pub fn find(scan: &Scan, reach: &Reach, project: &Project, is_taken: &dyn Fn(&Path) -> bool) -> Result<Found> {
    let configured = &project.config.argocd.roots;
    if scan.argocd_files.is_empty() && configured.is_empty() {
        return Ok(Found::default());
    }
    let survey = Survey::read(scan, reach, project);
    let mut groups = BTreeMap::<Str, Vec<Candidate>>::new();
    for entry in configured {
        for (name, root) in entry.roots(&project.config.folder, scan)? {
            let name = if name.is_empty() { CLUSTER_NAME.into() } else { name };
            let account = survey.open_account(&root.path);
            groups.entry(name).or_default().push(Candidate::new(root, &survey, &account));
        }
    }
    if configured.is_empty() {
        let (samples, mut found): (Vec<_>, Vec<_>) =
            candidates(&survey, is_taken).into_iter().partition(|candidate| is_sample(&candidate.root.path, scan.root));
        if found.is_empty() && scan.units.is_empty() {
            found = samples;
        }
        groups = grouped(outermost(found, scan.root), &survey);
    }
    survey.budget.check()?;
    let loaded: HashSet<&Path> =
        groups.values().flatten().flat_map(|it| &it.closure.loaded).map(PathBuf::as_path).collect();
    let is_loaded = |file: &Path| loaded.contains(file) || is_taken(file);
    let loose = survey.objects.iter().filter(|(file, _)| !is_loaded(file) && !is_sample(file, scan.root));
    let loose: Vec<_> = loose.collect();
    let by_file: ByFile<_> = survey.objects.iter().map(|pair| (pair.0.as_path(), pair)).collect();
    let install = |(name, members): (&Str, &Vec<Candidate>)| {
        let own = members.iter().flat_map(|member| by_file.among(&member.closure.loaded));
        installation(name, members, &own.collect(), &loose, &survey)
    };
    let broken = survey
        .broken
        .iter()
        .filter(|(file, _)| configured.is_empty() && !is_loaded(file) && !is_sample(file, scan.root));
    let help = "Argo CD may start in this file; repair it, or name the roots under `argocd.roots` in .unitize.yaml";
    Ok(Found {
        errors: broken.map(|(_, error)| error.clone().with_help(help)).collect(),
        advice: advice_on_charts(&survey),
        installations: groups.iter().map(install).collect(),
    })
}

impl Candidate {
    fn new(root: Root, survey: &Survey, account: &Account) -> Self {
        let mut closure =
            survey.closure(root.objects.iter().filter(|object| is_whole_unit(object)).cloned().collect(), account);
        closure.loaded.insert(root.path.clone());
        Self { root, closure }
    }

    fn folder(&self) -> &Path {
        let path = &self.root.path;
        if paths::is_yaml(path) { path.parent().unwrap_or(path) } else { path }
    }
}

/// A unit that stands for `kubectl apply` or `helm install` of a folder. Its name has no place in any file.
fn by_hand(folder: &Text, namespace: &str, helm: Option<Node>) -> Node {
    let namespace = if namespace.is_empty() { USUAL_NAMESPACES[0] } else { namespace };
    let lower_case = format!("bootstrap {folder}").to_lowercase();
    let words: Vec<_> =
        lower_case.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let unit = serde_json::json!({
        "apiVersion": API_VERSION,
        "kind": APPLICATION.kind,
        "metadata": {"name": words.join("-"), "namespace": namespace},
        "spec": {
            "destination": {"server": IN_CLUSTER_SERVER, "namespace": namespace},
            "source": {"repoURL": THIS_REPOSITORY},
            // Nothing says when it is applied again, so a change to it is taken to arrive.
            "syncPolicy": {"automated": {"prune": true}},
        },
    });
    let mut unit = json::from_json(&unit, Span::NONE);
    let source = unit.ensure_map(&["spec", "source"]);
    source.put(yaml::Entry::with_string_key("path", Node::string(folder.value.clone(), folder.span)));
    if let Some(helm) = helm {
        source.put(yaml::Entry::with_string_key("helm", helm));
    }
    unit
}

/// The files with units that no kustomization lists, and the outermost kustomizations that list some.
fn candidates(survey: &Survey, is_taken: &dyn Fn(&Path) -> bool) -> Vec<Candidate> {
    let (scan, reach) = (survey.scan, survey.reach);
    if survey.unit_files.iter().all(|file| is_taken(file)) {
        return Vec::new();
    }
    let is_kustomization = |path: &&PathBuf| FILE_NAMES.iter().any(|name| path.ends_with(name));
    let folders: Vec<_> = scan.paths.iter().filter(is_kustomization).filter_map(|path| path.parent()).collect();
    let entries: Vec<_> = spread(&folders).map(|folder| reach.entries(folder)).collect();
    let listed: HashSet<&Path> = (entries.iter().flat_map(|entries| entries.iter()))
        .map(|(Entry::File(path) | Entry::Folder(path))| path.as_path())
        .collect();
    let mut mentions = Mentions { survey, by_folder: HashMap::default() };
    let mut is_free = |path: &Path| !listed.contains(path) && !is_taken(path) && !mentions.has(path);
    let files = survey.objects.iter().filter(|(file, _)| survey.unit_files.contains(*file) && is_free(file));
    let mut roots: Vec<_> =
        files.map(|(file, objects)| Root { path: file.clone(), objects: objects.clone() }).collect();
    let tops: Vec<_> = folders.into_iter().filter(|folder| !listed.contains(folder) && !is_taken(folder)).collect();
    let tops: Vec<_> = tops.into_iter().map(|folder| (survey.open_account(folder), folder)).collect();
    let built: Vec<_> =
        spread(tops).filter_map(|(account, folder)| root_of_kustomization(folder, survey, &account)).collect();
    roots.extend(built.into_iter().filter(|root| is_free(&root.path)));
    roots.sort_by(|one, other| one.path.cmp(&other.path));
    let roots: Vec<_> = roots.into_iter().map(|root| (survey.open_account(&root.path), root)).collect();
    spread(roots).map(|(account, root)| Candidate::new(root, survey, &account)).collect()
}

/// The words of kustomizations, which also name their patches and the files that are commented out.
struct Mentions<'a> {
    survey: &'a Survey<'a>,
    by_folder: HashMap<PathBuf, HashSet<Str>>,
}

impl Mentions<'_> {
    /// Whether a kustomization above `path` names it.
    fn has(&mut self, path: &Path) -> bool {
        let (survey, scan) = (self.survey, self.survey.scan);
        let words_in = |folder: &Path| {
            let file = scan.tree.read_text(&survey.kustomization_in(folder)?, Span::NONE, scan.files).ok()?;
            let words = file.text.split(|c: char| c.is_whitespace() || "\"'[]{},".contains(c));
            Some(words.map(|word| word.trim_start_matches("./").trim_end_matches('/').into()).collect())
        };
        path.ancestors().skip(1).take_while(|folder| folder.starts_with(scan.root)).any(|folder| {
            let words = self.by_folder.entry(folder.to_owned()).or_insert_with(|| words_in(folder).unwrap_or_default());
            words.contains(paths::relative(folder, path).as_str())
        })
    }
}

/// If the kustomization's own units lead back to it, they are the roots. Otherwise somebody applies it.
fn root_of_kustomization(folder: &Path, survey: &Survey, account: &Account) -> Option<Root> {
    let built = survey.units_in_kustomization(folder, &Source::default());
    if built.units.is_empty() {
        return None;
    }
    let manages_itself = survey.closure(built.units.clone(), account).loaded.contains(folder);
    let path = Text::new(paths::relative(survey.scan.root, folder), Span::NONE);
    let mut objects = Vec::from_iter((!manages_itself).then(|| by_hand(&path, "", None)));
    // Such a kustomization mostly has Argo CD's own manifests from afar. Its units need not wait for those.
    if manages_itself || built.lacks_remote_files {
        objects.extend_from_slice(&built.units);
    }
    Some(Root { path: folder.to_owned(), objects })
}

fn is_sample(path: &Path, root: &Path) -> bool {
    path.strip_prefix(root).unwrap_or(path).iter().any(|name| FOLDERS_OF_SAMPLES.iter().any(|sample| name == *sample))
}

/// Leaves out each candidate that another one loads, or passes over in a folder that it reads.
fn outermost(candidates: Vec<Candidate>, root: &Path) -> Vec<Candidate> {
    let mut loaders = HashMap::<&Path, Vec<usize>>::default();
    let mut readers = HashMap::<&Path, Vec<usize>>::default();
    for (at, Candidate { closure, .. }) in candidates.iter().enumerate() {
        closure.loaded.iter().for_each(|path| loaders.entry(path).or_default().push(at));
        closure
            .directories
            .iter()
            .filter(|folder| *folder != root)
            .for_each(|it| readers.entry(it).or_default().push(at));
    }
    let loads = |one: usize, other: usize| candidates[one].closure.loaded.contains(&candidates[other].root.path);
    let is_inner = |at: usize| {
        let path = &candidates[at].root.path;
        // Of two that load each other, the first stays.
        let is_loaded = loaders[path.as_path()].iter().any(|other| *other != at && (*other < at || !loads(at, *other)));
        let mut above = path.ancestors().filter_map(|folder| readers.get(folder)).flatten();
        is_loaded || above.any(|other| *other != at && !loads(at, *other) && !shares_folder(&candidates, at, *other))
    };
    let inner: Vec<_> = (0..candidates.len()).map(is_inner).collect();
    candidates.into_iter().zip(inner).filter(|(_, is_inner)| !is_inner).map(|(candidate, _)| candidate).collect()
}

/// Several roots may lie side by side in a folder that they read, each with an `include` of its own.
fn shares_folder(candidates: &[Candidate], one: usize, other: usize) -> bool {
    candidates[one].folder() == candidates[other].folder() && !candidates[one].closure.directories.is_empty()
}

/// One Argo CD cannot have a unit twice, so roots that lead to the same unit, or to overlays of it, are those of
/// different clusters. Any other root joins the cluster whose folder is nearest, if one is.
fn grouped(candidates: Vec<Candidate>, survey: &Survey) -> BTreeMap<Str, Vec<Candidate>> {
    let (mut owners, mut loaders) = (HashMap::<_, Vec<usize>>::default(), HashMap::<_, Vec<usize>>::default());
    for (at, candidate) in candidates.iter().enumerate() {
        candidate.closure.keys.iter().for_each(|key| owners.entry(key).or_default().push(at));
        let files = candidate.closure.loaded.iter().filter(|file| survey.unit_files.contains(*file));
        files.for_each(|file| loaders.entry(file).or_default().push(at));
    }
    // Each rival's place is its folder, or its file if it has a rival in the same folder.
    let mut places = BTreeMap::<usize, PathBuf>::new();
    for rivals in owners.values().chain(loaders.values()).filter(|owners| owners.len() > 1) {
        let mut counts = HashMap::<&Path, usize>::default();
        rivals.iter().for_each(|at| *counts.entry(candidates[*at].folder()).or_default() += 1);
        for at in rivals {
            let candidate = &candidates[*at];
            if counts[candidate.folder()] > 1 {
                places.insert(*at, candidate.root.path.with_extension(""));
            }
            places.entry(*at).or_insert_with(|| candidate.folder().to_owned());
        }
    }
    let distinct: Vec<&Path> = BTreeSet::from_iter(places.values().map(PathBuf::as_path)).into_iter().collect();
    let names = super::shortest_names(&distinct);
    let mut below = HashMap::<&Path, Vec<usize>>::default();
    for (at, place) in distinct.iter().enumerate() {
        place.ancestors().for_each(|folder| below.entry(folder).or_default().push(at));
    }
    let mut groups = BTreeMap::<Str, Vec<Candidate>>::new();
    for (at, candidate) in candidates.into_iter().enumerate() {
        let own = places.get(&at).unwrap_or(&candidate.root.path);
        let nearest = own.ancestors().find_map(|folder| below.get(folder)).map_or(&[][..], Vec::as_slice);
        let name = match (distinct.binary_search(&own.as_path()).ok(), nearest) {
            (Some(only), _) | (None, &[only]) if distinct[only] != survey.scan.root => names[only].clone(),
            _ => CLUSTER_NAME.into(),
        };
        groups.entry(name).or_default().push(candidate);
    }
    groups
}

/// `own` has the objects of the files that `members` load, and `loose` those of the files that nothing loads.
fn installation(
    name: &Str,
    members: &[Candidate],
    own: &BTreeMap<&PathBuf, &Vec<Node>>,
    loose: &[(&PathBuf, &Vec<Node>)],
    survey: &Survey,
) -> Installation {
    let folder = members[0].folder().to_owned();
    let roots: Vec<_> = members.iter().flat_map(|member| member.root.objects.iter().cloned()).collect();
    let mut namespaces =
        roots.iter().filter(|it| is_whole_unit(it)).map(|unit| unit.text_at(&["metadata", "namespace"]));
    let namespace = Str::from(namespaces.find(|namespace| !namespace.is_empty()).unwrap_or(USUAL_NAMESPACES[0]));
    let mut files: Vec<_> = own.iter().map(|(file, found)| (*file, *found)).chain(loose.iter().copied()).collect();
    // A later object wins.
    files.sort_by_cached_key(|(file, _)| {
        (own.contains_key(file), file.iter().zip(&folder).take_while(|(one, other)| one == other).count())
    });
    let (mut objects, mut settings) = (Vec::new(), None::<Node>);
    for (file, found) in files {
        // What a kustomization changes is known only from its output.
        let is_final = file.parent().is_some_and(|folder| survey.kustomization_in(folder).is_none());
        for object in found {
            let id = Id::of(object);
            if id.is("", "ConfigMap") && id.name == SETTINGS_NAME {
                add_settings(&mut settings, object);
            } else if is_final && (KnownCluster::of(object).is_some() || id.is(API_GROUP, PROJECT_KIND)) {
                objects.push(object.clone());
            }
        }
    }
    objects.extend(settings.into_iter().chain(roots));
    for object in objects.iter_mut().filter(|object| object.text_at(&["metadata", "namespace"]).is_empty()) {
        let namespace = Node::string(namespace.clone(), object.span);
        object.ensure_map(&["metadata"]).put(yaml::Entry::with_string_key("namespace", namespace));
    }
    Installation { name: name.clone(), folder, objects }
}

/// `argocd-cm` is mostly written as patches of the one that comes with Argo CD, so their keys are taken together.
fn add_settings(settings: &mut Option<Node>, config_map: &Node) {
    let mut merged = config_map.clone();
    for entry in settings.iter().filter_map(|earlier| earlier.get("data")).flat_map(Node::entries) {
        merged.ensure_map(&["data"]).get_or_insert(&entry.key, || entry.value.clone());
    }
    *settings = Some(merged);
}

/// No file says with which values a chart is installed, so the user must.
fn advice_on_charts(survey: &Survey) -> Option<Diagnostic> {
    let scan = survey.scan;
    let chart = survey.charts.iter().min_by_key(|chart| (is_sample(chart, scan.root), chart.iter().count()))?;
    let entries = scan.tree.list(chart).unwrap_or_default();
    let names = entries.iter().filter_map(|(path, _)| path.file_name()?.to_str());
    let has_environments = names.filter(|name| name.starts_with("values-") && name.ends_with(".yaml")).count() > 1;
    let values = if has_environments { ", values: ['values-*.yaml']" } else { "" };
    let path = paths::relative(scan.root, chart);
    let message = format!("the Applications here are made by the chart `{path}`, and no file says how it is installed");
    let help = format!("name it in .unitize.yaml: {{version: 1, argocd: {{roots: [{{path: {path}{values}}}]}}}}");
    Some(Diagnostic::general(message).with_code(Code::NothingToRender).with_help(help))
}
