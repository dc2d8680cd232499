//! The `spec` of a Flux Kustomization.

use std::fmt;

use crate::diag::{Result, Spanned, Str, bail};
use crate::kube::Selector;
use crate::kustomize::Image;
use crate::yaml::Node;
use crate::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};

pub const API_GROUP: &str = "kustomize.toolkit.fluxcd.io";

record! {
    pub struct Spec {
        "path" path: Text,
        "sourceRef" source: Spanned<SourceRef>,
        "dependsOn" depends_on: Vec<Dependency>,
        "force" is_forced: bool,
        "prune" prunes: Option<bool>,
        "targetNamespace" target_namespace: Option<Text>,
        "namePrefix" name_prefix: Option<Text>,
        "nameSuffix" name_suffix: Option<Text>,
        "components" components: Vec<Text>,
        "ignoreMissingComponents" ignores_missing_components: bool,
        "patches" patches: Vec<Spanned<Patch>>,
        "patchesStrategicMerge" strategic_patches: Vec<Raw>,
        "patchesJson6902" json_patches: Vec<Spanned<OldJsonPatch>>,
        "images" images: Vec<Spanned<Image>>,
        "buildMetadata" build_metadata: Vec<Text>,
        "postBuild" post_build: Option<PostBuild>,
        "commonMetadata" common_metadata: Spanned<CommonMetadata>,
        "kubeConfig" kube_config: Raw,
        // These steer the controller, and change no object.
        ignore [
            "decryption", "deletionPolicy", "healthCheckExprs", "healthChecks", "ignore", "interval",
            "retryInterval", "serviceAccountName", "suspend", "timeout", "validation", "wait",
        ]
    }

    #[derive(PartialEq, Eq)]
    pub struct SourceRef {
        "kind" kind: Str,
        "name" name: Str,
        "namespace" namespace: Str,
        ignore ["apiVersion"]
    }

    pub struct Dependency {
        "name" name: Text,
        "namespace" namespace: Str,
        ignore ["readyExpr"]
    }

    pub struct Patch {
        "patch" patch: Text,
        "target" target: Option<Spanned<Selector>>,
        extra {
            /// In place of `patch`, for a JSON patch that a shortcut made.
            operations: Option<Node>,
        }
    }

    pub struct OldJsonPatch {
        "patch" operations: Raw,
        "target" target: Spanned<Selector>,
    }

    pub struct PostBuild {
        "substitute" substitute: Pairs,
        "substituteFrom" sources: Vec<Spanned<VariableSource>>,
        "substituteStrategy" strategy: Strategy,
    }

    pub struct VariableSource {
        "kind" kind: Text,
        "name" name: Str,
        "optional" is_optional: bool,
    }

    pub struct CommonMetadata {
        "labels" labels: Pairs,
        "annotations" annotations: Pairs,
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    WithVariables,
    Always,
}

impl Decode for Strategy {
    fn decode(node: &Node, _: Rules) -> Result<Self> {
        match node.as_str() {
            Some("" | "WithVariables") => Ok(Self::WithVariables),
            Some("Always") => Ok(Self::Always),
            _ => bail!(node.span, "`substituteStrategy` must be WithVariables or Always"),
        }
    }
}

impl VariableSource {
    /// Whether `object` has this kind and name, in any namespace.
    pub fn names(&self, object: &Node) -> bool {
        self.kind.value == object.text_at(&["kind"]) && self.name == object.text_at(&["metadata", "name"])
    }
}

impl Spec {
    pub fn read(node: &Node) -> Result<Self> {
        let spec = Self::from_node(node, Rules::EXACT)?;
        if let Some(source) =
            spec.variable_sources().iter().find(|source| !matches!(source.kind.as_str(), "ConfigMap" | "Secret"))
        {
            bail!(source.kind.span.or(source.span), "`kind` must be ConfigMap or Secret");
        }
        Ok(spec)
    }

    pub fn variable_sources(&self) -> &[Spanned<VariableSource>] {
        self.post_build.as_ref().map_or(&[], |post_build| &post_build.sources)
    }

    pub fn always_substitutes(&self) -> bool {
        self.post_build.as_ref().is_some_and(|post_build| post_build.strategy == Strategy::Always)
    }
}

/// `KIND/NAME`, as `--source` takes it.
impl fmt::Display for SourceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
