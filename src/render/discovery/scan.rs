//! The Flux objects of a repository, as they are written.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use memchr::memmem;

use super::{bootstrap_source, large_file};
use crate::base::cache::Cache;
use crate::base::diag::{Diagnostic, Files, Result, Span, Str};
use crate::base::limits;
use crate::base::threads::prelude::*;
use crate::controllers::Features;
use crate::data::yaml::{self, Node};
use crate::engines::flux::SourceRef;
use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::{self, SourceText, Tree, paths};
use crate::render::unit::Kind;

/// Marks a folder that `render --output-dir` wrote.
pub const OUTPUT_INDEX: &str = ".unitize-index.json";
const SIGNS_OF_ARGOCD: [&str; 4] =
    ["argoproj.io/v1alpha1", "argocd.argoproj.io/secret-type", "argocd-cm", "argocd-apps"];
/// The opening delimiters of Go templates and Jinja, including the custom delimiters that cluster templates use.
const TEMPLATE_MARKS: [&str; 4] = ["{{", "{%", "#{", "#%"];
/// A larger file is not kept in memory, and is parsed only if one of its documents is related to Flux or Argo CD.
const SMALL_FILE_BYTES: usize = 256 << 10;

/// A Flux Kustomization, before any parent has changed it.
pub struct RawUnit {
    pub file: PathBuf,
    pub node: Node,
    pub source: SourceRef,
    /// Where the unit's path leads, if its source is this repository and the folder exists.
    pub place: Option<Place>,
    /// The unit's source is this repository, but the folder that its path names does not exist.
    pub has_wrong_path: bool,
}

/// A file that seems to hold a Flux object, and is neither YAML nor a template.
pub struct Broken {
    pub file: PathBuf,
    pub error: Diagnostic,
    pub has_instance: bool,
}

/// A unit's folder, and the source root that the unit's path is relative to.
#[derive(Clone)]
pub struct Place {
    pub source_root: PathBuf,
    pub folder: PathBuf,
}

/// All that discovery reads of a repository.
pub struct Scan<'a> {
    pub tree: &'a Tree,
    pub root: &'a Path,
    pub files: &'a Files,
    /// Every YAML file.
    pub paths: Vec<PathBuf>,
    /// The documents of the files that mention Flux, each with its path.
    pub documents: Vec<(PathBuf, Node)>,
    pub units: Vec<RawUnit>,
    pub broken: Vec<Broken>,
    /// The files that say how Flux is set up.
    pub features: Vec<(PathBuf, Features)>,
    /// The files that may hold an object of Argo CD, its settings, or one of its clusters.
    pub argocd_files: Vec<PathBuf>,
    /// The small files that may hold a ConfigMap or Secret, with their texts.
    data_files: Vec<(PathBuf, Vec<u8>)>,
    large_files: Vec<PathBuf>,
    /// The ConfigMaps and Secrets of the large files, by the names that were asked for. Most clusters ask for the same.
    large_data: Cache<Vec<String>, Arc<[Vec<Node>]>>,
    /// What is parsed of each large file among `argocd_files`.
    large_argocd_texts: HashMap<PathBuf, Vec<u8>>,
}

/// How much of a large file is parsed, if it has related documents.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Extent {
    Whole,
    RelatedDocuments,
}

/// What one file holds.
#[derive(Default)]
struct Content {
    documents: Vec<Node>,
    broken: Option<Broken>,
    features: Features,
    is_argocd: bool,
    /// The text of a small file that may hold a ConfigMap or Secret, or what is parsed of a large file of Argo CD.
    text: Option<Vec<u8>>,
    /// Given for a large file.
    large: Option<Sizes>,
}

/// The size of a large file and of its related documents, where a line counts as it does in output. Both are 0 if the
/// file has no such document.
#[derive(Clone, Copy, Default)]
struct Sizes {
    whole: usize,
    related: usize,
}

impl Content {
    /// A large file is only measured.
    fn read(tree: &Tree, path: &Path, files: &Files) -> Self {
        let bytes = read_or_empty(tree, path);
        if bytes.len() <= SMALL_FILE_BYTES {
            return Self::of(path, bytes, files);
        }
        let size = |text: &[u8]| text.len().max(large_file::count_lines(text) * limits::LINE_BYTES);
        let related = large_file::related_documents(&bytes).into_iter().map(|document| size(&bytes[document])).sum();
        let sizes = if related == 0 { Sizes::default() } else { Sizes { whole: size(&bytes), related } };
        Self { features: Features::in_text(&bytes), large: Some(sizes), ..Self::default() }
    }

    fn of(path: &Path, bytes: Vec<u8>, files: &Files) -> Self {
        let has = |word: &str| memmem::find(&bytes, word.as_bytes()).is_some();
        // CRDs name every Flux group and are most of a bootstrap's bytes, so a file of only CRDs is not parsed. A
        // file with a NUL is always parsed, since it may be UTF-16, in which these searches find nothing.
        let has_only_crds = || has("openAPIV3Schema") && !has("\nkind: Kustomization") && !has("\nkind: FluxInstance");
        let is_flux = has("fluxcd.") && (has("sourceRef") || has("url:") || has("sync:")) && !has_only_crds()
            || has("kind: FluxInstance") && !has_only_crds()
            || has("instance:") && has("sync:")
            || bytes.contains(&0);
        let (documents, broken) = match if is_flux { try_parse(path, bytes.clone(), files) } else { Ok(Vec::new()) } {
            Ok(documents) => (documents, None),
            Err(_) if !has("fluxcd.") || TEMPLATE_MARKS.into_iter().any(has) => (Vec::new(), None),
            Err(error) => {
                (Vec::new(), Some(Broken { file: path.to_owned(), error, has_instance: has("kind: FluxInstance") }))
            }
        };
        let in_specs = documents.iter().filter_map(|document| document.get("spec")).map(Features::in_spec);
        let features = in_specs.fold(Features::in_text(&bytes), Features::and);
        let is_argocd = SIGNS_OF_ARGOCD.into_iter().any(has) && !has("openAPIV3Schema");
        let text = (has("kind: Secret") || has("kind: ConfigMap")).then_some(bytes);
        Self { documents, broken, features, is_argocd, text, large: None }
    }
}

impl Extent {
    /// Fails if even the related documents are more than a run may hold.
    fn for_files(paths: &[PathBuf], contents: &[Content], files: &Files) -> Result<Self> {
        let mut sum = Sizes::default();
        for (path, Sizes { whole, related }) in
            paths.iter().zip(contents).filter_map(|(path, it)| Some((path, it.large?)))
        {
            sum = Sizes { whole: sum.whole + whole, related: sum.related + related };
            if sum.related > limits::SEARCHED_BYTES {
                let message = format!(
                    "with `{}`, the objects of Flux and Argo CD in large files are past the limit of {} MiB or {} lines",
                    files.display(path),
                    limits::in_mib(limits::SEARCHED_BYTES),
                    limits::SEARCHED_BYTES / limits::LINE_BYTES
                );
                let help = "move files that no cluster loads into a hidden folder, or name a cluster's folder with -f";
                return Err(Diagnostic::general(message).with_help(help));
            }
        }
        Ok(if sum.whole <= limits::FILE_BYTES { Self::Whole } else { Self::RelatedDocuments })
    }

    fn read(self, tree: &Tree, path: &Path) -> Vec<u8> {
        let bytes = read_or_empty(tree, path);
        if self == Self::Whole {
            return bytes;
        }
        large_file::excerpt(&bytes, &large_file::related_documents(&bytes))
    }
}

impl<'a> Scan<'a> {
    pub fn read(tree: &'a Tree, root: &'a Path, files: &'a Files) -> Result<Self> {
        let paths = yaml_files(tree, root, files)?;
        let mut contents: Vec<_> = spread(&paths).map(|path| Content::read(tree, path, files)).collect();
        let extent = Extent::for_files(&paths, &contents, files)?;
        let is_related = |(_, content): &(&PathBuf, &mut Content)| content.large.is_some_and(|sizes| sizes.related > 0);
        let related: Vec<_> = paths.iter().zip(&mut contents).filter(is_related).collect();
        spread(related).for_each(|(path, content)| {
            let bytes = extent.read(tree, path);
            let parsed = Content::of(path, bytes.clone(), files);
            let features = content.features.and(parsed.features);
            *content = Content { features, text: parsed.is_argocd.then_some(bytes), large: content.large, ..parsed };
        });
        let (documents, units, broken, features, argocd_files, data_files, large_files, large_data) =
            Default::default();
        let mut scan = Self {
            tree,
            root,
            files,
            paths,
            documents,
            units,
            broken,
            features,
            argocd_files,
            data_files,
            large_files,
            large_data,
            large_argocd_texts: HashMap::default(),
        };
        for (path, Content { documents, broken, features, is_argocd, text, large }) in scan.paths.iter().zip(contents) {
            scan.documents.extend(documents.into_iter().map(|document| (path.clone(), document)));
            scan.broken.extend(broken);
            scan.argocd_files.extend(is_argocd.then(|| path.clone()));
            scan.features.extend((features != Features::default()).then(|| (path.clone(), features)));
            let text = text.map(|bytes| (path.clone(), bytes));
            if large.is_some() {
                scan.large_files.push(path.clone());
                scan.large_argocd_texts.extend(text);
            } else {
                scan.data_files.extend(text);
            }
        }
        scan.units = scan.raw_units();
        Ok(scan)
    }

    /// The text of one of `argocd_files`. That of a large file may lack its unrelated documents.
    pub fn read_text(&self, path: &Path) -> Result<SourceText> {
        match self.large_argocd_texts.get(path) {
            Some(bytes) => SourceText::decode(self.files, &self.tree.shown(path), bytes.clone()),
            None => self.tree.read_text(path, Span::NONE, self.files),
        }
    }

    fn raw_units(&self) -> Vec<RawUnit> {
        let mut units = Vec::new();
        for (file, node) in self.documents.iter().filter(|(_, node)| Kind::of(node) == Some(Kind::Kustomization)) {
            // A Kustomization without a `sourceRef` is a patch for a unit, and not a unit.
            let Some(source) = node.at(&["spec", "sourceRef"]) else { continue };
            let [kind, name, namespace] = ["kind", "name", "namespace"].map(|key| Str::from(source.text_at(&[key])));
            let source = SourceRef { kind, name, namespace }.seen_from(&namespace_of(node));
            let place = self.locate(node.text_at(&["spec", "path"]), file);
            units.push(RawUnit { file: file.clone(), node: node.clone(), source, place, has_wrong_path: false });
        }
        let local = self.local_sources(&units);
        for unit in &mut units {
            if local.contains(&(unit.source.kind.clone(), unit.source.name.clone())) {
                unit.has_wrong_path = unit.place.is_none() && !unit.node.text_at(&["spec", "path"]).contains('$');
            } else {
                unit.place = None;
            }
        }
        units
    }

    /// The kinds and names of the sources that are this repository. Those are the sources whose units mostly name
    /// folders that exist here. A path such as `./` exists in every repository, so a source with only such paths is
    /// judged by its name.
    fn local_sources(&self, units: &[RawUnit]) -> HashSet<(Str, Str)> {
        let mut votes = HashMap::<_, isize>::default();
        for RawUnit { source, place, node, .. } in units {
            let vote = match place {
                Some(place) if place.folder == place.source_root => 0,
                Some(_) => 2,
                None if node.text_at(&["spec", "path"]).contains('$') => 0,
                None => -1,
            };
            *votes.entry((source.kind.clone(), source.name.clone())).or_default() += vote;
        }
        let is_local = |(kind, name): &(Str, Str), votes: isize| {
            kind != "ExternalArtifact" && (votes > 0 || *name == bootstrap_source().name)
        };
        votes.into_iter().filter(|(source, votes)| is_local(source, *votes)).map(|(source, _)| source).collect()
    }

    /// The folder that `path` names. A source may hold only a subfolder of the repository. That is usually an ancestor
    /// of `file`, so each ancestor is tried as the source's root.
    pub fn locate(&self, path: &str, file: &Path) -> Option<Place> {
        let mut above: Vec<_> = file.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root)).collect();
        above.reverse();
        above.into_iter().find_map(|source_root| self.place_in(source_root, path))
    }

    /// The folders that a path with variables can name, since one definition often serves every cluster. A component
    /// with a variable stands for each folder that fits it. `locate` finds the part of the path before the first
    /// variable.
    pub fn expand(&self, path: &str, locate: impl Fn(&str) -> Option<Place>) -> Vec<Place> {
        let names: Vec<_> = path.split('/').filter(|name| !name.is_empty()).collect();
        let (known, open) = names.split_at(names.iter().position(|name| name.contains("${")).unwrap_or(names.len()));
        let mut places: Vec<_> = locate(&known.join("/")).into_iter().collect();
        for name in open {
            let around = name.split_once("${").zip(name.rsplit_once('}'));
            let fits = |folder: &Path| {
                let found = folder.file_name().unwrap_or_default().to_string_lossy();
                match around {
                    Some(((before, _), (_, after))) => found.starts_with(before) && found.ends_with(after),
                    None => found == *name,
                }
            };
            let below = |place: Place| {
                let entries = self.tree.list(&place.folder).unwrap_or_default().into_iter();
                let folders = entries.filter(|(folder, kind)| *kind == vfs::Kind::Folder && fits(folder));
                folders.map(move |(folder, _)| Place { folder, ..place.clone() })
            };
            places = places.into_iter().flat_map(below).collect();
        }
        places
    }

    pub fn place_in(&self, source_root: &Path, path: &str) -> Option<Place> {
        let found = self.tree.resolve(&paths::join_clamped(source_root, path)).ok().filter(|found| found.is_folder)?;
        Some(Place { source_root: source_root.to_owned(), folder: found.path })
    }

    /// Each ConfigMap or Secret that has one of `names`, with its file.
    pub fn data_named(&self, names: &HashSet<&str>, is_wanted: impl Fn(&Path) -> bool) -> Vec<(&Path, Node)> {
        let has_name = |bytes: &[u8]| names.iter().any(|name| memmem::find(bytes, name.as_bytes()).is_some());
        let small = self.data_files.iter().filter(|(path, bytes)| is_wanted(path) && has_name(bytes));
        let mut parsed: Vec<_> = small.map(|(path, bytes)| (path, parse(path, bytes.clone(), self.files))).collect();
        let large_data = self.data_in_large_files(names);
        parsed.extend(self.large_files.iter().zip(large_data.iter().cloned()).filter(|(path, _)| is_wanted(path)));
        parsed.sort_by_key(|(path, _)| *path);
        let is_named = |node: &Node| {
            matches!(node.text_at(&["kind"]), "ConfigMap" | "Secret")
                && names.contains(node.text_at(&["metadata", "name"]))
        };
        let mut found = Vec::new();
        for (path, documents) in parsed {
            let named = documents.into_iter().filter(is_named);
            found.extend(named.map(|node| (path.as_path(), self.in_namespace_of_folder(node, path))));
        }
        found
    }

    /// For each large file, the documents that may be a ConfigMap or Secret with one of `names`.
    fn data_in_large_files(&self, names: &HashSet<&str>) -> Arc<[Vec<Node>]> {
        let mut names: Vec<_> = names.iter().filter(|name| !name.is_empty()).map(|name| name.to_string()).collect();
        if names.is_empty() {
            return Arc::default();
        }
        names.sort();
        let search = |path: &PathBuf| {
            let bytes = read_or_empty(self.tree, path);
            match large_file::data_named(&bytes, &names) {
                documents if documents.is_empty() => Vec::new(),
                documents => parse(path, large_file::excerpt(&bytes, &documents), self.files),
            }
        };
        self.large_data.get(&names).unwrap_or_else(|| {
            let found: Vec<_> = spread(&self.large_files).map(search).collect();
            self.large_data.insert(names.clone(), found.into())
        })
    }

    /// If `object` names no namespace, gives it the namespace of the nearest kustomization above `file` that sets one.
    fn in_namespace_of_folder(&self, mut object: Node, file: &Path) -> Node {
        let folders = file.ancestors().skip(1).take_while(|folder| folder.starts_with(self.root));
        let namespace = folders.flat_map(|folder| FILE_NAMES.map(|name| folder.join(name))).find_map(|path| {
            let bytes = self.tree.resolve(&path).and_then(|file| self.tree.read(&file)).ok()?;
            parse(&path, bytes, self.files).first()?.get("namespace").cloned()
        });
        if let Some(namespace) = namespace {
            object.ensure_map(&["metadata"]).get_or_insert("namespace", || namespace);
        }
        object
    }
}

/// The namespace of `object`, or else `flux-system`, which a kustomization usually sets for an object that names none.
pub fn namespace_of(object: &Node) -> Str {
    match object.text_at(&["metadata", "namespace"]) {
        "" => bootstrap_source().namespace,
        namespace => namespace.into(),
    }
}

/// If a cluster needs a file that cannot be read, the cluster's build reports the error.
fn read_or_empty(tree: &Tree, path: &Path) -> Vec<u8> {
    tree.resolve(path).and_then(|file| tree.read(&file)).unwrap_or_default()
}

fn try_parse(path: &Path, bytes: Vec<u8>, files: &Files) -> Result<Vec<Node>> {
    SourceText::decode(files, path, bytes).and_then(|source| yaml::parse_all(&source.text, source.start))
}

/// Parse errors are ignored here. If a cluster needs a broken file, the cluster's build reports the error.
fn parse(path: &Path, bytes: Vec<u8>, files: &Files) -> Vec<Node> {
    try_parse(path, bytes, files).unwrap_or_default()
}

/// Lists the YAML files in which a cluster may start. Hidden folders are skipped, since they hold archives, tools and
/// other checkouts. So are the folders that `--output-dir` wrote.
fn yaml_files(tree: &Tree, root: &Path, files: &Files) -> Result<Vec<PathBuf>> {
    let (mut found, mut folders) = (Vec::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        let entries = match tree.list(&folder) {
            Err(error) if folder == root => return Err(error.at(Span::NONE, root, files)),
            entries => entries.unwrap_or_default(),
        };
        if entries.iter().any(|(path, _)| path.ends_with(OUTPUT_INDEX)) {
            continue;
        }
        for (path, kind) in entries {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            match kind {
                vfs::Kind::Folder if !name.starts_with('.') && name != "node_modules" => folders.push(path),
                vfs::Kind::File if paths::is_yaml(&path) => found.push(path),
                _ => {}
            }
        }
    }
    found.sort();
    Ok(found)
}
