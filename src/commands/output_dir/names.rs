//! File and folder names that are safe on any disk.

use foldhash::HashMap;
use sha2::{Digest, Sha256};

use crate::controllers::Naming;
use crate::data::kube::Id;
use crate::render::UnitKey;

/// The longest name. Even with a hash and an extension added, it is well below what a file system allows.
const LONGEST: usize = 160;

/// A file or folder name, with an identity that is hashed into it if the name alone is not unique or safe.
pub struct FileName {
    parts: Vec<String>,
    identity: String,
}

impl FileName {
    /// `KIND[.GROUP][_NAMESPACE]_NAME`. Kubernetes' own groups are left out.
    pub fn for_object(id: &Id) -> Self {
        let is_builtin = !id.group().contains('.') || id.group().ends_with(".k8s.io");
        let kind = id.kind.as_str().to_ascii_lowercase();
        let kind = if is_builtin { kind } else { format!("{kind}.{}", id.group()) };
        let namespace = Some(id.namespace.to_string()).filter(|namespace| !namespace.is_empty());
        Self {
            parts: [kind].into_iter().chain(namespace).chain([id.name.to_string()]).collect(),
            identity: format!("{:?}", [id.api_version.as_str(), &id.kind, &id.namespace, &id.name]),
        }
    }

    /// `NAME` for a Kustomization, and else `KIND_NAME`.
    pub fn for_unit(key: &UnitKey) -> Self {
        let kind = (key.kind.description().naming == Naming::WithKind).then(|| key.kind.name().to_ascii_lowercase());
        let identity = format!("{:?}", [key.namespace.as_str(), &key.name]) + &key.cluster.kube_config;
        Self {
            identity: identity + kind.as_deref().unwrap_or_default(),
            parts: kind.into_iter().chain([key.name.to_string()]).collect(),
        }
    }

    /// `NAME_NAMESPACE`, for a unit whose name alone is not enough.
    pub fn with_namespace(mut self, namespace: &str) -> Self {
        self.parts.push(namespace.into());
        self
    }

    /// Whether some run may have given `folder` to the unit with this key.
    pub fn may_be_of_unit(folder: &str, key: &UnitKey) -> bool {
        let names = [Self::for_unit(key), Self::for_unit(key).with_namespace(&key.namespace)];
        names.iter().any(|name| name.plain().is_some_and(|plain| plain == folder) || name.hashed() == folder)
    }

    /// Adds `text` to the identity, for one of several objects with the same id.
    pub fn told_apart_by(self, text: &str) -> Self {
        Self { identity: self.identity + text, ..self }
    }

    /// The name without a hash, or `None` if some file system would refuse or alter it.
    fn plain(&self) -> Option<String> {
        let is_plain = |part: &String| !part.is_empty() && part.chars().all(is_plain_char);
        let name = self.parts.join("_");
        let is_safe = name.len() <= LONGEST && !name.starts_with(['.', '-']) && !name.ends_with('.');
        Some(name).filter(|name| self.parts.iter().all(is_plain) && is_safe && !is_reserved(name))
    }

    /// The name with a hash. No plain name holds `__`, so this cannot clash with a plain name.
    fn hashed(&self) -> String {
        let safe = |c: char| Some(c.to_ascii_lowercase()).filter(|c| c.is_ascii_alphanumeric()).unwrap_or('-');
        let parts: Vec<String> = self.parts.iter().map(|part| part.chars().take(LONGEST).map(safe).collect()).collect();
        let readable: String = parts.join("_").trim_start_matches(['-', '_']).chars().take(LONGEST).collect();
        let digest = format!("{:x}", Sha256::digest(&self.identity));
        format!("{}__{}", if readable.is_empty() { "x" } else { &readable }, &digest[..16])
    }
}

fn is_plain_char(c: char) -> bool {
    matches!(c, 'a'..='z' | '0'..='9' | '.' | '-')
}

/// Windows' devices, and the names that kustomize looks for.
fn is_reserved(name: &str) -> bool {
    let stem = name.split('.').next().unwrap_or(name);
    matches!(stem, "con" | "prn" | "aux" | "nul")
        || matches!(stem.as_bytes(), [b'c', b'o', b'm', b'0'..=b'9'] | [b'l', b'p', b't', b'0'..=b'9'])
        || matches!(name, "kustomization" | "kustomization.yaml" | "kustomization.yml")
}

/// A distinct name for each entry of one folder.
pub fn distinct(names: &[FileName]) -> Vec<String> {
    let plain: Vec<_> = names.iter().map(FileName::plain).collect();
    let mut counts = HashMap::<&str, usize>::default();
    plain.iter().flatten().for_each(|name| *counts.entry(name).or_default() += 1);
    let chosen = |(name, plain): (&FileName, &Option<String>)| {
        plain.clone().filter(|name| counts[name.as_str()] == 1).unwrap_or_else(|| name.hashed())
    };
    names.iter().zip(&plain).map(chosen).collect()
}

/// Whether a run could have written `path`. An index that lists anything else is not trusted.
pub fn could_be_ours(path: &str) -> bool {
    let is_name =
        |name: &str| !name.is_empty() && !name.starts_with('.') && name.chars().all(|c| is_plain_char(c) || c == '_');
    let is_in_folder = |(folder, file): (&str, &str)| is_name(folder) && is_name(file) && file.ends_with(".yaml");
    path == super::layout::KUSTOMIZATION || path.split_once('/').is_some_and(is_in_folder)
}
