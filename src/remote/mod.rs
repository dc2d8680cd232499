//! Remote bases, files and sources: fetched once per run, and kept in a cache between runs.

mod address;
mod cache;
mod charts;
mod checkout;
mod credentials;
mod git;
mod http;
mod index;
mod logins;
mod mirrors;
mod oci;
mod registry;
mod repo_url;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::hash::Hash;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::diag::{Diagnostic, Log, Span};
use crate::source::{NOT_RENDERED, Network};
use cache::Cache;
pub use charts::{CHART_LAYERS, ChartRequest, FetchedChart, fetch_chart, whole_version};
pub use credentials::{mask_words, redact};
use http::Client;
pub use mirrors::{Local, Mirrors, Route};
pub use oci::Layer;
use registry::Registries;
pub use registry::{OciRepository, Security};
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
    cause: Cause,
}

/// The failures that a caller treats apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Cause {
    /// Only `--offline` is in the way.
    Uncached,
    /// The server broke off, or answered in another protocol. Another try may work.
    HangUp,
    /// The server has no such file.
    Absent,
    Other,
}

impl RemoteError {
    fn new(message: impl AsRef<str>) -> Self {
        Self { message: redact(message.as_ref()), help: None, cause: Cause::Other }
    }

    fn with_help(self, help: &str) -> Self {
        Self { help: Some(help.to_owned()), ..self }
    }

    /// Turns a bare reason into a message that names what was being fetched.
    fn while_fetching(self, what: &str) -> Self {
        Self { message: format!("cannot fetch {what}: {}", self.message), ..self }
    }

    fn not_cached() -> Self {
        let error = Self { cause: Cause::Uncached, ..Self::new("it is not in the cache, and --offline is set") };
        error.with_help("run once without --offline to cache it")
    }

    pub fn is_uncached(&self) -> bool {
        self.cause == Cause::Uncached
    }

    pub fn is_absent(&self) -> bool {
        self.cause == Cause::Absent
    }

    fn is_hang_up(&self) -> bool {
        self.cause == Cause::HangUp
    }

    /// `span` is where the URL is written.
    pub fn at(self, span: Span) -> Diagnostic {
        let rule = self.is_uncached().then_some(NOT_RENDERED);
        let mut error = Diagnostic::error(span, self.message).with_optional_help(self.help);
        error.rule = rule;
        error
    }
}

/// Whether each download is announced on stderr.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Progress {
    #[default]
    Hidden,
    Shown,
}

/// Everything remote that one run reads. Both sides of a diff have the same, and so see one state of a branch or tag.
pub struct Remotes {
    network: Network,
    progress: Progress,
    log: Log,
    /// Parts of URLs that progress and the log must not show.
    concealed: Mutex<Vec<String>>,
    registries: Registries,
    indexes: charts::Indexes,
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
            log: Log::default(),
            concealed: Mutex::default(),
            registries: Registries::default(),
            indexes: charts::Indexes::default(),
            cache: OnceLock::new(),
            client: OnceLock::new(),
            checkouts: Memo::default(),
            downloads: Memo::default(),
        }
    }

    pub fn with_log(self, log: Log) -> Self {
        Self { log, ..self }
    }

    pub fn conceal(&self, words: &[String]) {
        let mut concealed = self.concealed.lock().unwrap_or_else(PoisonError::into_inner);
        concealed.retain(|word| !words.contains(word));
        concealed.extend_from_slice(words);
    }

    fn shown(&self, what: &str) -> String {
        mask_words(what, &self.concealed.lock().unwrap_or_else(PoisonError::into_inner))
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
        self.moving(url, &redact(url), || self.client().get(url))
    }

    /// The body of a URL that stays the same for as long as `mark` does.
    fn download_once(&self, url: &str, mark: &str) -> Result<Arc<[u8]>, RemoteError> {
        self.cached(&format!("{url} {mark}"), &redact(url), Freshness::Lasting, || self.client().get(url))
    }

    pub fn git_tags(&self, url: &RepoUrl) -> Result<Vec<String>, RemoteError> {
        self.names(&format!("the tags of {}", url.label()), || {
            checkout::list_tags(url, &self.cache()?.repository(&url.at("refs/tags/")).lock()?)
        })
    }

    fn find_checkout(&self, url: &RepoUrl) -> Result<PathBuf, RemoteError> {
        let slot = self.cache()?.repository(url);
        if (self.is_offline() || url.is_pinned())
            && let Some(tree) = slot.last_tree()
        {
            self.note_cached(&url.label());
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
        self.begin_fetch(&url.label())?;
        checkout::fetch(url, &slot, &workspace)
    }

    /// What may change is fetched once in each run. Its last state is kept under `key`, for `--offline`.
    fn moving(
        &self,
        key: &str,
        what: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>, RemoteError>,
    ) -> Result<Arc<[u8]>, RemoteError> {
        self.cached(key, what, Freshness::Moving, fetch)
    }

    fn cached(
        &self,
        key: &str,
        what: &str,
        freshness: Freshness,
        fetch: impl FnOnce() -> Result<Vec<u8>, RemoteError>,
    ) -> Result<Arc<[u8]>, RemoteError> {
        let find = || {
            let slot = self.cache()?.file(key);
            if (self.is_offline() || freshness == Freshness::Lasting)
                && let Some(bytes) = slot.read()?
            {
                self.note_cached(what);
                return Ok(bytes.into());
            }
            let absence = || Ok(self.cache()?.file(&format!("{key} is absent")));
            if self.is_offline() && absence()?.read()?.is_some() {
                return Err(RemoteError {
                    cause: Cause::Absent,
                    ..RemoteError::new("the server did not have it when last asked")
                });
            }
            self.begin_fetch(what)?;
            let bytes = fetch();
            if bytes.as_ref().is_err_and(RemoteError::is_absent) {
                absence()?.write(b"")?;
            }
            let bytes = bytes?;
            slot.write(&bytes)?;
            Ok(bytes.into())
        };
        self.downloads.get(key.to_owned(), || find().map_err(|error: RemoteError| error.while_fetching(what)))
    }

    /// A list that may change. No name has a line break in it.
    fn names(
        &self,
        what: &str,
        list: impl FnOnce() -> Result<Vec<String>, RemoteError>,
    ) -> Result<Vec<String>, RemoteError> {
        let bytes = self.moving(what, what, || Ok(list()?.join("\n").into_bytes()))?;
        Ok(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect())
    }

    fn client(&self) -> &Client {
        self.client.get_or_init(Client::default)
    }

    fn cache(&self) -> Result<&Cache, RemoteError> {
        self.cache.get_or_init(Cache::from_environment).as_ref().map_err(Clone::clone)
    }

    fn note_cached(&self, what: &str) {
        self.log.note(|| format!("from the cache: {}", self.shown(what)));
    }

    /// Every use of the network starts here.
    fn begin_fetch(&self, what: &str) -> Result<(), RemoteError> {
        if self.is_offline() {
            return Err(RemoteError::not_cached());
        }
        if self.progress == Progress::Shown {
            // A closed stderr is no reason to fail.
            writeln!(std::io::stderr(), "Fetching {}", self.shown(what)).ok();
        } else {
            self.log.note(|| format!("fetching {}", self.shown(what)));
        }
        Ok(())
    }
}

/// Whether what is in the cache may have changed since.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Freshness {
    Moving,
    Lasting,
}

type SharedResult<T> = Arc<OnceLock<Result<T, RemoteError>>>;

/// Computes each key's result once. Callers with the same key wait; those with other keys do not.
struct Memo<K, T>(Mutex<HashMap<K, SharedResult<T>>>);

impl<K, T> Default for Memo<K, T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Eq + Hash, T: Clone> Memo<K, T> {
    fn get(&self, key: K, compute: impl FnOnce() -> Result<T, RemoteError>) -> Result<T, RemoteError> {
        let cell = Arc::clone(self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default());
        cell.get_or_init(compute).clone()
    }
}
