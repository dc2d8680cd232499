//! Walks an expression, and counts its cost as the server does: about one for each name, field and call.

use std::collections::BTreeMap;
use std::rc::Rc;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, ListExpr, LiteralValue, MapExpr, SelectExpr, operators as names};
use cel::parser::PrattParser;

use super::value::{Key, Value};
use super::{Evaluated, Fault, Patterns, failed, library, operators};
use crate::base::limits;

/// The server's limit for one rule on one value.
pub const COST_LIMIT: usize = 1_000_000;
/// What a unit of cost counts for in the budget of a run.
pub const WORK_PER_COST: usize = 100;
const MOST_NODES: usize = 10_000;
const TYPES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional_type", "string", "type", "uint"];
/// What comes before the dot in a name such as `sets.contains`.
const NAMESPACES: [&str; 7] = ["format", "ip", "lists", "math", "optional", "sets", "strings"];

/// Parses with the `cel` crate's Pratt parser. The crate's other parser takes longer to start than a repository takes
/// to render.
pub fn parse(source: &str) -> Evaluated<IdedExpr> {
    let parser = PrattParser::new().enable_optional_syntax(true).enable_ident_escape_syntax(true);
    let parsed = parser.max_expression_node_count(MOST_NODES).parse(source);
    parsed.map_err(|_| Fault::Unsupported("its syntax".into()))
}

/// One evaluation of one expression.
pub struct Evaluator<'a> {
    pub patterns: &'a Patterns,
    /// The variables in scope, with the innermost last.
    pub variables: Vec<(&'a str, Evaluated)>,
    /// What `variables.NAME` reads in an admission policy.
    pub policy_variables: Vec<(&'a str, Evaluated)>,
    pub cost: usize,
    depth: usize,
}

impl<'a> Evaluator<'a> {
    pub fn new(patterns: &'a Patterns, variables: Vec<(&'a str, Evaluated)>) -> Self {
        Self { patterns, variables, policy_variables: Vec::new(), cost: 0, depth: 0 }
    }

    pub fn spend(&mut self, cost: usize) -> Evaluated<()> {
        self.cost = self.cost.saturating_add(cost);
        if self.cost > COST_LIMIT { Err(Fault::TooCostly) } else { Ok(()) }
    }

    pub fn eval(&mut self, expression: &'a IdedExpr) -> Evaluated {
        if self.depth == limits::NESTING {
            return Err(Fault::Unsupported("its depth".into()));
        }
        self.depth += 1;
        let value = match &expression.expr {
            Expr::Literal(literal) => Ok(literal_value(literal)),
            Expr::Ident(name) => self.variable(name),
            Expr::Select(select) => self.select(select),
            Expr::List(list) => self.list(list),
            Expr::Map(map) => self.map(map),
            Expr::Call(call) => self.call(call),
            Expr::Comprehension(comprehension) => self.comprehension(comprehension),
            Expr::Struct(_) | Expr::Unspecified => Err(Fault::Unsupported("the construction of an object".into())),
        };
        self.depth -= 1;
        value?.known()
    }

    /// Evaluates `expression` with more variables.
    pub fn eval_with(&mut self, variables: &[(&'a str, &Value)], expression: &'a IdedExpr) -> Evaluated {
        let outer = self.variables.len();
        self.variables.extend(variables.iter().map(|(name, value)| (*name, Ok((*value).clone()))));
        let value = self.eval(expression);
        self.variables.truncate(outer);
        value
    }

    fn bound(&self, name: &str) -> Option<&Evaluated> {
        self.variables.iter().rev().find(|(own, _)| *own == name).map(|(_, value)| value)
    }

    fn variable(&mut self, name: &str) -> Evaluated {
        self.spend(1)?;
        match (self.bound(name), TYPES.iter().find(|own| **own == name)) {
            (Some(value), _) => value.clone(),
            (None, Some(name)) => Ok(Value::Type(name)),
            (None, None) => Err(Fault::Unsupported(format!("the name `{name}`"))),
        }
    }

    fn select(&mut self, SelectExpr { operand, field, test }: &'a SelectExpr) -> Evaluated {
        if matches!(&operand.expr, Expr::Ident(name) if name == "variables" && self.bound(name).is_none())
            && let Some((_, value)) = self.policy_variables.iter().find(|(name, _)| name == field)
        {
            return if *test { Ok(true.into()) } else { value.clone() };
        }
        let operand = self.eval(operand)?;
        self.spend(1)?;
        match (field_of(&operand, field)?, &operand) {
            (found, _) if *test => Ok(found.is_some().into()),
            (found, Value::Optional(_)) => Ok(Value::optional(found)),
            (Some(value), _) => Ok(value),
            (None, _) => failed(format!("no such key: {field}")),
        }
    }

    fn list(&mut self, list: &'a ListExpr) -> Evaluated {
        self.spend(1 + list.elements.len() / 10)?;
        let mut items = Vec::with_capacity(list.elements.len());
        for (at, element) in list.elements.iter().enumerate() {
            match self.eval(element)? {
                Value::Optional(inner) if list.optional_indices.contains(&at) => {
                    items.extend(inner.as_deref().cloned())
                }
                item => items.push(item),
            }
        }
        Ok(Value::list(items))
    }

    fn map(&mut self, map: &'a MapExpr) -> Evaluated {
        self.spend(1 + map.entries.len())?;
        let mut entries = BTreeMap::new();
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { continue };
            let key = self.eval(&entry.key)?.to_key()?;
            match self.eval(&entry.value)? {
                Value::Optional(inner) if entry.optional => entries.extend(inner.map(|value| (key, (*value).clone()))),
                value => entries.extend([(key, value)]),
            }
        }
        Ok(Value::Map(Rc::new(entries)))
    }

    fn call(&mut self, call: &'a CallExpr) -> Evaluated {
        let name = call.func_name.as_str();
        match (name, call.target.as_deref(), call.args.as_slice()) {
            (names::LOGICAL_AND, _, [left, right]) => self.either(left, right, Decisive(false)),
            (names::LOGICAL_OR, _, [left, right]) => self.either(left, right, Decisive(true)),
            (names::CONDITIONAL, _, [condition, yes, no]) => {
                let branch = if self.eval(condition)?.to_bool()? { yes } else { no };
                self.eval(branch)
            }
            (names::NOT_STRICTLY_FALSE, _, [inner]) => Ok((!matches!(self.eval(inner), Ok(Value::Bool(false)))).into()),
            (_, Some(IdedExpr { expr: Expr::Ident(first), .. }), arguments)
                if NAMESPACES.contains(&first.as_str()) && self.bound(first).is_none() =>
            {
                self.apply(&format!("{first}.{name}"), arguments.iter())
            }
            (_, Some(target), arguments) => match self.expand_macro(name, target, arguments) {
                Some(value) => value,
                None => self.apply(name, std::iter::once(target).chain(arguments)),
            },
            (_, None, arguments) => self.apply(name, arguments.iter()),
        }
    }

    fn either(&mut self, left: &'a IdedExpr, right: &'a IdedExpr, decisive: Decisive) -> Evaluated {
        let left = self.eval(left);
        decisive.join(left, || self.eval(right))
    }

    /// The target of a method is its first argument.
    fn apply(&mut self, name: &str, arguments: impl Iterator<Item = &'a IdedExpr>) -> Evaluated {
        let arguments = arguments.map(|argument| self.eval(argument)).collect::<Evaluated<Vec<_>>>()?;
        self.spend(1)?;
        if name.starts_with(char::is_alphabetic) {
            library::call(self, name, &arguments)
        } else {
            operators::apply(self, name, &arguments)
        }
    }
}

/// The boolean that decides `&&` or `||` when either operand has it, even if the other operand fails.
#[derive(Clone, Copy)]
pub struct Decisive(pub bool);

impl Decisive {
    pub fn join(self, left: Evaluated, right: impl FnOnce() -> Evaluated) -> Evaluated {
        let left = left.and_then(|left| left.to_bool());
        if left == Ok(self.0) || left == Err(Fault::TooCostly) {
            return left.map(Value::Bool);
        }
        let joined = match (left, right().and_then(|right| right.to_bool())) {
            (_, Ok(right)) if right == self.0 => Ok(right),
            // An operand that we cannot evaluate might have decided the result, so its fault is the one to report.
            (_, Err(fault @ (Fault::TooCostly | Fault::Unknown | Fault::Unsupported(_)))) | (Err(fault), _) => {
                Err(fault)
            }
            (Ok(_), right) => right,
        };
        joined.map(Value::Bool)
    }
}

fn literal_value(literal: &LiteralValue) -> Value {
    match literal {
        LiteralValue::Boolean(boolean) => Value::Bool(**boolean),
        LiteralValue::Bytes(bytes) => Value::Bytes(bytes.inner().into()),
        LiteralValue::Double(double) => Value::Double(**double),
        LiteralValue::Int(integer) => Value::Int(**integer),
        LiteralValue::Null => Value::Null,
        LiteralValue::String(text) => text.inner().into(),
        LiteralValue::UInt(integer) => Value::Uint(**integer),
    }
}

pub fn field_of(holder: &Value, field: &str) -> Evaluated<Option<Value>> {
    match holder {
        Value::Map(map) => {
            let get = |name: &str| map.get(&Key::String(name.into())).cloned();
            Ok(if field.contains("__") { get(&unescaped(field)).or_else(|| get(field)) } else { get(field) })
        }
        Value::Optional(Some(inner)) => field_of(inner, field),
        Value::Optional(None) => Ok(None),
        other => other.unexpected("an object"),
    }
}

/// A rule writes `a-b` as `a__dash__b`, and a keyword as in `__namespace__`.
fn unescaped(field: &str) -> String {
    let spelled = |(at, part)| match (at % 2, part) {
        (1, "dash") => "-",
        (1, "dot") => ".",
        (1, "slash") => "/",
        (1, "underscores") => "__",
        _ => part,
    };
    field.split("__").enumerate().map(spelled).collect()
}
