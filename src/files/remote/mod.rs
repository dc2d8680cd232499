//! Remote bases, files and sources: fetched once per run, and kept in a cache between runs.
//!
//! Everything goes through [`Remotes`]: `download` for a file, `checkout` for a git revision, `layer` for an OCI
//! artifact, and [`fetch_chart`] for a chart. A caller first asks [`Mirrors`] where a URL is to be read from.

mod background;
mod backoff;
pub mod cache;
mod charts;
mod credentials;
mod error;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod git;
mod helm_repositories;
mod http;
mod index;
mod logins;
mod mirrors;
mod oci;
mod progress;
mod registry;
#[cfg(test)]
mod tests;

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::base::cache::Memo;
use crate::base::diag::Log;
use crate::base::redactor::Redactor;
use crate::base::threads::Waits;
use crate::base::threads::prelude::*;
use crate::files::vfs::Network;
pub use background::Background;
use cache::{Answer, Cache, Digest};
pub use charts::{CHART_LAYERS, ChartClient, ChartRequest, FetchedChart, fetch_chart, fetch_chart_at, whole_version};
pub use credentials::redact;
use error::Cause;
pub use error::RemoteError;
pub use git::{GitCheckout, RepoUrl};
use helm_repositories::SavedRepository;
use http::{Client, PlainHttp, Request};
pub use mirrors::{Local, Mirrors, Route};
pub use oci::Layer;
pub use progress::Progress;
use progress::StatusLine;
use registry::Registries;
pub use registry::{OciRepository, Security};

/// Whether kustomize would try to download `text` rather than read it from disk.
pub fn is_http(text: &str) -> bool {
    ["http://", "https://"].iter().any(|scheme| strip_prefix_ignoring_case(text, scheme).is_some())
}

fn strip_prefix_ignoring_case<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Everything remote that one run reads. Both sides of a diff share one `Remotes`, and so see the same state of a
/// branch or tag.
#[derive(Default)]
pub struct Remotes {
    network: Network,
    progress: Progress,
    status_line: StatusLine,
    log: Log,
    /// Parts of URLs that progress and the log must not show.
    concealed: Mutex<Redactor>,
    /// `Some` for the runs of an editor.
    background: Option<Arc<Background>>,
    waits: Waits,
    cache: OnceLock<Result<Cache, RemoteError>>,
    client: Client,
    registries: Registries,
    indexes: charts::Indexes,
    git_repositories: git::GitRepositories,
    repositories_file: Option<PathBuf>,
    saved_repositories: OnceLock<Result<Vec<SavedRepository>, RemoteError>>,
    downloads: Outcomes<String, Arc<[u8]>>,
}

/// The outcome of each request that this run has made.
type Outcomes<K, T> = Memo<K, Result<T, RemoteError>>;

impl std::fmt::Debug for Remotes {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Remotes")
    }
}

impl Remotes {
    /// Does no I/O: the cache and the HTTP client are set up on first use.
    pub fn new(network: Network, progress: Progress) -> Remotes {
        Remotes { network, progress, ..Remotes::default() }
    }

    pub fn with_log(self, log: Log) -> Self {
        Self { log, ..self }
    }

    pub fn with_background(self, background: Option<Arc<Background>>) -> Self {
        Self { background, ..self }
    }

    /// Keeps `secrets` out of all later progress and log lines.
    pub fn conceal(&self, secrets: &Redactor) {
        self.concealed.lock().unwrap_or_else(PoisonError::into_inner).add_all(secrets);
    }

    pub fn is_offline(&self) -> bool {
        self.network == Network::Offline
    }

    /// Maps `items` in parallel with work that may fetch. How many fetches run at once does not depend on the cores.
    pub fn map_fetching<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Send + Sync) -> Vec<R> {
        if self.is_offline() { spread(items).with_max_len(8).map(work).collect() } else { self.waits.map(items, work) }
    }

    /// The body of an HTTP or HTTPS URL.
    pub fn download(&self, url: &str) -> Result<Arc<[u8]>, RemoteError> {
        self.download_with(&Request::text(url, PlainHttp::Allowed))
    }

    fn download_with(&self, request: &Request) -> Result<Arc<[u8]>, RemoteError> {
        self.changeable(request.url, &redact(request.url), || self.client.download(request))
    }

    /// Fetches content that may change on the server, once in each run. The answer is cached under `key`, for
    /// `--offline`.
    fn changeable(
        &self,
        key: &str,
        what: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>, RemoteError>,
    ) -> Result<Arc<[u8]>, RemoteError> {
        self.fetch_once(&self.downloads, key.to_owned(), what, || {
            let cache = self.cache()?;
            if self.is_offline() {
                return match cache.answer(key) {
                    Some(Answer::Body(body)) => {
                        self.note_cached(what);
                        Ok(body.into())
                    }
                    Some(Answer::Absent) => {
                        Err(RemoteError::new("the server did not have it when last asked").with_cause(Cause::Absent))
                    }
                    None => Err(RemoteError::not_cached()),
                };
            }
            let fetched = self.over_network(what, fetch);
            match &fetched {
                Ok(body) => cache.keep_body(key, body)?,
                Err(error) if error.is_absent() => cache.keep_absence(key)?,
                Err(_) => {}
            }
            fetched.map(Arc::from)
        })
    }

    /// Fetches a list of names that may change. No name has a line break in it.
    fn changeable_list(
        &self,
        what: &str,
        list: impl FnOnce() -> Result<Vec<String>, RemoteError>,
    ) -> Result<Vec<String>, RemoteError> {
        let bytes = self.changeable(what, what, || Ok(list()?.join("\n").into_bytes()))?;
        Ok(String::from_utf8_lossy(&bytes).lines().map(str::to_owned).collect())
    }

    /// Takes the content with this digest from the cache, or else fetches it. Content with another digest is an error.
    fn by_digest(
        &self,
        digest: &Digest,
        what: &str,
        fetch: impl FnOnce() -> Result<Vec<u8>, RemoteError>,
    ) -> Result<Arc<[u8]>, RemoteError> {
        self.fetch_once(&self.downloads, format!("{what} {digest}"), what, || {
            let cache = self.cache()?;
            if let Some(bytes) = cache.blob(digest) {
                self.note_cached(what);
                return Ok(bytes.into());
            }
            let bytes = self.over_network(what, fetch)?;
            digest.verify(&bytes)?;
            cache.keep_blob(digest, &bytes)?;
            Ok(bytes.into())
        })
    }

    /// Runs `find` for the first caller with this key, and gives every caller its result.
    fn fetch_once<K: Eq + Hash, T: Clone>(
        &self,
        outcomes: &Outcomes<K, T>,
        key: K,
        what: &str,
        find: impl FnOnce() -> Result<T, RemoteError>,
    ) -> Result<T, RemoteError> {
        let _waiting = outcomes.is_under_way(&key).then(|| self.waits.begin());
        outcomes.get(key, || {
            let outcome = match &self.background {
                Some(background) => background.note(self.network, what, find()),
                None => find(),
            };
            outcome.map_err(|error| error.while_fetching(what))
        })
    }

    /// Every use of the network goes through here.
    fn over_network<T>(&self, what: &str, fetch: impl FnOnce() -> Result<T, RemoteError>) -> Result<T, RemoteError> {
        if self.is_offline() {
            return Err(RemoteError::not_cached());
        }
        self.log.note(|| format!("fetching {}", self.shown(what)));
        let has_status_line = self.progress == Progress::Shown && !self.log.is_on();
        let _announcement = has_status_line.then(|| self.status_line.announce(self.shown(what)));
        let _waiting = self.waits.begin();
        fetch()
    }

    /// A credential helper may ask the user, who has not started a run in the background and would not know why.
    fn helpers(&self) -> logins::Helpers {
        if self.background.is_some() { logins::Helpers::Skipped } else { logins::Helpers::Asked }
    }

    fn cache(&self) -> Result<&Cache, RemoteError> {
        let open = || {
            let cache = Cache::from_environment()?;
            // An offline run does not prune, since it might drop entries that can never be fetched again.
            if !self.is_offline() {
                cache.prune_daily();
            }
            Ok(cache)
        };
        self.cache.get_or_init(open).as_ref().map_err(Clone::clone)
    }

    fn note_cached(&self, what: &str) {
        self.log.note(|| format!("from the cache: {}", self.shown(what)));
    }

    fn shown(&self, what: &str) -> String {
        self.concealed.lock().unwrap_or_else(PoisonError::into_inner).text(what)
    }
}
