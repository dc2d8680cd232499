//! The `spec` of a ResourceSet.

use crate::base::diag::{Result, Spanned, Str, bail};
use crate::data::kube::LabelSelector;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Rules, Text, record};
use crate::engines::flux::CommonMetadata;

pub const API_GROUP: &str = "fluxcd.controlplane.io";

record! {
    /// The fields of a ResourceSet that bear on its objects.
    pub struct Spec {
        ..templates: Templates;
        "steps" steps: Vec<Spanned<Step>>,
        "inputs" inputs: Vec<Spanned<Pairs<Raw>>>,
        "inputsFrom" providers: Vec<Spanned<ProviderRef>>,
        "inputStrategy" strategy: Spanned<InputStrategy>,
        "commonMetadata" common_metadata: Spanned<CommonMetadata>,
        "dependsOn" depends_on: Vec<Dependency>,
        ignore ["serviceAccountName", "wait"]
    }

    /// The two kinds of template.
    pub struct Templates {
        "resources" resources: Vec<Spanned<Raw>>,
        "resourcesTemplate" text: Text,
    }

    /// An entry of `steps`.
    pub struct Step {
        ..templates: Templates;
        "name" name: Str,
        ignore ["timeout"]
    }

    /// An entry of `inputsFrom`.
    pub struct ProviderRef {
        "name" name: Str,
        "selector" selector: Option<Spanned<Selector>>,
        ignore ["apiVersion", "kind"]
    }

    /// Kubernetes' label selector.
    pub struct Selector {
        "matchLabels" labels: Pairs,
        "matchExpressions" expressions: Vec<Requirement>,
    }

    /// An entry of `matchExpressions`.
    pub struct Requirement {
        "key" key: Str,
        "operator" operator: Text,
        "values" values: Vec<Str>,
    }

    /// How the inputs of several providers are combined.
    pub struct InputStrategy {
        "name" name: Strategy,
        "includeEmptyProviders" includes_empty_providers: bool,
    }

    /// An entry of `dependsOn`: any object.
    pub struct Dependency {
        "apiVersion" api_version: Str,
        "kind" kind: Str,
        "name" name: Text,
        "namespace" namespace: Str,
        ignore ["ready", "readyExpr"]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// The inputs of all providers are put into one list.
    #[default]
    Flatten,
    /// Each input of a provider is combined with each input of the others.
    Permute,
}

impl Decode for Strategy {
    fn decode(node: &Node, _: Rules) -> Result<Self> {
        match node.as_str() {
            Some("" | "Flatten") => Ok(Self::Flatten),
            Some("Permute") => Ok(Self::Permute),
            _ => bail!(node.span, "the `name` of `inputStrategy` must be Flatten or Permute"),
        }
    }
}

impl Spec {
    pub fn read(node: &Node) -> Result<Self> {
        let spec = Self::from_node(node, Rules::EXACT)?;
        if let Some(first) = spec.steps.first()
            && !spec.templates.is_empty()
        {
            bail!(first.span, "`steps` cannot stand beside `resources` or `resourcesTemplate`");
        }
        if let Some(step) = spec.steps.iter().find(|step| step.templates.is_empty()) {
            bail!(step.span, "the step needs `resources` or `resourcesTemplate`");
        }
        if let Some(entry) = spec.providers.iter().find(|entry| entry.name.is_empty() && entry.selector.is_none()) {
            bail!(entry.span, "an entry of `inputsFrom` needs a `name` or a `selector`");
        }
        Ok(spec)
    }
}

impl Templates {
    fn is_empty(&self) -> bool {
        self.resources.is_empty() && self.text.is_empty()
    }
}

impl Spanned<Selector> {
    pub fn parse(&self) -> Result<LabelSelector> {
        let mut parts: Vec<_> = self.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        for Requirement { key, operator, values } in &self.expressions {
            parts.push(match operator.as_str() {
                "In" => format!("{key} in ({})", values.join(",")),
                "NotIn" => format!("{key} notin ({})", values.join(",")),
                "Exists" => key.to_string(),
                "DoesNotExist" => format!("!{key}"),
                _ => bail!(operator.span.or(self.span), "`operator` must be In, NotIn, Exists or DoesNotExist"),
            });
        }
        LabelSelector::parse(&Text::new(parts.join(","), self.span))
    }
}
