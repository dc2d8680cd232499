//! `unlisted-file` and `joined-entries`: what a kustomization was meant to list, and does not.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Policies, Rule};
use crate::diag::{Diagnostic, Files, Span};
use crate::kustomize::{Event, FILE_NAMES};
use crate::render::{Project, Rendered, Rendering};
use crate::source::{Disk, Kind, Tree, paths, work_tree_around};
use crate::yaml::decode::Text;
use crate::yaml::{self, Node};

/// A kustomization that a selected unit reads.
struct Listing<'a> {
    unit: &'a Rendered,
    entries: &'a [Text],
}

pub fn check(project: &Project, rendering: &Rendering, policies: &Policies) -> Vec<Diagnostic> {
    let (files, tree) = (project.files(), Tree::unconfined(Arc::new(Disk)));
    let listings = listings(rendering, files);
    let inputs = project.objects.first().and_then(|object| files.path(object.span));
    let in_use = LazyCell::new(|| InUse::new(project, rendering, &root_of(listings.keys().chain(&inputs)), &tree));
    let mut findings = Vec::new();
    for (path, Listing { unit, entries }) in &listings {
        let judge = |finding, object: Option<&Node>| policies.of(&unit.unit).judge(finding, &unit.unit, object);
        findings.extend(entries.iter().filter_map(joined).filter_map(|finding| judge(finding, None)));
        // The files of another repository are not the user's to list.
        let Some(folder) = path.parent().filter(|folder| folder.is_absolute()) else { continue };
        let Some(text) = files.excerpt(entries[0].span).map(|excerpt| excerpt.text) else { continue };
        // A name in a comment was left out on purpose.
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
fn root_of<'p>(paths: impl Iterator<Item = &'p PathBuf> + Clone) -> PathBuf {
    let paths = paths.filter(|path| path.is_absolute());
    let Some(first) = paths.clone().next() else { return PathBuf::new() };
    let common = || first.ancestors().skip(1).find(|folder| paths.clone().all(|path| path.starts_with(folder)));
    work_tree_around(first, &Disk).or_else(common).unwrap_or(first).to_owned()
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

/// YAML joins an item that is indented deeper to the one before it, and `a - ../../b` is a path that may exist.
fn joined(entry: &Text) -> Option<Diagnostic> {
    let (first, rest) = entry.split_once(" - ").filter(|(_, rest)| rest.starts_with("../"))?;
    let message = format!("`{first}` is not applied: it and `{rest}` are read as one entry");
    Some(Rule::JoinedEntries.error(entry.span, message).with_help("indent the two lines alike"))
}

/// Every name of a file or folder that a text may hold.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c.is_whitespace() || "/\"',=[]{}#".contains(c))
}

/// The YAML files beside a kustomization, and in each folder beside it the file that it lists in the other folders.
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

/// Its place and its first document, if the file holds Kubernetes objects or is a kustomization of some.
fn first_object(path: &Path, tree: &Tree, files: &Files) -> Option<(Span, Node)> {
    let source = tree.read_text(path, Span::NONE, files).ok()?;
    let object = yaml::parse_all(&source.text, source.start).ok()?.into_iter().find(|node| !node.is_null())?;
    let api_version = object.text_at(&["apiVersion"]);
    let is_applied = if is_kustomization(path) {
        // An overlay or a component is for others to choose.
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

/// What some unit or some other kustomization takes. Gathered only once there is a candidate.
struct InUse {
    /// Each with all that is below it.
    paths: HashSet<PathBuf>,
    /// The folders that hold one of those.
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
            rendering.units.iter().filter(|unit| unit.rendered().is_none()).filter_map(|unit| unit.unit.flux_spec());
        used.extend(silent.map(|spec| paths::join_clamped(root, &spec.path)).filter(|path| path != root));
        let all = ignore::WalkBuilder::new(root).build().flatten();
        for path in all.map(ignore::DirEntry::into_path).filter(|path| is_kustomization(path)) {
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
