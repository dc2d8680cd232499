//! Revisions of git repositories.
//!
//! The cache holds no checkouts. A revision is a [`Snapshot`], which names a tree and the packs that have its objects,
//! and its files are read straight from git. A new commit is fetched on top of an earlier one, so it costs only what
//! has changed.

mod fetch;
mod files;
mod program;
mod url;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::cache::{Cache, PackId, PackStore};
use super::{Outcomes, RemoteError, Remotes};
use crate::files::vfs::Source;
use fetch::Workspace;
use files::{GitFiles, Readers};
pub use url::{RepoUrl, Writing};

/// The files of one revision.
#[derive(Clone)]
pub struct GitCheckout {
    pub files: Arc<dyn Source>,
    /// The top folder in `files`. It differs between revisions, and is not a path on disk.
    pub root: PathBuf,
    pub commit: String,
}

/// What the cache knows of one revision.
#[derive(Clone, Serialize, Deserialize)]
struct Snapshot {
    commit: String,
    /// The id of a tree that holds the files as they would be written, with submodules in place. It need not be the
    /// commit's own tree.
    tree: String,
    /// The oldest and largest comes first.
    packs: Vec<PackId>,
}

/// What a run has read of git repositories.
#[derive(Default)]
pub(super) struct GitRepositories {
    /// By URL.
    stores: Outcomes<String, Arc<PackStore>>,
    /// By the URL with its login, and the key of the ref.
    checkouts: Outcomes<(String, String), GitCheckout>,
    readers: Arc<Readers>,
}

impl Remotes {
    /// The files of the repository at the URL's ref.
    pub fn checkout(&self, url: &RepoUrl) -> Result<GitCheckout, RemoteError> {
        let find = || {
            let repository = self.repository(url)?;
            let snapshot = self.snapshot(&repository)?;
            let root = repository.store.folder().join(&snapshot.tree);
            let files = GitFiles::open(root.clone(), repository.store, &snapshot, &self.git_repositories.readers)?;
            Ok(GitCheckout { files: Arc::new(files), root, commit: snapshot.commit })
        };
        let key = (url.clone_url().to_owned(), url.cache_key());
        self.fetch_once(&self.git_repositories.checkouts, key, &url.label(), find)
    }

    pub fn git_tags(&self, url: &RepoUrl) -> Result<Vec<String>, RemoteError> {
        self.changeable_list(&format!("the tags of {}", url.label()), || {
            Workspace::new(url, &self.repository(url)?.store, &self.client.backoff)?.list_tags()
        })
    }

    fn repository<'a>(&'a self, url: &'a RepoUrl) -> Result<CachedRepository<'a>, RemoteError> {
        let (cache, address) = (self.cache()?, url.anonymous_url());
        let store = self.git_repositories.stores.get(address.clone(), || cache.packs(&address).map(Arc::new))?;
        Ok(CachedRepository { url, cache, store })
    }

    fn snapshot(&self, repository: &CachedRepository) -> Result<Snapshot, RemoteError> {
        let url = repository.url;
        let last = repository.snapshot(&url.cache_key());
        if let Some(last) = last.clone().filter(|_| self.is_offline() || url.is_pinned()) {
            self.note_cached(&url.label());
            return Ok(last);
        }
        self.over_network(&url.label(), || {
            let latest_key = format!("the latest revision of {}", url.anonymous_url());
            let base = last.clone().or_else(|| repository.snapshot(&latest_key));
            let workspace = Workspace::new(url, &repository.store, &self.client.backoff)?;
            let commit = workspace.fetch(base.as_ref())?;
            let commit_key = url.at(&commit).cache_key();
            let known = last.filter(|last| last.commit == commit).or_else(|| repository.snapshot(&commit_key));
            let snapshot = match known {
                Some(snapshot) => snapshot,
                None => workspace.store(commit, base.as_ref())?,
            };
            for key in [commit_key, url.cache_key(), latest_key] {
                repository.cache.keep_body(&key, &serde_json::to_vec(&snapshot).unwrap_or_default())?;
            }
            Ok(snapshot)
        })
    }
}

struct CachedRepository<'a> {
    url: &'a RepoUrl,
    cache: &'a Cache,
    store: Arc<PackStore>,
}

impl CachedRepository<'_> {
    /// `None` unless the snapshot and all its packs are there and undamaged.
    fn snapshot(&self, key: &str) -> Option<Snapshot> {
        let snapshot: Snapshot = serde_json::from_slice(&self.cache.body(key)?).ok()?;
        snapshot.packs.iter().all(|pack| self.store.has(pack)).then_some(snapshot)
    }
}
