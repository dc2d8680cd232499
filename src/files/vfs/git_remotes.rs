//! The URLs that a work tree is known by.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::git_program::{self, Trust};

/// The URLs of all remotes of the work tree. Empty if git cannot list them.
fn remote_urls(work_tree: &Path) -> Vec<String> {
    let mut command = git_program::command(work_tree, Trust::Trusted);
    let output = command.args(["config", "--local", "--get-regexp", r"^remote\..*\.(push)?url$"]).output();
    let listing = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

/// A key that is equal for all URLs of one repository, whatever their scheme, user, port and `.git` ending.
pub fn repository_key(url: &str) -> String {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None if url.starts_with('/') => ("", url),
        // Argo CD takes `USER@HOST/PATH` for `USER@HOST:PATH`.
        None if url.contains('@') => url.split_once([':', '/']).unwrap_or((url, "")),
        None => url.split_once(':').unwrap_or(("", url)),
    };
    let host = authority.rsplit('@').next().unwrap_or_default();
    // A server has one port for SSH and another for HTTP. On loopback, a port is all that tells servers apart.
    let host = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() && !matches!(name, "localhost" | "127.0.0.1") => name,
        _ => host,
    };
    let path = path.trim_matches('/');
    format!("{}/{}", host.to_ascii_lowercase(), path.strip_suffix(".git").unwrap_or(path))
}

/// What git says of a checkout. The default is a folder that is none.
#[derive(Default)]
pub struct WorkTree {
    /// Each as its [`repository_key`].
    pub remotes: Vec<String>,
    top: Option<PathBuf>,
    branches: OnceLock<Vec<String>>,
    head: OnceLock<Option<String>>,
}

impl WorkTree {
    pub fn read(top: &Path) -> Self {
        let remotes = remote_urls(top).iter().map(|url| repository_key(url)).collect();
        Self { remotes, top: Some(top.to_owned()), ..Self::default() }
    }

    /// The branch that is checked out, and the default branch of `origin`.
    pub fn branches(&self) -> &[String] {
        self.branches.get_or_init(|| {
            let target = |name| self.ask(&["symbolic-ref", "--quiet", "--short", name]);
            let default = target("refs/remotes/origin/HEAD").and_then(|name| Some(name.split_once('/')?.1.to_owned()));
            target("HEAD").into_iter().chain(default).collect()
        })
    }

    pub fn head(&self) -> Option<String> {
        self.head.get_or_init(|| self.ask(&["rev-parse", "--verify", "--quiet", "HEAD"])).clone()
    }

    fn ask(&self, arguments: &[&str]) -> Option<String> {
        let output = git_program::command(self.top.as_ref()?, Trust::Trusted).args(arguments).output().ok()?;
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::repository_key;

    #[test]
    fn the_forms_of_one_url_have_one_key() {
        for url in [
            "https://git.example/team/fleet",
            "http://me:pw@Git.Example/team/fleet.git/",
            "ssh://git@git.example:2222/team/fleet.git",
            "git@git.example:team/fleet.git",
        ] {
            assert_eq!(repository_key(url), "git.example/team/fleet", "{url}");
        }
        assert_eq!(repository_key("file:///srv/fleet"), repository_key("/srv/fleet"));
        assert_ne!(repository_key("http://127.0.0.1:1/a"), repository_key("http://127.0.0.1:2/a"));
    }
}
