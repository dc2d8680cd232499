//! Remote bases and files: fetched once per run, and kept in a cache between runs.

mod cache;
mod checkout;
mod credentials;
mod download;
mod git;
mod repo_url;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::source::Network;
use cache::Cache;
pub use credentials::redact;
use download::Client;
pub use repo_url::RepoUrl;

/// Whether kustomize would try to download `text` rather than read it from disk.
pub fn is_http(text: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| strip_prefix_ignoring_case(text, scheme).is_some())
}

fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Why something could not be fetched. It holds no credentials.
#[derive(Clone, Debug)]
pub struct RemoteError {
    pub message: String,
    pub help: Option<String>,
}

impl RemoteError {
    fn new(message: impl AsRef<str>) -> Self {
        Self { message: redact(message.as_ref()), help: None }
    }

    fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.to_owned()), ..self }
    }

    /// Turns a bare reason into a message that names what was being fetched.
    fn while_fetching(self, what: &str) -> Self {
        Self { message: format!("cannot fetch {what}: {}", self.message), ..self }
    }

    fn not_cached() -> Self {
        Self::new("it is not in the cache, and --offline is set").with_help("run once without --offline to cache it")
    }
}

/// Whether each download is announced on stderr.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Hidden,
    Shown,
}

/// Everything remote that one run reads.
pub struct Remotes {
    network: Network,
    progress: Progress,
    cache: OnceLock<Result<Cache, RemoteError>>,
    client: OnceLock<Client>,
    /// By clone URL, ref, and whether submodules are wanted.
    checkouts: Memo<(String, String, bool), PathBuf>,
    downloads: Memo<String, Arc<[u8]>>,
}

impl Remotes {
    /// Does no I/O: the cache and the HTTP client are set up on first use.
    pub fn new(network: Network, progress: Progress) -> Remotes {
        Remotes {
            network,
            progress,
            cache: OnceLock::new(),
            client: OnceLock::new(),
            checkouts: Memo(Mutex::default()),
            downloads: Memo(Mutex::default()),
        }
    }

    pub fn is_offline(&self) -> bool {
        self.network == Network::Offline
    }

    /// The canonical root of the repository's files at the URL's ref. The folder never changes.
    pub fn checkout(&self, url: &RepoUrl) -> Result<PathBuf, RemoteError> {
        let key = (url.clone_url().to_owned(), url.reference().to_owned(), url.wants_submodules());
        self.checkouts.get(key, || self.find_checkout(url).map_err(|error| error.while_fetching(&url.label())))
    }

    /// The body of an HTTP or HTTPS URL.
    pub fn download(&self, url: &str) -> Result<Arc<[u8]>, RemoteError> {
        self.downloads.get(url.to_owned(), || self.find_file(url).map_err(|error| error.while_fetching(&redact(url))))
    }

    fn find_checkout(&self, url: &RepoUrl) -> Result<PathBuf, RemoteError> {
        let slot = self.cache()?.repository(url);
        if (self.is_offline() || url.is_pinned())
            && let Some(tree) = slot.last_tree()
        {
            return Ok(tree);
        }
        if self.is_offline() {
            return Err(RemoteError::not_cached());
        }
        let workspace = slot.lock()?;
        // Another run may have fetched it while this one waited for the lock.
        if url.is_pinned()
            && let Some(tree) = slot.last_tree()
        {
            return Ok(tree);
        }
        self.announce(&url.label());
        checkout::fetch(url, &slot, &workspace)
    }

    fn find_file(&self, url: &str) -> Result<Arc<[u8]>, RemoteError> {
        let slot = self.cache()?.file(url);
        if self.is_offline() {
            return slot.read()?.map(Arc::from).ok_or_else(RemoteError::not_cached);
        }
        self.announce(&redact(url));
        let body = self.client.get_or_init(Client::default).get(url)?;
        slot.write(&body)?;
        Ok(body.into())
    }

    fn cache(&self) -> Result<&Cache, RemoteError> {
        self.cache.get_or_init(Cache::from_environment).as_ref().map_err(Clone::clone)
    }

    fn announce(&self, what: &str) {
        if self.progress == Progress::Shown {
            // A closed stderr is no reason to fail.
            writeln!(std::io::stderr(), "Fetching {what}").ok();
        }
    }
}

type SharedResult<T> = Arc<OnceLock<Result<T, RemoteError>>>;

/// Computes each key's result once. Callers with the same key wait; those with other keys do not.
struct Memo<K, T>(Mutex<HashMap<K, SharedResult<T>>>);

impl<K: Eq + Hash, T: Clone> Memo<K, T> {
    fn get(&self, key: K, compute: impl FnOnce() -> Result<T, RemoteError>) -> Result<T, RemoteError> {
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        cell.get_or_init(compute).clone()
    }
}
