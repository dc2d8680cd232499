//! Policies and bindings, read from their objects.

use crate::base::diag::{Diagnostic, Severity};
use crate::commands::check::Rule;
use crate::data::cel::admission::Expression;
use crate::data::kube::pods::list;
use crate::data::yaml::Node;

pub const GROUP: &str = "admissionregistration.k8s.io";
pub const POLICY: &str = "ValidatingAdmissionPolicy";
pub const BINDING: &str = "ValidatingAdmissionPolicyBinding";

/// A ValidatingAdmissionPolicy that compiles.
pub struct Definition<'a> {
    pub name: &'a str,
    pub spec: &'a Node,
    pub conditions: Vec<Clause<'a>>,
    pub variables: Vec<Clause<'a>>,
    pub validations: Vec<Clause<'a>>,
}

/// An item of `matchConditions`, `variables` or `validations`.
pub struct Clause<'a> {
    pub item: &'a Node,
    pub source: &'a Node,
    pub expression: Expression,
    pub message: Option<Expression>,
}

impl<'a> Definition<'a> {
    /// The error says why the server would refuse the policy.
    pub fn read(object: &'a Node) -> Result<Self, Diagnostic> {
        let spec = object.get("spec").unwrap_or(object);
        let compile = |source: &Node| {
            let refusal =
                |fault: &str| Rule::Policy.error(source.span, format!("the policy does not compile: {fault}"));
            let Some(expression) = Expression::parse(source.text()) else {
                return Err(refusal("this expression is not CEL").with_help("correct its syntax"));
            };
            if expression.reads("params") && spec.get("paramKind").is_none() {
                return Err(refusal("it reads `params`, and has no `paramKind`").with_help("add `spec.paramKind`"));
            }
            Ok(expression)
        };
        let clause = |item: &'a Node| {
            let source = item.get("expression").unwrap_or(item);
            let message = item.get("messageExpression").filter(|own| !own.value_text().is_empty());
            Ok(Clause { item, source, expression: compile(source)?, message: message.map(compile).transpose()? })
        };
        let clauses = |key| list(spec, key).iter().map(clause).collect::<Result<Vec<_>, Diagnostic>>();
        let validations = clauses("validations")?;
        if let Some(Clause { source, .. }) = validations.iter().find(|validation| validation.expression.is_bare_field())
        {
            let error = Rule::Policy
                .error(source.span, "the policy does not compile: a field alone is not known to be a boolean");
            return Err(error.with_help("add `== true`"));
        }
        Ok(Self {
            name: object.text_at(&["metadata", "name"]),
            spec,
            conditions: clauses("matchConditions")?,
            variables: clauses("variables")?,
            validations,
        })
    }

    /// Whether an expression that cannot be evaluated counts as false.
    pub fn fails_closed(&self) -> bool {
        self.spec.text_at(&["failurePolicy"]) != "Ignore"
    }
}

/// A ValidatingAdmissionPolicyBinding that the server accepts.
#[derive(Clone, Copy)]
pub struct Binding<'a> {
    /// `None` if the binding only audits.
    pub severity: Option<Severity>,
    pub resources: Option<&'a Node>,
    pub parameters: Option<&'a Node>,
}

impl<'a> Binding<'a> {
    /// What a policy from `--policies` gets if it has no binding of its own.
    pub const DENY_ALL: Self = Self { severity: Some(Severity::Error), resources: None, parameters: None };

    /// The error says why the server would refuse the binding.
    pub fn read(object: &'a Node) -> Result<Self, Diagnostic> {
        let spec = object.get("spec").unwrap_or(object);
        let action = |name| list(spec, "validationActions").iter().find(|action| action.text() == name);
        let severity = match (action("Deny"), action("Warn")) {
            (Some(_), Some(warn)) => {
                let error = Rule::Policy.error(warn.span, "a binding cannot have both `Deny` and `Warn`");
                return Err(error.with_help("keep one of them"));
            }
            (Some(_), None) => Some(Severity::Error),
            (None, Some(_)) => Some(Severity::Warning),
            (None, None) => None,
        };
        let parameters = spec.get("paramRef").filter(|reference| !reference.is_null());
        if let Some(reference) = parameters
            && reference.get("parameterNotFoundAction").is_none()
        {
            let error = Rule::Policy.error(reference.span, "`paramRef` has no `parameterNotFoundAction`");
            return Err(error.with_help("set it to `Deny` or `Allow`"));
        }
        Ok(Self { severity, resources: spec.get("matchResources"), parameters })
    }
}
