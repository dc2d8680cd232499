//! The `spec` of a HelmRelease.

use sha2::{Digest, Sha256};

use crate::base::diag::{Result, Span, Spanned, Str, bail};
use crate::controllers::Features;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Raw, Rules, Text, record};
use crate::engines::flux::{CommonMetadata, Dependency, Patch, SourceRef};
use crate::engines::kustomize::Image;

pub const API_GROUP: &str = "helm.toolkit.fluxcd.io";

/// Unknown fields are ignored here: they steer the controller, and `check` validates them against the schema.
const RULES: Rules = Rules { ignores_unknown: true, coerces: true, ..Rules::EXACT };

record! {
    /// The fields of a HelmRelease that bear on its objects, or on how they are applied.
    pub struct Spec {
        "chart" chart: Option<ChartTemplate>,
        "chartRef" chart_ref: Option<Spanned<SourceRef>>,
        "releaseName" release_name: Text,
        "targetNamespace" target_namespace: Str,
        "storageNamespace" storage_namespace: Str,
        "dependsOn" depends_on: Vec<Dependency>,
        "kubeConfig" kube_config: Raw,
        "install" install: Action,
        "upgrade" upgrade: Action,
        "rollback" rollback: Action,
        "uninstall" uninstall: Action,
        "test" test: Test,
        "valuesFrom" values_from: Vec<Spanned<ValuesReference>>,
        "values" values: Raw,
        "commonMetadata" common_metadata: Spanned<CommonMetadata>,
        "postRenderers" post_renderers: Vec<PostRenderer>,
        "postRenderStrategy" post_render_strategy: Option<PostRenderStrategy>,
        extra {
            /// Those of the controller that has the release, which decide some defaults.
            features: Features,
        }
    }

    pub struct ChartTemplate {
        "spec" spec: ChartSpec,
    }

    /// `spec.chart.spec`, which is also the spec of a HelmChart.
    pub struct ChartSpec {
        /// A name in a HelmRepository, and else a path.
        "chart" chart: Text,
        "version" version: Text,
        "sourceRef" source: Spanned<SourceRef>,
        "reconcileStrategy" strategy: ReconcileStrategy,
        "valuesFiles" values_files: Vec<Text>,
        /// Only the API versions v2beta1 and v2beta2 have this field.
        "valuesFile" values_file: Option<Text>,
        "ignoreMissingValuesFiles" ignores_missing_values_files: bool,
    }

    /// `install`, `upgrade`, `rollback` or `uninstall`.
    pub struct Action {
        "crds" crds: CrdPolicy,
        "disableHooks" disables_hooks: bool,
        "disableSchemaValidation" disables_schema_validation: bool,
        "serverSideApply" apply_method: ApplyMethod,
        /// Of `upgrade`.
        "preserveValues" preserves_values: bool,
    }

    pub struct Test {
        "enable" is_enabled: bool,
        "filters" filters: Vec<TestFilter>,
    }

    pub struct TestFilter {
        "name" name: Str,
        "exclude" excludes: bool,
    }

    /// An entry of `valuesFrom`.
    pub struct ValuesReference {
        "kind" kind: Text,
        "name" name: Str,
        "valuesKey" key: Str,
        "targetPath" target_path: Text,
        "optional" is_optional: bool,
        "literal" is_literal: bool,
    }

    pub struct PostRenderer {
        "kustomize" kustomize: Option<Kustomize>,
    }

    pub struct Kustomize {
        "patches" patches: Vec<Spanned<Patch>>,
        "images" images: Vec<Spanned<Image>>,
        "patchesStrategicMerge" strategic_patches: Option<Spanned<Raw>>,
        "patchesJson6902" json_patches: Option<Spanned<Raw>>,
    }
}

/// Declares an enum that is written as one of some words. The first is the default.
macro_rules! choice {
    ($(#[$attribute:meta])* $name:ident { $first_word:literal $first:ident $(, $word:literal $variant:ident)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            #[default]
            $first,
            $($variant,)*
        }

        impl Decode for $name {
            fn decode(node: &Node, _: Rules) -> Result<Self> {
                match node.as_str() {
                    Some($first_word) => Ok(Self::$first),
                    $(Some($word) => Ok(Self::$variant),)*
                    _ => bail!(node.span, "this must be one of {}", [$first_word, $($word),*].join(", ")),
                }
            }
        }
    };
}

choice! {
    /// What becomes of the chart's `crds/`. The controller's default is `Create` for upgrades too, whatever its docs say.
    CrdPolicy { "Create" Create, "Skip" Skip, "CreateReplace" CreateReplace }
}

choice! {
    /// What makes source-controller package a chart's folder again.
    ReconcileStrategy { "ChartVersion" ChartVersion, "Revision" Revision }
}

choice! {
    /// Whether hooks go through the post-renderers, and with the other objects or apart.
    PostRenderStrategy { "combined" Combined, "separate" Separate, "nohooks" NoHooks }
}

/// `serverSideApply`, which is a boolean under `install` and a word elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ApplyMethod {
    /// An installation takes the controller's default, and an upgrade the method that the release last had.
    #[default]
    Auto,
    ServerSide,
    ClientSide,
}

impl Decode for ApplyMethod {
    fn decode(node: &Node, rules: Rules) -> Result<Self> {
        match (node.as_str(), bool::decode(node, rules)) {
            (Some("auto"), _) => Ok(Self::Auto),
            (Some("enabled"), _) | (_, Ok(true)) => Ok(Self::ServerSide),
            (Some("disabled"), _) | (_, Ok(false)) => Ok(Self::ClientSide),
            _ => bail!(node.span, "this must be true or false for an installation, and else enabled, disabled or auto"),
        }
    }
}

impl ApplyMethod {
    pub fn or(self, other: Self) -> Self {
        if self == Self::Auto { other } else { self }
    }
}

impl Spec {
    pub fn read(node: &Node) -> Result<Self> {
        let spec = Self::from_node(node, RULES)?;
        match (&spec.chart, &spec.chart_ref) {
            (Some(_), Some(reference)) => bail!(reference.span, "a HelmRelease has `chart` or `chartRef`, not both"),
            (None, None) => bail!(node.span, "the HelmRelease has neither `chart` nor `chartRef`"),
            _ => {}
        }
        if let Some(values) = spec.values.0.as_ref().filter(|values| values.as_map().is_none()) {
            return Err(values.expected("a map of values"));
        }
        if let Some(other) = spec.values_from.iter().find(|from| !matches!(from.kind.as_str(), "ConfigMap" | "Secret"))
        {
            bail!(other.kind.span.or(other.span), "`kind` must be ConfigMap or Secret");
        }
        for kustomize in spec.post_renderers.iter().filter_map(|renderer| renderer.kustomize.as_ref()) {
            if let Some(old) = kustomize.strategic_patches.as_ref().or(kustomize.json_patches.as_ref()) {
                bail!(old.span, "helm-controller no longer reads this form of patch; move it to `patches`");
            }
        }
        Ok(spec)
    }

    /// `name` is the name of the HelmRelease.
    pub fn release_name(&self, name: &str) -> Str {
        const LONGEST: usize = 53;
        const KEPT: usize = 40;
        let whole = match (self.release_name.as_str(), self.target_namespace.as_str()) {
            ("", "") => name.to_owned(),
            ("", target) => format!("{target}-{name}"),
            (given, _) => given.to_owned(),
        };
        match whole.get(..KEPT) {
            Some(start) if whole.len() > LONGEST => format!("{start}-{:.12x}", Sha256::digest(&whole)).into(),
            _ => whole.into(),
        }
    }

    /// `namespace` is the namespace of the HelmRelease.
    pub fn release_namespace(&self, namespace: &Str) -> Str {
        if self.target_namespace.is_empty() { namespace } else { &self.target_namespace }.clone()
    }

    pub fn post_render_strategy(&self) -> PostRenderStrategy {
        let usual = if self.features.has_helm_3_defaults() {
            PostRenderStrategy::NoHooks
        } else {
            PostRenderStrategy::Combined
        };
        self.post_render_strategy.unwrap_or(usual)
    }

    /// `Auto` stands for server-side apply, unless the release dates from a controller that had none.
    pub fn install_method(&self) -> ApplyMethod {
        let usual = if self.features.has_helm_3_defaults() { ApplyMethod::ClientSide } else { ApplyMethod::Auto };
        self.install.apply_method.or(usual)
    }

    /// Whether an upgrade gives another result than an installation, apart from what the templates make of it.
    pub fn has_upgrade_settings(&self) -> bool {
        self.upgrade.preserves_values
            || self.upgrade.disables_schema_validation != self.install.disables_schema_validation
    }

    /// Where the chart is named.
    pub fn chart_span(&self) -> Span {
        let by_reference = || self.chart_ref.as_ref().map_or(Span::NONE, |reference| reference.span);
        self.chart.as_ref().map_or_else(by_reference, |template| template.spec.chart.span)
    }

    /// Whether a hook of this name ever runs. `events` is its annotation.
    pub fn runs_hook(&self, name: &str, events: &str) -> bool {
        events.split(',').any(|event| match event.trim().to_lowercase().split_once('-') {
            Some((_, "install")) => !self.install.disables_hooks,
            Some((_, "upgrade")) => !self.upgrade.disables_hooks,
            Some((_, "rollback")) => !self.rollback.disables_hooks,
            Some((_, "delete")) => !self.uninstall.disables_hooks,
            _ => self.test.runs(name),
        })
    }
}

impl Test {
    fn runs(&self, name: &str) -> bool {
        let (excluded, included): (Vec<_>, Vec<_>) = self.filters.iter().partition(|filter| filter.excludes);
        let has = |filters: &[&TestFilter]| filters.iter().any(|filter| filter.name == name);
        self.is_enabled && !has(&excluded) && (included.is_empty() || has(&included))
    }
}

impl ChartSpec {
    /// Empty if the chart's own values are used, which naming just `values.yaml` means too.
    pub fn values_files(&self) -> Vec<&Text> {
        match Vec::from_iter(self.values_file.iter().chain(&self.values_files)) {
            files if files.len() == 1 && crate::base::go::path::clean(files[0]) == "values.yaml" => Vec::new(),
            files => files,
        }
    }
}

impl ValuesReference {
    pub fn key(&self) -> &str {
        if self.key.is_empty() { "values.yaml" } else { &self.key }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    #[test]
    fn a_long_name_ends_in_its_hash() {
        let spec = Spec::read(&node("{chartRef: {}, targetNamespace: some-very-lengthy-target-namespace}")).unwrap();
        assert_eq!(spec.release_name("web"), "some-very-lengthy-target-namespace-web");
        assert_eq!(
            spec.release_name("with-a-nice-object-name"),
            "some-very-lengthy-target-namespace-with--9bfa24a9b304"
        );
    }
}
