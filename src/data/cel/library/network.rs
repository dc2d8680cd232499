//! Kubernetes' functions on URLs, IP addresses and CIDRs.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::rc::Rc;

use percent_encoding::percent_decode_str;

use super::Answer;
use crate::base::go::url::Url;
use crate::data::cel::eval::Evaluator;
use crate::data::cel::value::Key;
use crate::data::cel::value::Value::{self, Cidr, Int, Ip, String as Text};
use crate::data::cel::{Evaluated, or_fail};
use crate::data::kube::formats;

pub fn call(_: &mut Evaluator, name: &str, arguments: &[Value]) -> Answer {
    Ok(Some(match (name, arguments) {
        ("isURL", [Text(text)]) => formats::request_uri(text).is_some().into(),
        ("url", [Text(text)]) => Value::Url(Rc::new(or_fail(formats::request_uri(text), "it is no URL")?)),
        (_, [Value::Url(url)]) => return Ok(part_of(url, name)),
        ("isIP", [text @ Text(_)]) => address(text).is_ok().into(),
        ("ip", [Cidr(address, _)]) => Ip(*address),
        ("ip", [text]) => Ip(address(text)?),
        ("ip.isCanonical", [text]) => (address(text)?.to_string() == text.to_text()?).into(),
        ("family", [Ip(address)]) => Int(if address.is_ipv4() { 4 } else { 6 }),
        (_, [Ip(address)]) => return Ok(is_of_class(*address, name).map(Value::Bool)),
        ("isCIDR", [text @ Text(_)]) => network(text).is_ok().into(),
        ("cidr", [text]) => network(text).map(|(address, length)| Cidr(address, length))?,
        ("prefixLength", [Cidr(_, length)]) => Int((*length).into()),
        ("masked", [Cidr(address, length)]) => Cidr(masked(*address, *length), *length),
        ("containsIP", [Cidr(own, length), other]) => {
            (masked(*own, *length) == masked(address(other)?, *length)).into()
        }
        ("containsCIDR", [Cidr(own, length), other]) => {
            let (other, other_length) = network(other)?;
            (other_length >= *length && masked(*own, *length) == masked(other, *length)).into()
        }
        _ => return Ok(None),
    }))
}

fn part_of(url: &Url, getter: &str) -> Option<Value> {
    Some(match getter {
        "getScheme" => url.scheme.as_str().into(),
        "getHost" => url.host.as_str().into(),
        "getHostname" => url.hostname().into(),
        "getPort" => url.host.rsplit(']').next()?.split_once(':').map_or("", |(_, port)| port).into(),
        "getEscapedPath" => Url { path: url.path.clone(), ..Url::default() }.text().into(),
        "getQuery" => {
            let decoded = |text: &str| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned();
            let mut values = BTreeMap::<_, Vec<_>>::new();
            for pair in url.query.split('&').filter(|pair| !pair.is_empty()) {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                values.entry(Key::String(decoded(key).into())).or_default().push(decoded(value).into());
            }
            Value::Map(Rc::new(values.into_iter().map(|(key, values)| (key, Value::list(values))).collect()))
        }
        _ => return None,
    })
}

/// Kubernetes refuses an IPv4 address that is written as IPv6.
fn is_plain(address: &IpAddr) -> bool {
    address.to_canonical() == *address
}

fn address(value: &Value) -> Evaluated<IpAddr> {
    if let Ip(address) = value {
        return Ok(*address);
    }
    or_fail(value.to_text()?.parse().ok().filter(is_plain), "it is no IP address")
}

fn network(value: &Value) -> Evaluated<(IpAddr, u32)> {
    if let Cidr(address, length) = value {
        return Ok((*address, *length));
    }
    or_fail(formats::cidr(value.to_text()?).filter(|(address, _)| is_plain(address)), "it is no CIDR")
}

fn masked(address: IpAddr, length: u32) -> IpAddr {
    match address {
        IpAddr::V4(own) => Ipv4Addr::from_bits(own.to_bits() & !u32::MAX.unbounded_shr(length)).into(),
        IpAddr::V6(own) => Ipv6Addr::from_bits(own.to_bits() & !u128::MAX.unbounded_shr(length)).into(),
    }
}

fn is_of_class(address: IpAddr, test: &str) -> Option<bool> {
    let is_link_local = match address {
        IpAddr::V4(own) => own.is_link_local(),
        IpAddr::V6(own) => own.is_unicast_link_local(),
    };
    Some(match (test, address) {
        ("isUnspecified", _) => address.is_unspecified(),
        ("isLoopback", _) => address.is_loopback(),
        ("isLinkLocalUnicast", _) => is_link_local,
        ("isLinkLocalMulticast", IpAddr::V4(own)) => own.octets()[..3] == [224, 0, 0],
        ("isLinkLocalMulticast", IpAddr::V6(own)) => own.segments()[0] & 0xff0f == 0xff02,
        ("isGlobalUnicast", _) => {
            let is_special = address.is_unspecified() || address.is_loopback() || address.is_multicast();
            !(is_special || is_link_local || address == Ipv4Addr::BROADCAST)
        }
        _ => return None,
    })
}
