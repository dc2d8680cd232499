//! `--mirror`: other places to read URLs from.

use std::path::PathBuf;
use std::sync::Arc;

use crate::files::vfs::{Disk, PathError, Resolved, Source, Tree, paths};

/// The mirrors of one version of the repository.
pub struct Mirrors {
    /// Each prefix, and the URL prefix or absolute folder that takes its place.
    pub prefixes: Vec<(String, String)>,
    /// The file system that a mirror's folder is read through, since the folder may be part of the repository.
    pub files: Arc<dyn Source>,
}

/// Where a URL is read from.
pub enum Route {
    Url(String),
    Local(Local),
}

/// A file or folder that stands for a URL, whatever revision is asked for.
#[derive(Clone)]
pub struct Local {
    files: Arc<dyn Source>,
    pub path: PathBuf,
}

impl Mirrors {
    /// `None` if no mirror applies to `url`. The longest prefix wins, and among equal prefixes the last.
    pub fn route(&self, url: &str) -> Option<Route> {
        let fitting = self.prefixes.iter().filter(|(prefix, _)| url.starts_with(prefix));
        let (prefix, to) = fitting.max_by_key(|(prefix, _)| prefix.len())?;
        let rest = &url[prefix.len()..];
        if to.contains("://") {
            return Some(Route::Url(format!("{to}{rest}")));
        }
        let rest = rest.split(['?', '#']).next().unwrap_or_default();
        // A clone's folder lacks the `.git` of its URL.
        let path = paths::join_clamped(to.as_ref(), rest.strip_suffix(".git").unwrap_or(rest));
        Some(Route::Local(Local { files: self.files.clone(), path }))
    }
}

impl Local {
    /// A cache key that differs between the two sides of a diff, which may have different files at one path.
    pub(super) fn key(&self) -> String {
        format!("{:p} {}", self.files, self.path.display())
    }

    /// The file `name` in the same folder. An empty name gives the folder.
    pub(super) fn beside(&self, name: &str) -> Self {
        Self { files: self.files.clone(), path: paths::join_clamped(self.path.parent().unwrap_or(&self.path), name) }
    }

    /// A path that the revision lacks, such as a folder that git ignores, is read from the disk.
    pub fn open(&self) -> Result<(Arc<dyn Source>, Resolved), PathError> {
        let open = |files: Arc<dyn Source>| Ok((files.clone(), Tree::unconfined(files).resolve(&self.path)?));
        open(self.files.clone()).or_else(|_: PathError| open(Arc::new(Disk)))
    }
}
