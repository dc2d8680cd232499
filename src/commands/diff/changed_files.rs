//! The files that differ between the two sides of a diff.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::files::vfs::{Kind, Source};

/// The files at or below `candidates` that are new, gone or different. A symlink differs if its target does.
pub fn among(mut candidates: Vec<PathBuf>, old: &dyn Source, new: &dyn Source) -> BTreeSet<PathBuf> {
    let mut changed = BTreeSet::new();
    while let Some(path) = candidates.pop() {
        let kinds = [old, new].map(|side| side.kind(&path).ok());
        let mut names = BTreeSet::new();
        for (side, kind) in [old, new].into_iter().zip(kinds) {
            if kind == Some(Kind::Folder) {
                names.extend(side.list(&path).unwrap_or_default().into_iter().map(|(name, _)| name));
            }
        }
        candidates.extend(names.iter().filter(|name| *name != ".git").map(|name| path.join(name)));
        if differs(&path, kinds, old, new) {
            changed.insert(path);
        }
    }
    changed
}

fn differs(path: &Path, kinds: [Option<Kind>; 2], old: &dyn Source, new: &dyn Source) -> bool {
    match kinds {
        [Some(Kind::File), Some(Kind::File)] => old.read(path).ok() != new.read(path).ok(),
        [Some(Kind::Symlink), Some(Kind::Symlink)] => old.read_link(path).ok() != new.read_link(path).ok(),
        _ => kinds.iter().any(|kind| matches!(kind, Some(Kind::File | Kind::Symlink))),
    }
}
