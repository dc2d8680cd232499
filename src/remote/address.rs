//! Where a request goes, and what may be sent there.

use std::net::IpAddr;

use ureq::http::Uri;

use super::RemoteError;

/// Where a request, and those that it leads to, may go without TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainHttp {
    Refused,
    ToLoopback,
    Allowed,
}

impl PlainHttp {
    /// For a source at `url` that is not marked `insecure`. No server outside may send a request on to loopback.
    pub fn for_source(url: &str) -> Self {
        if Origin::of(url).is_ok_and(|origin| origin.is_loopback()) { Self::ToLoopback } else { Self::Refused }
    }

    pub(super) fn check(self, origin: &Origin) -> Result<(), RemoteError> {
        if origin.is_tls || self == Self::Allowed || self == Self::ToLoopback && origin.is_loopback() {
            return Ok(());
        }
        Err(RemoteError::new(format!("plain HTTP to {} is refused", origin.host))
            .with_help("use HTTPS or a --mirror; an OCIRepository may also set `insecure: true`"))
    }
}

/// A scheme, host and port. Credentials belong to one.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Origin {
    is_tls: bool,
    host: String,
    port: u16,
}

impl Origin {
    pub(super) fn of(url: &str) -> Result<Self, RemoteError> {
        let malformed = || RemoteError::new("it leads to something that is not an HTTP or HTTPS URL");
        let uri: Uri = url.parse().map_err(|_| malformed())?;
        let (is_tls, usual_port) = match uri.scheme_str() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => return Err(malformed()),
        };
        let host = uri.host().ok_or_else(malformed)?.to_ascii_lowercase();
        Ok(Self { is_tls, host, port: uri.port_u16().unwrap_or(usual_port) })
    }

    fn is_loopback(&self) -> bool {
        let address = self.host.trim_start_matches('[').trim_end_matches(']').parse::<IpAddr>();
        self.host == "localhost" || address.is_ok_and(|address| address.is_loopback())
    }
}

/// What `reference`, such as a `Location`, means in an answer from `base`.
pub(super) fn join(base: &str, reference: &str) -> String {
    let reference = reference.split('#').next().unwrap_or_default();
    let base = base.split(['?', '#']).next().unwrap_or_default();
    let (scheme, rest) = base.split_once("://").unwrap_or(("", base));
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    match reference {
        _ if reference.split(['/', '?']).next().is_some_and(|head| head.ends_with(':')) => reference.to_owned(),
        _ if reference.starts_with("//") => format!("{scheme}:{reference}"),
        _ if reference.starts_with('/') => format!("{scheme}://{authority}{reference}"),
        _ if reference.starts_with('?') => format!("{base}{reference}"),
        _ => {
            let (file, query) = reference.split_at(reference.find('?').unwrap_or(reference.len()));
            let whole = crate::go::path::clean(&format!("/{}{file}", path.trim_end_matches(|c| c != '/')));
            let slash = if file.ends_with('/') && whole != "/" { "/" } else { "" };
            format!("{scheme}://{authority}{whole}{slash}{query}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_http_is_for_loopback_and_for_what_is_marked() {
        let allows = |rule: PlainHttp, url| rule.check(&Origin::of(url).unwrap()).is_ok();
        for url in ["http://localhost:5000/a", "http://127.0.0.2/", "http://me:pw@[::1]:80/"] {
            assert!(allows(PlainHttp::for_source(url), url), "{url}");
            assert!(!allows(PlainHttp::for_source("https://outside.test/"), url), "{url}");
        }
        for url in ["http://outside.test/", "http://localhost.outside.test/", "http://127.0.0.1@outside.test/"] {
            assert!(!allows(PlainHttp::for_source(url), url) && !allows(PlainHttp::ToLoopback, url), "{url}");
            assert!(allows(PlainHttp::Allowed, url));
        }
        assert!(allows(PlainHttp::Refused, "https://outside.test/"));
    }

    #[test]
    fn an_origin_is_a_scheme_a_host_and_a_port() {
        let origin = |url| Origin::of(url).unwrap();
        assert_eq!(origin("https://Host.test/a"), origin("https://host.test:443/b"));
        for other in ["http://host.test:443/", "https://host.test:444/", "https://a.host.test/"] {
            assert_ne!(origin("https://host.test/"), origin(other));
        }
        assert!(Origin::of("file:///a").is_err());
    }

    #[test]
    fn references_are_resolved() {
        for (reference, expected) in [
            ("http://other.test/x", "http://other.test/x"),
            ("//other.test/x", "https://other.test/x"),
            ("/x?to=http://y", "https://host.test/x?to=http://y"),
            ("?last=1", "https://host.test/a/b?last=1"),
            ("../c/?q#f", "https://host.test/c/?q"),
        ] {
            assert_eq!(join("https://host.test/a/b?n=1", reference), expected);
        }
    }
}
