//! The `spec` of a Flux Kustomization.

use std::fmt;

use crate::base::diag::{Result, Spanned, Str, bail};
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};
use crate::engines::kustomize::Image;
use crate::engines::kustomize::resources::Selector;

pub const API_GROUP: &str = "kustomize.toolkit.fluxcd.io";

record! {
    /// The fields of a Flux Kustomization that bear on its objects, or on how they are applied.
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
        "decryption" decryption: Option<Raw>,
        // These steer the controller, and change no object.
        ignore [
            "deletionPolicy", "healthCheckExprs", "healthChecks", "ignore", "interval",
            "retryInterval", "serviceAccountName", "suspend", "timeout", "validation", "wait",
        ]
    }

    /// The source whose artifact holds a unit's files.
    #[derive(PartialEq, Eq, Hash)]
    pub struct SourceRef {
        "kind" kind: Str,
        "name" name: Str,
        "namespace" namespace: Str,
        ignore ["apiVersion"]
    }

    /// An entry of `dependsOn`.
    pub struct Dependency {
        "name" name: Text,
        "namespace" namespace: Str,
        ignore ["readyExpr"]
    }

    /// An entry of `patches`.
    pub struct Patch {
        "patch" patch: Text,
        "target" target: Option<Spanned<Selector>>,
        extra {
            /// In place of `patch`, for a JSON patch that a shortcut made.
            operations: Option<Node>,
        }
    }

    /// An entry of `patchesJson6902`, which v1beta2 had.
    pub struct OldJsonPatch {
        "patch" operations: Raw,
        "target" target: Spanned<Selector>,
    }

    /// Where variables come from.
    pub struct PostBuild {
        "substitute" substitute: Pairs,
        "substituteFrom" sources: Vec<Spanned<VariableSource>>,
        "substituteStrategy" strategy: Strategy,
    }

    /// An entry of `substituteFrom`.
    pub struct VariableSource {
        "kind" kind: Text,
        "name" name: Str,
        "optional" is_optional: bool,
    }

    /// What is added to the top `metadata` of every object.
    pub struct CommonMetadata {
        "labels" labels: Pairs,
        "annotations" annotations: Pairs,
    }
}

/// Whether a unit with no variable is substituted.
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

    /// The optional entries of `substituteFrom` that were not there when `variables` were read.
    pub fn absent_sources<'a>(
        &'a self,
        variables: &'a super::Variables,
    ) -> impl Iterator<Item = &'a Spanned<VariableSource>> {
        self.variable_sources().iter().filter(|source| variables.absent_sources.contains(&source.span))
    }

    /// The name of the Secret or ConfigMap that leads to another cluster.
    pub fn kube_config_name(&self) -> Option<&str> {
        self.kube_config.0.as_ref()?.children().find_map(|reference| reference.get("name")).map(Node::text)
    }

    pub fn always_substitutes(&self) -> bool {
        self.post_build.as_ref().is_some_and(|post_build| post_build.strategy == Strategy::Always)
    }
}

impl SourceRef {
    /// From `KIND/NAME` or `KIND/NAMESPACE/NAME`.
    pub fn parse(text: &str) -> Option<Self> {
        let (kind, namespace, name) = match text.split('/').collect::<Vec<_>>()[..] {
            [kind, name] => (kind, "", name),
            [kind, namespace, name] => (kind, namespace, name),
            _ => return None,
        };
        Some(Self { kind: kind.into(), namespace: namespace.into(), name: name.into() })
    }

    /// This reference with `namespace` filled in, unless it names a namespace itself.
    pub fn seen_from(&self, namespace: &Str) -> Self {
        let namespace = if self.namespace.is_empty() { namespace } else { &self.namespace };
        Self { namespace: namespace.clone(), ..self.clone() }
    }
}

/// `KIND/NAME`, as `--source` takes it.
impl fmt::Display for SourceRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
