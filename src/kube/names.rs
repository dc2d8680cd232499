//! The forms that Kubernetes allows for names and labels.

pub fn is_label_value(value: &str) -> bool {
    let is_alphanumeric = |c: char| c.is_ascii_alphanumeric();
    let is_shaped = value.starts_with(is_alphanumeric) && value.ends_with(is_alphanumeric);
    value.is_empty() || value.len() <= 63 && is_shaped && value.chars().all(|c| is_alphanumeric(c) || "-_.".contains(c))
}

pub fn is_label_key(key: &str) -> bool {
    let (prefix, name) = key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    !name.is_empty() && is_label_value(name) && prefix.is_none_or(is_dns_subdomain)
}

pub fn is_dns_subdomain(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let is_part = |part: &str| !part.is_empty() && part.chars().all(is_allowed) && part.trim_matches('-') == part;
    name.len() <= 253 && name.split('.').all(is_part)
}
