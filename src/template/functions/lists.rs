//! Functions on lists, and Go's `len`, `index` and `slice`.

use super::format::strings;
use super::logic::deep_equal;
use super::numbers::to_int;
use super::{Call, Function, Outcome, at_least, exactly};
use crate::template::budget::{ITEM, fits};
use crate::template::value::Value;

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "list tuple", |call| Ok(call.arguments.iter().cloned().collect())),
    exactly(1, "len", |call| match &call.arguments[0] {
        Value::Text(text) => Ok(Value::int(text.len() as i64)),
        Value::List(items) => Ok(Value::int(items.len() as i64)),
        Value::Dict(dict) => Ok(Value::int(dict.entries().len() as i64)),
        _ => Err(call.wrong_type(0, "a string, list or dict")),
    }),
    at_least(1, "index", |call| call.arguments[1..].iter().try_fold(call.arguments[0].clone(), index)),
    at_least(1, "slice mustSlice", slice),
    exactly(1, "first mustFirst", |call| Ok(call.list(0)?.first().cloned().unwrap_or(Value::Nil))),
    exactly(1, "last mustLast", |call| Ok(call.list(0)?.last().cloned().unwrap_or(Value::Nil))),
    exactly(1, "rest mustRest", |call| Ok(call.list(0)?.iter().skip(1).cloned().collect())),
    exactly(1, "initial mustInitial", |call| Ok(call.list(0)?.iter().rev().skip(1).rev().cloned().collect())),
    exactly(1, "reverse mustReverse", |call| Ok(call.list(0)?.iter().rev().cloned().collect())),
    exactly(2, "append push mustAppend mustPush", |call| {
        Ok(call.list(0)?.iter().chain(&call.arguments[1..]).cloned().collect())
    }),
    exactly(2, "prepend mustPrepend", |call| Ok(call.arguments[1..].iter().chain(call.list(0)?).cloned().collect())),
    at_least(0, "concat", |call| {
        let lists = (0..call.arguments.len()).map(|index| call.list(index)).collect::<Result<Vec<_>, _>>()?;
        Ok(lists.into_iter().flatten().cloned().collect())
    }),
    exactly(1, "compact mustCompact", |call| Ok(call.list(0)?.iter().filter(|item| item.is_true()).cloned().collect())),
    exactly(2, "has mustHas", |call| {
        Ok((!call.arguments[1].is_nil() && holds(call, call.list(1)?, &call.arguments[0])?).into())
    }),
    exactly(1, "uniq mustUniq", |call| keep(call, |kept, item| holds(call, kept, item))),
    at_least(1, "without mustWithout", |call| keep(call, |_, item| holds(call, &call.arguments[1..], item))),
    exactly(1, "sortAlpha", |call| {
        let mut sorted = strings(call, 0)?;
        sorted.sort_unstable();
        Ok(sorted.into_iter().collect())
    }),
    exactly(2, "chunk mustChunk", |call| match call.count(0)? {
        0 => Err("the size must not be 0".into()),
        size => Ok(call.list(1)?.chunks(size).map(|chunk| Value::List(chunk.into())).collect()),
    }),
    exactly(1, "until", |call| steps(0, call.int(0)?, call.int(0)?.signum())),
    exactly(3, "untilStep", |call| steps(call.int(0)?, call.int(1)?, call.int(2)?)),
];

fn index(container: Value, key: &Value) -> Outcome {
    let item = match (&container, key) {
        (Value::Dict(dict), Value::Text(key)) => Some(dict.get(key).unwrap_or(Value::Nil)),
        (Value::List(items), Value::Int(index, _)) => {
            usize::try_from(*index).ok().and_then(|at| items.get(at)).cloned()
        }
        (Value::Text(text), Value::Int(index, _)) => {
            usize::try_from(*index).ok().and_then(|at| text.as_bytes().get(at)).map(|byte| Value::int((*byte).into()))
        }
        _ => return Err(format!("cannot index {} with {}", container.description(), key.description())),
    };
    item.ok_or_else(|| "the index is out of range".into())
}

/// Sprig's, which replaces Go's and takes no strings.
fn slice(call: &Call) -> Outcome {
    let items = call.list(0)?;
    if items.is_empty() {
        return Ok(Value::Nil);
    }
    let bound = |index: usize, absent| call.arguments.get(index).map_or(Some(absent), |at| to_int(at).try_into().ok());
    let part = bound(1, 0).zip(bound(2, items.len())).and_then(|(start, end)| items.get(start..end));
    part.map(|part| Value::List(part.into())).ok_or_else(|| "the bounds are out of range".into())
}

fn holds(call: &Call, items: &[Value], wanted: &Value) -> Result<bool, String> {
    let mut outcomes = items.iter().map(|item| deep_equal(item, wanted, call.budget));
    outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
}

fn keep(call: &Call, is_unwanted: impl Fn(&[Value], &Value) -> Result<bool, String>) -> Outcome {
    let mut kept = Vec::new();
    for item in call.list(0)? {
        if !is_unwanted(&kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(Value::List(kept.into()))
}

fn steps(start: i64, stop: i64, step: i64) -> Outcome {
    let distance = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
    let count = u128::try_from(distance).unwrap_or(0).div_ceil(step.unsigned_abs().max(1).into());
    fits(usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(ITEM))?;
    Ok((0..count as i64).map(|index| Value::int(start.wrapping_add(index.wrapping_mul(step)))).collect())
}
