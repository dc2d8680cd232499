//! The user's logins for registries, from Helm's and Docker's configuration.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use serde::Deserialize;

use super::RemoteError;
use super::http::basic_authorization;
use crate::base::diag::inert;
use crate::files::vfs::describe;

pub(super) const DOCKER_HUB: &str = "registry-1.docker.io";
/// What Docker calls its own registry, for credential helpers.
const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";
/// How a helper says that it has no login for a host (docker-credential-helpers, `credentials/error.go`).
const HELPER_HAS_NONE: &str = "credentials not found in native keychain";
const LONGEST_COMPLAINT: usize = 300;

/// A login for a registry. It has no `Debug`, so that it cannot reach a message.
#[derive(Clone)]
pub(super) enum Login {
    /// The value of an `Authorization` header.
    Basic(String),
    /// A token that is exchanged for an access token.
    IdentityToken(String),
    /// An access token, which goes to the registry as it is.
    RegistryToken(String),
}

/// What the user's configuration has for one host.
#[derive(Clone, Default)]
pub(super) struct Lookup {
    pub(super) login: Option<Login>,
    /// A helper that fails leaves the request anonymous, which is all that a public repository needs. Its failure is
    /// reported only if the registry then refuses the request.
    pub(super) helper_failure: Option<String>,
}

/// Go reads a `null` as a field that is absent, so every field is optional.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Config {
    auths: Option<BTreeMap<String, Option<Saved>>>,
    cred_helpers: Option<BTreeMap<String, Option<String>>>,
    creds_store: Option<String>,
}

/// An entry of `auths`, or a helper's answer.
#[derive(Deserialize)]
struct Saved {
    auth: Option<String>,
    #[serde(alias = "Username")]
    username: Option<String>,
    #[serde(alias = "Secret")]
    password: Option<String>,
    identitytoken: Option<String>,
    registrytoken: Option<String>,
}

pub(super) fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub(super) fn helm_home() -> Option<PathBuf> {
    variable("HELM_CONFIG_HOME")
        .or_else(|| Some(variable("XDG_CONFIG_HOME").or_else(dirs::preference_dir)?.join("helm")))
}

/// Whether Docker's credential helpers may be run.
#[derive(Clone, Copy)]
pub(super) enum Helpers {
    Asked,
    Skipped,
}

/// `host` has its port, if that is not the usual one.
pub(super) fn find(host: &str, helpers: Helpers) -> Result<Lookup, RemoteError> {
    let helm = variable("HELM_REGISTRY_CONFIG").or_else(|| Some(helm_home()?.join("registry/config.json")));
    let docker_home = variable("DOCKER_CONFIG").or_else(|| Some(dirs::home_dir()?.join(".docker")));
    let mut lookup = Lookup::default();
    for path in [helm, docker_home.map(|folder| folder.join("config.json"))].into_iter().flatten() {
        let config = read(&path)?;
        if let Some(helper) = config.helper_for(host) {
            let answer = match helpers {
                Helpers::Asked => ask_helper(helper, host),
                Helpers::Skipped => Err("an editor runs no program but git; `unitize check` fills the cache".into()),
            };
            match answer {
                Ok(login) => lookup.login = login,
                Err(reason) => lookup.helper_failure = Some(format!("docker-credential-{helper} failed: {reason}")),
            }
        }
        lookup.login = lookup.login.or_else(|| config.saved_login(host));
        if lookup.login.is_some() {
            break;
        }
    }
    Ok(lookup)
}

fn read(path: &Path) -> Result<Config, RemoteError> {
    let unreadable = |reason: String| RemoteError::new(format!("cannot read {}: {reason}", path.display()));
    match fs::read(path) {
        Ok(bytes) if bytes.trim_ascii().is_empty() => Ok(Config::default()),
        // serde's own message is not shown, since it may quote a password.
        Ok(bytes) => match serde_json::from_slice::<Option<Config>>(&bytes) {
            Ok(config) => Ok(config.unwrap_or_default()),
            Err(error) => Err(unreadable(format!("line {} is malformed", error.line()))),
        },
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
    fn helper_for(&self, host: &str) -> Option<&str> {
        let named = self.cred_helpers.iter().flatten().find(|(key, _)| host_of(key) == host);
        named.map_or(&self.creds_store, |(_, helper)| helper).as_deref().filter(|helper| !helper.is_empty())
    }

    fn saved_login(&self, host: &str) -> Option<Login> {
        let mut for_host = self.auths.iter().flatten().filter(|(key, _)| host_of(key) == host);
        for_host.find_map(|(_, saved)| saved.as_ref()?.login())
    }
}

/// Asks a credential helper for a login. The error is the helper's own message.
fn ask_helper(name: &str, host: &str) -> Result<Option<Login>, String> {
    let run = || {
        let mut command = Command::new(format!("docker-credential-{name}"));
        let mut child =
            command.arg("get").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let key = if host == DOCKER_HUB { DOCKER_HUB_KEY } else { host };
        // A helper need not read its input.
        child.stdin.take().map(|mut stdin| stdin.write_all(key.as_bytes()));
        child.wait_with_output()
    };
    let output = run().map_err(|error| format!("cannot run it: {}", describe(&error)))?;
    if output.status.success() {
        let saved = serde_json::from_slice::<Saved>(&output.stdout).map_err(|_| "its answer is not a login")?;
        return Ok(saved.login());
    }
    // The protocol puts error messages on stdout. JSON there may be a login, which must not be shown.
    let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let complaint = [stdout.trim(), stderr.trim()].into_iter().find(|text| !text.is_empty() && !text.starts_with('{'));
    match complaint {
        Some(HELPER_HAS_NONE) => Ok(None),
        Some(text) => Err(inert(&text.replace('\n', " ")).chars().take(LONGEST_COMPLAINT).collect()),
        None => Err(output.status.to_string()),
    }
}

impl Saved {
    fn login(&self) -> Option<Login> {
        let given = |field: &Option<String>| field.clone().filter(|text| !text.is_empty());
        if let Some(token) = given(&self.registrytoken) {
            return Some(Login::RegistryToken(token));
        }
        if let Some(token) = given(&self.identitytoken) {
            return Some(Login::IdentityToken(token));
        }
        if let Some(encoded) = given(&self.auth) {
            return Some(Login::Basic(format!("Basic {}", encoded.trim())));
        }
        let password = given(&self.password).unwrap_or_default();
        match given(&self.username)?.as_str() {
            "<token>" => Some(Login::IdentityToken(password)),
            username => Some(Login::Basic(basic_authorization(format!("{username}:{password}")))),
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
        let header = |host| if let Some(Login::Basic(text)) = config.saved_login(host) { Some(text) } else { None };
        assert_eq!(header(DOCKER_HUB).as_deref(), Some("Basic aHVi"));
        assert_eq!(header("a.test:5000").as_deref(), Some("Basic YQ=="));
        assert!(["a.test", "a.test:500", "b.a.test:5000"].into_iter().all(|host| header(host).is_none()));
    }
}
