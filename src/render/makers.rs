//! Which ConfigMaps and Secrets a unit would have made, had it not failed.

use std::path::Path;

use foldhash::HashSet;

use super::Project;
use crate::base::diag::{Span, Str};
use crate::data::yaml::{self, Node};

/// The kind and name of each object that a file in `folder` defines or generates. Broken files are passed over.
pub fn named_in(project: &Project, folder: &Path) -> HashSet<(Str, Str)> {
    let (tree, files) = (&project.sources.plain.builder.tree, project.files());
    let mut named = HashSet::default();
    for path in &tree.yaml_files(folder, files).unwrap_or_default() {
        let documents =
            tree.read_text(path, Span::NONE, files).and_then(|file| yaml::parse_all(&file.text, file.start));
        for document in documents.unwrap_or_default() {
            named.insert((document.text_at(&["kind"]).into(), document.text_at(&["metadata", "name"]).into()));
            for (field, kind) in [("configMapGenerator", "ConfigMap"), ("secretGenerator", "Secret")] {
                let generators = document.get(field).map_or(&[][..], Node::items);
                named.extend(generators.iter().map(|generator| (kind.into(), generator.text_at(&["name"]).into())));
            }
        }
    }
    named
}
