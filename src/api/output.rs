//! What rendering and checking give.

use super::{Message, Severity};
use crate::data::kube::Manifest;

/// The result of rendering or building.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Output {
    /// In the order they are printed.
    pub objects: Vec<Object>,
    /// What did not stop the work, such as a deprecated field.
    pub warnings: Vec<Message>,
}

impl Output {
    /// The YAML stream that the command prints.
    pub fn to_yaml(&self) -> String {
        self.objects.iter().map(|object| object.yaml.as_str()).collect::<Vec<_>>().join("---\n")
    }
}

/// One finished Kubernetes object.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Object {
    /// The unit that produced it; `None` from [`build`].
    pub unit: Option<String>,
    /// Such as `batch/v1`.
    pub api_version: String,
    /// Such as `Job`.
    pub kind: String,
    /// `None` if the object has none.
    pub namespace: Option<String>,
    /// The final name.
    pub name: String,
    /// The YAML document, ending in a newline.
    pub yaml: String,
}

impl Object {
    pub(super) fn new(Manifest { id, text, .. }: &Manifest, unit: Option<&str>) -> Self {
        Self {
            unit: unit.map(Into::into),
            api_version: id.api_version.to_string(),
            kind: id.kind.to_string(),
            namespace: Some(id.namespace.to_string()).filter(|namespace| !namespace.is_empty()),
            name: id.name.to_string(),
            yaml: text.clone(),
        }
    }
}

/// The result of [`Renderer::check`](super::Renderer::check).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Findings {
    /// What the rules found. A unit that does not render is a finding of the rule `render-error`.
    pub findings: Vec<Message>,
    /// Remarks on the run that belong to no rule.
    pub warnings: Vec<Message>,
}

impl Findings {
    /// Whether `unitize check` would fail.
    pub fn has_errors(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}
