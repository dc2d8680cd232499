//! What a server answered.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::address;
use crate::files::remote::{Cause, RemoteError};

/// The answer to a request, of any status.
pub struct Response {
    /// The URL that answered, after redirects.
    pub url: String,
    pub status: StatusCode,
    pub(super) headers: HeaderMap,
    /// It is empty unless the status is a success.
    pub body: Vec<u8>,
}

impl Response {
    /// An answer with `value` in each header that is parsed. `None` if no header may have that value.
    #[cfg(any(test, feature = "fuzzing"))]
    pub fn busy_with_headers(value: &str) -> Option<Self> {
        use reqwest::header::{HeaderValue, LINK, RETRY_AFTER};
        let value = HeaderValue::from_str(value).ok()?;
        let headers = HeaderMap::from_iter([(LINK, value.clone()), (RETRY_AFTER, value)]);
        let url = "https://registry.example/v2/web/tags/list".into();
        Some(Self { url, status: StatusCode::TOO_MANY_REQUESTS, headers, body: Vec::new() })
    }

    /// The first value of a header, or an empty string.
    pub fn header(&self, name: &str) -> &str {
        self.headers(name).next().unwrap_or_default()
    }

    pub fn headers<'a>(&'a self, name: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.headers.get_all(name).into_iter().filter_map(|value| str::from_utf8(value.as_bytes()).ok())
    }

    pub fn success(self) -> Result<Self, RemoteError> {
        match self.status {
            status if status.is_success() => Ok(self),
            StatusCode::BAD_REQUEST => Err(self.failure(Cause::BadRequest)),
            StatusCode::NOT_FOUND => Err(self.failure(Cause::Absent)),
            _ => Err(self.failure(Cause::Other)),
        }
    }

    /// Turns a status on which Helm would retry into an error.
    pub fn unless_busy(self) -> Result<Self, RemoteError> {
        if !is_busy_status(self.status.as_u16()) {
            return Ok(self);
        }
        Err(self.failure(Cause::Busy(requested_pause(self.header("retry-after"), jiff::Timestamp::now()))))
    }

    fn failure(&self, cause: Cause) -> RemoteError {
        let reason = self.status.canonical_reason().unwrap_or_default();
        RemoteError::new(format!("the server answered {} {reason}", self.status.as_u16()).trim_end()).with_cause(cause)
    }

    /// The URL of the next page of a list.
    pub fn next_link(&self) -> Option<String> {
        let mut links = self.headers("link").flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
        links.find(|(_, relation)| relation.contains("next")).map(|(target, _)| address::join(&self.url, target))
    }
}

pub fn is_busy_status(status: u16) -> bool {
    matches!(status, 408 | 429 | 500..=599)
}

/// `Retry-After` is a number of seconds, or a date.
fn requested_pause(header: &str, now: jiff::Timestamp) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let date = jiff::fmt::rfc2822::parse(header).ok()?;
    Some(date.timestamp().duration_since(now).try_into().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_seconds_or_a_date() {
        let pause =
            |header| requested_pause(header, "2015-10-21T07:28:00Z".parse().unwrap()).map(|pause| pause.as_secs());
        assert_eq!(pause("7"), Some(7));
        assert_eq!(pause("Wed, 21 Oct 2015 07:28:30 GMT"), Some(30));
        assert_eq!(pause("Wed, 21 Oct 2015 07:00:00 GMT"), Some(0));
        assert_eq!(pause("soon"), None);
    }
}
