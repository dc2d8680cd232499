//! Where a request goes, and what may be sent there.

use std::net::IpAddr;

use url::Url;

use crate::files::remote::RemoteError;

/// Where a request and its redirects may go without TLS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlainHttp {
    Refused,
    ToLoopback,
    Allowed,
}

impl PlainHttp {
    /// The rule for a source at `url` that is not marked `insecure`. An outside server may not redirect a request to
    /// loopback.
    pub fn for_source(url: &str) -> Self {
        if Origin::of(url).is_ok_and(|origin| origin.is_loopback()) { Self::ToLoopback } else { Self::Refused }
    }

    pub fn check(self, origin: &Origin) -> Result<(), RemoteError> {
        if origin.is_tls || self == Self::Allowed || self == Self::ToLoopback && origin.is_loopback() {
            return Ok(());
        }
        Err(RemoteError::new(format!("plain HTTP to {} is refused", origin.host))
            .with_help("use HTTPS or a --mirror; an OCIRepository may also set `insecure: true`"))
    }
}

/// A scheme, host and port. Credentials belong to one origin.
#[derive(Debug, PartialEq, Eq)]
pub struct Origin {
    pub(super) is_tls: bool,
    pub(super) host: String,
    pub(super) port: u16,
}

impl Origin {
    pub fn of(url: &str) -> Result<Self, RemoteError> {
        let url = parse(url)?;
        Ok(Self {
            is_tls: url.scheme() == "https",
            host: url.host_str().unwrap_or_default().to_owned(),
            port: url.port_or_known_default().unwrap_or_default(),
        })
    }

    /// The host, with its port unless that is the usual one.
    pub fn authority(&self) -> String {
        let usual_port = if self.is_tls { 443 } else { 80 };
        if self.port == usual_port { self.host.clone() } else { format!("{}:{}", self.host, self.port) }
    }

    pub(super) fn address(&self) -> Option<IpAddr> {
        self.host.trim_matches(['[', ']']).parse().ok()
    }

    pub(super) fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.address().is_some_and(|address| address.is_loopback())
    }
}

pub(super) fn parse(url: &str) -> Result<Url, RemoteError> {
    match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(url),
        _ => Err(RemoteError::new("it leads to something that is not an HTTP or HTTPS URL")),
    }
}

/// Resolves `reference`, such as a `Location` header, against `base`. A reference that cannot be resolved is returned
/// unchanged.
pub fn join(base: &str, reference: &str) -> String {
    Url::parse(base).and_then(|base| base.join(reference)).map_or_else(|_| reference.to_owned(), String::from)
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
}
