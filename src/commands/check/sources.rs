//! The user's files that the selected units are built from, for the rules that read comments.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashSet;

use crate::base::diag::{Files, Span};
use crate::data::yaml::Node;
use crate::render::{Rendered, Rendering};

/// One file, and the first unit that reads it.
pub struct SourceFile<'a> {
    pub unit: &'a Rendered,
    pub path: PathBuf,
    pub text: Arc<String>,
    pub start: Span,
}

/// The files that hold a unit, an object, a kustomization, or a patch that left a value in an object. In order of path.
pub fn of<'a>(rendering: &'a Rendering, files: &Files) -> Vec<SourceFile<'a>> {
    let (mut found, mut seen) = (BTreeMap::new(), HashSet::default());
    for unit in rendering.selected() {
        let mut spans = vec![unit.unit.span];
        spans.extend(unit.events.iter().map(|event| event.span()));
        // The objects of a release point into the chart's output, and a CRD is large and seldom patched.
        for manifest in unit.manifests.iter().filter(|manifest| !unit.is_from_chart(manifest)) {
            spans.push(manifest.span());
            if manifest.id.kind != "CustomResourceDefinition" {
                add_spans(&manifest.node, &mut spans);
            }
        }
        for span in spans.into_iter().filter(|span| seen.insert(span.file)) {
            // A file that was fetched has a label in place of a path.
            if let Some(path) = files.path(span).filter(|path| path.is_absolute())
                && let Some(excerpt) = files.excerpt(span)
            {
                let start = Span { file: excerpt.file, offset: 0 };
                found.entry(path.clone()).or_insert(SourceFile { unit, path, text: excerpt.text, start });
            }
        }
    }
    found.into_values().collect()
}

fn add_spans(node: &Node, spans: &mut Vec<Span>) {
    if spans.last().is_none_or(|last| last.file != node.span.file) {
        spans.push(node.span);
    }
    node.children().for_each(|child| add_spans(child, spans));
}
