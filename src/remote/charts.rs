//! Charts from repositories with an index, from registries, and from the folders that mirror them.

use std::path::Path;
use std::sync::Arc;

use super::index::{Index, Listed};
use super::{Local, Memo, OciRepository, RemoteError, Remotes, Route, Security, address, logins, redact};
use crate::diag::listed;
use crate::go::semver::{Range, Version};
use crate::source::{PathError, Tree, describe};

/// Helm's own media type, and the one that it once used.
pub const CHART_LAYERS: [&str; 2] = ["application/vnd.cncf.helm.chart.content.v1.tar+gzip", "application/tar+gzip"];

/// A chart, as a HelmRelease or a dependency names it.
pub struct ChartRequest<'a> {
    /// The URL above `index.yaml`, or `oci://HOST/PATH` without the chart's name.
    pub repository: &'a str,
    pub name: &'a str,
    /// A version or a range. Empty is the latest.
    pub version: &'a str,
    pub security: Security,
}

#[derive(Clone)]
pub enum FetchedChart {
    Archive {
        /// What messages call it, such as `<https://charts.example/web 1.2.3>`.
        label: String,
        bytes: Arc<[u8]>,
    },
    /// A mirror, which stands for every version.
    Folder(Local),
}

/// What a run has read of indexes, by their URLs.
#[derive(Default)]
pub(super) struct Indexes {
    whole: Memo<String, Arc<Index>>,
    /// With the name of the chart.
    versions: Memo<(String, String), Arc<[Listed]>>,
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
            _ if path.starts_with(['/', '.']) => address::join(&base, path) + query,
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
        let route = self.route(&self.below_repository("index.yaml"));
        let index_url = if let Route::Url(url) = &route { url.clone() } else { String::new() };
        let with_login = |url: &str| logins::add_to(url, &index_url);
        let (key, index) = match route {
            Route::Url(url) => {
                let bytes = self.remotes.download(&with_login(&url))?;
                (url.clone(), whole.get(url, || Index::read(&bytes).map(Arc::new)))
            }
            Route::Local(file) if file.open().is_ok() => {
                (file.key(), whole.get(file.key(), || Index::read(&read(&file)?).map(Arc::new)))
            }
            Route::Local(file) => return self.in_folder(&file.beside(name), self.request.version),
        };
        let versions = versions.get((key, name.to_owned()), || Ok(index?.versions(name)?.into()));
        let versions = versions.map_err(|error| self.failure(error))?;
        let mut usable: Vec<_> = versions.iter().filter(|listed| !listed.urls.is_empty()).collect();
        usable.sort_by_cached_key(|listed| listed.created.parse::<jiff::Timestamp>().ok());
        let names: Vec<_> = usable.iter().map(|listed| listed.version.as_str()).collect();
        let chosen = usable[self.choose(&names, self.request.version)?];
        let url = self.below_repository(&chosen.urls[0]);
        if url.starts_with("oci://") {
            let untagged = url.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
            let (url, tag) = untagged.unwrap_or((&url, &chosen.version));
            return self.through_registry(url, &tag.replace('_', "+"));
        }
        let bytes = match self.route(&url) {
            Route::Local(file) => read(&file).map_err(|error| self.failure(error))?,
            Route::Url(url) if chosen.digest.is_empty() => self.remotes.download(&with_login(&url))?,
            Route::Url(url) => self.remotes.download_once(&with_login(&url), &chosen.digest)?,
        };
        Ok(self.archive(&chosen.version, bytes))
    }

    /// `url` has the chart's name.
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
            // A tag cannot hold `+`, so Helm writes `_`. It does not see a tag that starts with `v`.
            let tags = self.remotes.oci_tags(&repository)?.into_iter().map(|tag| tag.replace('_', "+"));
            let mut versions: Vec<_> = tags.filter(|tag| !tag.starts_with('v')).collect();
            versions.swap_remove(self.choose(&versions, wanted)?)
        };
        let layer = self.remotes.layer(&repository, &version.replace('+', "_"), &CHART_LAYERS)?;
        Ok(self.archive(&version, layer.bytes))
    }

    /// A mirror without an index has archives called `NAME-VERSION.tgz` beside `chart`, or else the chart there.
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
        choose(versions, wanted).map_err(|error| self.failure(error))
    }
}

/// The version that is spelt as `wanted`, or else the highest in that range. Of equal ones the last wins.
fn choose(versions: &[impl AsRef<str>], wanted: &str) -> Result<usize, RemoteError> {
    if let Some(at) = versions.iter().rposition(|version| version.as_ref() == wanted) {
        return Ok(at);
    }
    let wanted = if wanted.is_empty() { "*" } else { wanted };
    let range =
        Range::parse(wanted).ok_or_else(|| RemoteError::new(format!("`{wanted}` is not a range of versions")))?;
    let parse = |at: usize| Some((at, whole_version(versions[at].as_ref())?));
    let mut known: Vec<_> = (0..versions.len()).filter_map(parse).collect();
    known.sort_by(|one, other| one.1.compare(&other.1));
    known.iter().rfind(|(_, version)| range.matches(version)).map(|(at, _)| *at).ok_or_else(|| {
        let newest_first = listed(known.iter().rev().map(|(at, _)| versions[*at].as_ref()));
        let help = (!known.is_empty()).then(|| format!("it has {newest_first}"));
        RemoteError { help, ..RemoteError::new(format!("no version of it fits `{wanted}`")) }
    })
}

/// To Flux, a version has all three numbers.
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
            assert_eq!(versions[choose(&versions, wanted).unwrap()], expected, "{wanted}");
        }
        assert_eq!(
            choose(&versions, "3.x").unwrap_err().help.unwrap(),
            "it has 2.0.0-rc.1, 1.10.0+b, 1.10.0, 1.2.5, v1.2.0"
        );
    }
}
