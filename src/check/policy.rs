//! What the user allows, denies or declares to be made elsewhere.

use super::{GivenSchemas, Rule};
use crate::diag::{Diagnostic, Severity, Str};
use crate::kube::{External, Identity, KubeVersion};
use crate::render::{Rendered, Unit};
use crate::units::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, listed_in};
use crate::yaml::Node;
use crate::yaml::decode::Text;

/// One policy for each cluster of a run.
#[derive(Default)]
pub struct Policies {
    pub overall: Policy,
    pub by_cluster: Vec<(Str, Policy)>,
}

impl Policies {
    pub fn of(&self, unit: &Unit) -> &Policy {
        let found = self.by_cluster.iter().find(|(name, _)| *name == unit.key.cluster.name);
        found.map_or(&self.overall, |(_, policy)| policy)
    }
}

/// How findings are judged in one cluster.
#[derive(Default)]
pub struct Policy {
    pub allowed: Vec<Rule>,
    /// Their warnings count as errors.
    pub denied: Vec<Rule>,
    pub denies_warnings: bool,
    pub external: Vec<External>,
    pub schemas: GivenSchemas,
    pub kube_version: KubeVersion,
}

impl Policy {
    /// The finding as the user wants it, or `None` if the run, the unit or the object allows its rule.
    pub(super) fn judge(&self, mut finding: Diagnostic, unit: &Unit, object: Option<&Node>) -> Option<Diagnostic> {
        let is_listed = |ids: &[Text]| ids.iter().any(|id| Some(id.as_str()) == finding.rule);
        if self.allowed.iter().any(|rule| Some(rule.id()) == finding.rule)
            || is_listed(&unit.allow)
            || object.is_some_and(|object| is_listed(&listed_in(object, ALLOW_ANNOTATION)))
        {
            return None;
        }
        if self.denies_warnings || self.names(&finding) {
            finding.severity = Severity::Error;
        }
        finding.span = finding.span.or(unit.span);
        Some(finding.in_unit(&unit.label))
    }

    /// Whether the user denies the finding's rule by name.
    pub(super) fn names(&self, finding: &Diagnostic) -> bool {
        self.denied.iter().any(|rule| Some(rule.id()) == finding.rule)
    }

    /// `referrer` is the object of `unit` that needs it.
    pub(super) fn is_external(&self, unit: &Unit, referrer: &Node, target: &Identity) -> bool {
        let annotated = listed_in(referrer, EXTERNAL_ANNOTATION);
        let mut declared =
            unit.external.iter().chain(&annotated).filter_map(|text| External::parse(text, text.span).ok());
        self.external.iter().any(|external| external.is(target)) || declared.any(|external| external.is(target))
    }
}

/// A misspelled rule or a malformed object would otherwise silence nothing, in silence.
pub fn mistakes(rendered: &Rendered) -> Vec<Diagnostic> {
    let unit = &rendered.unit;
    // As written, since a message must not show a substituted secret.
    let objects =
        || rendered.manifests.iter().map(|manifest| manifest.unsubstituted.as_ref().unwrap_or(&manifest.node));
    let listed = |annotation| objects().flat_map(move |object| listed_in(object, annotation));
    let rules = unit.allow.iter().cloned().chain(listed(ALLOW_ANNOTATION).filter(|id| !id.contains('$')));
    let external = unit.external.iter().cloned().chain(listed(EXTERNAL_ANNOTATION).filter(|id| !id.contains('$')));
    let errors = rules.filter_map(|id| Rule::parse(&id, id.span).err());
    let errors = errors.chain(external.filter_map(|text| External::parse(&text, text.span).err()));
    errors.map(|error| error.in_unit(&unit.label)).collect()
}
