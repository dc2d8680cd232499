//! Which sources are the repository at hand.

use std::path::{Path, PathBuf};

use super::resolver::{Resolver, Wanted};
use super::spec::{GIT, SourceSpec};
use crate::diag::Result;
use crate::flux::SourceRef;
use crate::render::unit::Repository;
use crate::source::{paths, remote_urls, repository_key, work_tree_around};

/// What `flux bootstrap` and the Flux operator call the source of a cluster.
const USUAL_NAME: &str = "flux-system";

impl Resolver<'_> {
    /// The folder that `source` holds, if it is this repository. `spec` is that of its object, if there is one.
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
            // A given unit hands its source down as this repository, even if it was fetched.
            let is_fetched = spec.is_some_and(|spec| self.unit_is_from(spec));
            return Ok((!is_fetched).then(|| paths::join(root, folder)));
        }
        let Some(spec) = spec else { return Ok(None) };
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

    /// An ExternalArtifact that a generator makes says nothing of which source is this repository.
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
        let keys = || remote_urls(work_tree).iter().map(|url| repository_key(url)).collect();
        self.sources.remote_keys.get_or_init(keys).contains(&repository_key(url)).then_some(work_tree)
    }
}
