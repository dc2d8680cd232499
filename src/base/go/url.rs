//! Go's `net/url` package, which leaves unchanged much that a browser's URL parser would normalise.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

const QUERY: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');
const USER: &AsciiSet = &QUERY.remove(b'$').remove(b'&').remove(b'+').remove(b',').remove(b';').remove(b'=');
const PATH: &AsciiSet = &USER.remove(b'/').remove(b':').remove(b'@');
const FRAGMENT: &AsciiSet = &PATH.remove(b'?').remove(b'!').remove(b'(').remove(b')').remove(b'*');
const HOST: &AsciiSet = &FRAGMENT.add(b'/').add(b'?').add(b'@').remove(b'[').remove(b']').remove(b'\'');

/// The path and fragment are decoded; the user and query are not.
#[derive(Default)]
pub struct Url {
    pub scheme: String,
    pub opaque: String,
    pub user: String,
    pub host: String,
    pub path: String,
    pub query: String,
    pub fragment: String,
}

pub fn query_escape(text: &[u8]) -> String {
    percent_encode(text, QUERY).to_string().replace("%20", "+")
}

fn escape(text: &str, escaped: &'static AsciiSet) -> String {
    percent_encode(text.as_bytes(), escaped).to_string()
}

fn unescape(text: &str) -> Option<String> {
    let starts_with_code = |after: &str| after.bytes().take(2).filter(u8::is_ascii_hexdigit).count() == 2;
    text.split('%').skip(1).all(starts_with_code).then(|| percent_decode_str(text).decode_utf8_lossy().into_owned())
}

/// Normalises the `user` or `user:password` part of a URL, with the escapes that Go writes.
pub fn normal_user(text: &str) -> Option<String> {
    if !text.chars().all(|c| c.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(c)) {
        return None;
    }
    let parts = text.splitn(2, ':').map(|part| Some(escape(&unescape(part)?, USER)));
    Some(parts.collect::<Option<Vec<_>>>()?.join(":"))
}

impl Url {
    pub fn parse(text: &str) -> Option<Self> {
        let (text, fragment) = text.split_once('#').unwrap_or((text, ""));
        if text.contains(|c: char| c.is_ascii_control()) || text.starts_with(':') {
            return None;
        }
        let (scheme, rest) = text.split_once(':').filter(|(scheme, _)| is_scheme(scheme)).unwrap_or(("", text));
        let (mut rest, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url = Self {
            scheme: scheme.to_lowercase(),
            query: query.into(),
            fragment: unescape(fragment)?,
            ..Self::default()
        };
        if !rest.starts_with('/') && !scheme.is_empty() {
            return Some(Self { opaque: rest.into(), ..url });
        }
        if rest.split('/').next().is_some_and(|first| first.contains(':')) {
            return None;
        }
        if let Some(after) = rest.strip_prefix("//")
            && !(scheme.is_empty() && after.starts_with('/'))
        {
            let authority;
            (authority, rest) = after.split_at(after.find('/').unwrap_or(after.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            let port = host.rsplit(']').next().and_then(|end| end.rsplit_once(':')).map_or("", |(_, port)| port);
            let is_refused = |c: char| c.is_ascii_control() || " \\^`{|}".contains(c);
            let is_unclosed = host.starts_with('[') && !host.contains(']');
            if !port.bytes().all(|byte| byte.is_ascii_digit()) || host.contains(is_refused) || is_unclosed {
                return None;
            }
            (url.user, url.host) = (normal_user(user)?, unescape(host)?);
        }
        Some(Self { path: unescape(rest)?, ..url })
    }

    /// The host without port and brackets.
    pub fn hostname(&self) -> &str {
        let with_port = self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|byte| byte.is_ascii_digit()));
        let host = with_port.map_or(self.host.as_str(), |(host, _)| host);
        host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(host)
    }

    pub fn text(&self) -> String {
        let unless_empty = |part: &str, text: String| if part.is_empty() { String::new() } else { text };
        let mut text = unless_empty(&self.scheme, format!("{}:", self.scheme)) + &self.opaque;
        if self.opaque.is_empty() {
            let authority = unless_empty(&self.user, format!("{}@", self.user)) + &escape(&self.host, HOST);
            if !authority.is_empty() || !self.scheme.is_empty() && !self.path.is_empty() {
                text += &format!("//{authority}");
            }
            if !self.host.is_empty() && !self.path.is_empty() && !self.path.starts_with('/') {
                text.push('/');
            } else if text.is_empty() && self.path.split('/').next().is_some_and(|first| first.contains(':')) {
                text.push_str("./");
            }
            text += &escape(&self.path, PATH);
        }
        text += &unless_empty(&self.query, format!("?{}", self.query));
        text + &unless_empty(&self.fragment, format!("#{}", escape(&self.fragment, FRAGMENT)))
    }
}

fn is_scheme(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
}
