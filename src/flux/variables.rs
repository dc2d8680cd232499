//! A unit's variables: each one's value, where it was set, and what it overrode.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;

use super::sops;
use crate::diag::{Diagnostic, Result, Span, Str, bail};
use crate::kube::Id;
use crate::subst;
use crate::yaml::Node;

/// Added to a rendered ConfigMap that is a source of variables: the keys whose values came from a Secret.
pub const SECRET_KEYS: &str = "unitize/secret-keys";

/// Where a value comes from, weakest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layer {
    /// A `substituteFrom` source, as `KIND/NAME`.
    Source(Str),
    /// Supplied for a unit of a units file: `JOB_NAME` and `JOB_CHECKSUM`.
    Default,
    /// A units file's `vars`.
    File,
    Template(Str),
    Unit,
    VarsFile,
    Environment,
    Set,
    HashSuffix,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source(source) => write!(f, "substituteFrom {source}"),
            Self::Default => f.write_str("built-in default"),
            Self::File => f.write_str("vars"),
            Self::Template(name) => write!(f, "template {name}"),
            Self::Unit => f.write_str("unit"),
            Self::VarsFile => f.write_str("--vars"),
            Self::Environment => f.write_str("--env"),
            Self::Set => f.write_str("--set"),
            Self::HashSuffix => f.write_str("hash_suffix"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Str,
    /// As given, line breaks included.
    pub given: Str,
    /// Where the name is written; nowhere for a flag.
    pub span: Span,
    pub layer: Layer,
    pub is_secret: bool,
    pub is_encrypted: bool,
}

impl Setting {
    pub fn new(name: impl Into<Str>, given: impl Into<Str>, span: Span, layer: Layer) -> Self {
        Self { name: name.into(), given: given.into(), span, layer, is_secret: false, is_encrypted: false }
    }
}

#[derive(Clone, Debug)]
pub struct Variable {
    /// What is substituted: Flux deletes every line break.
    pub value: Str,
    pub setting: Setting,
    /// Weakest first.
    pub overridden: Vec<Setting>,
}

#[derive(Clone, Debug, Default)]
pub struct Variables(BTreeMap<Str, Variable>);

impl Variables {
    /// Overrides any earlier setting. A flag that overrides a Secret's value is as secret as that value.
    pub fn set(&mut self, mut setting: Setting) {
        let value = match () {
            () if setting.is_encrypted => sops::STAND_IN.into(),
            () if setting.given.contains('\n') => setting.given.replace("\n", ""),
            () => setting.given.clone(),
        };
        let mut overridden = Vec::new();
        if let Some(old) = self.0.remove(&setting.name) {
            let is_flag = matches!(setting.layer, Layer::VarsFile | Layer::Environment | Layer::Set);
            setting.is_secret |= is_flag && old.overridden.iter().chain([&old.setting]).any(|own| own.is_secret);
            overridden = old.overridden;
            overridden.push(old.setting);
        }
        self.0.insert(setting.name.clone(), Variable { value, setting, overridden });
    }

    /// Sets a variable for each key of a ConfigMap or Secret.
    pub fn set_from(&mut self, source: &Node) -> Result<()> {
        let id = Id::of(source);
        let (is_secret, layer) = (id.kind == "Secret", Layer::Source(format!("{}/{}", id.kind, id.name).into()));
        let secret_keys = source.get(SECRET_KEYS).and_then(Node::as_map).map(|keys| keys.index());
        for field in ["data", "stringData"].into_iter().take(1 + usize::from(is_secret)) {
            for entry in source.get(field).map_or(&[][..], Node::entries) {
                if entry.value.as_str().is_none() && !entry.value.is_null() {
                    return Err(entry.value.expected("a string").with_help("put the value in quotes").in_object(&id));
                }
                let mut given = entry.value.value_text();
                if is_secret && field == "data" && !sops::is_ciphertext(&given) {
                    let encoded = given.replace("\n", "").replace("\r", "");
                    let Some(text) = base64::prelude::BASE64_STANDARD.decode(encoded.as_bytes()).ok() else {
                        bail!(entry.key_span, "the value of `{}` in `{id}` is not base64", entry.key);
                    };
                    given = String::from_utf8_lossy(&text).as_ref().into();
                }
                let is_encrypted = sops::is_ciphertext(&given);
                self.set(Setting {
                    is_secret: is_secret || secret_keys.as_ref().is_some_and(|keys| keys.get(&entry.key).is_some()),
                    is_encrypted,
                    ..Setting::new(entry.key.clone(), given, entry.key_span, layer.clone())
                });
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.0.get(name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.get(name).map(|variable| variable.value.as_str())
    }

    /// By name.
    pub fn iter(&self) -> impl Iterator<Item = &Variable> {
        self.0.values()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Flux checks every name, used or not.
    pub fn check_names(&self) -> Result<()> {
        let Some(Variable { setting, .. }) = self.iter().find(|variable| !subst::is_valid_name(&variable.setting.name))
        else {
            return Ok(());
        };
        let error = Diagnostic::error(
            setting.span,
            format!("`{}` cannot be the name of a variable ({})", setting.name, setting.layer),
        );
        Err(error.with_help("a name has only letters, digits and `_`, and does not start with a digit"))
    }

    /// `text` with each secret value replaced by the placeholder that it came from.
    pub fn mask(&self, text: &str) -> String {
        let mut secrets: Vec<_> =
            self.iter().filter(|variable| variable.setting.is_secret && !variable.value.trim().is_empty()).collect();
        secrets.sort_by_key(|variable| std::cmp::Reverse(variable.value.len()));
        let (mut masked, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(c) = rest.chars().next() {
            match secrets.iter().find(|variable| rest.starts_with(variable.value.trim())) {
                Some(secret) => {
                    masked.extend(["${", &secret.setting.name, "}"]);
                    rest = &rest[secret.value.trim().len()..];
                }
                None => {
                    masked.push(c);
                    rest = &rest[c.len_utf8()..];
                }
            }
        }
        masked
    }
}
