//! The `spec` of an ApplicationSet.

use crate::base::diag::{Result, Spanned, Str, bail};
use crate::controllers::application::spec::RULES;
use crate::data::yaml::Node;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Text, record};

record! {
    /// The fields of an ApplicationSet that bear on its Applications.
    pub struct Spec {
        /// These stay trees, since a matrix expands its second generator before it reads it.
        "generators" generators: Vec<Spanned<Raw>>,
        "template" template: Raw,
        "templatePatch" template_patch: Text,
        "goTemplate" uses_go_templates: bool,
        "goTemplateOptions" go_template_options: Vec<Text>,
        "syncPolicy" sync_policy: SyncPolicy,
    }

    pub struct SyncPolicy {
        "preserveResourcesOnDeletion" preserves_resources: bool,
    }

    pub struct ListGenerator {
        "elements" elements: Vec<Raw>,
        "elementsYaml" elements_yaml: Text,
    }

    pub struct GitGenerator {
        "repoURL" url: Text,
        "revision" revision: Text,
        "directories" directories: Vec<PathRule>,
        "files" files: Vec<PathRule>,
        "pathParamPrefix" prefix: Str,
        "values" values: Pairs,
    }

    pub struct PathRule {
        "path" pattern: Text,
        "exclude" excludes: bool,
    }

    pub struct ClusterGenerator {
        "selector" selector: Selector,
        "values" values: Pairs,
        "flatList" is_flat_list: bool,
    }

    /// A matrix or a merge.
    pub struct Combination {
        "generators" generators: Vec<Spanned<Raw>>,
        "mergeKeys" merge_keys: Vec<Str>,
    }

    /// A label selector. Unlike Kubernetes, Argo CD lets its values be any text.
    pub struct Selector {
        "matchLabels" labels: Pairs,
        "matchExpressions" requirements: Vec<Spanned<Requirement>>,
    }

    pub struct Requirement {
        "key" key: Str,
        "operator" operator: Text,
        "values" values: Vec<Str>,
    }
}

impl Spec {
    pub fn read(node: &Node) -> Result<Self> {
        let spec = Self::from_node(node, RULES)?;
        if spec.template.0.is_none() {
            bail!(node.span, "the ApplicationSet has no `template`");
        }
        Ok(spec)
    }
}

impl Selector {
    pub fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.requirements.is_empty()
    }

    pub fn matches(&self, labels: Option<&Node>) -> Result<bool> {
        let label = |key: &str| Some(labels?.get(key)?.text());
        let mut matches = self.labels.iter().all(|(key, value)| label(key) == Some(value));
        for requirement in &self.requirements {
            let Requirement { key, operator, values } = &requirement.value;
            let is_listed = label(key).is_some_and(|label| values.iter().any(|value| value == label));
            matches &= match operator.as_str() {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => label(key).is_some(),
                "DoesNotExist" => label(key).is_none(),
                _ => bail!(operator.span.or(requirement.span), "`operator` must be In, NotIn, Exists or DoesNotExist"),
            };
        }
        Ok(matches)
    }
}
