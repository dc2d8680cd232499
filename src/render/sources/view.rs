//! Where Flux's view of this repository differs from the files of one side of a diff.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use crate::base::diag::Str;
use crate::engines::flux::SourceRef;
use crate::files::vfs::{Source, WithoutLinks};
use crate::render::Unit;

/// The default view shows the files as they are.
#[derive(Clone, Default)]
pub struct FluxView {
    /// The symlinks that the change adds, removes or redirects. They are hidden, since no artifact holds symlinks.
    /// Other symlinks are followed and get a finding, so that a repository which has always had some can still be
    /// compared.
    pub changed_symlinks: Arc<BTreeSet<PathBuf>>,
    pub pins: Vec<Pin>,
}

/// The files of another revision, for a cluster whose source is this repository but is pinned to that revision.
#[derive(Clone)]
pub struct Pin {
    pub cluster: Str,
    pub source: SourceRef,
    pub files: Arc<dyn Source>,
}

impl FluxView {
    /// The files that `unit` gets from `source`, which is this repository.
    pub(super) fn files_for(&self, unit: &Unit, source: &SourceRef, disk: &Arc<dyn Source>) -> Arc<dyn Source> {
        // The root unit keeps this side's own files, since those files hold the new `ref`.
        let is_pinned = |pin: &&Pin| {
            unit.ancestry.parent.is_some() && pin.cluster == unit.key.cluster.name && pin.source == *source
        };
        match self.pins.iter().find(is_pinned) {
            Some(pin) => pin.files.clone(),
            None if self.changed_symlinks.is_empty() => disk.clone(),
            None => Arc::new(WithoutLinks { whole: disk.clone(), paths: self.changed_symlinks.clone() }),
        }
    }
}

impl std::fmt::Debug for FluxView {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("FluxView").field("changed_symlinks", &self.changed_symlinks).finish_non_exhaustive()
    }
}
