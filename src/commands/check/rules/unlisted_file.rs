//! `unlisted-file`

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

use crate::base::diag::{Diagnostic, Files, Span};
use crate::commands::check::{Policies, Rule};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Node};
use crate::engines::kustomize::{Event, FILE_NAMES};
use crate::files::vfs::{Kind, Tree, paths, work_tree_around};
use crate::render::{Project, Rendered, Rendering};

/// A kustomization that a selected unit reads.
struct Listing<'a> {
    unit: &'a Rendered,
    entries: &'a [Text],
}

pub fn check(project: &Project, rendering: &Rendering, policies: &Policies) -> Vec<Diagnostic> {
    let (files, tree) = (project.files(), Tree::unconfined(project.environment.disk.clone()));
    let listings = listings(rendering, files);
    let inputs = project.objects.first().and_then(|object| files.path(object.span));
    let in_use =
        LazyCell::new(|| InUse::new(project, rendering, &root_of(listings.keys().chain(&inputs), project), &tree));
    let mut findings = Vec::new();
    for (path, Listing { unit, entries }) in &listings {
        let judge = |finding, object: Option<&Node>| policies.of(&unit.unit).judge(finding, &unit.unit, object);
        findings
            .extend(entries.iter().filter_map(super::joined_entries::check).filter_map(|finding| judge(finding, None)));
        // The files of another repository are not the user's to list.
        let Some(folder) = path.parent().filter(|folder| folder.is_absolute()) else { continue };
        let Some(text) = files.excerpt(entries[0].span).map(|excerpt| excerpt.text) else { continue };
        // A file whose name is in a comment was left out on purpose.
        let mentioned: HashSet<_> = words(&text).collect();
        for candidate in candidates(folder, entries, &mentioned, &tree) {
            if in_use.has(&candidate) {
                continue;
            }
            if let Some((span, object)) = first_object(&candidate, &tree, files) {
                let entry = paths::relative(
                    folder,
                    if is_kustomization(&candidate) { candidate.parent().unwrap_or(folder) } else { &candidate },
                );
                let finding =
                    Rule::UnlistedFile.warning(span, format!("no kustomization lists `{entry}`, so it is not applied"));
                let finding = finding.with_help("list it, or delete it; a comment that names it also keeps this quiet");
                findings.extend(judge(finding.with_related(entries[0].span, "the list beside it"), Some(&object)));
            }
        }
    }
    findings
}

/// The repository that these files are in, or else the folder that holds them all.
fn root_of<'p>(paths: impl Iterator<Item = &'p PathBuf> + Clone, project: &Project) -> PathBuf {
    let paths = paths.filter(|path| path.is_absolute());
    let Some(first) = paths.clone().next() else { return PathBuf::new() };
    let common = || first.ancestors().skip(1).find(|folder| paths.clone().all(|path| path.starts_with(folder)));
    work_tree_around(first, project.environment.disk.as_ref()).or_else(common).unwrap_or(first).to_owned()
}

fn is_kustomization(path: &Path) -> bool {
    FILE_NAMES.iter().any(|name| path.ends_with(name))
}

fn listings<'a>(rendering: &'a Rendering, files: &Files) -> BTreeMap<PathBuf, Listing<'a>> {
    let (mut listings, mut seen) = (BTreeMap::new(), HashSet::default());
    for unit in rendering.selected() {
        for event in &unit.events {
            if let Event::Listed(entries) = event
                && seen.insert(entries[0].span)
                && let Some(path) = files.path(entries[0].span).filter(|path| is_kustomization(path))
            {
                listings.entry(path).or_insert(Listing { unit, entries });
            }
        }
    }
    listings
}

/// Every name of a file or folder that a text may hold.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "/\"',=[]{}#".contains(c))
}

/// The files that a kustomization may have forgotten: the YAML files beside it, and in each unlisted subfolder the file
/// that it usually lists in other subfolders.
fn candidates(folder: &Path, entries: &[Text], mentioned: &HashSet<&str>, tree: &Tree) -> Vec<PathBuf> {
    let inner_name =
        |entry: &'_ Text| match entry.trim_start_matches("./").trim_end_matches('/').split('/').collect::<Vec<_>>()[..]
        {
            [name] if name != ".." && !paths::is_yaml(name.as_ref()) => Some(FILE_NAMES[0].to_owned()),
            [name, file] if name != ".." && paths::is_yaml(file.as_ref()) => Some(file.to_owned()),
            _ => None,
        };
    let mut counts = HashMap::<_, usize>::default();
    entries.iter().filter_map(inner_name).for_each(|name| *counts.entry(name).or_default() += 1);
    let usual = counts.into_iter().max_by(|(one, count), (other, other_count)| (count, one).cmp(&(other_count, other)));
    let candidate = |(path, kind): (PathBuf, Kind)| {
        let name = path.file_name()?.to_str().filter(|name| !name.starts_with('.') && !mentioned.contains(name))?;
        match kind {
            Kind::Folder => Some(path.join(&usual.as_ref()?.0)).filter(|inner| tree.resolve(inner).is_ok()),
            _ => {
                (paths::is_yaml(name.as_ref()) && !is_kustomization(&path) && !mentioned.contains(name)).then_some(path)
            }
        }
    };
    tree.list(folder).unwrap_or_default().into_iter().filter_map(candidate).collect()
}

/// The file's first document and its place, if the file holds Kubernetes objects or is a kustomization of some.
fn first_object(path: &Path, tree: &Tree, files: &Files) -> Option<(Span, Node)> {
    let source = tree.read_text(path, Span::NONE, files).ok()?;
    let object = yaml::parse_all(&source.text, source.start).ok()?.into_iter().find(|node| !node.is_null())?;
    let api_version = object.text_at(&["apiVersion"]);
    let is_applied = if is_kustomization(path) {
        // An overlay or a component is meant to be chosen by other kustomizations, so it need not be listed here.
        let mut entries = object.get("resources").into_iter().flat_map(Node::items);
        object.text_at(&["kind"]) != "Component" && !entries.any(|entry| entry.text().starts_with(".."))
    } else {
        let is_config = api_version == "builtin" || api_version.contains(".config.k8s.io");
        !api_version.is_empty()
            && !is_config
            && object.get("kind").is_some()
            && object.at(&["metadata", "name"]).is_some()
    };
    is_applied.then_some((object.span, object))
}

/// The files that some unit reads or some kustomization names. They are gathered only once there is a candidate.
struct InUse {
    /// A folder here stands for everything below it too.
    paths: HashSet<PathBuf>,
    /// The folders above each of `paths`.
    holders: HashSet<PathBuf>,
}

impl InUse {
    fn new(project: &Project, rendering: &Rendering, root: &Path, tree: &Tree) -> Self {
        let files = project.files();
        let objects = rendering
            .rendered()
            .flat_map(|unit| &unit.manifests)
            .map(|manifest| &manifest.node)
            .chain(&project.objects);
        let sources: HashSet<_> = objects.map(|object| object.get("kind").unwrap_or(object).span.file).collect();
        let mut used: HashSet<_> =
            sources.into_iter().filter_map(|file| files.path(Span { file, offset: 0 })).collect();
        // A unit that did not render still has a folder.
        let silent =
            rendering.units.iter().filter(|unit| unit.rendered().is_none()).filter_map(|unit| unit.unit.links().folder);
        used.extend(silent.map(|folder| paths::join_clamped(root, folder)).filter(|path| path != root));
        for path in kustomizations_below(root, tree) {
            let text = tree.resolve(&path).and_then(|file| tree.read(&file)).unwrap_or_default();
            let (text, folder) = (String::from_utf8_lossy(&text), path.parent().unwrap_or(root));
            let named =
                text.split(|c: char| c.is_whitespace() || "\"',=[]{}#".contains(c)).filter(|word| word.contains('/'));
            used.extend(named.map(|word| paths::join(folder, word)).filter(|path| !folder.starts_with(path)));
        }
        let holders = used.iter().flat_map(|path| path.ancestors().skip(1)).map(Path::to_owned).collect();
        Self { paths: used, holders }
    }

    fn has(&self, file: &Path) -> bool {
        let folder = file.parent().filter(|_| is_kustomization(file));
        self.paths.contains(file)
            || folder.is_some_and(|folder| self.paths.contains(folder) || self.holders.contains(folder))
    }
}

/// Hidden folders and `node_modules` hold no manifests of the user's, and may be huge.
fn kustomizations_below(root: &Path, tree: &Tree) -> Vec<PathBuf> {
    let (mut found, mut pending) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = pending.pop() {
        for (path, kind) in tree.list(&folder).unwrap_or_default() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if kind == Kind::Folder && !name.starts_with('.') && name != "node_modules" {
                pending.push(path);
            } else if is_kustomization(&path) {
                found.push(path);
            }
        }
    }
    found
}
