//! A unit, from either kind of input.

use std::path::PathBuf;

use super::Shortcuts;
use crate::diag::{Result, Span, Str, bail};
use crate::flux::{Layer, Setting, Spec};
use crate::subst::Syntax;
use crate::yaml::Node;
use crate::yaml::decode::Text;

/// Annotations of a Flux Kustomization or an object, each a list with commas.
pub const ALLOW_ANNOTATION: &str = "unitize/allow";
pub const EXTERNAL_ANNOTATION: &str = "unitize/external";

#[derive(Clone, Debug)]
pub struct Unit {
    pub name: Str,
    pub namespace: Str,
    /// Where the name is written.
    pub span: Span,
    pub spec: Spec,
    /// The unit's own variables, weakest first.
    pub settings: Vec<Setting>,
    pub syntax: Syntax,
    /// Check rules that do not apply to this unit.
    pub allow: Vec<Text>,
    /// Objects that are made elsewhere, as `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub external: Vec<Text>,
    /// Secret values that the unit which produced this one put into its patches and other fields.
    pub inherited_secrets: Vec<Str>,
    /// `None` for a Flux Kustomization.
    pub from_file: Option<Box<FromFile>>,
}

#[derive(Clone, Debug)]
pub struct FromFile {
    /// `spec.path`, made absolute.
    pub folder: PathBuf,
    pub shortcuts: Shortcuts,
    /// Where `hash_suffix: true` is written.
    pub hash_suffix: Option<Span>,
    /// `kustomization_spec` after merging and templating, for `export`.
    pub spec_node: Node,
}

impl Unit {
    /// From a Flux Kustomization object.
    pub fn from_flux(object: &Node, namespace: Str, syntax: Syntax) -> Result<Self> {
        let Some(name) = object.at(&["metadata", "name"]) else {
            bail!(object.span, "the Kustomization has no `metadata.name`")
        };
        let Some(spec) = object.get("spec") else { bail!(name.span, "the Kustomization has no `spec`") };
        let spec = Spec::read(spec)?;
        let inline = spec.post_build.iter().flat_map(|post_build| post_build.substitute.iter());
        Ok(Self {
            name: name.value_text(),
            namespace,
            span: name.span,
            settings: inline
                .map(|(name, value)| Setting::new(name.value.clone(), value.value.clone(), name.span, Layer::Unit))
                .collect(),
            spec,
            syntax,
            allow: Self::listed_in(object, ALLOW_ANNOTATION),
            external: Self::listed_in(object, EXTERNAL_ANNOTATION),
            inherited_secrets: Vec::new(),
            from_file: None,
        })
    }

    /// The words of one of our annotations.
    pub fn listed_in(object: &Node, annotation: &str) -> Vec<Text> {
        let Some(list) = object.at(&["metadata", "annotations", annotation]) else { return Vec::new() };
        list.text()
            .split([',', ' ', '\n'])
            .filter(|word| !word.is_empty())
            .map(|word| Text::new(word, list.span))
            .collect()
    }

    pub fn path_span(&self) -> Span {
        self.spec.path.span.or(self.span)
    }
}
