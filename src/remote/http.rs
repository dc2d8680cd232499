//! The HTTP client. It follows redirects itself, so that each step is held to the same rules.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};
use ureq::http::{HeaderMap, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};

use super::address::{self, Origin, PlainHttp};
use super::{Cause, RemoteError, credentials, strip_prefix_ignoring_case};

const SIZE_LIMIT: u64 = 128 << 20;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const TIME_LIMIT: Duration = Duration::from_secs(300);
const MOST_REDIRECTS: usize = 10;
/// The pauses before each further try, unless the server names one.
pub(super) const PAUSES: [Duration; 3] =
    [Duration::from_millis(100), Duration::from_millis(300), Duration::from_millis(900)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What people leave unescaped in a URL, though a request cannot carry it.
const UNSAFE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

/// One request. It has no `Debug`, because it may hold credentials.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) url: &'a str,
    pub(super) accept: &'a str,
    /// Is sent only to the origin of `url`.
    pub(super) authorization: Option<&'a str>,
    /// Makes it a POST, which follows no redirect.
    pub(super) form: Option<&'a str>,
    pub(super) plain_http: PlainHttp,
}

impl<'a> Request<'a> {
    pub(super) fn get(url: &'a str, plain_http: PlainHttp) -> Self {
        Self { url, accept: "*/*", authorization: None, form: None, plain_http }
    }
}

/// The answer to a request, of any status.
pub(super) struct Response {
    /// Where it came from, after redirects.
    pub(super) url: String,
    pub(super) status: StatusCode,
    headers: HeaderMap,
    /// Empty unless it is a success.
    pub(super) body: Vec<u8>,
}

impl Response {
    /// Empty if there is none.
    pub(super) fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub(super) fn success(self) -> Result<Self, RemoteError> {
        if self.status.is_success() {
            Ok(self)
        } else {
            let cause = if self.status == StatusCode::NOT_FOUND { Cause::Absent } else { Cause::Other };
            Err(RemoteError { cause, ..RemoteError::new(format!("the server answered {}", self.status)) })
        }
    }

    /// The URL of the next page of a list.
    pub(super) fn next_link(&self) -> Option<String> {
        let values = self.headers.get_all("link").iter().filter_map(|value| value.to_str().ok());
        let mut links = values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
        links.find(|(_, relation)| relation.contains("next")).map(|(target, _)| address::join(&self.url, target))
    }

    fn is_passing_trouble(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=504)
    }
}

/// `Retry-After` is a number of seconds, or a date.
fn pause_asked_for(header: &str, now: jiff::Timestamp) -> Option<Duration> {
    let until = || jiff::fmt::rfc2822::parse(header).ok().map(|date| date.timestamp().duration_since(now));
    header.parse().ok().map(Duration::from_secs).or_else(|| Some(until()?.try_into().unwrap_or_default()))
}

/// Fetches files over HTTP, within limits of time and size.
pub(super) struct Client {
    agent: Agent,
    size_limit: u64,
}

impl Default for Client {
    fn default() -> Self {
        Self::new(SIZE_LIMIT, SILENCE_LIMIT)
    }
}

impl Client {
    pub(super) fn new(size_limit: u64, silence_limit: Duration) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds much faster than aws-lc")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .user_agent(concat!("unitize/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            .max_redirects(0)
            .timeout_connect(Some(silence_limit))
            .timeout_per_read(Some(silence_limit))
            .timeout_global(Some(TIME_LIMIT));
        Self { agent: config.build().new_agent(), size_limit }
    }

    /// The body of a URL that a kustomization names, which may have a login in it.
    pub(super) fn get(&self, url: &str) -> Result<Vec<u8>, RemoteError> {
        let userinfo = credentials::userinfo(url);
        credentials::check_encoding(userinfo)?;
        let authorization = userinfo.map(|userinfo| {
            let mut pair: Vec<u8> = percent_decode_str(userinfo).collect();
            pair.extend((!userinfo.contains(':')).then_some(b':'));
            format!("Basic {}", BASE64_STANDARD.encode(pair))
        });
        let url = credentials::without_userinfo(url, userinfo);
        let request = Request { authorization: authorization.as_deref(), ..Request::get(&url, PlainHttp::Allowed) };
        Ok(self.send(&request)?.success()?.body)
    }

    /// Tries again if the server is busy or hangs up.
    pub(super) fn send(&self, request: &Request) -> Result<Response, RemoteError> {
        for usual_pause in PAUSES {
            let pause = match self.follow(request) {
                Ok(response) if response.is_passing_trouble() => {
                    let pause =
                        pause_asked_for(response.header("retry-after"), jiff::Timestamp::now()).unwrap_or(usual_pause);
                    if pause > LONGEST_PAUSE {
                        let (status, seconds) = (response.status, pause.as_secs());
                        return Err(RemoteError::new(format!(
                            "the server answered {status}, and asks to wait {seconds} s"
                        )));
                    }
                    pause
                }
                Err(error) if error.is_hang_up() => usual_pause,
                outcome => return outcome,
            };
            std::thread::sleep(pause);
        }
        self.follow(request)
    }

    fn follow(&self, request: &Request) -> Result<Response, RemoteError> {
        let escaped = |url: &str| utf8_percent_encode(url, UNSAFE).to_string();
        let mut url = escaped(request.url);
        let first = Origin::of(&url)?;
        for _ in 0..=MOST_REDIRECTS {
            let origin = Origin::of(&url)?;
            request.plain_http.check(&origin)?;
            let authorization = if origin == first { request.authorization } else { None };
            let response = self.exchange(&Request { url: &url, authorization, ..*request })?;
            let location = response.header("location");
            if !response.status.is_redirection() || location.is_empty() || request.form.is_some() {
                return Ok(response);
            }
            url = escaped(&address::join(&url, location));
        }
        Err(RemoteError::new(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    fn exchange(&self, request: &Request) -> Result<Response, RemoteError> {
        let proxy = proxy_for(request.url, |name| std::env::var(name).ok())?;
        let response = match request.form {
            Some(form) => {
                let post = self.agent.post(request.url).config().proxy(proxy).build();
                post.content_type("application/x-www-form-urlencoded").send(form)
            }
            None => {
                let get = self.agent.get(request.url).config().proxy(proxy).build().header("Accept", request.accept);
                request.authorization.into_iter().fold(get, |get, value| get.header("Authorization", value)).call()
            }
        };
        let (head, content) = response.map_err(failure)?.into_parts();
        let mut body = Vec::new();
        if head.status.is_success() {
            // The limit is on what comes out of decompression.
            content
                .into_reader()
                .take(self.size_limit + 1)
                .read_to_end(&mut body)
                .map_err(|error| failure(error.into()))?;
        }
        if body.len() as u64 > self.size_limit {
            return Err(RemoteError::new(format!("it is larger than the limit of {} MiB", self.size_limit >> 20)));
        }
        Ok(Response { url: request.url.to_owned(), status: head.status, headers: head.headers, body })
    }
}

fn failure(error: ureq::Error) -> RemoteError {
    use std::io::ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
    let cause = match &error {
        ureq::Error::Io(error)
            if matches!(error.kind(), BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof) =>
        {
            Cause::HangUp
        }
        ureq::Error::Protocol(_) => Cause::HangUp,
        _ => Cause::Other,
    };
    let reason = match error {
        ureq::Error::Timeout(_) => "the request timed out".to_owned(),
        ureq::Error::Io(error) => error.to_string(),
        error => error.to_string(),
    };
    let error = RemoteError { cause, ..RemoteError::new(&reason) };
    if reason.contains("certificate") {
        return error.with_help("the server's certificate must be valid, and its authority trusted by this system");
    }
    error
}

/// Chooses as kustomize does: by the URL's scheme, and never for loopback. ureq's own choice heeds neither.
fn proxy_for(url: &str, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Proxy>, RemoteError> {
    let setting = |name: &str| {
        [name, &name.to_ascii_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty())
    };
    let name = if strip_prefix_ignoring_case(url, "https:").is_some() { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let Some(address) = setting(name) else { return Ok(None) };
    let invalid = |_| RemoteError::new(format!("{name} is not the URL of a proxy"));
    let parsed = Proxy::new(&address).map_err(invalid)?;
    let mut proxy = Proxy::builder(parsed.protocol()).host(parsed.host()).port(parsed.port());
    if let Some(username) = parsed.username() {
        proxy = proxy.username(username);
    }
    if let Some(password) = parsed.password() {
        proxy = proxy.password(password);
    }
    let exceptions = setting("NO_PROXY").unwrap_or_default();
    let exceptions = exceptions.split(',').map(str::trim).filter(|host| !host.is_empty());
    for host in exceptions.chain(["localhost", "127.0.0.1", "[::1]"]) {
        proxy = proxy.no_proxy(host);
        if host.starts_with(char::is_alphanumeric) {
            // A name stands for its subdomains too.
            proxy = proxy.no_proxy(&format!(".{host}"));
        }
    }
    proxy.build().map(Some).map_err(invalid)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        let pause =
            |header| pause_asked_for(header, "2015-10-21T07:28:00Z".parse().unwrap()).map(|pause| pause.as_secs());
        assert_eq!(pause("7"), Some(7));
        assert_eq!(pause("Wed, 21 Oct 2015 07:28:30 GMT"), Some(30));
        assert_eq!(pause("Wed, 21 Oct 2015 07:00:00 GMT"), Some(0));
        assert_eq!(pause("soon"), None);
    }

    #[test]
    fn chooses_a_proxy_by_scheme_and_host() {
        let variable = |name: &str| match name {
            "https_proxy" => Some("http://me:pw@proxy.test:3128".to_owned()),
            "NO_PROXY" => Some("other.test, inside.test".to_owned()),
            _ => None,
        };
        let chosen = |url: &str| {
            let proxy = proxy_for(url, variable).unwrap().filter(|proxy| !proxy.is_no_proxy(&url.parse().unwrap()))?;
            Some(format!("{} {} {}", proxy.password()?, proxy.host(), proxy.port()))
        };
        assert_eq!(chosen("https://outside.test/a").as_deref(), Some("pw proxy.test 3128"));
        for url in ["http://outside.test/", "https://inside.test/", "https://a.inside.test/", "https://127.0.0.1:1/"] {
            assert_eq!(chosen(url), None, "{url}");
        }
    }
}
