//! A unit's variables: each one's value, where it was set, and what it overrode.

use std::collections::BTreeMap;
use std::fmt;

use base64::Engine;

use super::sops;
use super::unknown::{self, Unknown};
use crate::base::diag::{Diagnostic, Result, Span, Str, bail};
use crate::base::subst::{self, Expansion, Syntax};
use crate::data::kube::Id;
use crate::data::yaml::Node;

/// What may be done with a value.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    #[default]
    Plain,
    /// The value is rendered, but appears in no message, diff or checksum.
    Secret,
    /// Only the cluster has the value. A stand-in is rendered, and nothing may be concluded from the stand-in.
    Unknown,
}

/// Where a value comes from, weakest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Layer {
    /// An entry of `substituteFrom`.
    Source {
        kind: Str,
        name: Str,
    },
    /// Supplied for a unit of a units file: `JOB_NAME` and `JOB_CHECKSUM`.
    Default,
    /// A units file's `vars`.
    File,
    Template(Str),
    Unit,
    /// `vars` in `.unitize.yaml`.
    Config,
    VarsFile,
    Environment,
    Set,
    HashSuffix,
}

impl fmt::Display for Layer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Source { kind, name } => write!(f, "substituteFrom {kind}/{name}"),
            Self::Default => f.write_str("built-in default"),
            Self::File => f.write_str("vars"),
            Self::Template(name) => write!(f, "template {name}"),
            Self::Unit => f.write_str("unit"),
            Self::Config => f.write_str(".unitize.yaml"),
            Self::VarsFile => f.write_str("--vars"),
            Self::Environment => f.write_str("--env"),
            Self::Set => f.write_str("--set"),
            Self::HashSuffix => f.write_str("hash_suffix"),
        }
    }
}

/// One place that gives a variable a value.
#[derive(Clone, Debug)]
pub struct Setting {
    pub name: Str,
    /// The value as it was given, line breaks included.
    pub given: Str,
    /// Where the name is written; nowhere for a flag.
    pub span: Span,
    pub layer: Layer,
    /// Whether the value is secret by where it came from. `secrecy::Secrets` also looks at where it goes.
    pub secrecy: Secrecy,
}

impl Setting {
    pub fn new(name: impl Into<Str>, given: impl Into<Str>, span: Span, layer: Layer) -> Self {
        Self { name: name.into(), given: given.into(), span, layer, secrecy: Secrecy::Plain }
    }

    /// A setting whose value only the cluster has.
    pub fn unknown(name: impl Into<Str>, span: Span, layer: Layer) -> Self {
        Self { secrecy: Secrecy::Unknown, ..Self::new(name, Unknown::MadeInCluster.mask(), span, layer) }
    }

    fn is_from_secret(&self) -> bool {
        self.secrecy == Secrecy::Secret || matches!(&self.layer, Layer::Source { kind, .. } if kind == "Secret")
    }
}

/// The setting that won, and those that lost.
#[derive(Clone, Debug)]
pub struct Variable {
    /// What is substituted: Flux deletes every line break.
    pub value: Str,
    pub setting: Setting,
    /// Weakest first.
    pub overridden: Vec<Setting>,
}

/// The variables of one unit, by name.
#[derive(Clone, Debug, Default)]
pub struct Variables {
    by_name: BTreeMap<Str, Variable>,
    /// A source whose keys are not known, and where it is named. It may have any variable that is not set.
    pub open_source: Option<(Layer, Span)>,
    /// Where each optional source that does not exist is named.
    pub absent_sources: Vec<Span>,
}

impl Variables {
    /// Overrides any earlier setting. A flag that overrides a Secret's value is as secret as that value.
    pub fn set(&mut self, mut setting: Setting) {
        let value = match setting.secrecy {
            Secrecy::Unknown if sops::is_ciphertext(&setting.given) => Unknown::Encrypted.stand_in().into(),
            Secrecy::Unknown => unknown::with_stand_ins(&setting.given),
            _ if setting.given.contains('\n') => setting.given.replace("\n", ""),
            _ => setting.given.clone(),
        };
        let mut overridden = Vec::new();
        if let Some(old) = self.by_name.remove(&setting.name) {
            let is_flag = matches!(setting.layer, Layer::Config | Layer::VarsFile | Layer::Environment | Layer::Set);
            if is_flag && old.overridden.iter().chain([&old.setting]).any(Setting::is_from_secret) {
                setting.secrecy = Secrecy::Secret;
            }
            overridden = old.overridden;
            overridden.push(old.setting);
        }
        self.by_name.insert(setting.name.clone(), Variable { value, setting, overridden });
    }

    /// Sets a variable for each key of a ConfigMap or Secret. `hidden_keys` got secret or unknown values from elsewhere.
    pub fn set_from(&mut self, source: &Node, hidden_keys: &[(Str, Secrecy)]) -> Result<()> {
        let id = Id::of(source);
        let (is_secret, layer) = (id.kind == "Secret", Layer::Source { kind: id.kind.clone(), name: id.name.clone() });
        let hidden_keys = foldhash::HashMap::from_iter(hidden_keys.iter().cloned());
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
                let secrecy = if sops::is_ciphertext(&given) {
                    Secrecy::Unknown
                } else {
                    hidden_keys.get(&entry.key).copied().unwrap_or(if is_secret {
                        Secrecy::Secret
                    } else {
                        Secrecy::Plain
                    })
                };
                self.set(Setting { secrecy, ..Setting::new(entry.key.clone(), given, entry.key_span, layer.clone()) });
            }
        }
        Ok(())
    }

    pub fn get(&self, name: &str) -> Option<&Variable> {
        self.by_name.get(name)
    }

    pub fn value(&self, name: &str) -> Option<&str> {
        self.get(name).map(|variable| variable.value.as_str())
    }

    pub fn expand<'t>(&self, text: &'t str, syntax: Syntax) -> Result<Expansion<'t>, subst::Error> {
        subst::expand_with_stand_ins(text, syntax, &|name| self.value(name), unknown::stand_in_within)
    }

    /// The variables, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = &Variable> {
        self.by_name.values()
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty() && self.open_source.is_none()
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
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    fn from(source: &str, hidden_keys: &[(Str, Secrecy)]) -> Variables {
        let mut variables = Variables::default();
        variables.set_from(&node(source), hidden_keys).unwrap();
        variables
    }

    #[test]
    fn string_data_wins_over_data_and_line_breaks_go() {
        let variables = from("{kind: Secret, data: {A: YQpi, B: eA==}, stringData: {B: text}}", &[]);
        assert_eq!([variables.value("A"), variables.value("B")], [Some("ab"), Some("text")]);
    }

    #[test]
    fn a_value_is_as_secret_as_its_origin() {
        let variables = from(
            "{kind: ConfigMap, data: {A: a, B: b, C: 'ENC[AES256_GCM,data:x]'}}",
            &[("B".into(), Secrecy::Secret)],
        );
        let secrecy: Vec<_> = variables.iter().map(|variable| variable.setting.secrecy).collect();
        assert_eq!(secrecy, [Secrecy::Plain, Secrecy::Secret, Secrecy::Unknown]);
    }

    #[test]
    fn a_flag_that_stands_in_for_a_secret_is_secret() {
        for (layer, expected) in [(Layer::Set, Secrecy::Secret), (Layer::Unit, Secrecy::Plain)] {
            let mut variables = from("{kind: Secret, stringData: {A: 'ENC[AES256_GCM,data:x]'}}", &[]);
            variables.set(Setting::new("A", "given", Span::NONE, layer));
            assert_eq!(variables.get("A").unwrap().setting.secrecy, expected);
        }
    }
}
