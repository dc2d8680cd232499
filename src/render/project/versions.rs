//! Two versions of one project, as the sides of a diff are.

use std::sync::Arc;

use super::{ClusterSettings, Project};
use crate::base::diag::Result;
use crate::engines::flux::Setting;
use crate::files::vfs::Source;
use crate::render::sources::Sources;
use crate::render::store::Stored;

impl Project {
    /// Whether a unit renders alike in both projects, if it reads the same files and objects. `other` must be of the
    /// same command, and so have the same flags and settings file.
    pub(in crate::render) fn starts_like(&self, other: &Self) -> bool {
        // A units file is read as a whole by each of its entries.
        [self, other].iter().all(|project| project.units_file.is_none())
            && self.root() == other.root()
            && self.objects == other.objects
            && self.given_secrets().eq(other.given_secrets())
            && self.settings == other.settings
    }

    /// Units read the given objects through the store. Only these are also read past it, for the clusters that they name.
    fn given_secrets(&self) -> impl Iterator<Item = &Arc<Stored>> {
        self.stored.iter().filter(|stored| stored.identity.kind == "Secret")
    }

    /// A project in which units can be rendered as in this one, but from other files. It has no units of its own.
    pub(in crate::render) fn on_other_disk(&self, disk: Arc<dyn Source>) -> Result<Self> {
        let environment = Arc::new(self.environment.delegating_to(disk.clone()));
        let mut sources = Sources::new(self.root().to_owned(), &self.request, &disk, &environment)?;
        sources.keyring.clone_from(&self.sources.keyring);
        let (units_file, given, entries, shared, unmatched, search_errors, warnings) = Default::default();
        Ok(Self {
            request: self.request.clone(),
            objects: self.objects.clone(),
            config: self.config.clone(),
            clusters: self.clusters.clone(),
            stored: self.given_secrets().cloned().collect(),
            release_namespace: self.release_namespace.clone(),
            settings: self.settings.clone(),
            environment,
            sources,
            units_file,
            given,
            entries,
            shared,
            unmatched,
            search_errors,
            warnings,
        })
    }
}

impl PartialEq for ClusterSettings {
    fn eq(&self, other: &Self) -> bool {
        let Self { overrides, externals, features, kube_version, built_in_kinds: _ } = self;
        let meaning = |it: &Setting| (it.name.clone(), it.given.clone(), it.layer.clone(), it.secrecy);
        overrides.iter().map(meaning).eq(other.overrides.iter().map(meaning))
            && (externals, features, kube_version) == (&other.externals, &other.features, &other.kube_version)
    }
}
