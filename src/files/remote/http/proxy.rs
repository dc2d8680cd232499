//! Chooses a proxy as Go's `net/http` does (`golang.org/x/net/http/httpproxy`), and so as Helm and kustomize do.

use std::net::IpAddr;

use ipnet::IpNet;
use url::Url;

use super::address::Origin;
use crate::files::remote::RemoteError;

/// The proxy for `url`, by the environment variables that `variable` reads. Loopback never has one.
pub(super) fn proxy_for(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Result<Option<Url>, RemoteError> {
    let setting = |name: &str| {
        [name, &name.to_ascii_lowercase()].into_iter().filter_map(&variable).find(|value| !value.is_empty())
    };
    let origin = Origin::of(url.as_str())?;
    let name = if origin.is_tls { "HTTPS_PROXY" } else { "HTTP_PROXY" };
    let Some(address) = setting(name) else { return Ok(None) };
    let exceptions = setting("NO_PROXY").unwrap_or_default().to_ascii_lowercase();
    if origin.is_loopback() || exceptions.split(',').any(|exception| covers(exception.trim(), &origin)) {
        return Ok(None);
    }
    let address = if address.contains("://") { address } else { format!("http://{address}") };
    // Go lets a SOCKS proxy resolve host names, which other clients do only for `socks5h`.
    match Url::parse(&address.replacen("socks5://", "socks5h://", 1)) {
        Ok(proxy) if matches!(proxy.scheme(), "http" | "https" | "socks5h") => Ok(Some(proxy)),
        _ => Err(RemoteError::new(format!("{name} is not the URL of an HTTP, HTTPS or SOCKS5 proxy"))),
    }
}

/// An entry of `NO_PROXY` is `*`, a range of addresses, or an address or domain that may have a port.
fn covers(exception: &str, origin: &Origin) -> bool {
    if exception == "*" {
        return true;
    }
    if let Ok(range) = exception.parse::<IpNet>() {
        return origin.address().is_some_and(|address| range.contains(&address));
    }
    let host = match exception.rsplit_once(':') {
        Some((host, port)) if exception.parse::<IpAddr>().is_err() => {
            if port.parse() != Ok(origin.port) {
                return false;
            }
            host
        }
        _ => exception,
    };
    if let Some(address) = origin.address() {
        return host.trim_matches(['[', ']']).parse() == Ok(address);
    }
    // A domain also matches its subdomains. With a leading dot, it matches only the subdomains.
    match host.strip_prefix("*.").or(host.strip_prefix('.')) {
        Some(domain) => origin.host.ends_with(&format!(".{domain}")),
        None => !host.is_empty() && (origin.host == host || origin.host.ends_with(&format!(".{host}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_chosen_by_scheme_host_port_and_address() {
        let variable = |name: &str| match name {
            "https_proxy" => Some("me:pw@proxy.test:3128".to_owned()),
            "NO_PROXY" => Some("Inside.test, .below.test,,port.test:8443, 192.0.2.0/25, [2001:db8::1]:443".to_owned()),
            _ => None,
        };
        let chosen = |url: &str| proxy_for(&url.parse().unwrap(), variable).unwrap().map(String::from);
        for host in ["outside.test", "notinside.test", "below.test", "port.test", "192.0.2.200", "[2001:db8::1]:444"] {
            assert_eq!(chosen(&format!("https://{host}/")).as_deref(), Some("http://me:pw@proxy.test:3128/"), "{host}");
        }
        let direct = [
            "inside.test",
            "a.inside.test",
            "a.below.test",
            "port.test:8443",
            "192.0.2.9",
            "[2001:db8::1]",
            "127.0.0.2",
        ];
        for host in direct {
            assert_eq!(chosen(&format!("https://{host}/")), None, "{host}");
        }
        assert_eq!(chosen("http://outside.test/"), None);
    }
}
