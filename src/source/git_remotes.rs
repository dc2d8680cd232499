//! The URLs that a work tree is known by.

use std::path::Path;

use super::git_program::{self, Trust};

/// Those of all its remotes. None if git cannot tell.
pub fn remote_urls(work_tree: &Path) -> Vec<String> {
    let mut command = git_program::command(work_tree, Trust::Trusted);
    let output = command.args(["config", "--local", "--get-regexp", r"^remote\..*\.(push)?url$"]).output();
    let listing = output.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listing).lines().filter_map(|line| Some(line.split_once(' ')?.1.to_owned())).collect()
}

/// Equal for the URLs of one repository, whatever their scheme, account, port and ending.
pub fn repository_key(url: &str) -> String {
    let (authority, path) = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/').unwrap_or((rest, "")),
        None if url.starts_with('/') => ("", url),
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
