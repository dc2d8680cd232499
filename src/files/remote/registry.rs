//! Requests to an OCI registry, with its ways of logging in.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::StatusCode;
use serde::Deserialize;

use super::http::{Client, Compression, HangUps, Method, Origin, PlainHttp, Request, Response};
use super::logins::{self, DOCKER_HUB, Login, Lookup};
use super::{Cause, Outcomes, RemoteError};
use crate::base::cache::Cache;

/// A repository in a registry.
#[derive(Clone)]
pub struct OciRepository {
    host: String,
    path: String,
    scheme: Scheme,
    plain_http: PlainHttp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scheme {
    Http,
    Https,
    /// Plain HTTP, unless the registry turns out to want TLS.
    Either,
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
        let scheme = match (scheme, plain_http) {
            ("http", _) => Scheme::Http,
            ("https", _) | ("oci", PlainHttp::Refused) => Scheme::Https,
            ("oci", _) => Scheme::Either,
            _ => return Err(malformed()),
        };
        let path = if host == DOCKER_HUB && !path.contains('/') { format!("library/{path}") } else { path.to_owned() };
        Ok(Self { host, path, scheme, plain_http })
    }

    pub(super) fn label(&self) -> String {
        format!("oci://{}/{}", self.host, self.path)
    }
}

/// What a run has learnt of registries.
#[derive(Default)]
pub(super) struct Registries {
    /// By host. A helper may be slow, or ask the user.
    logins: Outcomes<String, Lookup>,
    /// Whether each host speaks TLS. This holds only the hosts whose scheme is `Either` and that have refused a plain
    /// request.
    speak_tls: Cache<String, bool>,
    /// The `Authorization` that each repository last accepted, by the repository's URL.
    authorizations: Mutex<HashMap<String, String>>,
}

/// What is needed to make requests to one repository.
pub(super) struct Connection<'a> {
    pub(super) client: &'a Client,
    pub(super) helpers: logins::Helpers,
    pub(super) registries: &'a Registries,
    pub(super) repository: &'a OciRepository,
}

impl Connection<'_> {
    /// `path` is relative to the repository's path, as `tags/list` is.
    pub(super) fn get(&self, path: &str, accept: &str) -> Result<Response, RemoteError> {
        self.ask(Method::Get, path, accept)
    }

    pub(super) fn ask(&self, method: Method, path: &str, accept: &str) -> Result<Response, RemoteError> {
        let send = |hang_ups| {
            let url = self.base() + path;
            self.send(Request { method, hang_ups, ..self.request(&url, accept) })
        };
        let host = &self.repository.host;
        if self.repository.scheme != Scheme::Either || self.registries.speak_tls.get(host).is_some() {
            return send(HangUps::Retried);
        }
        match send(HangUps::Final) {
            // A server that wants TLS hangs up on plain text, or answers 400.
            Err(error) if matches!(error.cause, Cause::HangUp | Cause::BadRequest) => {
                self.registries.speak_tls.insert(host.clone(), self.speaks_tls());
                send(HangUps::Retried)
            }
            outcome => outcome,
        }
    }

    /// The page that `page` names as its next.
    pub(super) fn next_page(&self, page: &Response) -> Option<Result<Response, RemoteError>> {
        Some(self.send(self.request(&page.next_link()?, "application/json")))
    }

    fn request<'r>(&self, url: &'r str, accept: &'r str) -> Request<'r> {
        Request { accept, compression: Compression::None, ..Request::text(url, self.repository.plain_http) }
    }

    fn base(&self) -> String {
        let OciRepository { host, path, scheme, .. } = self.repository;
        let is_tls =
            *scheme == Scheme::Https || *scheme == Scheme::Either && self.registries.speak_tls.get(host) == Some(true);
        format!("{}://{host}/v2/{path}/", if is_tls { "https" } else { "http" })
    }

    fn speaks_tls(&self) -> bool {
        let url = format!("https://{}/v2/", self.repository.host);
        self.client.send_once(&self.request(&url, "*/*")).err().is_none_or(|error| error.cause == Cause::Untrusted)
    }

    /// Answers a challenge if there is one, and fails unless the final answer is a success.
    fn send(&self, request: Request) -> Result<Response, RemoteError> {
        let base = self.base();
        let registry = Origin::of(&base)?;
        let authorizations = || self.registries.authorizations.lock().unwrap_or_else(PoisonError::into_inner);
        let known = if Origin::of(request.url)? == registry { authorizations().get(&base).cloned() } else { None };
        let response = self.client.send(&Request { authorization: known.as_deref(), ..request })?;
        // After a redirect, the challenge comes from another server. That server gets only a login that was saved for
        // its own host.
        let challenger = Origin::of(&response.url)?;
        let host = if challenger == registry { self.repository.host.clone() } else { challenger.authority() };
        if response.status != StatusCode::UNAUTHORIZED {
            return accepted(response, &host, &Lookup::default());
        }
        let lookup = self.registries.logins.get(host.clone(), || logins::find(&host, self.helpers))?;
        let Some(authorization) = self.authorization_for(&response, &host, &lookup)? else {
            return accepted(response, &host, &lookup);
        };
        if challenger == registry {
            authorizations().insert(base, authorization.clone());
        }
        let again = Request { url: &response.url, authorization: Some(&authorization), ..request };
        accepted(self.client.send(&again)?, &host, &lookup)
    }

    /// The `Authorization` that meets the challenge of a refusal.
    fn authorization_for(
        &self,
        refusal: &Response,
        host: &str,
        lookup: &Lookup,
    ) -> Result<Option<String>, RemoteError> {
        let mut challenges = refusal.headers("www-authenticate").filter_map(|challenge| challenge.split_once(' '));
        let bearer = challenges.find(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
        Ok(match (bearer, &lookup.login) {
            (_, Some(Login::RegistryToken(token))) => Some(format!("Bearer {token}")),
            (Some((_, parameters)), login) => {
                let grant = accepted(self.ask_for_token(parameters, login.as_ref())?, host, lookup)?;
                Some(format!("Bearer {}", token_in(&grant)?))
            }
            (None, Some(Login::Basic(header))) => Some(header.clone()),
            (None, _) => None,
        })
    }

    fn ask_for_token(&self, challenge: &str, login: Option<&Login>) -> Result<Response, RemoteError> {
        let escape = |text: &str| utf8_percent_encode(text, NON_ALPHANUMERIC).to_string();
        let realm =
            parameter(challenge, "realm").ok_or_else(|| RemoteError::new("the registry names no token service"))?;
        // A proxy in front of the registry may map the repository's name to another name. As in Helm, both scopes are
        // requested, with the challenge's scope first.
        let own_scope = format!("repository:{}:pull", self.repository.path);
        let mut scopes = Vec::from_iter(parameter(challenge, "scope").unwrap_or_default().split_whitespace());
        if !scopes.contains(&own_scope.as_str()) {
            scopes.push(&own_scope);
        }
        let service = parameter(challenge, "service").map(|service| format!("&service={}", escape(service)));
        let service = service.unwrap_or_default();
        let request = Request::text(realm, self.repository.plain_http);
        if let Some(Login::IdentityToken(token)) = login {
            let (scope, token) = (escape(&scopes.join(" ")), escape(token));
            let form =
                format!("grant_type=refresh_token&client_id=unitize&scope={scope}{service}&refresh_token={token}");
            return self.client.send(&Request { method: Method::Post(&form), ..request });
        }
        let scopes = Vec::from_iter(scopes.into_iter().map(escape)).join("&scope=");
        let url = format!("{realm}{}scope={scopes}{service}", if realm.contains('?') { '&' } else { '?' });
        let authorization = if let Some(Login::Basic(header)) = login { Some(header.as_str()) } else { None };
        self.client.send(&Request { url: &url, authorization, ..request })
    }
}

fn token_in(grant: &Response) -> Result<String, RemoteError> {
    #[derive(Default, Deserialize)]
    struct Grant {
        token: Option<String>,
        access_token: Option<String>,
    }
    let Grant { token, access_token } = serde_json::from_slice(&grant.body).unwrap_or_default();
    let token = [token, access_token].into_iter().flatten().find(|token| !token.is_empty());
    token.ok_or_else(|| RemoteError::new("the registry's token service gave no token"))
}

/// `lookup` is what the user's configuration had for `host`.
fn accepted(response: Response, host: &str, lookup: &Lookup) -> Result<Response, RemoteError> {
    let is_denied = matches!(response.status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN);
    match (response.success(), &lookup.helper_failure) {
        (Err(error), Some(failure)) => Err(RemoteError::new(format!("{}, after {failure}", error.message))),
        (Err(error), None) if is_denied => Err(error.with_help(&format!(
            "check the URL; for a private repository, run `docker login {host}` or `helm registry login {host}`"
        ))),
        (result, _) => result,
    }
}

/// The value of one parameter in a text such as `name="value",other=value`.
pub(super) fn parameter<'a>(mut text: &'a str, wanted: &str) -> Option<&'a str> {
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
        let schemes = |url, security| OciRepository::parse(url, security).unwrap().scheme;
        assert_eq!(schemes("oci://registry.test/a/b", Security::Tls), Scheme::Https);
        assert_eq!(schemes("oci://registry.test/a/b", Security::Insecure), Scheme::Either);
        assert_eq!(schemes("oci://localhost:5000/a", Security::Tls), Scheme::Either);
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
