//! Charts from repositories with an index, from registries, and from the folders that mirror them.

use std::path::Path;
use std::sync::Arc;

use super::cache::Digest;
use super::http::{self, PlainHttp, Request, TlsSettings};
use super::index::{Index, Listed};
use super::{Local, OciRepository, Outcomes, RemoteError, Remotes, Route, SavedRepository, Security, redact};
use crate::base::diag::listed;
use crate::base::go::semver::{Range, Version};
use crate::files::vfs::{PathError, Tree, describe};

/// Helm's own media type, and the one that it once used.
pub const CHART_LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// A chart, as a HelmRelease or a dependency names it.
pub struct ChartRequest<'a> {
    /// The URL above `index.yaml`, or `oci://HOST/PATH` without the chart's name.
    pub repository: &'a str,
    pub name: &'a str,
    /// A version or a range. An empty string means the latest version.
    pub version: &'a str,
    pub security: Security,
    pub client: ChartClient,
}

/// Whose rules a chart is looked up by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ChartClient {
    /// The `helm` program, which kustomize and Argo CD run too.
    Helm,
    /// Flux's source-controller. A range sees only versions with three numbers, ties go to the later `created`, and an
    /// index cannot lead to a registry.
    Flux,
}

#[derive(Clone)]
pub enum FetchedChart {
    Archive {
        /// What messages call the chart, such as `<https://charts.example/web 1.2.3>`.
        label: String,
        bytes: Arc<[u8]>,
    },
    /// A mirror, which stands for every version.
    Folder(Local),
}

/// What a run has read of indexes, by their URLs.
#[derive(Default)]
pub(super) struct Indexes {
    whole: Outcomes<String, Arc<Index>>,
    /// The versions of one chart, by the index's URL and the chart's name.
    versions: Outcomes<(String, String), Arc<[Listed]>>,
}

pub fn fetch_chart(
    request: &ChartRequest,
    remotes: &Remotes,
    mirror: &dyn Fn(&str) -> Option<Route>,
) -> Result<FetchedChart, RemoteError> {
    let fetch = Fetch { request, remotes, mirror };
    match request.repository.split_once("://") {
        Some(("oci", _)) => fetch.through_registry(&fetch.below_repository(request.name), request.version),
        Some(("http" | "https", _)) => fetch.through_index(),
        _ => Err(fetch.failure(RemoteError::new("a chart repository's URL starts with https://, http:// or oci://"))),
    }
}

/// The archive at an HTTP or HTTPS URL.
pub fn fetch_chart_at(
    url: &str,
    remotes: &Remotes,
    mirror: &dyn Fn(&str) -> Option<Route>,
) -> Result<FetchedChart, RemoteError> {
    let bytes = match mirror(url).unwrap_or_else(|| Route::Url(url.to_owned())) {
        Route::Local(file) => read(&file)?,
        Route::Url(url) => {
            let access = Access::to(&url, remotes.saved_repository_around(&url)?);
            remotes.download_with(&access.grant(Request::archive(&url, PlainHttp::Allowed)))?
        }
    };
    Ok(FetchedChart::Archive { label: format!("<{}>", redact(url)), bytes })
}

/// What `helm repo add` saved for reaching one URL.
struct Access {
    authorization: Option<String>,
    tls: TlsSettings,
}

impl Access {
    fn to(url: &str, saved: Option<&SavedRepository>) -> Self {
        match saved {
            Some(saved) => Self { authorization: saved.authorization_for(url), tls: saved.tls() },
            None => Self { authorization: None, tls: TlsSettings::USUAL.clone() },
        }
    }

    fn grant<'a>(&'a self, request: Request<'a>) -> Request<'a> {
        Request { authorization: self.authorization.as_deref(), tls: &self.tls, ..request }
    }
}

struct Fetch<'a> {
    request: &'a ChartRequest<'a>,
    remotes: &'a Remotes,
    mirror: &'a dyn Fn(&str) -> Option<Route>,
}

impl Fetch<'_> {
    fn route(&self, url: &str) -> Route {
        (self.mirror)(url).unwrap_or_else(|| Route::Url(url.to_owned()))
    }

    /// The repository's query, which may be a token, goes with every URL that is relative to it.
    fn below_repository(&self, path: &str) -> String {
        let repository = self.request.repository;
        let (base, query) = repository.split_at(repository.find('?').unwrap_or(repository.len()));
        let base = format!("{}/", base.trim_end_matches('/'));
        match path {
            _ if path.contains("://") => path.to_owned(),
            _ if path.starts_with(['/', '.']) => http::join(&base, path) + query,
            _ => [&base, path, query].concat(),
        }
    }

    fn place(&self) -> String {
        redact(self.below_repository(self.request.name).split('?').next().unwrap_or_default())
    }

    fn failure(&self, error: RemoteError) -> RemoteError {
        error.while_fetching(&format!("the chart {}", self.place()))
    }

    fn archive(&self, version: &str, bytes: Arc<[u8]>) -> FetchedChart {
        FetchedChart::Archive { label: format!("<{} {version}>", self.place()), bytes }
    }

    fn through_index(&self) -> Result<FetchedChart, RemoteError> {
        let (name, Indexes { whole, versions }) = (self.request.name, &self.remotes.indexes);
        let mut saved = None;
        let (key, index) = match self.route(&self.below_repository("index.yaml")) {
            Route::Url(url) => {
                saved = self.remotes.saved_repository_around(&url).map_err(|error| self.failure(error))?;
                let access = Access::to(&url, saved);
                let bytes = self.remotes.download_with(&access.grant(Request::text(&url, PlainHttp::Allowed)))?;
                (url.clone(), whole.get(url, || Index::read(&bytes).map(Arc::new)))
            }
            Route::Local(file) if file.open().is_ok() => {
                (file.key(), whole.get(file.key(), || Index::read(&read(&file)?).map(Arc::new)))
            }
            Route::Local(file) => return self.in_folder(&file.beside(name), self.request.version),
        };
        let versions = versions.get((key, name.to_owned()), || Ok(index?.versions(name)?.into()));
        let versions = versions.map_err(|error| self.failure(error))?;
        let chosen = self.choose_entry(&versions)?;
        let Some(url) = &chosen.url else {
            return Err(self.failure(RemoteError::new(format!("the index has no URL for version {}", chosen.version))));
        };
        let url = self.below_repository(url);
        if url.starts_with("oci://") {
            return self.follow_to_registry(&url, &chosen.version);
        }
        let bytes = match self.route(&url) {
            Route::Local(file) => read(&file).map_err(|error| self.failure(error))?,
            Route::Url(url) => self.download_archive(&url, &chosen.digest, saved)?,
        };
        Ok(self.archive(&chosen.version, bytes))
    }

    /// The first entry whose version is spelt exactly as requested, or else the best entry in that range.
    fn choose_entry<'l>(&self, entries: &'l [Listed]) -> Result<&'l Listed, RemoteError> {
        if entries.is_empty() {
            let error = RemoteError::new("the index has no valid entry for it");
            return Err(self.failure(error.with_help("an entry needs a `name` and a `version` such as 1.2.3")));
        }
        if let Some(exact) = entries.iter().find(|listed| listed.version == self.request.version) {
            return Ok(exact);
        }
        // Among equal versions, `choose` takes the last. This order makes that the first in the index or, for Flux, the
        // one created last.
        let mut entries = Vec::from_iter(entries.iter().rev());
        let parse = match self.request.client {
            ChartClient::Helm => Version::parse,
            ChartClient::Flux => {
                entries.sort_by_key(|listed| listed.created);
                whole_version
            }
        };
        let versions = Vec::from_iter(entries.iter().map(|listed| listed.version.as_str()));
        Ok(entries[choose(&versions, self.request.version, parse).map_err(|error| self.failure(error))?])
    }

    /// For an entry of an index whose URL is in a registry, as Bitnami's are.
    fn follow_to_registry(&self, url: &str, version: &str) -> Result<FetchedChart, RemoteError> {
        let (url, tag) = url.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).unwrap_or((url, version));
        if self.request.client == ChartClient::Flux {
            let registry = redact(url.rsplit_once('/').map_or(url, |(registry, _)| registry));
            let error =
                RemoteError::new(format!("its index leads to {url}, and Flux cannot follow that into a registry"));
            return Err(self.failure(error.with_help(&format!("name {registry} as the repository, with `type: oci`"))));
        }
        self.through_registry(url, &tag.replace('_', "+"))
    }

    /// An archive is cached for good only if it has the digest that its index entry lists. Helm and Flux also accept an
    /// archive with another digest, so such an archive is fetched again in each run.
    fn download_archive(
        &self,
        url: &str,
        listed_digest: &str,
        saved: Option<&SavedRepository>,
    ) -> Result<Arc<[u8]>, RemoteError> {
        let (remotes, what, access) = (self.remotes, redact(url), Access::to(url, saved));
        let request = access.grant(Request::archive(url, PlainHttp::Allowed));
        let digits = listed_digest.trim_start_matches("sha256:").to_ascii_lowercase();
        let Ok(digest) = Digest::parse(&format!("sha256:{digits}")) else { return remotes.download_with(&request) };
        let key = format!("{url} listed as {digest}");
        remotes.fetch_once(&remotes.downloads, key.clone(), &what, || {
            let cache = remotes.cache()?;
            let unverified = || if remotes.is_offline() { cache.body(&key) } else { None };
            if let Some(bytes) = cache.blob(&digest).or_else(unverified) {
                remotes.note_cached(&what);
                return Ok(bytes.into());
            }
            let bytes = remotes.over_network(&what, || remotes.client.download(&request))?;
            match digest.verify(&bytes) {
                Ok(()) => cache.keep_blob(&digest, &bytes)?,
                Err(_) => cache.keep_body(&key, &bytes)?,
            }
            Ok(bytes.into())
        })
    }

    /// `url` includes the chart's name.
    fn through_registry(&self, url: &str, wanted: &str) -> Result<FetchedChart, RemoteError> {
        let repository = match self.route(url) {
            Route::Url(url) => {
                OciRepository::parse(&url, self.request.security).map_err(|error| self.failure(error))?
            }
            Route::Local(local) => return self.in_folder(&local, wanted),
        };
        let version = if whole_version(wanted).is_some() {
            wanted.to_owned()
        } else {
            // A tag cannot hold `+`, so Helm writes `_`. Helm also ignores a tag that starts with `v`.
            let tags = self.remotes.oci_tags(&repository)?.into_iter().map(|tag| tag.replace('_', "+"));
            let mut versions: Vec<_> = tags.filter(|tag| !tag.starts_with('v')).collect();
            versions.swap_remove(self.choose(&versions, wanted)?)
        };
        let layer = self.remotes.layer(&repository, &version.replace('+', "_"), &CHART_LAYERS)?;
        Ok(self.archive(&version, layer.bytes))
    }

    /// Finds a chart in a mirror that has no index. The mirror has archives called `NAME-VERSION.tgz` beside the path
    /// `chart`, or else the chart's folder at that path.
    fn in_folder(&self, chart: &Local, wanted: &str) -> Result<FetchedChart, RemoteError> {
        let name = chart.path.file_name().unwrap_or_default().to_string_lossy();
        let version_of = |path: &Path| {
            let version = path.file_name()?.to_str()?.strip_prefix(&*name)?.strip_prefix('-')?.strip_suffix(".tgz")?;
            whole_version(version).map(|_| version.to_owned())
        };
        let neighbours = chart.beside("").open().and_then(|(files, found)| Tree::unconfined(files).list(&found.path));
        let versions: Vec<_> = neighbours.iter().flatten().filter_map(|(path, _)| version_of(path)).collect();
        let version = match (self.choose(&versions, wanted), chart.open()) {
            (Ok(at), _) => &versions[at],
            (Err(_), Ok(_)) => return Ok(FetchedChart::Folder(chart.clone())),
            (Err(_), Err(error)) if versions.is_empty() => return Err(self.failure(unreadable(chart, &error))),
            (Err(error), _) => return Err(error),
        };
        let bytes = read(&chart.beside(&format!("{name}-{version}.tgz"))).map_err(|error| self.failure(error))?;
        Ok(self.archive(version, bytes))
    }

    fn choose(&self, versions: &[impl AsRef<str>], wanted: &str) -> Result<usize, RemoteError> {
        choose(versions, wanted, whole_version).map_err(|error| self.failure(error))
    }
}

/// The index of the version that is spelt as `wanted`, or else of the highest version in that range. Among equal
/// versions the last wins. A range matches only the versions that `parse` accepts.
fn choose(
    versions: &[impl AsRef<str>],
    wanted: &str,
    parse: fn(&str) -> Option<Version>,
) -> Result<usize, RemoteError> {
    if let Some(at) = versions.iter().rposition(|version| version.as_ref() == wanted) {
        return Ok(at);
    }
    let wanted = if wanted.is_empty() { "*" } else { wanted };
    let range =
        Range::parse(wanted).ok_or_else(|| RemoteError::new(format!("`{wanted}` is not a range of versions")))?;
    let parse = |at: usize| Some((at, parse(versions[at].as_ref())?));
    let mut known: Vec<_> = (0..versions.len()).filter_map(parse).collect();
    known.sort_by(|one, other| one.1.compare(&other.1));
    known.iter().rfind(|(_, version)| range.matches(version)).map(|(at, _)| *at).ok_or_else(|| {
        let newest_first = listed(known.iter().rev().map(|(at, _)| versions[*at].as_ref()));
        let help = (!known.is_empty()).then(|| format!("it has {newest_first}"));
        RemoteError { help, ..RemoteError::new(format!("no version of it fits `{wanted}`")) }
    })
}

/// Parses a version as Flux does, which requires all three numbers.
pub fn whole_version(text: &str) -> Option<Version> {
    if text.split(['-', '+']).next()?.split('.').count() == 3 { Version::parse(text) } else { None }
}

fn read(file: &Local) -> Result<Arc<[u8]>, RemoteError> {
    let bytes = file.open().and_then(|(files, found)| Tree::unconfined(files).read(&found));
    bytes.map(Arc::from).map_err(|error| unreadable(file, &error))
}

fn unreadable(file: &Local, error: &PathError) -> RemoteError {
    let reason = if let PathError::Io(error) = error { describe(error) } else { "it is not a file".into() };
    RemoteError::new(format!("cannot read `{}`: {reason}", file.path.display())).with_help("--mirror leads there")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_spelling_wins_over_the_range_and_a_prerelease_must_be_asked_for() {
        let versions = ["1.2", "v1.2.0", "1.10.0", "1.2.5", "2.0.0-rc.1", "1.10.0+b"];
        for (wanted, expected) in
            [("1.2", "1.2"), ("1.2.0", "v1.2.0"), ("1.2.x", "1.2.5"), ("", "1.10.0+b"), (">=1.0.0-0", "2.0.0-rc.1")]
        {
            assert_eq!(versions[choose(&versions, wanted, whole_version).unwrap()], expected, "{wanted}");
        }
        assert_eq!(
            choose(&versions, "3.x", whole_version).unwrap_err().help.unwrap(),
            "it has 2.0.0-rc.1, 1.10.0+b, 1.10.0, 1.2.5, v1.2.0"
        );
    }
}
