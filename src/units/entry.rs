//! One entry of `units`.

use std::path::PathBuf;

use super::{Owner, Shortcuts, Templates, Version};
use crate::diag::{Span, Str};
use crate::flux::Kustomization;
use crate::yaml::Node;
use crate::yaml::decode::Text;

/// Annotations of a Flux object that stand for an entry's `allow` and `external`, each a list with commas.
pub const ALLOW_ANNOTATION: &str = "unitize/allow";
pub const EXTERNAL_ANNOTATION: &str = "unitize/external";

/// A unit of a units file: a Flux Kustomization, and what the file adds to that.
#[derive(Clone, Debug)]
pub struct UnitEntry {
    pub name: Text,
    pub namespace: Str,
    pub version: Version,
    /// Version 2 renders these labels. For version 1, only `apply` adds them.
    pub owner: Owner,
    pub kustomization: Kustomization,
    /// `spec.path`, made absolute.
    pub folder: PathBuf,
    pub shortcuts: Shortcuts,
    /// Where `hash_suffix: true` is written.
    pub hash_suffix: Option<Span>,
    /// `kustomization_spec` after merging and templating, for `export`.
    pub spec_node: Node,
    /// Check rules that do not apply to this unit.
    pub allow: Vec<Text>,
    /// Objects that are made elsewhere, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub external: Vec<Text>,
    pub templates: Templates,
}

/// The words of one of our annotations on `object`.
pub fn listed_in(object: &Node, annotation: &str) -> Vec<Text> {
    let Some(list) = object.at(&["metadata", "annotations", annotation]) else { return Vec::new() };
    list.text().split([',', ' ', '\n']).filter(|word| !word.is_empty()).map(|word| Text::new(word, list.span)).collect()
}
