//! Conditions, comparisons, defaults and types.

use std::cmp::Ordering;

use super::{Body, Call, Function, Outcome, at_least, exactly};
use crate::template::budget::{Budget, ITEM};
use crate::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    Function { names: "and", arguments: 1, takes_more: true, body: Body::StopAt(false) },
    Function { names: "or", arguments: 1, takes_more: true, body: Body::StopAt(true) },
    Function { names: "include", arguments: 2, takes_more: false, body: Body::Include },
    Function { names: "tpl", arguments: 2, takes_more: false, body: Body::Tpl },
    exactly(1, "not empty", |call| Ok((!call.arguments[0].is_true()).into())),
    at_least(2, "eq", |call| equals_any(call).map(Value::from)),
    exactly(2, "ne", |call| equals_any(call).map(|equal| (!equal).into())),
    exactly(2, "lt", |call| order(call, Ordering::is_lt)),
    exactly(2, "le", |call| order(call, Ordering::is_le)),
    exactly(2, "gt", |call| order(call, Ordering::is_gt)),
    exactly(2, "ge", |call| order(call, Ordering::is_ge)),
    exactly(2, "deepEqual", |call| deep_equal(&call.arguments[0], &call.arguments[1], call.budget).map(Value::from)),
    at_least(0, "all", |call| Ok(call.arguments.iter().all(Value::is_true).into())),
    at_least(0, "any", |call| Ok(call.arguments.iter().any(Value::is_true).into())),
    at_least(0, "coalesce", |call| {
        Ok(call.arguments.iter().find(|value| value.is_true()).cloned().unwrap_or(Value::Nil))
    }),
    at_least(1, "default", |call| {
        Ok(call.arguments.get(1).filter(|given| given.is_true()).unwrap_or(&call.arguments[0]).clone())
    }),
    exactly(3, "ternary", |call| match call.arguments[2] {
        Value::Bool(condition) => Ok(call.arguments[usize::from(!condition)].clone()),
        _ => Err(call.wrong_type(2, "a boolean")),
    }),
    exactly(2, "required", |call| match (call.text(0)?, &call.arguments[1]) {
        (message, Value::Nil) => Err(message.into()),
        (message, Value::Text(text)) if text.is_empty() => Err(message.into()),
        (_, given) => Ok(given.clone()),
    }),
    exactly(1, "fail", |call| Err(call.text(0)?.into())),
    exactly(1, "kindOf", |call| Ok(call.arguments[0].kind().into())),
    exactly(2, "kindIs", |call| Ok((call.text(0)? == call.arguments[1].kind()).into())),
    exactly(1, "typeOf", |call| Ok(call.arguments[0].type_name().into())),
    exactly(2, "typeIs", |call| Ok((call.text(0)? == call.arguments[1].type_name()).into())),
];

fn compare(left: &Value, right: &Value) -> Result<Option<Ordering>, String> {
    match (left, right) {
        (Value::Int(left, _), Value::Int(right, _)) => Ok(left.partial_cmp(right)),
        (Value::Float(left), Value::Float(right)) => Ok(left.partial_cmp(right)),
        (Value::Text(left), Value::Text(right)) => Ok(left.partial_cmp(right)),
        _ => Err(format!("cannot compare {} with {}", left.description(), right.description())),
    }
}

fn order(call: &Call, holds: fn(Ordering) -> bool) -> Outcome {
    Ok(compare(&call.arguments[0], &call.arguments[1])?.is_some_and(holds).into())
}

fn equals_any(call: &Call) -> Result<bool, String> {
    for other in &call.arguments[1..] {
        let equal = match (&call.arguments[0], other) {
            (Value::Nil, value) | (value, Value::Nil) => value.is_nil(),
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (left, right) => compare(left, right)? == Some(Ordering::Equal),
        };
        if equal {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn deep_equal(left: &Value, right: &Value, budget: &Budget) -> Result<bool, String> {
    budget.spend(ITEM)?;
    let all_equal = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        let mut outcomes = pairs.map(|(left, right)| deep_equal(left, right, budget));
        outcomes.find(|outcome| *outcome != Ok(true)).unwrap_or(Ok(true))
    };
    Ok(match (left, right) {
        (Value::Nil, Value::Nil) | (Value::Files, Value::Files) => true,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Int(left, left_type), Value::Int(right, right_type)) => (left, left_type) == (right, right_type),
        (Value::Float(left), Value::Float(right)) => left == right,
        (Value::Text(left), Value::Text(right)) => budget.spend(left.len() / 8).map(|()| left == right)?,
        (Value::List(left), Value::List(right)) => {
            left.len() == right.len() && all_equal(&mut left.iter().zip(&**right))?
        }
        (Value::Dict(left), Value::Dict(right)) => {
            let (left, right) = (left.entries(), right.entries());
            budget.spend(left.len() * ITEM)?;
            left.keys().eq(right.keys()) && all_equal(&mut left.values().zip(right.values()))?
        }
        _ => false,
    })
}
