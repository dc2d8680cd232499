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

pub fn is_dns_label(name: &str) -> bool {
    name.len() <= 63 && !name.contains('.') && is_dns_subdomain(name)
}

/// The loose rule for the names of roles and bindings.
pub fn is_path_segment(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '%'])
}

/// A key of a ConfigMap or Secret.
pub fn is_data_key(key: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    (1..=253).contains(&key.len()) && key != "." && !key.starts_with("..") && key.chars().all(is_allowed)
}

/// The name of a container's port.
pub fn is_port_name(name: &str) -> bool {
    name.len() <= 15 && is_dns_label(name) && !name.contains("--") && name.contains(|c: char| c.is_ascii_lowercase())
}
