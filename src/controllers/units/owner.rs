//! The labels that say which unit and release an object belongs to.

use std::collections::BTreeSet;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::base::diag::{Result, Span, Spanned};
use crate::base::go::regex::escape_pattern;
use crate::data::kube::{Id, Manifest, Step, names};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Entry, Node, Trip, json};
use crate::engines::flux::Patch;
use crate::engines::kustomize::resources::Selector;

pub const UNIT_LABEL: &str = "unitize/unit";
pub const RELEASE_LABEL: &str = "unitize/release";

/// One unit of one release, as the values of the two labels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Owner {
    pub unit: String,
    /// `NAMESPACE.NAME`. A namespace has no dot, so no two releases share a value.
    pub release: String,
}

impl Owner {
    pub fn new(unit: &str, release_namespace: &str, release_name: &str) -> Self {
        Self { unit: label_value(unit), release: label_value(&format!("{release_namespace}.{release_name}")) }
    }

    /// Whether a unit may own the object. A Namespace is shared, and pruning it by label would delete everything in it.
    pub fn can_own(id: &Id) -> bool {
        !id.is("", "Namespace")
    }

    pub fn labels(&self) -> [(&'static str, &str); 2] {
        [(RELEASE_LABEL, &self.release), (UNIT_LABEL, &self.unit)]
    }

    /// Labels the object, and the Jobs and pods that a Job or CronJob makes. `span` is the unit's name.
    pub(super) fn label(&self, manifest: &mut Manifest, span: Span) -> Result<()> {
        if !Self::can_own(&manifest.id) {
            return Ok(());
        }
        for keys in [&[][..]].iter().chain(templates_of(&manifest.id)) {
            let labels = manifest.node.ensure_map(&[keys, &["metadata", "labels"][..]].concat());
            for (key, value) in self.labels() {
                labels.put(Entry::with_string_key(key, json::from_json(&value.into(), span)));
            }
        }
        manifest.reprint()?;
        manifest.record(Step { name: "unit labels", span });
        Ok(())
    }

    /// Patches that make Flux label `manifests` in the same way. Flux's `commonMetadata` would also label Namespaces,
    /// and would miss pods.
    pub(super) fn patches(&self, manifests: &[Manifest], span: Span) -> Result<Vec<Spanned<Patch>>> {
        let ids = || manifests.iter().map(|manifest| &manifest.id).filter(|id| Self::can_own(id));
        let labels = json!({"labels": {RELEASE_LABEL: self.release, UNIT_LABEL: self.unit}});
        let mut patches = Vec::new();
        for templates in ids().map(templates_of).collect::<BTreeSet<_>>() {
            let kinds: BTreeSet<_> =
                ids().filter(|id| templates_of(id) == templates).map(|id| escape_pattern(&id.kind)).collect();
            let mut patch = json::from_json(&json!({"apiVersion": "v1", "kind": "Any", "metadata": labels}), span);
            patch.ensure_map(&["metadata"]).put(Entry::new("name", Node::string("any", span)));
            for keys in templates {
                patch.ensure_map(keys).put(Entry::new("metadata", json::from_json(&labels, span)));
            }
            yaml::settle(&mut patch, Trip::Output)?;
            let target = Selector {
                group: Text::new(if templates.is_empty() { "" } else { "batch" }, span),
                kind: Text::new(Vec::from_iter(kinds).join("|"), span),
                ..Selector::default()
            };
            let (text, target) = (Text::new(yaml::emit(&patch), span), Some(Spanned::new(target, span)));
            patches.push(Spanned::new(Patch { patch: text, target, operations: None }, span));
        }
        Ok(patches)
    }
}

/// Where an object has the templates of the Jobs and pods that it makes.
fn templates_of(id: &Id) -> &'static [&'static [&'static str]] {
    match (id.group(), id.kind.as_str()) {
        ("batch", "Job") => &[&["spec", "template"]],
        ("batch", "CronJob") => &[&["spec", "jobTemplate"], &["spec", "jobTemplate", "spec", "template"]],
        _ => &[],
    }
}

/// `text` if it is a valid label value. Otherwise the part of it that fits, with a hash that keeps it unique.
fn label_value(text: &str) -> String {
    if !text.is_empty() && names::is_label_value(text) {
        return text.to_owned();
    }
    let fitting: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).take(50).collect();
    let hash = format!("{:x}", Sha256::digest(text));
    format!("{fitting}-{}", &hash[..12]).trim_start_matches('-').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_gives_a_valid_label_of_its_own() {
        let long = "a".repeat(70);
        let texts = ["db.migrate_2", "a b", "a/b", "-a", "日本", "", &long, &long[1..]];
        let values: BTreeSet<_> = texts.iter().map(|text| label_value(text)).collect();
        assert_eq!(values.len(), texts.len());
        assert!(values.contains("db.migrate_2"));
        assert!(values.iter().all(|value| !value.is_empty() && names::is_label_value(value)), "{values:?}");
    }
}
