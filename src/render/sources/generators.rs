//! Finds the ArtifactGenerator that makes an ExternalArtifact, and what it copies into it.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::Artifact;
use super::copy::{matches_by_level, split_alias};
use super::spec::{self, GeneratorSpec, OutputArtifact};
use crate::base::cache::Cache;
use crate::base::diag::{Result, Str};
use crate::data::kube::{Cluster, Identity};
use crate::data::yaml::Node;
use crate::engines::flux::SourceRef;
use crate::files::vfs::paths;
use crate::render::store::{Reader, Stored};

/// The artifacts of one generator, by name.
pub type Outputs = HashMap<Str, Arc<OutputArtifact>>;

/// An ArtifactGenerator, read once.
pub struct Generator {
    /// The node is held so that its address, which identifies the generator, cannot be reused.
    node: Node,
    name: Str,
    pub spec: Result<GeneratorSpec>,
    /// Empty if `pathPattern` decides the names.
    pub outputs: Outputs,
    /// The outputs that `pathPattern` gives, by the id of the artifact that the pattern was matched against.
    expansions: Cache<usize, Arc<Outputs>>,
}

/// The generators of one namespace, as they were when it was last listed.
#[derive(Default)]
struct Index {
    all: Vec<Arc<Generator>>,
    by_artifact: HashMap<Str, Arc<Generator>>,
    with_patterns: Vec<Arc<Generator>>,
}

/// The generators that a run has met.
#[derive(Default)]
pub struct Generators {
    read: Cache<usize, Arc<Generator>>,
    indexes: Mutex<HashMap<Identity, Arc<Index>>>,
}

/// An address that is the same for all clones of one tree.
fn address(node: &Node) -> usize {
    node.entries().as_ptr().addr()
}

impl Generators {
    /// The generator that names `artifact`, or else those whose `pathPattern` may make it.
    pub fn candidates(&self, store: &Reader, cluster: &Cluster, artifact: &SourceRef) -> Vec<Arc<Generator>> {
        let any = Identity::new(cluster, "source.extensions.fluxcd.io", "ArtifactGenerator", &artifact.namespace, "");
        let indexes = || self.indexes.lock().unwrap_or_else(PoisonError::into_inner);
        let mut index = indexes().get(&any).cloned().unwrap_or_default();
        // Asking the store for the last known generator saves each unit from listing all generators.
        if let Some(last_known) = index.by_artifact.get(&artifact.name)
            && let Some(generator) = store.get(any.named(&last_known.name)).map(|stored| self.read(stored))
            && generator.outputs.contains_key(&artifact.name)
        {
            return vec![generator];
        }
        let listed = store.list(&any);
        if !listed.iter().map(|stored| address(&stored.node)).eq(index.all.iter().map(|known| address(&known.node))) {
            index = Arc::new(Index::of(listed.into_iter().map(|stored| self.read(stored)).collect()));
            indexes().insert(any.clone(), index.clone());
        }
        index.by_artifact.get(&artifact.name).map_or_else(|| index.with_patterns.clone(), |found| vec![found.clone()])
    }

    fn read(&self, stored: &Stored) -> Arc<Generator> {
        let key = address(&stored.node);
        self.read.get(&key).unwrap_or_else(|| self.read.insert(key, Arc::new(Generator::new(stored))))
    }
}

impl Index {
    fn of(all: Vec<Arc<Generator>>) -> Self {
        let mut index = Self::default();
        for generator in all.iter().rev() {
            index.by_artifact.extend(generator.outputs.keys().map(|name| (name.clone(), generator.clone())));
        }
        let has_pattern = |generator: &&Arc<Generator>| !generator.node.text_at(&["spec", "pathPattern"]).is_empty();
        Self { with_patterns: all.iter().filter(has_pattern).cloned().collect(), all, ..index }
    }
}

impl Generator {
    fn new(stored: &Stored) -> Self {
        let spec = spec::read::<GeneratorSpec>(&stored.node);
        let outputs = match &spec {
            Ok(spec) if !spec.path_pattern.is_empty() => Outputs::default(),
            Ok(spec) => spec.artifacts.iter().map(|output| (output.name.clone(), Arc::new(output.clone()))).collect(),
            // If the spec cannot be read, the artifacts' names are still indexed, so that the error reaches the units
            // that use them.
            Err(_) => {
                let written = stored.node.at(&["spec", "artifacts"]).map_or(&[][..], Node::items);
                written.iter().map(|output| (output.text_at(&["name"]).into(), Arc::default())).collect()
            }
        };
        let (node, name) = (stored.node.clone(), stored.identity.name.clone());
        Self { node, name, spec, outputs, expansions: Cache::default() }
    }

    /// The artifacts of `spec`, once for each folder of `source` that its `pathPattern` matches.
    pub fn expand(&self, spec: &GeneratorSpec, source: &Arc<Artifact>) -> Result<Arc<Outputs>> {
        self.expansions.get_or_try(source.id(), || {
            let span = spec.path_pattern.span;
            let (_, pattern) = split_alias(&spec.path_pattern, span)?;
            let pattern = pattern.trim_end_matches('/');
            let levels: Vec<_> = pattern.split('/').map(|name| if name.contains('{') { "*" } else { name }).collect();
            let mut outputs = Outputs::default();
            for folder in matches_by_level(source, &levels.join("/"), span)? {
                let is_folder = source.tree().resolve(&folder).is_ok_and(|found| found.is_folder);
                let path = paths::relative(&source.root, &folder);
                if let (true, Some(captures)) = (is_folder, captures(pattern, &path)) {
                    let filled = spec.artifacts.iter().map(|output| fill(output, &captures));
                    outputs.extend(filled.map(|output| (output.name.clone(), Arc::new(output))));
                }
            }
            Ok(Arc::new(outputs))
        })
    }
}

/// Each `{NAME}` of `pattern`, and the text of `path` that it stands for.
fn captures<'a>(pattern: &'a str, path: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    let mut captures = Vec::new();
    for (mut pattern, mut name) in pattern.split('/').zip(path.split('/')).filter(|(level, _)| level.contains('{')) {
        while let Some(start) = pattern.find('{') {
            name = name.strip_prefix(&pattern[..start])?;
            let (capture, rest) = pattern[start..].split_at(pattern[start..].find('}')? + 1);
            let following = rest.split('{').next().unwrap_or_default();
            let (text, after) = name.split_at(name.rfind(following).filter(|length| *length > 0)?);
            captures.push((capture, text));
            (pattern, name) = (rest, after);
        }
        if pattern != name {
            return None;
        }
    }
    Some(captures)
}

/// A capture is put into the name in lower case, and into paths as it is.
fn fill(output: &OutputArtifact, captures: &[(&str, &str)]) -> OutputArtifact {
    let mut output = output.clone();
    for (capture, text) in captures {
        output.name = output.name.replace(capture, &text.to_lowercase());
        for copy in output.copies.iter_mut().map(|copy| &mut copy.value) {
            for path in [&mut copy.from, &mut copy.to].into_iter().chain(&mut copy.exclude) {
                *path = path.replace(capture, text);
            }
        }
    }
    output
}
