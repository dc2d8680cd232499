//! The values that a chart has no use for.
//!
//! A run of the templates cannot find them, since it skips the branches that are switched off. So `reach` reads the
//! templates without running them, and notes in a `tree` of the user's values what any branch could read. Where it
//! cannot follow a value, it takes all of that value as used: a finding may be missed, but none is made up.

mod calls;
mod hints;
mod reach;
mod tree;

use super::Release;
use crate::base::diag::{Span, Str, Suggestion};
use crate::data::yaml::Node;
use crate::engines::helm::Package;
use crate::engines::template::Template;
use reach::{Reach, Scope};
use tree::{Place, Tree};

/// A key of the user's that no template reads, in any branch.
pub struct UnusedValue {
    pub span: Span,
    /// Such as `image.tags`.
    pub path: String,
    /// A key of the chart that is spelt much alike.
    pub suggestion: Option<Suggestion>,
    /// The key of a sibling map in which the chart has a key of this name.
    pub declared_under: Option<Str>,
}

impl Release {
    pub fn unused_values(&self) -> Vec<UnusedValue> {
        let (chart, values) = (&self.installation.chart, &self.installation.values);
        let mut tree = Tree::new();
        chart.values_files.iter().for_each(|document| tree.add(Tree::ROOT, document, None));
        for layer in values.iter() {
            match &layer.target {
                None => tree.add(Tree::ROOT, &layer.node, Some(layer)),
                Some(target) => tree.add_path(&target.path),
            }
        }
        if tree.is_empty() {
            return Vec::new();
        }
        let (mut scopes, mut texts) = (Vec::new(), Vec::new());
        add_scope(&chart.chart.root, Tree::ROOT, &mut tree, &mut scopes);
        // With `valuesFiles`, the user's own files are among the chart's values.
        let is_users = |document: &Node| chart.values_files.iter().any(|file| file.span == document.span);
        let chosen = chart.chart.root.values.iter().filter(|document| !is_users(document));
        chart.declared_values.iter().chain(chosen).for_each(|document| tree.declare(Tree::ROOT, document));
        values.iter().for_each(|layer| add_texts(&layer.node, &mut texts));
        for Scope { package, .. } in &scopes {
            package.values.iter().for_each(|document| add_texts(document, &mut texts));
            texts.extend(
                package
                    .files
                    .iter()
                    .filter_map(|(_, file)| str::from_utf8(file.bytes().ok()?).ok())
                    .filter(|text| may_read(text)),
            );
        }
        let templates = parse_texts(&texts, &chart.chart.engine, &mut tree);
        match Reach::run(&chart.chart.engine, &scopes, &templates, tree) {
            Some(tree) => tree.unused(),
            None => Vec::new(),
        }
    }
}

/// Adds a chart whose values are at `place`, and its subcharts, whether they are switched on or not.
fn add_scope<'a>(package: &'a Package, place: Place, tree: &mut Tree, scopes: &mut Vec<Scope<'a>>) -> usize {
    let (at, dependencies) = (scopes.len(), package.metadata.dependencies.as_deref().unwrap_or_default());
    scopes.push(Scope { package, values: place, subcharts: Vec::new() });
    for dependency in dependencies {
        dependency.condition.split(',').for_each(|path| tree.read_path(place, path.trim().split('.')));
        dependency.tags.iter().for_each(|tag| tree.read_path(Tree::ROOT, ["tags", tag]));
    }
    for subchart in &package.subcharts {
        let name = &subchart.metadata.name.value;
        let mut keys: Vec<&Str> = dependencies.iter().filter(|it| it.name == *name).map(|it| it.key()).collect();
        keys.extend(keys.is_empty().then_some(name));
        for key in keys {
            let own = tree.add_subchart(place, key);
            subchart.values.iter().for_each(|document| tree.declare(own, document));
            let inner = add_scope(subchart, own, tree, scopes);
            scopes[at].subcharts.push((key, inner));
        }
    }
    at
}

/// Whether `text` could read a value if `tpl` were given it.
fn may_read(text: &str) -> bool {
    text.contains("{{") && ["Values", "include", "template", "tpl"].iter().any(|word| text.contains(word))
}

fn add_texts<'a>(node: &'a Node, texts: &mut Vec<&'a str>) {
    let keys = node.entries().iter().map(|entry| entry.key.as_str());
    texts.extend(keys.chain([node.text()]).filter(|text| may_read(text)));
    node.children().for_each(|child| add_texts(child, texts));
}

/// A text that does not parse may be a piece of one that does, so each word in it counts as a key that is read.
fn parse_texts(texts: &[&str], engine: &crate::engines::template::Engine, tree: &mut Tree) -> Vec<Template> {
    let mut templates = Vec::new();
    for text in texts {
        match engine.parse(text.as_bytes(), Span::NONE) {
            Ok(template) => templates.push(template),
            Err(_) if text.contains("Values") => {
                tree.use_keys(&text.split(|c: char| !c.is_alphanumeric() && c != '_').collect())
            }
            Err(_) => {}
        }
    }
    templates
}
