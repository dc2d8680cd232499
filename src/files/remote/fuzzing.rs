//! What a fuzz target checks of URLs, and of what servers answer. Nothing here makes a request.

use super::cache::Digest;
use super::http::{Origin, Response};
use super::{OciRepository, RepoUrl, Security, logins, redact, registry};

/// Any text is read or refused as a URL, a digest, a challenge and any other header.
pub fn assert_reads(text: &str) {
    assert_eq!(redact(text).len(), text.len());
    let whole = [RepoUrl::of_whole(text).ok(), RepoUrl::of_source(text, "1m").ok()];
    for url in whole.into_iter().chain([RepoUrl::parse(text)]).flatten() {
        url.label();
    }
    let _ = OciRepository::parse(text, Security::Tls).map(|repository| repository.label());
    let _ = (Origin::of(text).map(|origin| origin.authority()), logins::host_of(text));
    if let Ok(digest) = Digest::parse(text) {
        assert_eq!(digest.to_string(), text);
    }
    assert!(registry::parameter(text, "realm").is_none_or(|realm| text.contains(realm)));
    if let Some(busy) = Response::busy_with_headers(text) {
        busy.next_link();
        assert!(busy.unless_busy().is_err());
    }
}
