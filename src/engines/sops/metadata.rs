//! The `sops` field: who can unwrap the data key, and which values are encrypted.

use std::collections::{BTreeMap, BTreeSet};

use crate::base::diag::{Diagnostic, Result, Span, bail, inert};
use crate::base::go::regex::{self, Regex};
use crate::data::yaml::{Data, Node};

/// The metadata as dotenv and INI files hold it, with names such as `age__list_0__map_enc`.
pub type Fields = Vec<(String, String)>;

/// What decryption needs of a file's `sops` field.
pub struct Metadata {
    pub keys: Vec<MasterKey>,
    /// The number of key groups. If there are several, each holds only a share of the data key.
    pub groups: usize,
    pub rule: Rule,
}

/// One holder of the data key.
pub struct MasterKey {
    pub kind: KeyKind,
    /// A recipient, a fingerprint or a service's name for the key. All are public.
    pub name: String,
    /// The data key, encrypted for this holder.
    pub wrapped: String,
}

/// What it takes to use a master key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyKind {
    Age,
    Pgp,
    /// Reached over the network.
    Service(&'static str),
}

/// Each list of keys, and the field that names a key in it.
const KEY_LISTS: [(&str, KeyKind, &str); 7] = [
    ("age", KeyKind::Age, "recipient"),
    ("pgp", KeyKind::Pgp, "fp"),
    ("kms", KeyKind::Service("AWS KMS"), "arn"),
    ("gcp_kms", KeyKind::Service("GCP KMS"), "resource_id"),
    ("hckms", KeyKind::Service("Huawei Cloud KMS"), "key_id"),
    ("azure_kv", KeyKind::Service("Azure Key Vault"), "name"),
    ("hc_vault", KeyKind::Service("Vault"), "key_name"),
];

impl std::fmt::Display for MasterKey {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let name = inert(&self.name);
        match self.kind {
            KeyKind::Age => write!(f, "{name}"),
            KeyKind::Pgp => write!(f, "the PGP key {name}"),
            KeyKind::Service(service) => write!(f, "the {service} key {name}"),
        }
    }
}

/// Which values are encrypted. A file has one rule.
pub enum Rule {
    UnencryptedSuffix(String),
    EncryptedSuffix(String),
    UnencryptedRegex(Regex),
    EncryptedRegex(Regex),
    UnencryptedCommentRegex(Regex),
    EncryptedCommentRegex(Regex),
}

impl Rule {
    /// `comments` are those just above the value, and above each map or list that holds it.
    pub fn encrypts(&self, path: &[String], comments: &[String]) -> bool {
        let matches = |regex: &Regex, texts: &[String]| texts.iter().any(|text| regex.is_match(text.as_bytes()));
        match self {
            Self::UnencryptedSuffix(suffix) => !path.iter().any(|key| key.ends_with(suffix)),
            Self::EncryptedSuffix(suffix) => path.iter().any(|key| key.ends_with(suffix)),
            Self::UnencryptedRegex(regex) => !matches(regex, path),
            Self::EncryptedRegex(regex) => matches(regex, path),
            Self::UnencryptedCommentRegex(regex) => !matches(regex, comments),
            Self::EncryptedCommentRegex(regex) => matches(regex, comments),
        }
    }

    fn read(fields: &Fields, span: Span) -> Result<Self> {
        let mut rules = Vec::new();
        for (name, value) in fields.iter().filter(|(_, value)| !value.is_empty()) {
            let regex = || {
                regex::compile(value)
                    .map_err(|why| Diagnostic::error(span, format!("`sops.{name}` is not a regular expression: {why}")))
            };
            rules.push(match name.as_str() {
                "unencrypted_suffix" => Self::UnencryptedSuffix(value.clone()),
                "encrypted_suffix" => Self::EncryptedSuffix(value.clone()),
                "unencrypted_regex" => Self::UnencryptedRegex(regex()?),
                "encrypted_regex" => Self::EncryptedRegex(regex()?),
                "unencrypted_comment_regex" => Self::UnencryptedCommentRegex(regex()?),
                "encrypted_comment_regex" => Self::EncryptedCommentRegex(regex()?),
                _ => continue,
            });
        }
        if rules.len() > 1 {
            bail!(span, "`sops` has more than one suffix or regular expression to say what is encrypted");
        }
        Ok(rules.pop().unwrap_or_else(|| Self::UnencryptedSuffix("_unencrypted".into())))
    }
}

impl Metadata {
    pub fn read(mut fields: Fields, span: Span) -> Result<Self> {
        if fields.is_empty() {
            bail!(span, "cannot decrypt: there is no SOPS metadata");
        }
        // sops matches these names in any case, so `KMS` must not get past `--offline`.
        fields.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
        let modified = fields.iter().find(|(name, _)| name == "lastmodified");
        if !modified.is_some_and(|(_, time)| crate::data::yaml::Value::of(time) == crate::data::yaml::Value::Timestamp)
        {
            bail!(span, "`sops.lastmodified` is missing, or is not a time");
        }
        let (keys, groups) = master_keys(&fields);
        if keys.is_empty() {
            bail!(span, "cannot decrypt: `sops` lists no key");
        }
        Ok(Self { keys, groups, rule: Rule::read(&fields, span)? })
    }
}

/// The keys, and how many groups they form.
fn master_keys(fields: &Fields) -> (Vec<MasterKey>, usize) {
    let (mut keys, mut groups) = (BTreeMap::new(), BTreeSet::new());
    for (name, value) in fields {
        let in_group = name.strip_prefix("key_groups__list_").and_then(|rest| rest.split_once("__map_"));
        let (group, name) = in_group.unwrap_or(("", name));
        let list = name.split("__").next().unwrap_or_default();
        let Some((_, kind, naming_field)) = KEY_LISTS.iter().find(|(known, ..)| *known == list) else { continue };
        let Some((place, field)) = name.split_once("__map_") else { continue };
        groups.insert(group);
        let blank = || MasterKey { kind: *kind, name: String::new(), wrapped: String::new() };
        let key = keys.entry((group, place)).or_insert_with(blank);
        if field == "enc" {
            key.wrapped.clone_from(value);
        } else if field == *naming_field {
            key.name.clone_from(value);
        }
    }
    (keys.into_values().collect(), groups.len())
}

/// The fields of a `sops` map.
pub fn flatten(sops: &Node) -> Fields {
    let mut fields = Fields::new();
    sops.entries().iter().for_each(|entry| flatten_into(&mut fields, entry.key.to_string(), &entry.value));
    fields
}

fn flatten_into(fields: &mut Fields, name: String, node: &Node) {
    match &node.data {
        Data::Scalar(_) if node.is_null() => {}
        Data::Scalar(scalar) => fields.push((name, scalar.text.to_string())),
        Data::List(list) => {
            for (index, item) in list.iter().enumerate() {
                flatten_into(fields, format!("{name}__list_{index}"), item);
            }
        }
        Data::Map(map) => {
            for entry in map.iter() {
                flatten_into(fields, format!("{name}__map_{}", entry.key), &entry.value);
            }
        }
    }
}
