//! The HTTP client. It follows redirects itself, so that each step is held to the same rules.

mod address;
mod proxy;
mod response;
mod tls;

use std::error::Error;
use std::io::{self, Read};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::MultiGzDecoder;
use percent_encoding::percent_decode_str;
use reqwest::header::{ACCEPT, ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_TYPE};
use reqwest::{Proxy, StatusCode, blocking, redirect};
use url::Url;

use super::backoff::Backoff;
use super::{Cause, Outcomes, RemoteError, credentials};
pub use address::{Origin, PlainHttp, join};
pub use response::{Response, is_busy_status};
pub use tls::{Identity, TlsSettings, Trust};

const SIZE_LIMIT: u64 = 128 << 20;
const SILENCE_LIMIT: Duration = Duration::from_secs(30);
const TIME_LIMIT: Duration = Duration::from_secs(300);
const MOST_REDIRECTS: usize = 10;

/// One request. It has no `Debug`, because it may hold credentials.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub method: Method<'a>,
    pub url: &'a str,
    pub accept: &'a str,
    pub compression: Compression,
    /// The header is sent only to the origin of `url`.
    pub authorization: Option<&'a str>,
    pub plain_http: PlainHttp,
    pub tls: &'a TlsSettings,
    pub hang_ups: HangUps,
}

/// What happens if the server closes the connection early.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum HangUps {
    Retried,
    /// The request is not retried, since the caller has something else to try.
    Final,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method<'a> {
    Get,
    Head,
    /// A POST with a URL-encoded form. It follows no redirect.
    Post(&'a str),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Compression {
    /// gzip is requested and decompressed, as Go's client does by default.
    Gzip,
    /// The body is taken as it comes. Servers often label a `.tgz` with `Content-Encoding: gzip`.
    None,
}

impl<'a> Request<'a> {
    pub fn text(url: &'a str, plain_http: PlainHttp) -> Self {
        Self {
            method: Method::Get,
            url,
            accept: "*/*",
            compression: Compression::Gzip,
            authorization: None,
            plain_http,
            tls: TlsSettings::USUAL,
            hang_ups: HangUps::Retried,
        }
    }

    /// With Helm's `Accept`, without which GitHub's API describes a release's asset instead of sending it.
    pub fn archive(url: &'a str, plain_http: PlainHttp) -> Self {
        let accept = "application/gzip,application/octet-stream";
        Self { accept, compression: Compression::None, ..Self::text(url, plain_http) }
    }
}

pub fn basic_authorization(user_and_password: impl AsRef<[u8]>) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(user_and_password))
}

/// Fetches over HTTP, within limits of time and size.
pub struct Client {
    /// A pool of connections for each way of connecting.
    pools: Outcomes<Connecting, blocking::Client>,
    pub backoff: Backoff,
    size_limit: u64,
    silence_limit: Duration,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Connecting {
    tls: TlsSettings,
    proxy: Option<Url>,
}

impl Default for Client {
    fn default() -> Self {
        Self::new(SIZE_LIMIT, SILENCE_LIMIT)
    }
}

impl Client {
    pub fn new(size_limit: u64, silence_limit: Duration) -> Self {
        Self { pools: Outcomes::default(), backoff: Backoff::default(), size_limit, silence_limit }
    }

    /// The body of a successful answer. A login in the URL is used if the request has no other.
    pub fn download(&self, request: &Request) -> Result<Vec<u8>, RemoteError> {
        let userinfo = credentials::userinfo(request.url);
        credentials::check_encoding(userinfo)?;
        let from_url = userinfo.map(|userinfo| {
            let mut pair: Vec<u8> = percent_decode_str(userinfo).collect();
            pair.extend((!userinfo.contains(':')).then_some(b':'));
            basic_authorization(pair)
        });
        let url = credentials::without_userinfo(request.url, userinfo);
        let authorization = request.authorization.or(from_url.as_deref());
        Ok(self.send(&Request { url: &url, authorization, ..*request })?.success()?.body)
    }

    /// Tries again if the server is busy or hangs up.
    pub fn send(&self, request: &Request) -> Result<Response, RemoteError> {
        let is_lacking_method =
            |response: &Response| request.method == Method::Head && response.status == StatusCode::NOT_IMPLEMENTED;
        // The inner result is final. An outer error is one that the back-off may retry.
        self.backoff.run(&Origin::of(request.url)?.authority(), || match self.send_once(request) {
            Ok(response) if is_lacking_method(&response) => Ok(Ok(response)),
            Ok(response) => response.unless_busy().map(Ok),
            Err(error) if request.hang_ups == HangUps::Final => Ok(Err(error)),
            Err(error) => Err(error),
        })?
    }

    pub fn send_once(&self, request: &Request) -> Result<Response, RemoteError> {
        let (first, mut url) = (Origin::of(request.url)?, request.url.to_owned());
        for _ in 0..=MOST_REDIRECTS {
            let origin = Origin::of(&url)?;
            request.plain_http.check(&origin)?;
            let authorization = if origin == first { request.authorization } else { None };
            let response = self.exchange(&Request { url: &url, authorization, ..*request })?;
            let location = response.header("location");
            if !response.status.is_redirection() || location.is_empty() || matches!(request.method, Method::Post(_)) {
                return Ok(response);
            }
            url = join(&url, location);
        }
        Err(RemoteError::new(format!("it redirects more than {MOST_REDIRECTS} times")))
    }

    fn exchange(&self, request: &Request) -> Result<Response, RemoteError> {
        let url = address::parse(request.url)?;
        let proxy = proxy::proxy_for(&url, |name| std::env::var(name).ok())?;
        let pool = self.pool(&Connecting { tls: request.tls.clone(), proxy })?;
        let mut message = match request.method {
            Method::Get => pool.get(url),
            Method::Head => pool.head(url),
            Method::Post(form) => {
                pool.post(url).header(CONTENT_TYPE, "application/x-www-form-urlencoded").body(form.to_owned())
            }
        };
        message = message.header(ACCEPT, request.accept);
        if request.compression == Compression::Gzip {
            message = message.header(ACCEPT_ENCODING, "gzip");
        }
        if let Some(authorization) = request.authorization {
            message = message.header(AUTHORIZATION, authorization);
        }
        let answer = message.send().map_err(failure)?;
        let (status, headers) = (answer.status(), answer.headers().clone());
        let is_gzip = headers.get(CONTENT_ENCODING).is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"gzip"));
        let body = if !status.is_success() || request.method == Method::Head {
            Vec::new()
        } else if is_gzip && request.compression == Compression::Gzip {
            self.read_body(MultiGzDecoder::new(answer))?
        } else {
            self.read_body(answer)?
        };
        Ok(Response { url: request.url.to_owned(), status, headers, body })
    }

    fn pool(&self, connecting: &Connecting) -> Result<blocking::Client, RemoteError> {
        self.pools.get(connecting.clone(), || {
            let mut builder = blocking::Client::builder()
                .tls_backend_preconfigured(connecting.tls.config()?)
                .user_agent(concat!("unitize/", env!("CARGO_PKG_VERSION")))
                .http1_title_case_headers()
                .redirect(redirect::Policy::none())
                .timeout(self.silence_limit)
                .no_proxy();
            if let Some(proxy) = &connecting.proxy {
                builder = builder.proxy(Proxy::all(proxy.clone()).map_err(failure)?);
            }
            builder.build().map_err(failure)
        })
    }

    fn read_body(&self, mut content: impl Read) -> Result<Vec<u8>, RemoteError> {
        let (started, mut body, mut chunk) = (Instant::now(), Vec::new(), vec![0; 1 << 16]);
        while started.elapsed() < TIME_LIMIT {
            match content.read(&mut chunk) {
                Ok(0) => return Ok(body),
                Ok(length) => body.extend_from_slice(&chunk[..length]),
                Err(error) => {
                    return Err(error.downcast().map_or_else(|error| RemoteError::new(error.to_string()), failure));
                }
            }
            if body.len() as u64 > self.size_limit {
                return Err(RemoteError::too_large(self.size_limit));
            }
        }
        Err(timed_out())
    }
}

fn timed_out() -> RemoteError {
    RemoteError::new("the request timed out").with_cause(Cause::Silence)
}

fn failure(error: reqwest::Error) -> RemoteError {
    if error.is_timeout() {
        return timed_out();
    }
    let error = error.without_url();
    let mut root: &(dyn Error + 'static) = &error;
    while let Some(inner) = inner_error(root) {
        root = inner;
    }
    let failure = RemoteError::new(root.to_string());
    if let Some(rustls::Error::InvalidCertificate(_)) = root.downcast_ref() {
        return failure.with_cause(Cause::Untrusted).with_help(
            "the certificate must be valid, and it or its authority must be trusted by this system or in SSL_CERT_FILE",
        );
    }
    let is_cut_off = root
        .downcast_ref::<io::Error>()
        .is_some_and(|error| matches!(error.kind(), io::ErrorKind::ConnectionReset | io::ErrorKind::UnexpectedEof));
    let was_connected = !error.is_connect() && !error.is_builder() && !root.is::<rustls::Error>();
    if is_cut_off || was_connected { failure.with_cause(Cause::HangUp) } else { failure }
}

/// The `source` of an `io::Error` skips the error that it wraps.
fn inner_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(wrapper) => Some(wrapper.get_ref()?),
        None => error.source(),
    }
}
