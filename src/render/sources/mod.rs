//! From a unit's `sourceRef` to the tree that holds its files.

use std::path::PathBuf;
use std::sync::Arc;

use super::inputs::resolve_folder;
use super::kinds::{Context, Stop};
use super::{History, Request, Unit};
use crate::diag::{Diagnostic, Result};
use crate::environment::Environment;
use crate::flux::SourceRef;
use crate::kustomize::{self, Builder};
use crate::source::{Source, Tree};

/// The files of one source, with the caches of all that is built from them.
pub struct Artifact {
    pub root: PathBuf,
    pub builder: Builder,
}

/// The sources of a run.
pub struct Sources {
    /// The root as a Flux source, without what `.sourceignore` hides.
    repository: Arc<Artifact>,
    /// The root as it is, which is what a units file sees.
    pub plain: Arc<Artifact>,
    /// From `--source`, weakest first.
    mapped: Vec<(SourceRef, Arc<Artifact>)>,
}

impl Sources {
    pub fn new(
        root: PathBuf,
        request: &Request,
        disk: &Arc<dyn Source>,
        environment: &Arc<Environment>,
    ) -> Result<Self> {
        let options = kustomize::Options {
            keeps_builtin_schema: true,
            records: request.history == History::Kept,
            ..Default::default()
        };
        let artifact = |root: &PathBuf, filter: fn(Tree) -> Tree| {
            let tree = filter(Tree::confined(disk.clone(), root.clone()));
            Arc::new(Artifact { root: root.clone(), builder: Builder::new(environment.clone(), tree, options.clone()) })
        };
        let (anywhere, mut mapped) = (Tree::unconfined(disk.clone()), Vec::new());
        for mapping in &request.input.sources {
            let folder = resolve_folder(&anywhere, request, &mapping.folder, &environment.files)?;
            mapped.push((mapping.source.clone(), artifact(&folder, Tree::with_source_ignore)));
        }
        // One that names a namespace is the more exact.
        mapped.sort_by_key(|(source, _)| !source.namespace.is_empty());
        Ok(Self { repository: artifact(&root, Tree::with_source_ignore), plain: artifact(&root, |tree| tree), mapped })
    }

    pub fn resolve(&self, _context: &Context, unit: &Unit, source: &SourceRef) -> Result<Arc<Artifact>, Stop> {
        let is_named = |mapped: &SourceRef| {
            mapped.kind.eq_ignore_ascii_case(&source.kind)
                && mapped.name == source.name
                && (mapped.namespace.is_empty() || mapped.namespace == source.namespace)
        };
        if let Some((_, artifact)) = self.mapped.iter().rfind(|(mapped, _)| is_named(mapped)) {
            return Ok(artifact.clone());
        }
        if unit.entry().is_some() {
            return Ok(self.plain.clone());
        }
        if unit.repository().is_some_and(|repository| repository.source == *source) {
            return Ok(self.repository.clone());
        }
        let (name, namespace) = (&unit.label, &source.namespace);
        let message = format!("`{name}` is not rendered: its source {source} in `{namespace}` is not this repository");
        Err(Stop::Lacks(
            Diagnostic::warning(unit.span, message)
                .with_help(format!("say where that is on disk: --source {source}=DIR")),
        ))
    }

    pub fn is_repository(&self, artifact: &Artifact) -> bool {
        artifact.root == self.plain.root
    }
}
