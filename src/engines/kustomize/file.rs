//! The fields of `kustomization.yaml`.

use super::generate::{ConfigMapArgs, GeneratorOptions, SecretArgs};
use super::helm::{HelmChart, HelmGlobals, OldHelmChart};
use super::transform::ReplacementEntry;
use super::vars::Var;
use crate::base::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::data::yaml::decode::{Decode, Pairs, Rules, Text, record};
use crate::data::yaml::{self, Dialect, Node};
use crate::engines::kustomize::resources::Selector;
use crate::engines::kustomize::resources::field_spec::FieldSpec;
use crate::files::vfs::SourceText;

pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Deprecated fields and what took their place.
const DEPRECATED: [(&str, &str); 6] = [
    ("bases", "resources"),
    ("commonLabels", "labels"),
    ("imageTags", "images"),
    ("patchesJson6902", "patches"),
    ("patchesStrategicMerge", "patches"),
    ("vars", "replacements"),
];

record! {
    /// A kustomization or a component, as written.
    pub struct Kustomization {
        "apiVersion" api_version: Text,
        "kind" kind: Text,
        "metadata" _metadata: Metadata,
        "resources" resources: Vec<Text>,
        "bases" bases: Vec<Text>,
        "components" components: Vec<Text>,
        "configurations" configurations: Vec<Text>,
        "crds" crds: Vec<Text>,
        "openapi" openapi: Pairs,
        "configMapGenerator" config_maps: Vec<Spanned<ConfigMapArgs>>,
        "secretGenerator" secrets: Vec<Spanned<SecretArgs>>,
        "generatorOptions" generator_options: GeneratorOptions,
        "helmGlobals" helm_globals: Option<HelmGlobals>,
        "helmCharts" helm_charts: Vec<Spanned<HelmChart>>,
        "helmChartInflationGenerator" old_helm_charts: Vec<Spanned<OldHelmChart>>,
        "generators" generators: Vec<Text>,
        "patchesStrategicMerge" strategic_patches: Vec<Text>,
        "patches" patches: Vec<Spanned<PatchEntry>>,
        "namespace" namespace: Text,
        "namePrefix" name_prefix: Text,
        "nameSuffix" name_suffix: Text,
        "labels" labels: Vec<Spanned<Labels>>,
        "commonLabels" common_labels: Spanned<Pairs>,
        "commonAnnotations" common_annotations: Spanned<Pairs>,
        "patchesJson6902" json_patches: Vec<Spanned<PatchEntry>>,
        "replicas" replicas: Vec<Spanned<Replicas>>,
        "images" images: Vec<Spanned<Image>>,
        "imageTags" image_tags: Vec<Spanned<Image>>,
        "replacements" replacements: Spanned<Vec<Spanned<ReplacementEntry>>>,
        "transformers" transformers: Vec<Text>,
        "validators" validators: Vec<Text>,
        "vars" vars: Vec<Var>,
        "sortOptions" sort_options: Option<Spanned<SortOptions>>,
        "buildMetadata" build_metadata: Vec<Text>,
    }

    /// Object metadata in a settings file. Labels and annotations are checked, but have no effect.
    pub struct Metadata {
        "name" name: Text,
        "namespace" namespace: Text,
        "labels" _labels: Pairs,
        "annotations" _annotations: Pairs,
    }

    /// An entry of `patches` or `patchesJson6902`.
    pub struct PatchEntry {
        "path" path: Text,
        "patch" patch: Text,
        "target" target: Option<Spanned<Selector>>,
        "options" options: PatchOptions,
        extra {
            /// The operations of a JSON patch that was made in code, used instead of `patch`. Such a patch raises no
            /// event.
            operations: Option<Node>,
        }
    }

    /// What a strategic merge patch may change that is otherwise restored after it.
    pub struct PatchOptions {
        "allowNameChange" allows_name_change: bool,
        "allowKindChange" allows_kind_change: bool,
    }

    /// An entry of `labels`.
    pub struct Labels {
        "pairs" pairs: Pairs,
        "includeSelectors" includes_selectors: bool,
        "includeTemplates" includes_templates: bool,
        "fields" fields: Vec<FieldSpec>,
    }

    /// An entry of `replicas`.
    pub struct Replicas {
        "name" name: Str,
        "count" count: i64,
    }

    /// An entry of `images`. `name` is a regex.
    pub struct Image {
        "name" name: Text,
        "newName" new_name: Str,
        "newTag" new_tag: Str,
        "tagSuffix" tag_suffix: Str,
        "digest" digest: Str,
    }

    /// The order of the output. Only the top kustomization's `sortOptions` count.
    pub struct SortOptions {
        "order" order: Text,
        "legacySortOptions" legacy: Option<LegacyOrder>,
    }

    /// The kinds that go first and last, in place of the default lists.
    pub struct LegacyOrder {
        "orderFirst" first: Vec<Str>,
        "orderLast" last: Vec<Str>,
    }
}

/// A kustomization, with the facts that its reader may want to warn about.
pub struct Parsed {
    pub kustomization: Kustomization,
    pub is_empty: bool,
    /// A message for each deprecated field, and its place.
    pub deprecations: Vec<(String, Span)>,
}

impl Kustomization {
    pub fn parse(source: &SourceText, rules: Rules) -> Result<Parsed> {
        let node = yaml::parse_first(&source.text, source.start, Dialect::Config)?;
        let kustomization = Self::from_node(&node, rules)?;
        kustomization.check_type()?;
        let counts = |entry: &yaml::Entry| {
            let is_any = |names: &[&str]| names.iter().any(|name| entry.is_field(name, rules));
            let is_blank = entry.value.is_null() || entry.value.as_str() == Some("");
            !(is_blank || is_any(&["apiVersion", "kind"]) || is_any(&["bases", "imageTags"]) && entry.value.is_empty())
        };
        Ok(Parsed {
            kustomization,
            is_empty: !node.entries().iter().any(counts),
            deprecations: deprecations(&node, rules),
        })
    }

    pub fn is_component(&self) -> bool {
        self.kind.value == "Component"
    }

    pub fn wants(&self, build_metadata: &str) -> bool {
        self.build_metadata.iter().any(|option| option.value == build_metadata)
    }

    fn check_type(&self) -> Result<()> {
        let version = match self.kind.as_str() {
            "" | "Kustomization" => "kustomize.config.k8s.io/v1beta1",
            "Component" => "kustomize.config.k8s.io/v1alpha1",
            other => bail!(self.kind.span, "`kind` must be Kustomization or Component, not `{other}`"),
        };
        if !self.api_version.is_empty() && self.api_version.value != version {
            return Err(Diagnostic::error(self.api_version.span, format!("`apiVersion` must be {version} here")));
        }
        Ok(())
    }
}

fn deprecations(node: &Node, rules: Rules) -> Vec<(String, Span)> {
    let deprecation = |entry: &yaml::Entry| {
        let (old, new) = DEPRECATED.iter().find(|(old, _)| entry.is_field(old, rules) && !entry.value.is_null())?;
        Some((format!("`{old}` is deprecated; use `{new}`"), entry.key_span))
    };
    node.entries().iter().filter_map(deprecation).collect()
}
