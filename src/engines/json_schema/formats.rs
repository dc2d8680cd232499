//! The keyword `format`. Drafts up to 7 enforce it, and later ones take it for a comment.

use std::net::{Ipv4Addr, Ipv6Addr};

use jiff::tz::TimeZone;

use crate::base::go::url::Url;
use crate::base::go::{regex, semver, time};

/// A format that is not known accepts everything.
pub fn fits(format: &str, text: &str) -> bool {
    let is_time = |layout| time::parse(layout, &text.to_uppercase(), TimeZone::UTC).is_some();
    match format {
        "date-time" => is_time(time::RFC_3339),
        "date" => is_time("2006-01-02"),
        "time" => is_time("15:04:05Z07:00"),
        "duration" => is_duration(text),
        "ipv4" => text.parse::<Ipv4Addr>().is_ok(),
        "ipv6" => text.parse::<Ipv6Addr>().is_ok(),
        "hostname" => is_hostname(text),
        "email" => text
            .rsplit_once('@')
            .is_some_and(|(user, host)| is_mailbox(user) && (host.starts_with('[') || is_hostname(host))),
        "uri" | "iri" => Url::parse(text).is_some_and(|url| !url.scheme.is_empty()),
        "uri-reference" | "iri-reference" => !text.contains('\\') && Url::parse(text).is_some(),
        "uuid" => {
            text.split('-').map(str::len).eq([8, 4, 4, 4, 12])
                && text.chars().all(|c| c == '-' || c.is_ascii_hexdigit())
        }
        "json-pointer" => {
            (text.is_empty() || text.starts_with('/'))
                && text.split('~').skip(1).all(|after| after.starts_with(['0', '1']))
        }
        "regex" => regex::compile_within(text, 0).is_ok(),
        "semver" => semver::Version::parse(text).is_some_and(|version| version.to_string() == text),
        _ => true,
    }
}

fn is_hostname(text: &str) -> bool {
    let text = text.strip_suffix('.').unwrap_or(text);
    text.len() <= 253
        && text.split('.').all(|label| crate::data::kube::names::is_dns_label(&label.to_ascii_lowercase()))
}

fn is_mailbox(user: &str) -> bool {
    let is_word = |word: &str| word.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-/=?^_`{|}~".contains(c));
    let is_quoted = user.len() > 1 && user.starts_with('"') && user.ends_with('"');
    user.len() <= 64 && (is_quoted || user.split('.').all(|word| !word.is_empty() && is_word(word)))
}

/// ISO 8601, such as `P1DT2H` or `P3W`.
fn is_duration(text: &str) -> bool {
    let has_units = |part: &str, mut units: &str| {
        let is_next = |amount: &str| {
            let unit = amount.trim_start_matches(|c: char| c.is_ascii_digit());
            let later = units.split_once(unit).filter(|_| unit.len() == 1 && amount.len() > 1);
            later.map(|(_, later)| units = later).is_some()
        };
        part.split_inclusive(|c: char| !c.is_ascii_digit()).all(is_next)
    };
    let Some(rest) = text.strip_prefix('P').filter(|rest| !rest.is_empty() && !rest.ends_with('T')) else {
        return false;
    };
    let (date, time) = rest.split_once('T').unwrap_or((rest, ""));
    has_units(rest, "W") || has_units(date, "YMD") && has_units(time, "HMS")
}
