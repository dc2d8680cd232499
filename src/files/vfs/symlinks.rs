//! Tracks which symlinks a build goes through. They matter because Flux's artifacts hold no symlinks.
//!
//! A base is built once for all units. So what each kustomization names is stored by the kustomization's folder, and
//! gathered for each unit later.

use std::path::{Path, PathBuf};
use std::sync::{PoisonError, RwLock, RwLockWriteGuard};

use foldhash::{HashMap, HashSet};

use crate::base::diag::Span;

/// The symlinks of one tree, and the kustomizations that lead to them.
#[derive(Default)]
pub struct Symlinks {
    /// The symlinks met so far, each with the path that messages show for it.
    met: RwLock<HashMap<PathBuf, PathBuf>>,
    uses: RwLock<Uses>,
}

#[derive(Default)]
struct Uses {
    by_folder: HashMap<PathBuf, HashSet<(Span, Use)>>,
    /// The entries that a unit adds to the kustomization of its folder. Such an entry counts only for the unit that
    /// added it.
    of_units: HashSet<Span>,
}

/// What an entry of a kustomization leads to.
#[derive(PartialEq, Eq, Hash)]
enum Use {
    Symlink(PathBuf),
    Folder(PathBuf),
}

impl Symlinks {
    pub(super) fn meet(&self, link: PathBuf, shown: PathBuf) {
        self.met.write().unwrap_or_else(PoisonError::into_inner).insert(link, shown);
    }

    /// The first symlink on `path`, as messages show it. `path` must have been resolved before.
    pub fn on(&self, path: &Path) -> Option<PathBuf> {
        let met = self.met.read().unwrap_or_else(PoisonError::into_inner);
        if met.is_empty() { None } else { path.ancestors().filter_map(|way| met.get(way)).last().cloned() }
    }

    /// Records that the kustomization of `folder` reads `path` for the entry at `span`. `path` must have been resolved
    /// before.
    pub fn note_path(&self, folder: &Path, span: Span, path: &Path) {
        if let Some(link) = self.on(path) {
            self.uses().by_folder.entry(folder.to_owned()).or_default().insert((span, Use::Symlink(link)));
        }
    }

    pub fn note_base(&self, folder: &Path, span: Span, base: &Path) {
        self.uses().by_folder.entry(folder.to_owned()).or_default().insert((span, Use::Folder(base.to_owned())));
    }

    pub fn note_entry_of_unit(&self, span: Span) {
        self.uses().of_units.insert(span);
    }

    /// The symlinks that a build of `top` went through, each with the entry that names it, in any order.
    pub fn used_by(&self, top: &Path, entries_of_unit: &[Span]) -> Vec<(PathBuf, Span)> {
        if self.met.read().unwrap_or_else(PoisonError::into_inner).is_empty() {
            return Vec::new();
        }
        let uses = self.uses.read().unwrap_or_else(PoisonError::into_inner);
        let (mut found, mut pending, mut seen) = (Vec::new(), vec![top], HashSet::default());
        while let Some(folder) = pending.pop() {
            for (span, used) in uses.by_folder.get(folder).into_iter().flatten() {
                match used {
                    _ if uses.of_units.contains(span) && !entries_of_unit.contains(span) => {}
                    Use::Symlink(link) => found.push((link.clone(), *span)),
                    Use::Folder(base) if seen.insert(base) => pending.push(base),
                    Use::Folder(_) => {}
                }
            }
        }
        found
    }

    fn uses(&self) -> RwLockWriteGuard<'_, Uses> {
        self.uses.write().unwrap_or_else(PoisonError::into_inner)
    }
}
