//! The expressions of a ValidatingAdmissionPolicy.

use cel::IdedExpr;
use cel::common::ast::Expr;

use super::eval::{self, COST_LIMIT, Evaluator, WORK_PER_COST};
use super::value::Value;
use super::{Evaluated, Fault, Patterns};
use crate::base::budget::Account;
use crate::data::yaml::Node;

/// An expression that has been parsed.
pub struct Expression(IdedExpr);

impl Expression {
    /// `None` if `source` is not CEL.
    pub fn parse(source: &str) -> Option<Self> {
        eval::parse(source).ok().map(Self)
    }

    /// Whether it only selects a field of an object, as `object.spec.paused` does. The server does not know its type.
    pub fn is_bare_field(&self) -> bool {
        let mut expression = &self.0.expr;
        while let Expr::Select(select) = expression
            && !select.test
        {
            expression = &select.operand.expr;
        }
        matches!(expression, Expr::Ident(name) if ["object", "oldObject", "params"].contains(&name.as_str()))
    }

    pub fn reads(&self, name: &str) -> bool {
        self.0.references().has_variable(name)
    }
}

/// What an expression that is meant to be true came to.
pub enum Outcome {
    True,
    False,
    /// The server cannot evaluate it either, for this reason.
    Failed(String),
    /// It reads a value that only the cluster has.
    Unknown,
    /// It uses what is named here, which this evaluator lacks.
    Unsupported(String),
}

/// A value for expressions to read. It is cheap to clone.
#[derive(Clone)]
pub struct Input(Value);

impl Input {
    pub const NULL: Self = Self(Value::Null);
    pub const UNKNOWN: Self = Self(Value::Unknown);

    /// `is_unknown` tells the texts that stand in for a value which only the cluster has.
    pub fn of(node: &Node, is_unknown: fn(&str) -> bool) -> Self {
        Self(Value::of(node, None, is_unknown))
    }
}

/// The inputs and the `variables` that the expressions of one policy see, for one object.
pub struct Scope<'a> {
    evaluator: Evaluator<'a>,
    account: &'a Account,
}

impl<'a> Scope<'a> {
    pub fn new(
        patterns: &'a Patterns,
        inputs: impl IntoIterator<Item = (&'a str, Input)>,
        account: &'a Account,
    ) -> Self {
        let variables = inputs.into_iter().map(|(name, input)| (name, Ok(input.0))).collect();
        Self { evaluator: Evaluator::new(patterns, variables), account }
    }

    /// Defines `variables.NAME`. The server evaluates a variable only when it is read, so a failure is kept until then.
    pub fn define(&mut self, name: &'a str, expression: &'a Expression) {
        let value = self.evaluate(expression);
        self.evaluator.policy_variables.push((name, value));
    }

    pub fn test(&mut self, expression: &'a Expression) -> Outcome {
        match self.evaluate(expression).and_then(|value| value.to_bool()) {
            Ok(true) => Outcome::True,
            Ok(false) => Outcome::False,
            Err(Fault::Failed(reason)) => Outcome::Failed(reason),
            Err(Fault::TooCostly) => Outcome::Failed("it exceeds the server's cost limit".into()),
            Err(Fault::Unknown) => Outcome::Unknown,
            Err(Fault::Unsupported(what)) => Outcome::Unsupported(what),
        }
    }

    /// The result of a `messageExpression`. The server takes only a single line that is not blank.
    pub fn message(&mut self, expression: &'a Expression) -> Option<String> {
        let value = self.evaluate(expression).ok()?;
        let text = value.to_text().ok()?.trim();
        (!text.is_empty() && !text.contains('\n')).then(|| text.to_owned())
    }

    fn evaluate(&mut self, expression: &'a Expression) -> Evaluated {
        self.account.check().map_err(|_| Fault::TooCostly)?;
        self.evaluator.cost = 0;
        let value = self.evaluator.eval(&expression.0);
        self.account
            .spend(self.evaluator.cost.min(COST_LIMIT) * WORK_PER_COST)
            .map_or(Err(Fault::TooCostly), |()| value)
    }
}
