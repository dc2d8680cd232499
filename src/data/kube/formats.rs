//! The `format`s of text that the API server knows, as its fork of go-openapi's `strfmt` reads them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::names;
use crate::base::go::url::Url;
use crate::base::go::{duration, time};

/// Whether `text` has the format. A format that the API server does not know accepts every text.
pub fn fits(format: &str, text: &str) -> bool {
    match format.replace('-', "").as_str() {
        "bsonobjectid" => is_hex(text, 24),
        "uri" => request_uri(text).is_some(),
        "email" => is_email(text),
        "hostname" => is_hostname(text),
        "ipv4" => is_ipv4(text),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "cidr" => text.split_once('/').is_some_and(|(address, bits)| {
            let most = if text.contains(':') { 128 } else { 32 };
            (is_ipv4(address) || address.parse::<Ipv6Addr>().is_ok()) && decimal(bits).is_some_and(|bits| bits <= most)
        }),
        "mac" => is_mac(text),
        "uuid" => is_uuid(text),
        "uuid3" | "uuid4" | "uuid5" => is_uuid(text) && text.replace('-', "")[12..13] == format[format.len() - 1..],
        "hexcolor" => [3, 6].into_iter().any(|length| is_hex(text.strip_prefix('#').unwrap_or(text), length)),
        "byte" => !text.is_empty() && !text.contains(['\n', '\r']) && base64(text).is_some(),
        "date" => date(text).is_some(),
        "datetime" => date_time(text).is_some(),
        "duration" => duration::parse(text).is_some() || has_spelled_unit(text),
        "k8sshortname" => names::is_dns_label(text),
        "k8slongname" => names::is_dns_subdomain(text),
        _ => true,
    }
}

/// Decodes base64 as leniently as Go's decoder does.
pub fn base64(text: &str) -> Option<Vec<u8>> {
    const ENGINE: GeneralPurpose =
        GeneralPurpose::new(&STANDARD, GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true));
    ENGINE.decode(text.replace(['\n', '\r'], "")).ok()
}

pub fn date(text: &str) -> Option<Timestamp> {
    Some(time::parse("2006-01-02", text, TimeZone::UTC)?.timestamp())
}

pub fn date_time(text: &str) -> Option<Timestamp> {
    Some(time::parse(time::RFC_3339, &text.to_uppercase(), TimeZone::UTC)?.timestamp())
}

/// An absolute URL or path, which is what Go's `ParseRequestURI` takes.
pub fn request_uri(text: &str) -> Option<Url> {
    Url::parse(text).filter(|url| !url.scheme.is_empty() || text.starts_with('/'))
}

/// An address and the length of its prefix, strictly written.
pub fn cidr(text: &str) -> Option<(IpAddr, u32)> {
    let (address, bits) = text.split_once('/')?;
    let (address, length) = (address.parse::<IpAddr>().ok()?, decimal(bits)?);
    (length <= if address.is_ipv4() { 32 } else { 128 } && length.to_string() == bits).then_some((address, length))
}

fn decimal(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The server allows leading zeros, as Go did before 1.17.
fn is_ipv4(text: &str) -> bool {
    let is_part = |part| decimal(part).is_some_and(|number| number <= 255);
    let tail = text.rsplit(':').next().unwrap_or(text);
    text.split('.').count() == 4 && text.split('.').all(is_part)
        || text.parse::<Ipv6Addr>().is_ok() && tail.parse::<Ipv4Addr>().is_ok()
}

fn is_uuid(text: &str) -> bool {
    is_hex(&text.replace('-', ""), 32) && text.len() <= 36
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, digits)| {
        let groups = || text.split(separator);
        groups().all(|group| is_hex(group, digits)) && [12, 16, 40].contains(&(groups().count() * digits))
    })
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        let is_allowed = |c: char| c.is_alphanumeric() || !c.is_ascii() || "-$+<=>^`|~".contains(c);
        (1..=63).contains(&label.len()) && label.chars().all(is_allowed) && !label.starts_with('-')
    };
    let is_top_level = |label: &str| label.chars().count() >= 2 && label.chars().all(char::is_alphabetic);
    text.len() <= 255
        && text.split('.').all(is_label)
        && text.rsplit_once('.').is_none_or(|(_, last)| is_top_level(last))
}

/// Accepts an address with or without a display name, as in `Ann <ann@example.com>`.
fn is_email(text: &str) -> bool {
    let in_brackets = text.trim().strip_suffix('>').and_then(|rest| rest.rsplit_once('<'));
    let is_atoms = |part: &str| {
        part.split('.')
            .all(|atom| !atom.is_empty() && !atom.contains(|c: char| c <= ' ' || "()<>[]:;@\\,\"".contains(c)))
    };
    let address = in_brackets.map_or(text.trim(), |(_, address)| address);
    address.rsplit_once('@').is_some_and(|(user, host)| {
        (user.starts_with('"') || is_atoms(user)) && (host.starts_with('[') || is_atoms(host))
    })
}

/// Whether a number with a unit of time, such as `3 days` or `1w`, appears anywhere in the text.
fn has_spelled_unit(text: &str) -> bool {
    const SHORT: [&str; 12] = ["ns", "us", "µs", "ms", "s", "sec", "m", "min", "h", "hr", "d", "w"];
    const STARTS: [&str; 9] = ["nano", "micro", "milli", "sec", "min", "hour", "day", "week", "wk"];
    text.to_lowercase().split(|c: char| c.is_ascii_digit()).skip(1).any(|after| {
        let unit = after.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        SHORT.contains(&unit) || STARTS.iter().any(|start| unit.starts_with(start))
    })
}
