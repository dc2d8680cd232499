//! The user's logins for registries and chart repositories, from Helm's and Docker's configuration.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::RemoteError;
use crate::diag::Span;
use crate::yaml::{self, Dialect, Node};

pub(super) const DOCKER_HUB: &str = "registry-1.docker.io";
/// What Docker calls its own registry, for credential helpers.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// It has no `Debug`, so that it cannot reach a message.
#[derive(Clone)]
pub(super) enum Login {
    /// The value of an `Authorization` header.
    Basic(String),
    /// To be exchanged for an access token.
    IdentityToken(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Config {
    auths: BTreeMap<String, Saved>,
    cred_helpers: BTreeMap<String, String>,
    creds_store: String,
}

/// An entry of `auths`, or a helper's answer.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Saved {
    auth: String,
    #[serde(alias = "Username")]
    username: String,
    #[serde(alias = "Secret")]
    password: String,
    identitytoken: String,
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn helm_home() -> Option<PathBuf> {
    variable("HELM_CONFIG_HOME")
        .or_else(|| Some(variable("XDG_CONFIG_HOME").or_else(dirs::preference_dir)?.join("helm")))
}

/// `url`, with the login that `helm repo add` saved for the repository of `index`. It goes to no other host.
pub(super) fn add_to(url: &str, index: &str) -> String {
    let origin = |url: &'_ str| url.splitn(4, '/').take(3).collect::<Vec<_>>().join("/");
    let with_login = || {
        let path = variable("HELM_REPOSITORY_CONFIG").or_else(|| Some(helm_home()?.join("repositories.yaml")))?;
        let saved = yaml::parse_first(&fs::read_to_string(path).ok()?, Span::NONE, Dialect::Config).ok()?;
        let fits = |entry: &&Node| {
            let own = format!("{}/index.yaml", entry.text_at(&["url"]).trim_end_matches('/'));
            own == index && !entry.text_at(&["username"]).is_empty() && origin(url) == origin(index)
        };
        let entry = saved.get("repositories")?.items().iter().find(fits)?;
        let [user, password] =
            ["username", "password"].map(|key| utf8_percent_encode(entry.text_at(&[key]), NON_ALPHANUMERIC));
        Some(url.replacen("://", &format!("://{user}:{password}@"), 1))
    };
    with_login().unwrap_or_else(|| url.to_owned())
}

/// `host` has its port, if that is not the usual one.
pub(super) fn find(host: &str) -> Result<Option<Login>, RemoteError> {
    let helm = variable("HELM_REGISTRY_CONFIG").or_else(|| Some(helm_home()?.join("registry/config.json")));
    let docker_home = variable("DOCKER_CONFIG").or_else(|| Some(dirs::home_dir()?.join(".docker")));
    for path in [helm, docker_home.map(|folder| folder.join("config.json"))].into_iter().flatten() {
        if let Some(login) = read(&path)?.login_for(host) {
            return Ok(Some(login));
        }
    }
    Ok(None)
}

fn read(path: &Path) -> Result<Config, RemoteError> {
    let unreadable = |reason: String| RemoteError::new(format!("cannot read {}: {reason}", path.display()));
    match fs::read(path) {
        Ok(bytes) if bytes.trim_ascii().is_empty() => Ok(Config::default()),
        // serde's own words may quote a password.
        Ok(bytes) => {
            serde_json::from_slice(&bytes).map_err(|error| unreadable(format!("line {} is malformed", error.line())))
        }
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            Ok(Config::default())
        }
        Err(error) => Err(unreadable(error.to_string())),
    }
}

/// The host that a key of the configuration or an `oci://` URL means.
pub(super) fn host_of(key: &str) -> String {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    match rest.split('/').next().unwrap_or_default().to_ascii_lowercase() {
        host if matches!(host.as_str(), "docker.io" | "index.docker.io") => DOCKER_HUB.into(),
        host => host,
    }
}

impl Config {
    fn login_for(&self, host: &str) -> Option<Login> {
        let named = self.cred_helpers.iter().find(|(key, _)| host_of(key) == host).map(|(_, helper)| helper);
        let from_helper = ask_helper(named.unwrap_or(&self.creds_store), host).and_then(|saved| saved.login());
        from_helper
            .or_else(|| self.auths.iter().filter(|(key, _)| host_of(key) == host).find_map(|(_, saved)| saved.login()))
    }
}

/// A helper that is missing or fails leaves the request anonymous, which is all that a public repository needs.
fn ask_helper(name: &str, host: &str) -> Option<Saved> {
    if name.is_empty() {
        return None;
    }
    let mut command = Command::new(format!("docker-credential-{name}"));
    let mut child =
        command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().ok()?;
    let key = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
    // A helper need not read its input.
    child.stdin.take()?.write_all(key.as_bytes()).ok();
    serde_json::from_slice(&child.wait_with_output().ok().filter(|output| output.status.success())?.stdout).ok()
}

impl Saved {
    fn login(&self) -> Option<Login> {
        let Self { auth, username, password, identitytoken } = self;
        match username.as_str() {
            _ if !identitytoken.is_empty() => Some(Login::IdentityToken(identitytoken.clone())),
            "<token>" => Some(Login::IdentityToken(password.clone())),
            _ if !auth.is_empty() => Some(Login::Basic(format!("Basic {}", auth.trim()))),
            "" => None,
            _ => Some(Login::Basic(format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}"))))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_login_is_for_its_own_host_and_port() {
        let text = r#"{"auths": {"https://index.docker.io/v1/": {"auth": "aHVi"}, "a.test:5000": {"auth": "YQ=="}}}"#;
        let config: Config = serde_json::from_str(text).unwrap();
        let header = |host| config.login_for(host).map(|(Login::Basic(text) | Login::IdentityToken(text))| text);
        assert_eq!(header(DOCKER_HUB).as_deref(), Some("Basic aHVi"));
        assert_eq!(header("a.test:5000").as_deref(), Some("Basic YQ=="));
        assert!(["a.test", "a.test:500", "b.a.test:5000"].into_iter().all(|host| header(host).is_none()));
    }
}
