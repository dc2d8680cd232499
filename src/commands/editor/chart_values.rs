//! The values that a unit's chart declares, with their defaults and comments.

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::HashSet;

use super::cursor::{Cursor, ITEM, Part};
use super::places::line_around;
use super::{Lookup, markdown, print, value_schemas};
use crate::base::diag::{Files, Span, Str};
use crate::data::yaml::{Node, json};
use crate::engines::helm::Package;

/// What a chart says of one key.
#[derive(Default)]
pub struct ChartValue {
    default: Option<Node>,
    comment: Option<String>,
    /// Of the key in `values.yaml`.
    pub span: Span,
}

impl ChartValue {
    /// The comment and the default, in Markdown.
    pub fn describe(&self, key: &str) -> String {
        let comment = self.comment.iter().flat_map(|comment| comment.lines());
        let comment: String = comment.map(|line| format!("# {line}\n")).collect();
        let mut parts = Vec::from_iter((!comment.is_empty()).then(|| markdown::block("yaml", &comment)));
        if let Some(default) = &self.default {
            let entry = print(Node::record([(key, default.clone())], Span::NONE));
            parts.push(format!("The chart's default:\n{}", markdown::block("yaml", &entry)));
        }
        parts.join("\n\n")
    }
}

/// A key among the values of a HelmRelease or an Application.
struct ValueKey<'a> {
    /// The keys that lead from the top of the values to the map that has this key.
    way: Vec<&'a str>,
    /// The source of an Application that has the values.
    source: Option<&'a Node>,
}

impl<'a> ValueKey<'a> {
    fn at(cursor: &'a Cursor) -> Option<Self> {
        let keys = cursor.keys();
        match keys[..] {
            _ if cursor.part == Part::Value => None,
            ["spec", "values", ref way @ .., _] => Some(Self { way: way.to_vec(), source: None }),
            ["spec", ..] => {
                let depth = keys.windows(2).position(|pair| matches!(pair, ["helm", "valuesObject" | "values"]))?;
                let (_, way) = keys[depth + 2..].split_last()?;
                Some(Self { way: way.to_vec(), source: Some(cursor.node_at(depth)) })
            }
            _ => None,
        }
    }
}

pub fn is_on_value_key(cursor: &Cursor) -> bool {
    ValueKey::at(cursor).is_some()
}

/// The keys that the chart declares for the map in which `cursor` is on a key.
pub fn declared_beside(lookup: &Lookup, path: &Path, cursor: &Cursor) -> BTreeMap<Str, ChartValue> {
    let mut declared = Declared { files: lookup.places.files, values: BTreeMap::new() };
    let Some(ValueKey { way, source }) = ValueKey::at(cursor) else { return declared.values };
    let mut keys: HashSet<_> = lookup.units_defined_at(path, cursor).into_iter().map(|unit| &unit.key).collect();
    // The values of an ApplicationSet's template are for the charts of its Applications.
    if cursor.keys().starts_with(&["spec", "template"]) {
        let children = lookup.units().filter(|unit| unit.ancestry.parent.as_ref().is_some_and(|it| keys.contains(it)));
        keys = children.map(|unit| &unit.key).collect();
    }
    let mut digests = HashSet::default();
    for outcome in lookup.rendering.units.iter().filter(|outcome| keys.contains(&outcome.unit.key)) {
        if let Some(source) = source {
            let releases = outcome.rendered().map_or(&[][..], |rendered| &rendered.releases);
            for release in releases.iter().filter(|it| releases.len() == 1 || is_named_by(it.package(), source)) {
                if digests.insert(release.chart.digest) {
                    declared.add(release.package(), &release.package().values, &way);
                }
            }
        } else if let Some(loaded) = lookup.project.chart_of(&outcome.unit.key)
            && digests.insert(loaded.info.digest)
        {
            declared.add(&loaded.chart.root, &loaded.declared_values, &way);
        }
    }
    declared.values
}

/// Whether a source of an Application names this chart, by `chart` or by `path`.
fn is_named_by(chart: &Package, source: &Node) -> bool {
    match source.text_at(&["path"]).trim_start_matches("./") {
        "" => chart.metadata.name.value == source.text_at(&["chart"]),
        path => chart.path.ends_with(path),
    }
}

/// The first source that gives a key a default or a comment wins.
struct Declared<'a> {
    files: &'a Files,
    values: BTreeMap<Str, ChartValue>,
}

impl Declared<'_> {
    /// `documents` are those of the chart's `values.yaml`.
    fn add(&mut self, chart: &Package, documents: &[Node], keys: &[&str]) {
        for document in documents.iter().rev() {
            self.add_defaults(document, keys);
        }
        if let Some(schema) = chart.schema.as_ref().and_then(|schema| schema.document().ok()) {
            for property in value_schemas::properties(&schema.json, keys) {
                let value = self.values.entry(property.key.into()).or_default();
                value.comment = value.comment.take().or(property.description.map(String::from));
                value.default = value.default.take().or(property.default.map(|it| json::from_json(it, Span::NONE)));
            }
        }
        for subchart in chart.subcharts.iter().filter(|subchart| !subchart.metadata.is_library()) {
            for name in names_of(subchart, chart) {
                match keys {
                    [] => _ = self.values.entry(name).or_default(),
                    [first, rest @ ..] if *first == name => self.add(subchart, &subchart.values, rest),
                    _ => {}
                }
            }
        }
    }

    fn add_defaults(&mut self, document: &Node, keys: &[&str]) {
        let inner =
            |node: &'_ Node, key: &&str| if *key == ITEM { node.items().first() } else { node.get(key) }.cloned();
        let Some(map) = keys.iter().try_fold(document.clone(), |node, key| inner(&node, key)) else { return };
        for entry in map.entries() {
            let value = self.values.entry(entry.key.clone()).or_default();
            value.default.get_or_insert_with(|| entry.value.clone());
            value.comment = value.comment.take().or_else(|| comment_of(entry.key_span, self.files));
            value.span = value.span.or(entry.key_span);
        }
    }
}

/// The keys under which `parent` has the values of `subchart`: its aliases, or else its name.
fn names_of(subchart: &Package, parent: &Package) -> Vec<Str> {
    let name = &subchart.metadata.name.value;
    let listed = parent.metadata.dependencies.iter().flatten().filter(|dependency| dependency.name == *name);
    let names: Vec<_> = listed.map(|dependency| dependency.key().clone()).collect();
    if names.is_empty() { vec![name.clone()] } else { names }
}

/// The comment lines right above a key, or else the comment at the end of its line.
fn comment_of(key: Span, files: &Files) -> Option<String> {
    let excerpt = files.excerpt(key)?;
    let (text, line) = (excerpt.text.as_str(), line_around(&excerpt.text, excerpt.offset));
    if !text[line.start..excerpt.offset].trim_start_matches([' ', '-']).is_empty() {
        return None;
    }
    let mut lines: Vec<_> =
        text[..line.start].lines().rev().map_while(|line| line.trim_start().strip_prefix('#')).collect();
    lines.reverse();
    if lines.is_empty() {
        // In quotes, ` #` starts no comment.
        let beside = text[line].split_once(" #").filter(|(before, _)| before.matches(['"', '\'']).count() % 2 == 0);
        lines.extend(beside.map(|(_, comment)| comment));
    }
    // Bitnami's charts double the `#`, and helm-docs marks a description with `--`.
    let words = |line: &&str| {
        let line = line.trim_start_matches('#');
        line.strip_prefix(" -- ").or(line.strip_prefix(' ')).unwrap_or(line).trim_end().to_owned()
    };
    let comment = lines.iter().map(words).collect::<Vec<_>>().join("\n");
    (!comment.trim().is_empty()).then(|| comment.trim_matches('\n').to_owned())
}
