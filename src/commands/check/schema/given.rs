//! What `--crds` names: CRDs, or places that have JSON Schemas.

use std::path::{Path, PathBuf};

use super::catalog::{Schemas, is_crd};
use super::json_schemas::{JsonSchema, Location};
use crate::base::diag::{Diagnostic, Files, Result, Span};
use crate::data::kube::pods::list;
use crate::data::yaml::{self, Node};
use crate::files::environment::Environment;
use crate::files::remote;
use crate::files::vfs::{Kind, SourceText, Tree, paths};
use crate::render::Rendered;

/// Schemas that no unit produces.
#[derive(Clone, Default)]
pub struct GivenSchemas {
    pub(super) crds: Vec<Node>,
    locations: Vec<Location>,
}

impl GivenSchemas {
    /// Adds a file, a folder or a pattern. A path may be relative to `folder`.
    pub fn add(&mut self, given: &Path, folder: &Path, environment: &Environment) -> Result<()> {
        let (text, path) = (given.to_string_lossy(), folder.join(given));
        let (tree, files) = (Tree::unconfined(environment.disk.clone()), &environment.files);
        if remote::is_http(&text) && !text.contains("{{") {
            let error = Diagnostic::general("a URL of schemas must be a pattern");
            return Err(error.with_help("end it as in `/{{.Group}}/{{.ResourceKind}}_{{.ResourceAPIVersion}}.json`"));
        } else if let Some((start, _)) = text.split_once("{{") {
            // A missing schema is not an error, so a typo in the folder would turn all checks off. The folder must
            // therefore exist.
            if !remote::is_http(&text) {
                let fixed = folder.join(&start[..start.rfind(std::path::is_separator).map_or(0, |at| at + 1)]);
                tree.resolve(&fixed).map_err(|error| error.at(Span::NONE, &fixed, files))?;
            }
            let whole = if remote::is_http(&text) { text } else { path.to_string_lossy() };
            self.locations.push(Location::pattern(&whole)?);
            return Ok(());
        }
        let top = tree.resolve(&path).map_err(|error| error.at(Span::NONE, &path, files))?;
        let mut all = if top.is_folder { files_below(top.path, &tree, files)? } else { vec![top.path] };
        let location = Location::of_files(&all);
        if top.is_folder {
            all.retain(|path| paths::is_yaml(path));
        }
        let sources = all.iter().map(|path| tree.read_text(path, Span::NONE, files)).collect::<Result<Vec<_>>>()?;
        match (self.add_crds(&sources, given), location) {
            (added, None) => added,
            (Err(error), _) if !error.span.is_none() => Err(error),
            (_, Some(location)) => {
                self.locations.push(location);
                Ok(())
            }
        }
    }

    pub fn add_crds(&mut self, sources: &[SourceText], given: &Path) -> Result<()> {
        let before = self.crds.len();
        for source in sources {
            for document in yaml::parse_all(&source.text, source.start)? {
                self.crds.extend(list(&document, "items").iter().chain([&document]).filter(|own| is_crd(own)).cloned());
            }
        }
        if self.crds.len() == before {
            let message = format!("`{}` holds no CustomResourceDefinition of apiextensions.k8s.io/v1", given.display());
            let help =
                "JSON Schemas are named as `GROUP/KIND_VERSION.json` or `KIND-GROUP-VERSION.json`, in lower case";
            return Err(Diagnostic::general(message).with_help(help));
        }
        Ok(())
    }

    /// The JSON Schemas for the objects of `units` that `known` has no schema for. The first location that has a schema
    /// wins.
    pub(in crate::commands::check) fn json_schemas(
        &self,
        units: &[&Rendered],
        known: &Schemas,
        environment: &Environment,
    ) -> Result<Vec<JsonSchema>> {
        let (mut found, mut seen) = (Vec::new(), foldhash::HashSet::default());
        for id in units.iter().flat_map(|unit| &unit.manifests).map(|manifest| &manifest.id) {
            if known.kind(id.group(), &id.kind).is_none() && seen.insert([&id.api_version, &id.kind]) {
                let find = |location: &Location| location.find(id, known.kube_version, environment).transpose();
                found.extend(self.locations.iter().find_map(find).transpose()?);
            }
        }
        Ok(found)
    }
}

fn files_below(folder: PathBuf, tree: &Tree, files: &Files) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for (path, kind) in tree.list(&folder).map_err(|error| error.at(Span::NONE, &folder, files))? {
        if kind == Kind::Folder { found.extend(files_below(path, tree, files)?) } else { found.push(path) }
    }
    Ok(found)
}
