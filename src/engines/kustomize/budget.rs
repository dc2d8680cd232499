//! Bounds the work of one build, which bases that are used several times can make exponential.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use foldhash::HashSet;

use super::encrypted::DecryptedFiles;
use crate::base::diag::{Result, Span, bail};
use crate::base::limits;
use crate::data::kube::Growth;
use crate::data::yaml::Size;
use crate::engines::kustomize::resources::Object;

/// What one build has used so far of its limits, across threads.
#[derive(Default)]
pub struct BuildBudget {
    pub growth: Growth,
    pub decrypted_files: DecryptedFiles,
    kustomizations: AtomicUsize,
    /// The manifest files that the build has loaded, each identified by the span of its first object.
    files: Mutex<HashSet<Span>>,
}

impl BuildBudget {
    pub fn count_kustomization(&self, span: Span) -> Result<()> {
        if self.kustomizations.fetch_add(1, Ordering::Relaxed) >= limits::KUSTOMIZATIONS {
            bail!(span, "the build is past the limit of {} kustomizations", limits::KUSTOMIZATIONS);
        }
        // Bases are loaded in parallel. Without this check, the others would go on after one base has passed the limit.
        self.growth.check()
    }

    /// Counts the objects of a file as growth, except for the first time that the build loads the file.
    pub fn count_file(&self, objects: &[Object]) -> Result<()> {
        let Some(first) = objects.first() else { return Ok(()) };
        let is_new = self.files.lock().unwrap_or_else(PoisonError::into_inner).insert(first.node().span);
        if is_new { Ok(()) } else { self.count_repeats(objects) }
    }

    /// Counts as growth the objects of a file or base that the build has used before.
    pub fn count_repeats<'a>(&self, objects: impl IntoIterator<Item = &'a Object>) -> Result<()> {
        // An earlier id takes about the memory of three nodes, with its prefix and its place in the indexes.
        let lineage = |object: &Object| Size { nodes: 3 * object.lineage.previous.len(), ..Size::default() };
        objects.into_iter().try_for_each(|object| self.growth.add(object.node().size().with(lineage(object), 0)))
    }

    /// Counts as growth a patch of `size` that is about to be applied to `objects` objects.
    pub fn count_patch(&self, size: Size, objects: usize) -> Result<()> {
        // Most of a small patch is the path to its fields. The objects already have that path, so it is not counted.
        let added = |all: usize, way: usize| all - way.min(all * 3 / 4);
        self.growth.add(Size { nodes: added(size.nodes, 24), bytes: added(size.bytes, 256), ..size }.times(objects))
    }
}
