//! Which sources are the repository at hand.

use std::path::{Path, PathBuf};

use super::resolver::{Resolver, Wanted};
use super::spec::{EXTERNAL, GIT, SourceSpec};
use crate::base::diag::Result;
use crate::engines::flux::SourceRef;
use crate::files::vfs::{paths, repository_key, work_tree_around};
use crate::render::unit::Repository;

/// What `flux bootstrap` and the Flux operator call the source of a cluster.
const USUAL_NAME: &str = "flux-system";

impl Resolver<'_> {
    /// The folder that `source` holds, if the source is this repository. `spec` is the spec of the source's object, if
    /// there is one.
    pub(super) fn own_folder(
        &self,
        source: &SourceRef,
        spec: Option<&SourceSpec>,
        wanted: Wanted,
    ) -> Result<Option<PathBuf>> {
        let root = &self.sources.plain.root;
        let Some(Repository { source: known, folder }) = self.known_repository() else {
            return Ok(self.guess_folder(source, spec, wanted));
        };
        if known == source {
            // A given unit tells its children that its source is this repository, even if that source was fetched.
            let is_fetched = spec.is_some_and(|spec| self.unit_is_from(spec));
            return Ok((!is_fetched).then(|| paths::join(root, folder)));
        }
        let Some(spec) = spec else { return Ok(self.place_undefined(source, wanted)) };
        let known_spec = if known.kind == source.kind { self.spec_of(known)? } else { None };
        let is_same_revision = match (spec.reference.followed_branch(), &known_spec) {
            (_, Some(known)) if known.reference.value == spec.reference.value => true,
            _ if source.kind != GIT => false,
            (Some(branch), Some(known)) => branch.is_empty() || known.reference.followed_branch() == Some(branch),
            // Nothing says which branch the cluster follows.
            (Some(branch), None) => matches!(branch, "" | "main" | "master") || self.has_subfolder(wanted),
            (None, _) => false,
        };
        Ok(match known_spec {
            _ if !is_same_revision => None,
            Some(known) if repository_key(&known.url) == repository_key(&spec.url) => Some(paths::join(root, folder)),
            _ => self.work_tree_at(&spec.url).map(Path::to_owned),
        })
    }

    /// Whether `source` is one that the user must define, and no unit does. A generator makes an ExternalArtifact.
    pub(super) fn is_undefined(&self, source: &SourceRef) -> bool {
        source.kind != EXTERNAL && !source.name.is_empty() && matches!(self.spec_of(source), Ok(None))
    }

    /// Guesses the folder of a source that no unit defines. Such a source is made by hand or by a pipeline, and is
    /// usually this repository. It is taken to hold the outermost folder above the unit's file in which the unit's path
    /// exists.
    fn place_undefined(&self, source: &SourceRef, wanted: Wanted) -> Option<PathBuf> {
        let (project, plain) = (self.context.project, &self.sources.plain);
        if source.kind == EXTERNAL || project.request.input.clusters.is_none() || project.is_external(self.unit, source)
        {
            return None;
        }
        let file = project.files().path(self.unit.span)?;
        let holds_path = |folder: &&Path| {
            let path = paths::join_clamped(folder, wanted.path());
            path != *folder && plain.builder.resolve(&path).is_ok()
        };
        file.ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(&plain.root))
            .filter(holds_path)
            .last()
            .map(Path::to_owned)
    }

    /// The source that is known to be this repository. An ExternalArtifact that a generator is making does not count.
    fn known_repository(&self) -> Option<&Repository> {
        self.unit.ancestry.repository.as_ref().filter(|known| !self.is_making(&known.source))
    }

    /// A given unit's source is taken to be the root, unless it is plainly something else.
    fn guess_folder(&self, source: &SourceRef, spec: Option<&SourceSpec>, wanted: Wanted) -> Option<PathBuf> {
        let (root, fetchable) = (&self.sources.plain.root, spec.filter(|spec| self.can_fetch(source, spec)));
        let exists = || self.sources.plain.builder.resolve(&paths::join_clamped(root, wanted.path())).is_ok();
        let is_remote = || spec.is_some_and(|spec| self.work_tree_at(&spec.url).is_some());
        let is_own = match (wanted, fetchable) {
            (Wanted::Included, _) => is_remote() && spec.is_some_and(|spec| spec.reference.followed_branch().is_some()),
            _ if source.name == USUAL_NAME => true,
            (_, Some(spec)) => self.has_subfolder(wanted) && !self.is_mirrored(spec) || is_remote(),
            (Wanted::Built(_), None) => true,
            (Wanted::Copied(_), None) => exists() || is_remote(),
        };
        is_own.then(|| root.clone())
    }

    /// Whether the wanted path is here, and is not just the root, which every source has.
    fn has_subfolder(&self, wanted: Wanted) -> bool {
        let path = paths::join_clamped(&self.sources.plain.root, wanted.path());
        path != self.sources.plain.root && self.sources.plain.builder.resolve(&path).is_ok()
    }

    /// The work tree around the root, if one of its remotes has this URL.
    fn work_tree_at(&self, url: &str) -> Option<&Path> {
        let work_tree = work_tree_around(&self.sources.plain.root, self.sources.disk.as_ref())?;
        self.sources.work_tree().remotes.contains(&repository_key(url)).then_some(work_tree)
    }
}
