//! Finds the credentials in URLs, so that they stay out of messages and the cache.

use std::ops::Range;

use super::RemoteError;

/// A query parameter is secret if its name holds one of these.
const SECRET_NAMES: [&str; 9] = ["token", "secret", "pass", "pwd", "sig", "key", "credential", "auth", "jwt"];

/// Masks the credentials of every URL in `text`. Each byte becomes one `*`, so offsets into `text` stay valid.
pub fn redact(text: &str) -> String {
    let mut masked = text.to_owned();
    let mut mask = |range: Range<usize>| masked.replace_range(range.clone(), &"*".repeat(range.len()));
    let mut start = 0;
    for word in text.split(|c: char| c.is_ascii_whitespace() || c == '"' || c == '`') {
        let separators = word.match_indices("://").filter_map(|(at, _)| userinfo_after(word, at));
        for range in separators.chain(secret_query_values(word)).collect::<Vec<_>>() {
            mask(start + range.start..start + range.end);
        }
        start += word.len() + 1;
    }
    masked
}

/// The `user:password` or token of a URL, without its `@`. The account name of an SSH URL is no secret.
pub(super) fn userinfo(url: &str) -> Option<&str> {
    Some(&url[userinfo_after(url, url.find("://")?)?])
}

pub(super) fn without_userinfo(url: &str, userinfo: Option<&str>) -> String {
    userinfo.map_or_else(|| url.to_owned(), |userinfo| url.replacen(&format!("{userinfo}@"), "", 1))
}

/// Refuses a password that other programs would read, and print, as part of the host or path.
pub(super) fn check_encoding(userinfo: Option<&str>) -> Result<(), RemoteError> {
    if userinfo.is_some_and(|userinfo| userinfo.contains(['/', '?', '#'])) {
        return Err(RemoteError::new("the URL's password holds a reserved character")
            .with_help("write `/` as %2F, `?` as %3F and `#` as %23"));
    }
    Ok(())
}

fn userinfo_after(word: &str, separator: usize) -> Option<Range<usize>> {
    let start = separator + "://".len();
    let rest = word[start..].split("://").next()?;
    let authority = rest.split(['/', '?', '#']).next()?;
    let length = authority.rfind('@').or_else(|| {
        // Text after the colon that cannot be a port is the start of a password with an unescaped delimiter.
        let (_, port) = authority.rsplit_once(':')?;
        let is_ipv6 = authority.starts_with('[');
        if is_ipv6 || port.bytes().all(|byte| byte.is_ascii_digit()) { None } else { rest.find('@') }
    })?;
    let userinfo = &rest[..length];
    let is_ssh = word.as_bytes()[separator.saturating_sub(3)..separator].eq_ignore_ascii_case(b"ssh");
    let is_account = userinfo == "git" || (is_ssh && !userinfo.contains(':'));
    (!is_account && length > 0).then_some(start..start + length)
}

fn secret_query_values(word: &str) -> impl Iterator<Item = Range<usize>> {
    let word = word.trim_end_matches(['\'', ',', ':', ')', ']', '>']);
    let query = word.find('?').unwrap_or(word.len());
    word[query..].match_indices(['?', '&']).filter_map(move |(at, _)| {
        let start = query + at + 1;
        let (name, value) = word[start..].split(['?', '&']).next()?.split_once('=')?;
        let lowercase = name.to_ascii_lowercase();
        let start = start + name.len() + 1;
        SECRET_NAMES.iter().any(|part| lowercase.contains(part)).then_some(start..start + value.len())
    })
}

#[cfg(test)]
mod tests {
    use super::redact;

    #[test]
    fn masks_credentials_in_place() {
        for (text, expected) in [
            ("- https://me:pw@host/a/b", "- https://*****@host/a/b"),
            ("'https://tok@host/a' and \"HTTP://a:b@c@host\"", "'https://***@host/a' and \"HTTP://*****@host\""),
            ("[https://a@x/y,https://b@x/z]", "[https://*@x/y,https://*@x/z]"),
            ("https://me:p/w@host/a", "https://******@host/a"),
            ("ssh://me:pw@host/a", "ssh://*****@host/a"),
            ("https://é@host", "https://**@host"),
            ("'https://h/f?ref=v1&private_token=abc': no", "'https://h/f?ref=v1&private_token=***': no"),
            ("https://h/f?X-Amz-Signature=12&a=b\nnext", "https://h/f?X-Amz-Signature=**&a=b\nnext"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }

    #[test]
    fn keeps_what_is_no_secret() {
        for text in [
            "git@host:a/b.git",
            "ssh://deploy@host:22/a/b",
            "https://host:8443/a@v1/b?ref=main&timeout=5",
            "http://[::1]/a@b",
            "oci://host/image@sha256:00",
            "file:///srv/a@b",
            "is the key=value?",
        ] {
            assert_eq!(redact(text), text);
        }
    }

    #[test]
    fn never_moves_an_offset() {
        let parts = ["https://", "ssh://", "é", "@", ":", "/", "?", "&", "token=", " ", "\u{a0}", "'", "a", "\n"];
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let text: String = (0..12).map(|_| parts[random.usize(..parts.len())]).collect();
            let masked = redact(&text);
            assert_eq!(masked.len(), text.len(), "{text:?}");
            assert!(masked.bytes().zip(text.bytes()).all(|(new, old)| new == old || new == b'*'), "{text:?}");
        }
    }
}
