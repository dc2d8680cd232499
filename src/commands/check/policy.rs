//! What the user allows, denies or declares to be made elsewhere.

use foldhash::HashMap;

use super::{Exemption, GivenSchemas, Rule};
use crate::base::diag::{Diagnostic, Result, Severity, Span, Str};
use crate::controllers::units::{ALLOW_ANNOTATION, EXTERNAL_ANNOTATION, listed_in};
use crate::data::kube::{External, Identity, KubeVersion};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::render::{Rendered, Unit};

/// One policy for each cluster of a run.
#[derive(Default)]
pub struct Policies {
    pub overall: Policy,
    pub by_cluster: HashMap<Str, Policy>,
}

impl Policies {
    pub fn of(&self, unit: &Unit) -> &Policy {
        self.of_cluster(&unit.key.cluster.name)
    }

    pub fn of_cluster(&self, cluster: &str) -> &Policy {
        self.by_cluster.get(cluster).unwrap_or(&self.overall)
    }
}

/// How findings are judged in one cluster.
#[derive(Default)]
pub struct Policy {
    pub allowed: Vec<Rule>,
    /// The entries of `allow` in the settings that name a path or an object.
    pub exemptions: Vec<Exemption>,
    /// The warnings of these rules count as errors.
    pub denied: Vec<Rule>,
    pub denies_warnings: bool,
    pub external: Vec<External>,
    pub schemas: GivenSchemas,
    /// The admission policies of `--policies`, with their bindings and parameters.
    pub given_policies: Vec<Node>,
    pub kube_version: KubeVersion,
}

impl Policy {
    /// The finding as the user wants it, or `None` if the run, the unit or the object allows its rule.
    pub(super) fn judge(&self, mut finding: Diagnostic, unit: &Unit, object: Option<&Node>) -> Option<Diagnostic> {
        let is_listed = |ids: &[Text]| ids.iter().any(|id| Some(id.as_str()) == finding.rule().map(Rule::id));
        if is_listed(&unit.allow) || object.is_some_and(|object| is_listed(&listed_in(object, ALLOW_ANNOTATION))) {
            return None;
        }
        finding.span = finding.span.or(unit.span);
        self.judge_without_unit(finding.in_unit(&unit.label))
    }

    pub(super) fn judge_without_unit(&self, mut finding: Diagnostic) -> Option<Diagnostic> {
        if self.allowed.iter().any(|rule| Some(*rule) == finding.rule()) {
            return None;
        }
        if self.denies_warnings || self.names(&finding) {
            finding.severity = Severity::Error;
        }
        Some(finding)
    }

    /// Whether the user denies the finding's rule by name.
    pub(super) fn names(&self, finding: &Diagnostic) -> bool {
        self.denied.iter().any(|rule| Some(*rule) == finding.rule())
    }

    /// Whether `target` is declared to be made elsewhere. `referrer` is the object of `unit` that needs the target.
    pub(super) fn is_external(&self, unit: &Unit, referrer: &Node, target: &Identity) -> bool {
        let annotated = listed_in(referrer, EXTERNAL_ANNOTATION);
        let mut declared =
            unit.external.iter().chain(&annotated).filter_map(|text| External::parse(text, text.span).ok());
        self.external.iter().any(|external| external.is(target)) || declared.any(|external| external.is(target))
    }
}

pub fn rule_to_allow(id: &str, span: Span) -> Result<Rule> {
    match Rule::parse(id, span)? {
        Rule::RenderError => {
            Err(Diagnostic::error(span, "a `render-error` cannot be allowed")
                .with_help("leave the unit out with --skip"))
        }
        rule => Ok(rule),
    }
}

/// A misspelled rule or a malformed object in `allow` or `external` would have no effect, so each is an error.
pub fn mistakes(rendered: &Rendered) -> Vec<Diagnostic> {
    let unit = &rendered.unit;
    // The objects are read before substitution, since a message must not show a substituted secret.
    let objects =
        || rendered.manifests.iter().map(|manifest| manifest.unsubstituted.as_ref().unwrap_or(&manifest.node));
    let listed = |annotation| objects().flat_map(move |object| listed_in(object, annotation));
    let rules = unit.allow.iter().cloned().chain(listed(ALLOW_ANNOTATION).filter(|id| !id.contains('$')));
    let external = unit.external.iter().cloned().chain(listed(EXTERNAL_ANNOTATION).filter(|id| !id.contains('$')));
    let errors = rules.filter_map(|id| Rule::parse(&id, id.span).err());
    let errors = errors.chain(external.filter_map(|text| External::parse(&text, text.span).err()));
    errors.map(|error| error.in_unit(&unit.label)).collect()
}
