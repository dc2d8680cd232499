//! Requests to an OCI registry, with its ways of logging in.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use ureq::http::StatusCode;

use super::address::{Origin, PlainHttp};
use super::http::{Client, Request, Response};
use super::logins::{self, DOCKER_HUB, Login};
use super::{Memo, RemoteError};

/// A repository in a registry.
#[derive(Clone)]
pub struct OciRepository {
    host: String,
    path: String,
    /// To be tried in turn.
    schemes: &'static [&'static str],
    plain_http: PlainHttp,
}

/// Whether a source is marked `insecure`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Security {
    Tls,
    Insecure,
}

impl OciRepository {
    /// From `oci://HOST/PATH`. A mirror may have `http` or `https` in place of `oci`.
    pub fn parse(url: &str, security: Security) -> Result<Self, RemoteError> {
        let malformed = || RemoteError::new("the URL must be oci://HOST/REPOSITORY, with no login, tag or digest");
        let (scheme, rest) = url.split_once("://").ok_or_else(malformed)?;
        let (host, path) = (logins::host_of(url), rest.trim_end_matches('/').split_once('/').ok_or_else(malformed)?.1);
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte))
        };
        if host.contains(['@', '?', '#']) || !path.split('/').all(is_name) {
            return Err(malformed());
        }
        let plain_http = match security {
            Security::Insecure => PlainHttp::Allowed,
            Security::Tls => PlainHttp::for_source(&format!("https://{host}/")),
        };
        let schemes: &[_] = match (scheme, plain_http) {
            ("http", _) => &["http"],
            ("https", _) | ("oci", PlainHttp::Refused) => &["https"],
            ("oci", _) => &["http", "https"],
            _ => return Err(malformed()),
        };
        let path = if host == DOCKER_HUB && !path.contains('/') { format!("library/{path}") } else { path.to_owned() };
        Ok(Self { host, path, schemes, plain_http })
    }

    pub(super) fn label(&self) -> String {
        format!("oci://{}/{}", self.host, self.path)
    }
}

/// What a run has learnt of registries.
#[derive(Default)]
pub(super) struct Registries {
    /// By host. A helper may be slow, or ask the user.
    logins: Memo<String, Option<Login>>,
    /// The `Authorization` that each repository last took, by its URL with the scheme that it was sent over.
    authorizations: Mutex<HashMap<String, String>>,
}

/// The way to one repository.
pub(super) struct Connection<'a> {
    pub(super) client: &'a Client,
    pub(super) registries: &'a Registries,
    pub(super) repository: &'a OciRepository,
}

impl Connection<'_> {
    /// `path` follows that of the repository, as `tags/list` does.
    pub(super) fn get(&self, path: &str, accept: &str) -> Result<Response, RemoteError> {
        let send = |scheme| self.send(scheme, &format!("{}{path}", self.base(scheme)), accept);
        let mut answer = send(self.repository.schemes[0]);
        // A server that wants TLS hangs up on plain text, or answers 400.
        if let Some(second) = self.repository.schemes.get(1)
            && answer
                .as_ref()
                .map_or_else(RemoteError::is_hang_up, |response| response.status == StatusCode::BAD_REQUEST)
        {
            answer = send(second).or(answer);
        }
        self.accepted(answer?)
    }

    /// The page that `page` names as its next.
    pub(super) fn next_page(&self, page: &Response) -> Option<Result<Response, RemoteError>> {
        let scheme = page.url.split(':').next()?;
        Some(self.send(scheme, &page.next_link()?, "application/json").and_then(|next| self.accepted(next)))
    }

    fn base(&self, scheme: &str) -> String {
        format!("{scheme}://{}/v2/{}/", self.repository.host, self.repository.path)
    }

    fn send(&self, scheme: &str, url: &str, accept: &str) -> Result<Response, RemoteError> {
        let base = self.base(scheme);
        let (registry, request) =
            (Origin::of(&base)?, Request { accept, ..Request::get(url, self.repository.plain_http) });
        if Origin::of(url)? != registry {
            return self.client.send(&request);
        }
        let authorizations = || self.registries.authorizations.lock().unwrap_or_else(PoisonError::into_inner);
        let known = authorizations().get(&base).cloned();
        let response = self.client.send(&Request { authorization: known.as_deref(), ..request })?;
        // Only the registry itself may say where its login goes, and not a server that it redirects to.
        if response.status != StatusCode::UNAUTHORIZED || Origin::of(&response.url)? != registry {
            return Ok(response);
        }
        let Some(authorization) = self.answer(response.header("www-authenticate"))? else { return Ok(response) };
        authorizations().insert(base, authorization.clone());
        self.client.send(&Request { authorization: Some(&authorization), ..request })
    }

    /// The `Authorization` that meets a challenge.
    fn answer(&self, challenge: &str) -> Result<Option<String>, RemoteError> {
        let host = &self.repository.host;
        let login = self.registries.logins.get(host.clone(), || logins::find(host))?;
        match (challenge.split_once(' '), login) {
            (Some((scheme, parameters)), login) if scheme.eq_ignore_ascii_case("bearer") => {
                Ok(Some(format!("Bearer {}", self.token(parameters, login.as_ref())?)))
            }
            (_, Some(Login::Basic(header))) => Ok(Some(header)),
            _ => Ok(None),
        }
    }

    fn token(&self, challenge: &str, login: Option<&Login>) -> Result<String, RemoteError> {
        #[derive(Deserialize)]
        struct Grant {
            token: Option<String>,
            access_token: Option<String>,
        }
        let escape = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let realm =
            parameter(challenge, "realm").ok_or_else(|| RemoteError::new("the registry names no token service"))?;
        let mut query = format!("scope={}", escape(&format!("repository:{}:pull", self.repository.path)));
        query.extend(parameter(challenge, "service").map(|service| format!("&service={}", escape(service))));
        let url = format!("{realm}{}{query}", if realm.contains('?') { '&' } else { '?' });
        let request = Request::get(&url, self.repository.plain_http);
        let response = match login {
            Some(Login::IdentityToken(token)) => {
                let form =
                    format!("grant_type=refresh_token&client_id=unitize&{query}&refresh_token={}", escape(token));
                self.client.send(&Request { url: realm, form: Some(&form), ..request })
            }
            Some(Login::Basic(header)) => self.client.send(&Request { authorization: Some(header), ..request }),
            None => self.client.send(&request),
        };
        let grant = serde_json::from_slice::<Grant>(&self.accepted(response?)?.body).ok();
        let token = grant
            .and_then(|grant| [grant.token, grant.access_token].into_iter().flatten().find(|token| !token.is_empty()));
        token.ok_or_else(|| RemoteError::new("the registry's token service gave no token"))
    }

    fn accepted(&self, response: Response) -> Result<Response, RemoteError> {
        let is_denied = matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
        let help = format!(
            "check the URL; for a private repository, run `docker login {0}` or `helm registry login {0}`",
            self.repository.host
        );
        response.success().map_err(|error| if is_denied { error.with_help(&help) } else { error })
    }
}

/// From `name="value",other=value`.
fn parameter<'a>(mut text: &'a str, wanted: &str) -> Option<&'a str> {
    loop {
        let (name, rest) = text.trim_start_matches([',', ' ']).split_once('=')?;
        let (value, rest) = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => rest.split_once(',').unwrap_or((rest, "")),
        };
        if name.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        text = rest;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_and_insecure_registries_are_asked_without_tls() {
        let schemes = |url, security| OciRepository::parse(url, security).unwrap().schemes;
        assert_eq!(schemes("oci://registry.test/a/b", Security::Tls), ["https"]);
        assert_eq!(schemes("oci://registry.test/a/b", Security::Insecure), ["http", "https"]);
        assert_eq!(schemes("oci://localhost:5000/a", Security::Tls), ["http", "https"]);
    }

    #[test]
    fn a_url_is_a_host_and_a_repository() {
        let label = |url| OciRepository::parse(url, Security::Tls).ok().map(|repository| repository.label());
        assert_eq!(label("oci://docker.io/app/").unwrap(), "oci://registry-1.docker.io/library/app");
        for url in ["oci://host", "oci://host/a:v1", "oci://host/a@sha256:0", "oci://me:pw@host/a", "oci://host/../a"] {
            assert_eq!(label(url), None, "{url}");
        }
    }

    #[test]
    fn a_challenge_may_have_commas_in_quotes() {
        let challenge = r#"scope="repository:a:pull,push", Realm="https://auth.test/t?a=b",service=plain"#;
        assert_eq!(parameter(challenge, "realm"), Some("https://auth.test/t?a=b"));
        assert_eq!(parameter(challenge, "service"), Some("plain"));
        assert_eq!(parameter(challenge, "push"), None);
    }
}
