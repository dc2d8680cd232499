//! kustomize's ways of naming a folder in a git repository.

use std::time::Duration;

use percent_encoding::percent_decode_str;

use crate::files::remote::http::{Origin, PlainHttp};
use crate::files::remote::{RemoteError, credentials, strip_prefix_ignoring_case};

/// The timeout that kustomize gives each git command.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(27);
/// The timeout that Flux gives a GitRepository.
const SOURCE_TIMEOUT: Duration = Duration::from_secs(60);

/// A repository, a ref and a folder. It has no `Debug`, because it may hold credentials.
#[derive(Clone)]
pub struct RepoUrl {
    clone_url: String,
    /// How much of `clone_url` comes before the repository's path.
    server_length: usize,
    userinfo: Option<String>,
    subpath: String,
    reference: String,
    timeout: Duration,
    submodules: bool,
    writing: Writing,
}

/// How the files of a commit are written out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Writing {
    /// Through line-end conversions and filters such as Git LFS. kustomize and Argo CD run the `git` program.
    AsGitDoes,
    /// Byte for byte. Flux uses go-git, which reads no `.gitattributes`.
    AsStored,
}

impl RepoUrl {
    /// `None` if kustomize would take `text` for a local path.
    pub fn parse(text: &str) -> Option<RepoUrl> {
        let text = strip_prefix_ignoring_case(text, "git::").unwrap_or(text);
        let (location, query) = text.split_once('?').unwrap_or((text, ""));
        let (server, path) = split_server(location)?;
        let (repository, subpath) = split_repository(&server, path)?;
        if repository.is_empty() || climbs_out(subpath) {
            return None;
        }
        let query = Query::new(query);
        Some(RepoUrl {
            server_length: server.len(),
            clone_url: server + repository,
            userinfo: credentials::userinfo(text).map(str::to_owned),
            subpath: subpath.trim_start_matches('/').to_owned(),
            reference: query.get("ref").or_else(|| query.get("version")).unwrap_or_default(),
            timeout: query.get("timeout").and_then(|text| parse_timeout(&text)).unwrap_or(DEFAULT_TIMEOUT),
            submodules: !matches!(
                query.get("submodules").as_deref(),
                Some("0" | "f" | "F" | "false" | "False" | "FALSE")
            ),
            writing: Writing::AsGitDoes,
        })
    }

    /// The `url` and `timeout` of a GitRepository. All of the URL names the repository.
    pub fn of_source(url: &str, timeout: &str) -> Result<RepoUrl, RemoteError> {
        if !matches!(url.split_once("://"), Some(("https" | "http" | "ssh" | "file", _))) {
            return Err(RemoteError::new("the URL of a GitRepository must start with https:// or ssh://"));
        }
        credentials::check_encoding(credentials::userinfo(url))?;
        if url.starts_with("http://") {
            PlainHttp::for_source(url).check(&Origin::of(url)?)?;
        }
        let timeout = parse_timeout(timeout).unwrap_or(SOURCE_TIMEOUT);
        let (clone_url, subpath, reference) = Default::default();
        let bare = RepoUrl {
            clone_url,
            server_length: 0,
            userinfo: None,
            subpath,
            reference,
            timeout,
            submodules: false,
            writing: Writing::AsStored,
        };
        Ok(bare.served_from(url))
    }

    /// The `repoURL` of an Application, which may also be in the short form of SSH. All of it names the repository.
    pub fn of_whole(url: &str) -> Result<RepoUrl, RemoteError> {
        let url = match url.split_once([':', '/']) {
            Some((server, path)) if server.contains('@') && !url.contains("://") => format!("ssh://{server}/{path}"),
            _ => url.to_owned(),
        };
        if !matches!(url.split_once("://"), Some(("https" | "http" | "ssh" | "file", _))) {
            return Err(RemoteError::new("the URL of a repository must start with https://, ssh:// or USER@HOST:"));
        }
        Ok(RepoUrl { submodules: true, writing: Writing::AsGitDoes, ..Self::of_source(&url, "")? })
    }

    /// The same ref and folder of the repository at `url`, which has a scheme.
    pub fn served_from(&self, url: &str) -> RepoUrl {
        let server_length = url.match_indices('/').nth(2).map_or(url.len(), |(at, _)| at + 1);
        let userinfo = credentials::userinfo(url).map(str::to_owned);
        RepoUrl { clone_url: url.to_owned(), server_length, userinfo, ..self.clone() }
    }

    pub fn at(&self, reference: &str) -> RepoUrl {
        RepoUrl { reference: reference.to_owned(), ..self.clone() }
    }

    pub fn with_submodules(self) -> RepoUrl {
        RepoUrl { submodules: true, ..self }
    }

    /// The repository as kustomize hands it to git and writes it in origin annotations, credentials included.
    pub fn clone_url(&self) -> &str {
        &self.clone_url
    }

    /// The branch, tag or commit; empty for the default branch.
    pub fn reference(&self) -> &str {
        &self.reference
    }

    /// The folder inside the repository. It is relative and does not climb out, but may pass through symlinks.
    pub fn subpath(&self) -> &str {
        &self.subpath
    }

    pub(super) fn timeout(&self) -> Duration {
        self.timeout
    }

    pub(super) fn wants_submodules(&self) -> bool {
        self.submodules
    }

    pub(super) fn writing(&self) -> Writing {
        self.writing
    }

    /// Equal for two URLs that lead to the same files.
    pub(super) fn cache_key(&self) -> String {
        let reference = if self.is_pinned() { self.reference.to_ascii_lowercase() } else { self.reference.clone() };
        format!("git {} at {reference}, {:?}, submodules {}", self.anonymous_url(), self.writing, self.submodules)
    }

    /// Whether the ref is a full commit id, the only kind of ref that cannot move.
    pub(super) fn is_pinned(&self) -> bool {
        is_commit_id(&self.reference)
    }

    pub(super) fn userinfo(&self) -> Option<&str> {
        self.userinfo.as_deref()
    }

    pub(super) fn server(&self) -> &str {
        &self.clone_url[..self.server_length]
    }

    pub(super) fn anonymous_url(&self) -> String {
        credentials::without_userinfo(&self.clone_url, self.userinfo())
    }

    /// The repository and ref, for messages.
    pub fn label(&self) -> String {
        if self.userinfo().is_some_and(|userinfo| !self.clone_url.contains(userinfo)) {
            // A badly escaped password was cut in two, so what is left of the URL holds part of the password.
            return "a repository".to_owned();
        }
        match self.reference() {
            "" => self.anonymous_url(),
            reference => format!("{} at {}", self.anonymous_url(), reference.escape_debug()),
        }
    }
}

pub(super) fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Splits after the `/` or `:` that ends the host. Allocates only for a URL.
fn split_server(location: &str) -> Option<(String, &str)> {
    let (scheme, rest) = ["https://", "http://", "ssh://", "file://"]
        .into_iter()
        .find_map(|scheme| Some((scheme, strip_prefix_ignoring_case(location, scheme)?)))
        .unwrap_or(("", location));
    if scheme == "file://" {
        return Some((scheme.to_owned(), rest));
    }
    let (account, rest) = rest.split_at(account_length(rest));
    if let Some(path) = strip_prefix_ignoring_case(rest, "github.com").and_then(|rest| rest.strip_prefix(['/', ':'])) {
        // With a scheme, a colon starts a port, which kustomize drops.
        let path = if scheme.is_empty() { path } else { rest.split_once('/')?.1 };
        let over_ssh = scheme == "ssh://" || !account.is_empty();
        return Some((if over_ssh { format!("{account}github.com:") } else { "https://github.com/".to_owned() }, path));
    }
    let end = match (scheme, account) {
        ("", "") => return None,
        ("", _) => rest.find(['/', ':'])?,
        _ => rest.find('/')?,
    };
    let (host, path) = rest.split_at(end + 1);
    Some((format!("{scheme}{account}{host}"), path))
}

/// The length of a leading `name@`, or 0.
fn account_length(text: &str) -> usize {
    let name = text.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'-').count();
    let found = text.starts_with(|c: char| c.is_ascii_alphabetic()) && text[name..].starts_with('@');
    if found { name + 1 } else { 0 }
}

/// Splits a path into the repository and the folder inside it.
fn split_repository<'a>(server: &str, path: &'a str) -> Option<(&'a str, &'a str)> {
    let end_of_segment = |from: usize| path[from..].find('/').map_or(path.len(), |length| from + length);
    let end = match (path.find("_git/"), path.find("//"), path.find(".git")) {
        (Some(azure), _, _) => end_of_segment(azure + "_git/".len()),
        (_, Some(marker), _) => marker,
        (_, _, Some(suffix)) => suffix + ".git".len(),
        _ if server == "file://" => path.len(),
        _ => end_of_segment(path.find('/')? + 1),
    };
    Some(path.split_at(end))
}

fn climbs_out(subpath: &str) -> bool {
    let step = |depth: usize, segment| match segment {
        "" | "." => Some(depth),
        ".." => depth.checked_sub(1),
        _ => Some(depth + 1),
    };
    subpath.split(std::path::is_separator).try_fold(0, step).is_none()
}

struct Query<'a>(&'a str);

impl<'a> Query<'a> {
    /// kustomize uses no part of a query that Go cannot parse.
    fn new(text: &'a str) -> Self {
        let is_escape = |rest: &str| rest.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
        Self(if !text.contains(';') && text.split('%').skip(1).all(is_escape) { text } else { "" })
    }

    /// The first value of `name`, unless it is empty.
    fn get(&self, name: &str) -> Option<String> {
        let mut pairs = self.0.split('&').map(|pair| pair.split_once('=').unwrap_or((pair, "")));
        let (_, value) = pairs.find(|(key, _)| *key == name)?;
        (!value.is_empty()).then(|| percent_decode_str(&value.replace('+', " ")).decode_utf8_lossy().into_owned())
    }
}

/// Whole seconds, or a Go duration such as `1m30s`. Zero would mean no timeout at all, so it is ignored.
fn parse_timeout(text: &str) -> Option<Duration> {
    let seconds = text.parse::<u32>().map(f64::from).ok().or_else(|| go_duration_in_seconds(text))?;
    Duration::try_from_secs_f64(seconds).ok().filter(|duration| !duration.is_zero())
}

fn go_duration_in_seconds(mut text: &str) -> Option<f64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut seconds = 0.0;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|c| !is_numeric(c))?);
        let (unit, rest) = rest.split_at(rest.find(is_numeric).unwrap_or(rest.len()));
        let scale = match unit {
            "h" => 3600.0,
            "m" => 60.0,
            "s" => 1.0,
            "ms" => 1e-3,
            "us" | "µs" | "μs" => 1e-6,
            "ns" => 1e-9,
            _ => return None,
        };
        seconds += number.parse::<f64>().ok()? * scale;
        text = rest;
    }
    Some(seconds)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_every_form() {
        for (text, clone_url, subpath, reference) in [
            ("https://host/org/repo//a/b?ref=v1", "https://host/org/repo", "a/b", "v1"),
            ("https://host/org/repo/a/b?version=v2", "https://host/org/repo", "a/b", "v2"),
            ("HTTP://host:81/a/b/c.git/d?version=1&ref=x%2Fy", "http://host:81/a/b/c.git", "d", "x/y"),
            ("git::https://me@host/org/team/_git/repo/a", "https://me@host/org/team/_git/repo", "a", ""),
            ("https://me:pw@github.com/org/repo", "https://me:pw@github.com/org/repo", "", ""),
            ("GitHub.com/org/repo/a", "https://github.com/org/repo", "a", ""),
            ("github.com:org/repo", "https://github.com/org/repo", "", ""),
            ("git@github.com/org/repo.git", "git@github.com:org/repo.git", "", ""),
            ("ssh://git@github.com:22/org/repo//a", "git@github.com:org/repo", "a", ""),
            ("ssh://git@host:2222/org/repo.git/a", "ssh://git@host:2222/org/repo.git", "a", ""),
            ("deploy@host:repo.git//a/../b", "deploy@host:repo.git", "a/../b", ""),
            ("file:///srv/a/b/c?ref=main", "file:///srv/a/b/c", "", "main"),
            ("file:///srv/a////b?ref=a;b", "file:///srv/a", "b", ""),
        ] {
            let url = RepoUrl::parse(text).unwrap_or_else(|| panic!("{text}"));
            assert_eq!((url.clone_url(), url.subpath(), url.reference()), (clone_url, subpath, reference), "{text}");
        }
    }

    #[test]
    fn leaves_paths_and_broken_urls() {
        let paths = ["", "base", "../a/b", "/a/b.git", "host.com/a/b", "a@b.yaml", "é@a/b/c", "ext::sh -c x/y/z"];
        let broken = ["https://host", "https://host/org", "https://host/a/b//c/../..", "git://host/a/b", "file://"];
        for text in paths.into_iter().chain(broken) {
            assert!(RepoUrl::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn a_source_needs_a_safe_transport() {
        for url in ["https://git.test/a/b/c", "ssh://git@git.test/a", "http://127.0.0.1:1/a", "file:///a"] {
            assert_eq!(RepoUrl::of_source(url, "").ok().unwrap().clone_url(), url);
        }
        for url in ["http://git.test/a", "git://git.test/a", "ext::true", "git@git.test:a", "--help", ""] {
            assert!(RepoUrl::of_source(url, "").is_err(), "{url}");
        }
    }

    #[test]
    fn reads_options() {
        let parse = |query: &str| RepoUrl::parse(&format!("file:///a?{query}")).unwrap();
        for (text, millis) in [("5", 5000), ("1m30s", 90_000), ("0.5s", 500), ("0", 27_000), ("-1s", 27_000)] {
            assert_eq!(parse(&format!("timeout={text}")).timeout().as_millis(), millis, "{text}");
        }
        assert!(parse("submodules=maybe").wants_submodules());
        assert!(!parse("submodules=false").wants_submodules());
    }

    #[test]
    fn labels_hold_no_credentials() {
        for text in ["https://hunter2@github.com/a/b", "https://me:hunter2@host/a/b", "https://me:hunter2/x/y/z@h/a/b"]
        {
            assert!(!RepoUrl::parse(text).unwrap().label().contains("hunter2"), "{text}");
        }
    }
}
