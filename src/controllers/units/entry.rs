//! One entry of `units`.

use std::path::PathBuf;

use super::{Owner, PipeOrder, RunPolicy, Shortcuts, Templates, Version};
use crate::base::diag::{Span, Spanned, Str};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::Kustomization;

/// The annotations of a Flux object that correspond to an entry's `allow` and `external`. Each is a comma-separated
/// list.
pub const ALLOW_ANNOTATION: &str = "unitize/allow";
pub const EXTERNAL_ANNOTATION: &str = "unitize/external";

/// A unit of a units file: a Flux Kustomization, and what the file adds to that.
#[derive(Clone, Debug)]
pub struct UnitEntry {
    pub name: Text,
    pub namespace: Str,
    pub version: Version,
    /// The unit's owner labels. Version 2 renders them. For version 1, only `apply` adds them.
    pub owner: Owner,
    pub kustomization: Kustomization,
    /// `spec.path`, made absolute.
    pub folder: PathBuf,
    pub shortcuts: Shortcuts,
    /// Where `hash_suffix: true` is written.
    pub hash_suffix: Option<Span>,
    pub run: Spanned<RunPolicy>,
    /// The unit under its earlier name, whose history and objects it takes over.
    pub renamed_from: Option<Spanned<Owner>>,
    pub pipe_order: PipeOrder,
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
