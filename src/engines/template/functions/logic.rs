//! Conditions, comparisons, defaults and types.

use std::cmp::Ordering;
use std::rc::Rc;

use super::{Body, Call, Function, Outcome, Shortcut, at_least, exactly, special};
use crate::engines::template::budget::STEP;
use crate::engines::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    special(1, "and", Body::StopAt(false)),
    special(1, "or", Body::StopAt(true)),
    special(2, "include", Body::Include),
    special(2, "tpl", Body::Tpl),
    exactly(1, "not empty", |call| Ok((!call.arguments[0].is_true()).into())),
    at_least(2, "eq", |call| equals_any(call).map(Value::from)).with(Shortcut::Eq),
    exactly(2, "ne", |call| equals_any(call).map(|equal| (!equal).into())).with(Shortcut::Ne),
    exactly(2, "lt", |call| order(call, Ordering::is_lt)),
    exactly(2, "le", |call| order(call, Ordering::is_le)),
    exactly(2, "gt", |call| order(call, Ordering::is_gt)),
    exactly(2, "ge", |call| order(call, Ordering::is_ge)),
    exactly(2, "deepEqual", |call| deep_equal(call, &call.arguments[0], &call.arguments[1], 0).map(Value::from)),
    at_least(0, "all", |call| Ok(call.arguments.iter().all(Value::is_true).into())),
    at_least(0, "any", |call| Ok(call.arguments.iter().any(Value::is_true).into())),
    at_least(0, "coalesce", |call| {
        Ok(call.arguments.iter().find(|value| value.is_true()).cloned().unwrap_or(Value::NULL))
    }),
    at_least(1, "default", |call| {
        Ok(call.arguments.get(1).filter(|given| given.is_true()).unwrap_or(&call.arguments[0]).clone())
    }),
    exactly(3, "ternary", |call| match call.arguments[2] {
        Value::Bool(condition) => Ok(call.arguments[usize::from(!condition)].clone()),
        _ => Err(call.wrong_type(2, "a boolean")),
    }),
    exactly(2, "required", |call| match (call.text(0)?, &call.arguments[1]) {
        (_, Value::Nil(_)) => Err(call.string(0)?.into()),
        (_, Value::Text(text)) if text.is_empty() => Err(call.string(0)?.into()),
        (_, given) => Ok(given.clone()),
    }),
    exactly(1, "fail", |call| Err(call.string(0)?.into())),
    // No value that a template can hold is a Go function.
    at_least(1, "call", |call| Err(call.wrong_type(0, "a function"))),
    exactly(1, "kindOf", |call| Ok(call.arguments[0].kind().into())).with(Shortcut::KindOf),
    exactly(2, "kindIs", |call| Ok((*call.text(0)? == call.arguments[1].kind().as_bytes()).into()))
        .with(Shortcut::KindIs),
    exactly(1, "typeOf", |call| Ok(call.arguments[0].type_name().into())),
    exactly(2, "typeIs", |call| Ok((*call.text(0)? == call.arguments[1].type_name().as_bytes()).into())),
    exactly(2, "typeIsLike", |call| {
        let (wanted, actual) = (call.string(0)?, call.arguments[1].type_name());
        Ok((wanted == actual || actual.strip_prefix('*') == Some(&wanted)).into())
    }),
];

fn compare(call: &Call, left: &Value, right: &Value) -> Result<Option<Ordering>, String> {
    match (left.plain(), right.plain()) {
        (Value::Int(left, _), Value::Int(right, _)) => Ok(left.partial_cmp(right)),
        (Value::Float(left), Value::Float(right)) => Ok(left.partial_cmp(right)),
        (Value::Text(left), Value::Text(right)) => {
            call.spend(left.len().min(right.len()) / 4).map(|()| left.partial_cmp(right))
        }
        _ => Err(format!("cannot compare {} with {}", left.description(), right.description())),
    }
}

fn order(call: &Call, holds: fn(Ordering) -> bool) -> Outcome {
    Ok(compare(call, &call.arguments[0], &call.arguments[1])?.is_some_and(holds).into())
}

fn equals_any(call: &Call) -> Result<bool, String> {
    for other in &call.arguments[1..] {
        let equal = match (call.arguments[0].plain(), other.plain()) {
            (Value::Text(left), Value::Text(right)) if left.len() != right.len() => false,
            (Value::Nil(_), value) | (value, Value::Nil(_)) => value.is_nil() || value.is_nil_collection(),
            (Value::Bool(left), Value::Bool(right)) => left == right,
            (Value::Object(left), Value::Object(right)) => Rc::ptr_eq(left, right),
            (left, right) if left.kind() == right.kind() && (left.is_nil_collection() || right.is_nil_collection()) => {
                left.is_nil_collection() && right.is_nil_collection()
            }
            (left, right) => compare(call, left, right)? == Some(Ordering::Equal),
        };
        if equal {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Go's `reflect.DeepEqual`, to which values of different types differ.
pub fn deep_equal(call: &Call, left: &Value, right: &Value, depth: usize) -> Result<bool, String> {
    call.spend(STEP)?;
    let all_equal = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        call.budget().visit(depth)?;
        let mut outcomes = pairs.map(|(left, right)| deep_equal(call, left, right, depth + 1));
        outcomes.find(|outcome| *outcome != Ok(true)).unwrap_or(Ok(true))
    };
    let is_same_type = || {
        !call.is_helm()
            || (left.type_name(), left.is_nil_collection()) == (right.type_name(), right.is_nil_collection())
    };
    Ok(match (left.plain(), right.plain()) {
        (Value::Text(left), Value::Text(right)) | (Value::Bytes(left), Value::Bytes(right)) => {
            left.len() == right.len() && call.spend(left.len() / 4).map(|()| left == right)?
        }
        (Value::Nil(_), Value::Nil(_)) => true,
        (Value::Bool(left), Value::Bool(right)) => left == right,
        (Value::Int(left, left_type), Value::Int(right, right_type)) => (left, left_type) == (right, right_type),
        (Value::Float(left), Value::Float(right)) => left == right,
        (Value::List(left, _), Value::List(right, _)) => {
            is_same_type() && left.len() == right.len() && all_equal(&mut left.iter().zip(right.iter()))?
        }
        (Value::Map(left, _), Value::Map(right, _)) if is_same_type() && left.len() == right.len() => {
            if left.identity() == right.identity() {
                return Ok(true);
            }
            let (left, right) = (call.entries(left)?, right.entries());
            call.spend(left.iter().map(|entry| entry.key.len() / 4).sum())?;
            let pairs = || left.iter().zip(right.iter());
            pairs().all(|(left, right)| left.key == right.key)
                && all_equal(&mut pairs().map(|(left, right)| (&left.value, &right.value)))?
        }
        (Value::Object(left), Value::Object(right)) => {
            Rc::ptr_eq(left, right) || left.text().is_some_and(|text| Some(text) == right.text())
        }
        _ => false,
    })
}
