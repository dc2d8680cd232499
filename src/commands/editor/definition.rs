//! Finds what the text at a position refers to.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use super::cursor::{Cursor, ITEM, Part};
use super::placeholder::Placeholder;
use super::places::Place;
use super::{Buffer, Lookup, chart_values};
use crate::base::diag::{Span, Str};
use crate::data::kube::Cluster;
use crate::data::yaml::Node;
use crate::engines::kustomize::FILE_NAMES;
use crate::files::vfs::{Kind, paths};
use crate::render::Unit;

/// The keys whose values, or whose items, name a file or a folder.
const PATH_KEYS: [&str; 16] = [
    "_components",
    "bases",
    "chart",
    "components",
    "configurations",
    "crds",
    "envs",
    "files",
    "generators",
    "patchesStrategicMerge",
    "path",
    "resources",
    "script",
    "transformers",
    "valuesFile",
    "valuesFiles",
];

/// A name may have another definition in each cluster, so there can be several.
pub fn definitions(lookup: &Lookup, buffer: &Buffer, offset: usize) -> Vec<Place> {
    let mut places = match (Placeholder::at(&buffer.text, offset), Cursor::at(&buffer.text, offset)) {
        (Some(placeholder), _) => settings_of(&buffer.text[placeholder.name], lookup, buffer, offset),
        (None, Some(cursor)) => {
            let units = lookup.units_defined_at(&buffer.path, &cursor);
            Reference { lookup, path: &buffer.path, cursor: &cursor, units }.targets()
        }
        (None, None) => Vec::new(),
    };
    places.sort_by(|one, other| (&one.path, one.range.start).cmp(&(&other.path, other.range.start)));
    places.dedup_by(|one, other| one.path == other.path && one.range == other.range);
    places
}

fn settings_of(name: &str, lookup: &Lookup, buffer: &Buffer, offset: usize) -> Vec<Place> {
    let units = lookup.units_reading(buffer, offset).into_iter();
    units.filter_map(|unit| lookup.places.of(unit.substituted.variables.get(name)?.setting.span)).collect()
}

/// A key or a scalar that may refer to something.
struct Reference<'a> {
    lookup: &'a Lookup<'a>,
    path: &'a Path,
    cursor: &'a Cursor,
    /// The units that its document defines. With none, as in a file that nothing lists yet, names are taken as written.
    units: Vec<&'a Unit>,
}

/// An object that a reference may stand for.
struct Candidate<'a> {
    /// `None` for an object of the inputs, which every cluster has.
    cluster: Option<&'a Cluster>,
    namespace: Str,
    name: &'a Node,
    /// Before a generator's hash, a prefix or a suffix.
    original_name: &'a str,
}

impl<'a> Reference<'a> {
    fn targets(&self) -> Vec<Place> {
        let (cursor, keys) = (self.cursor, self.cursor.keys());
        let at_spans = |spans: Vec<Span>| spans.into_iter().filter_map(|span| self.lookup.places.of(span)).collect();
        if chart_values::is_on_value_key(cursor) {
            let declared = chart_values::declared_beside(self.lookup, self.path, cursor);
            return at_spans(declared.get(cursor.text()).map(|value| value.span).into_iter().collect());
        }
        let parent = cursor.node_at(keys.len().saturating_sub(1));
        match keys[..] {
            [.., "dependsOn", ITEM, _] => {
                at_spans(parent.get("name").map(|name| self.dependencies(name)).unwrap_or_default())
            }
            [.., "depends_on", _] => {
                let named = self.lookup.units().filter(|unit| unit.object.is_none() && unit.key.name == cursor.text());
                at_spans(named.map(|unit| unit.span).collect())
            }
            [.., "sourceRef" | "chartRef"] => at_spans(self.objects(cursor.node())),
            [.., "sourceRef" | "chartRef", _] | [.., "valuesFrom" | "substituteFrom", ITEM, _] => {
                at_spans(self.objects(parent))
            }
            [.., key, ITEM] | [.., key] if cursor.part == Part::Value && PATH_KEYS.contains(&key) => {
                self.files(&keys).into_iter().filter_map(|path| self.file_to_open(&path)).map(Place::start_of).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether `span`, which is of the rendering, is the place of `written`, which is of the buffer.
    fn is_at(&self, span: Span, written: &Node) -> bool {
        let start = written.span.offset as usize;
        self.lookup.places.is_in_range(span, self.path, &(start..start + 1))
    }

    fn dependencies(&self, name: &Node) -> Vec<Span> {
        let dependencies = self.units.iter().flat_map(|unit| unit.dependencies());
        let keys: HashSet<_> = dependencies.filter(|(_, span)| self.is_at(*span, name)).map(|(key, _)| key).collect();
        let kind = self.cursor.document.text_at(&["kind"]);
        let is_meant = |unit: &&Unit| {
            if keys.is_empty() {
                unit.key.name == name.text() && unit.key.kind.name() == kind
            } else {
                keys.contains(&unit.key)
            }
        };
        self.lookup.units().filter(is_meant).map(|unit| unit.span).collect()
    }

    /// The text that `written` has in the object of `unit`, after substitution and transformers.
    fn final_text(&self, written: &Node, unit: &Unit) -> Str {
        let mut text = written.value_text();
        if let Some(object) = &unit.object {
            object.for_each_text(&mut |span, own| {
                if self.is_at(span, written) {
                    text = own.clone();
                }
            });
        }
        text
    }

    /// The objects that `reference`, a map with a `kind` and a `name`, stands for.
    fn objects(&self, reference: &Node) -> Vec<Span> {
        let (Some(name), kind) = (reference.get("name"), reference.text_at(&["kind"])) else { return Vec::new() };
        let mut candidates = self.objects_of_kind(kind);
        if self.units.is_empty() {
            candidates.retain(|candidate| candidate.name.text() == name.text());
        } else {
            let wanted = |unit: &&Unit| {
                let namespace = reference.get("namespace").map(|written| self.final_text(written, unit));
                (
                    unit.key.cluster.clone(),
                    namespace.unwrap_or_else(|| unit.key.namespace.clone()),
                    self.final_text(name, unit),
                )
            };
            let wanted: HashSet<_> = self.units.iter().map(wanted).collect();
            candidates.retain(|candidate| {
                wanted.iter().any(|(cluster, namespace, final_name)| {
                    candidate.cluster.is_none_or(|own| own == cluster)
                        && candidate.namespace == *namespace
                        && (candidate.name.text() == *final_name || candidate.original_name == name.text())
                })
            });
        }
        candidates.into_iter().map(|candidate| candidate.name.span).collect()
    }

    /// The objects of this kind that were given or produced.
    fn objects_of_kind(&self, kind: &str) -> Vec<Candidate<'a>> {
        let project = self.lookup.project;
        let candidate = |object: &'a Node, cluster, original_name: Option<&'a str>| {
            let name = object.at(&["metadata", "name"]).filter(|_| object.text_at(&["kind"]) == kind)?;
            let (namespace, original_name) = (project.namespace_of(object), original_name.unwrap_or(name.text()));
            Some(Candidate { cluster, namespace, name, original_name })
        };
        let mut candidates: Vec<_> =
            project.objects.iter().filter_map(|object| candidate(object, None, None)).collect();
        for rendered in self.lookup.rendering.rendered() {
            let (manifests, cluster) = (rendered.manifests.iter(), Some(&rendered.unit.target));
            candidates.extend(manifests.filter_map(|it| candidate(&it.node, cluster, Some(&it.original_name))));
        }
        candidates
    }

    /// The files and folders that the path at the cursor may name.
    fn files(&self, keys: &[&str]) -> Vec<PathBuf> {
        // A generator's `files` may have a key before the path.
        let written = self.cursor.text().split_once('=').map_or(self.cursor.text(), |(_, path)| path);
        let folders = || self.units.iter().filter_map(|unit| self.lookup.rendering.reads.folders.get(&unit.key));
        match keys {
            ["spec", "path"] if self.units.is_empty() => vec![paths::join_clamped(self.lookup.project.root(), written)],
            ["spec", "path"] | ["units", _, "kustomization_spec", "path"] => folders().cloned().collect(),
            ["spec", "components", ITEM] | [.., "kustomization_spec", "components" | "_components", ITEM] => {
                folders().map(|folder| paths::join(folder, written)).collect()
            }
            ["spec", "chart", "spec", "chart"] => {
                let charts = self.units.iter().filter_map(|unit| self.lookup.project.chart_of(&unit.key));
                charts.map(|loaded| loaded.chart.root.path.clone()).filter(|path| path.is_absolute()).collect()
            }
            ["spec", "chart", "spec", ..] | ["spec", .., "source", "path"] | ["spec", .., "sources", ITEM, "path"] => {
                vec![paths::join_clamped(self.lookup.project.root(), written)]
            }
            // Elsewhere in an object, a `path` is one in a container or in a URL.
            ["spec", ..] => Vec::new(),
            _ => {
                let starts = [self.path.parent().unwrap_or(self.path), self.lookup.project.root()];
                let mut candidates = starts.into_iter().map(|start| paths::join(start, written));
                Vec::from_iter(candidates.find(|path| self.lookup.places.tree.resolve(path).is_ok()))
            }
        }
    }

    /// An editor opens files, so a folder stands for its kustomization, its `Chart.yaml`, or else its first manifest.
    fn file_to_open(&self, path: &Path) -> Option<PathBuf> {
        let tree = &self.lookup.places.tree;
        let found = tree.resolve(path).ok()?;
        if !found.is_folder {
            return Some(found.path);
        }
        let entries = tree.list(&found.path).ok()?;
        let files = || entries.iter().filter(|(_, kind)| *kind != Kind::Folder).map(|(path, _)| path);
        let is_top_file = |path: &&PathBuf| FILE_NAMES.iter().chain(&["Chart.yaml"]).any(|name| path.ends_with(name));
        let first_manifest = || tree.yaml_files(&found.path, self.lookup.places.files).ok()?.into_iter().next();
        files().find(is_top_file).cloned().or_else(first_manifest)
    }
}
