//! Which files a unit would read, judged from its definition alone. This is for units that have no build to record.
//!
//! It errs on the side of too many files, so that a change is named needlessly rather than not at all.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::{HashMap, HashSet};

use crate::base::diag::{Files, Span};
use crate::controllers::Material;
use crate::data::yaml::{self, Node};
use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::{self, Tree, paths};
use crate::render::Kind;

/// The keys under which the definition of a unit names files and folders of its source.
const PATH_KEYS: [&str; 7] = ["path", "chart", "from", "components", "valuesFile", "valuesFiles", "valueFiles"];
/// The marks that start a part of a path that is filled in later.
const OPEN_MARKS: [&str; 4] = ["${", "<<", "{{", "*"];
const CHART_FILE: &str = "Chart.yaml";

/// A step from one file or folder to another.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Link {
    File(PathBuf),
    /// A folder that is built: by its kustomization, as a chart, or else as all the manifests in it.
    Built(PathBuf),
    /// The file of an object that the unit read. What else it holds leads nowhere.
    Consulted(PathBuf),
    /// A folder of which any file may be read.
    Whole(PathBuf),
}

/// The files that a unit and the units below it would read.
#[derive(Default)]
pub struct Footprint(HashSet<Link>);

impl Footprint {
    /// Those of `files` that would be read.
    pub fn among<'f>(&self, files: &'f BTreeSet<PathBuf>) -> BTreeSet<&'f PathBuf> {
        let mut found = BTreeSet::new();
        for link in &self.0 {
            match link {
                Link::File(file) | Link::Consulted(file) => found.extend(files.get(file)),
                Link::Whole(folder) => {
                    found.extend(files.range::<PathBuf, _>(folder..).take_while(|file| file.starts_with(folder)));
                }
                Link::Built(_) => {}
            }
        }
        found
    }
}

/// Follows the paths that are written in the files of one side.
pub struct Survey<'a> {
    tree: Tree,
    root: &'a Path,
    files: &'a Files,
    links: HashMap<Link, Rc<[Link]>>,
}

impl<'a> Survey<'a> {
    /// `tree` is confined to `root`.
    pub fn new(tree: Tree, root: &'a Path, files: &'a Files) -> Self {
        Self { tree, root, files, links: HashMap::default() }
    }

    /// `consulted` are the objects that the unit read, such as its source. `known` are the folders and files that it is
    /// made from, if the run got so far as to know them.
    pub fn footprint(&mut self, definition: Option<&Node>, consulted: &[Node], known: &[PathBuf]) -> Footprint {
        let is_file = |path: &Path| self.tree.resolve(path).is_ok_and(|found| !found.is_folder);
        let link = |path: &PathBuf| if is_file(path) { Link::File(path.clone()) } else { Link::Built(path.clone()) };
        let mut pending: Vec<_> = known.iter().map(link).collect();
        // Such a folder may be the input of a plugin or of Jsonnet, which can read any file in it.
        if definition.and_then(Kind::of).is_some_and(|kind| kind.description().material == Material::Sources) {
            pending.extend(known.iter().cloned().map(Link::Whole));
        }
        // Where the folder is not known, a HelmChart or an ArtifactGenerator may be what names it.
        let sources = consulted.iter().filter(|_| known.is_empty()).filter_map(|object| object.get("spec"));
        for node in definition.into_iter().chain(sources) {
            let file = self.files.path(node.span).unwrap_or_default();
            self.add_named_by_unit(node, &file, &mut pending);
        }
        let mut reached: HashSet<_> =
            consulted.iter().filter_map(|object| self.files.path(object.span)).map(Link::Consulted).collect();
        while let Some(link) = pending.pop() {
            if reached.insert(link.clone()) {
                pending.extend(self.links_of(link).iter().cloned());
            }
        }
        Footprint(reached)
    }

    fn links_of(&mut self, link: Link) -> Rc<[Link]> {
        if let Some(known) = self.links.get(&link) {
            return known.clone();
        }
        let found = match &link {
            Link::File(file) => self.named_in(file),
            Link::Built(folder) => self.parts_of(folder),
            Link::Consulted(_) | Link::Whole(_) => Vec::new(),
        };
        self.links.entry(link).or_insert(found.into()).clone()
    }

    fn parts_of(&self, folder: &Path) -> Vec<Link> {
        let entries = self.tree.list(folder).unwrap_or_default();
        let file_called = |names: &[&str]| {
            let found = entries.iter().find(|(path, _)| names.iter().any(|name| path.ends_with(name)));
            found.map(|(path, _)| Link::File(path.clone()))
        };
        if let Some(kustomization) = file_called(&FILE_NAMES) {
            return vec![kustomization];
        }
        if let Some(chart) = file_called(&[CHART_FILE]) {
            return vec![chart, Link::Whole(folder.to_owned())];
        }
        let part = |(path, kind): (PathBuf, vfs::Kind)| match kind {
            vfs::Kind::Folder => Some(Link::Built(path)),
            _ => super::file_role::may_hold_objects(&path).then_some(Link::File(path)),
        };
        entries.into_iter().filter_map(part).collect()
    }

    fn named_in(&self, file: &Path) -> Vec<Link> {
        let lists_files = FILE_NAMES.iter().chain(&[CHART_FILE]).any(|name| file.ends_with(name));
        let source = (lists_files || paths::is_yaml(file)).then(|| self.tree.read_text(file, Span::NONE, self.files));
        let Some(Ok(source)) = source else { return Vec::new() };
        // A symlink stands for its target.
        let mut found = self.links_to(file);
        for document in yaml::parse_all(&source.text, source.start).unwrap_or_default() {
            if lists_files {
                self.add_listed(&document, file.parent().unwrap_or(file), &mut found);
            } else if Kind::of(&document).is_some() {
                self.add_named_by_unit(&document, file, &mut found);
            }
        }
        found
    }

    /// A kustomization names files under many keys, so each text in it is tried as a path.
    fn add_listed(&self, node: &Node, folder: &Path, found: &mut Vec<Link>) {
        // A generator writes `KEY=FILE`, and a chart's dependency `file://FOLDER`.
        let text = node.text().rsplit('=').next().unwrap_or_default().trim_start_matches("file://");
        let path = paths::join(folder, text);
        if !text.contains('\n') && !folder.starts_with(&path) {
            found.extend(self.links_to(&path));
        }
        node.children().for_each(|child| self.add_listed(child, folder, found));
    }

    /// `file` is where the definition is written.
    fn add_named_by_unit(&self, node: &Node, file: &Path, found: &mut Vec<Link>) {
        for entry in node.entries().iter().filter(|entry| PATH_KEYS.contains(&entry.key.as_str())) {
            for path in entry.value.items().iter().chain([&entry.value]).filter_map(Node::as_str) {
                found.extend(self.locate(path, file));
            }
        }
        // A definition may hold the templates of other units as text.
        for (key, path) in node.text().lines().filter_map(|line| line.split_once(": ")) {
            if PATH_KEYS.contains(&key.trim_start_matches([' ', '-'])) {
                found.extend(self.locate(path.trim().trim_matches(['"', '\'']), file));
            }
        }
        node.children().for_each(|child| self.add_named_by_unit(child, file, found));
    }

    /// What a unit's `path` may refer to. A source may hold only a subfolder of the repository, which is usually an
    /// ancestor of `file`, so each ancestor is tried as the source's root.
    fn locate(&self, path: &str, file: &Path) -> Vec<Link> {
        // An ArtifactGenerator starts a path with the alias of its source.
        let path = path.strip_prefix('@').and_then(|rest| rest.split_once('/')).map_or(path, |(_, path)| path);
        let open_part = OPEN_MARKS.iter().filter_map(|mark| path.find(mark)).min();
        let known = open_part.map_or(path, |at| path[..at].rsplit_once('/').map_or("", |(folder, _)| folder));
        let above = file.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root));
        let mut source_roots: Vec<_> = above.chain([self.root]).collect();
        source_roots.reverse();
        for source_root in source_roots {
            let path = paths::join_clamped(source_root, known);
            // A path to the source's root exists in every source, so it does not show that the source is this
            // repository.
            if path != source_root && self.tree.resolve(&path).is_ok() {
                return if open_part.is_some() { vec![Link::Whole(path)] } else { self.links_to(&path) };
            }
        }
        Vec::new()
    }

    /// Both the path as it is written and what it resolves to, since a symlink on the way may be what changed.
    fn links_to(&self, path: &Path) -> Vec<Link> {
        let Ok(found) = self.tree.resolve(path) else { return Vec::new() };
        let target = if found.is_folder { Link::Built(found.path) } else { Link::File(found.path) };
        vec![target, Link::File(path.to_owned())]
    }
}
