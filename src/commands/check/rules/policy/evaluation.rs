//! One policy on one request.

use super::definitions::{Binding, Clause};
use super::parameters::{Found, Parameter};
use super::request::{Creation, Request};
use super::{BoundPolicy, matching};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Severity, Span};
use crate::commands::check::Rule;
use crate::commands::check::inventory::Inventory;
use crate::commands::check::subject::{Subject, quote, stands_in};
use crate::data::cel::admission::{Input, Outcome, Scope};
use crate::data::yaml::Node;

pub struct Evaluation<'e, 'a> {
    pub subject: &'e Subject<'a>,
    pub inventory: &'e Inventory<'a>,
    pub policy: &'e BoundPolicy<'a>,
    pub request: &'e Request<'e, 'a>,
    pub account: &'e Account,
    /// Whether the object meets its schema.
    pub is_valid: bool,
}

impl<'e, 'a> Evaluation<'e, 'a> {
    pub fn run(&self) -> Vec<Diagnostic> {
        let selects = |constraints| {
            matching::selects_resource(constraints, self.request, "CREATE")
                && matching::selects_labels(constraints, self.request)
        };
        if !self.policy.definition.spec.get("matchConstraints").is_some_and(selects) {
            return Vec::new();
        }
        let bindings = self.policy.bindings.iter().filter(|binding| binding.resources.is_none_or(selects));
        bindings.flat_map(|binding| self.under(binding)).collect()
    }

    fn under(&self, binding: &Binding) -> Vec<Diagnostic> {
        let (Some(parameters), Some(reference)) = (&self.policy.parameters, binding.parameters) else {
            return self.validate(binding, None);
        };
        match parameters.find(reference, self.request.namespace, self.subject, self.inventory) {
            Found::Objects(all) => {
                all.into_iter().flat_map(|parameter| self.validate(binding, Some(parameter))).collect()
            }
            // The server refuses then, whatever the binding's actions are.
            Found::Nothing
                if reference.text_at(&["parameterNotFoundAction"]) == "Deny"
                    && self.policy.definition.fails_closed() =>
            {
                let finding =
                    self.finding(Severity::Error, self.subject.manifest.span(), "no unit produces its parameters");
                let finding = finding.with_help("add them, or declare them with --external");
                vec![
                    finding
                        .with_related(reference.span, "the binding names them here")
                        .in_field(self.policy.definition.name),
                ]
            }
            Found::Unknown if !self.policy.is_deployed && reference.text_at(&["parameterNotFoundAction"]) == "Deny" => {
                let name = self.policy.definition.name;
                let finding = Rule::Policy.warning(
                    reference.span,
                    format!("the policy `{name}` is not checked: its parameters are not here"),
                );
                vec![finding.with_help("put them beside the policy").in_field(name)]
            }
            Found::Nothing | Found::Unknown => Vec::new(),
        }
    }

    /// An object may exist already. So a request is known to be a creation only if the policy sees nothing else.
    fn scope(&self, parameter: Option<&Parameter>, namespace: Input) -> Scope<'e> {
        let constraints = self.policy.definition.spec.get("matchConstraints");
        let is_creation = self.request.creation == Creation::PodOfTemplate
            || !constraints.is_some_and(|own| matching::selects_resource(own, self.request, "UPDATE"));
        let inputs = [
            ("object", self.request.object_input()),
            ("oldObject", if is_creation { Input::NULL } else { Input::UNKNOWN }),
            ("request", self.request.attributes(is_creation.then_some("CREATE"))),
            ("params", parameter.map_or(Input::NULL, |parameter| Input::of(&parameter.object, stands_in))),
            ("namespaceObject", namespace),
            ("authorizer", Input::UNKNOWN),
        ];
        Scope::new(&self.inventory.schemas.validator.patterns, inputs, self.account)
    }

    fn validate(&self, binding: &Binding, parameter: Option<&Parameter>) -> Vec<Diagnostic> {
        let Some(severity) = binding.severity else { return Vec::new() };
        let definition = &self.policy.definition;
        // The server gives match conditions no namespace.
        let mut scope = self.scope(parameter, Input::NULL);
        let mut undecided = None;
        for condition in &definition.conditions {
            match scope.test(&condition.expression) {
                Outcome::True => {}
                Outcome::False | Outcome::Unknown => return Vec::new(),
                outcome => undecided = undecided.or(Some((condition, outcome))),
            }
        }
        if let Some((condition, outcome)) = undecided {
            return self.of_failure(severity, condition, outcome).into_iter().collect();
        }
        let mut scope = self.scope(parameter, self.request.namespace_input());
        for variable in &definition.variables {
            scope.define(variable.item.text_at(&["name"]), &variable.expression);
        }
        let mut findings = Vec::new();
        for validation in &definition.validations {
            match scope.test(&validation.expression) {
                Outcome::False => {
                    // A computed message may quote any value of the object or of the parameters.
                    let is_public = parameter.is_none_or(|parameter| parameter.is_public)
                        && self.subject.view.masked(self.subject.root) == *self.subject.root;
                    let computed = validation.message.as_ref().filter(|_| is_public).and_then(|own| scope.message(own));
                    findings.push(self.of_violation(severity, validation, computed));
                }
                outcome => findings.extend(self.of_failure(severity, validation, outcome)),
            }
        }
        findings
    }

    fn finding(&self, severity: Severity, span: Span, reason: &str) -> Diagnostic {
        let verb = if severity == Severity::Error { "denies" } else { "warns of" };
        let what = if self.request.creation == Creation::Object { "the object" } else { "the pods" };
        let mut finding =
            Rule::Policy.error(span, format!("the policy `{}` {verb} {what}: {reason}", self.policy.definition.name));
        finding.severity = severity;
        finding
    }

    fn of_violation(&self, severity: Severity, validation: &Clause, computed: Option<String>) -> Diagnostic {
        let written = one_line(validation.source);
        let reason = match (computed, validation.item.text_at(&["message"]).trim()) {
            (Some(computed), _) => computed,
            (None, "") => format!("{written} is false"),
            (None, message) => message.to_owned(),
        };
        let finding = self.finding(severity, self.place_of(validation), &reason);
        self.about(validation, finding.with_help(format!("change it so that {written} holds")))
    }

    fn of_failure(&self, severity: Severity, clause: &Clause, outcome: Outcome) -> Option<Diagnostic> {
        let (definition, written) = (&self.policy.definition, one_line(clause.source));
        let finding = match outcome {
            // An expression fails as well on a field that has another finding, or whose default is not known here.
            Outcome::Failed(reason) if definition.fails_closed() && self.is_valid && self.request.has_schema() => {
                let help = format!(
                    "the server counts {written} as false when it fails; add the field, or test for it with `has`"
                );
                self.finding(severity, self.place_of(clause), &format!("an expression fails ({reason})"))
                    .with_help(help)
            }
            Outcome::Unsupported(what) => {
                let message =
                    format!("the policy `{}` is not checked in full: {what} is not supported", definition.name);
                Rule::Policy.warning(clause.source.span, message).with_help(format!("make sure that {written} holds"))
            }
            _ => return None,
        };
        Some(self.about(clause, finding))
    }

    fn about(&self, clause: &Clause, finding: Diagnostic) -> Diagnostic {
        let field = format!("{}: {}", self.policy.definition.name, clause.source.text());
        finding.with_related(clause.source.span, "the policy's expression").in_field(field)
    }

    /// The deepest written field that the expression names, as in `object.spec.replicas`.
    fn place_of(&self, clause: &Clause) -> Span {
        let (mut deepest, mut most_keys) = (self.request.written, 0);
        for rest in clause.source.text().split("object.").skip(1) {
            let path = rest.split(|c: char| !c.is_ascii_alphanumeric() && !".?".contains(c)).next().unwrap_or_default();
            let mut node = self.request.written;
            for (at, key) in path.split('.').enumerate() {
                let Some(inner) = node.get(key.trim_start_matches('?')) else { break };
                node = inner;
                if at >= most_keys {
                    (deepest, most_keys) = (node, at + 1);
                }
            }
        }
        self.subject.place_of(deepest)
    }
}

fn one_line(source: &Node) -> String {
    quote(&source.text().split_whitespace().collect::<Vec<_>>().join(" "))
}
