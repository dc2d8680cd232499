//! Functions on lists, sets and optional values.

use std::cmp::Ordering;

use cel::common::ast::operators::ADD;

use super::Answer;
use crate::data::cel::eval::Evaluator;
use crate::data::cel::value::Value::{self, Int, List, Optional};
use crate::data::cel::{Evaluated, operators, or_fail};

pub fn call(evaluator: &mut Evaluator, name: &str, arguments: &[Value]) -> Answer {
    Ok(Some(match (name, arguments) {
        ("size", [List(items, _)]) => Value::count(items.len()),
        ("size", [Value::Map(map)]) => Value::count(map.len()),
        ("size", [Value::Bytes(bytes)]) => Value::count(bytes.len()),
        ("indexOf", [List(items, _), wanted]) => {
            evaluator.position(items.iter(), wanted)?.map_or(Int(-1), Value::count)
        }
        ("lastIndexOf", [List(items, _), wanted]) => {
            let from_end = evaluator.position(items.iter().rev(), wanted)?;
            from_end.map_or(Int(-1), |at| Value::count(items.len() - 1 - at))
        }
        ("sum", [List(items, _)]) => match items.split_first() {
            Some((first, rest)) => {
                rest.iter().try_fold(first.clone(), |sum, item| operators::arithmetic(ADD, &sum, item))?
            }
            None => Int(0),
        },
        ("min" | "math.least", [List(items, _)]) => extreme(items, Ordering::Less)?,
        ("max" | "math.greatest", [List(items, _)]) => extreme(items, Ordering::Greater)?,
        ("math.least", _) => extreme(arguments, Ordering::Less)?,
        ("math.greatest", _) => extreme(arguments, Ordering::Greater)?,
        ("isSorted", [List(items, _)]) => {
            let orders = items.windows(2).map(|pair| order(&pair[0], &pair[1])).collect::<Evaluated<Vec<_>>>()?;
            orders.into_iter().all(Ordering::is_le).into()
        }
        ("sort", [List(items, _)]) => {
            evaluator.spend(items.len())?;
            sorted(items.iter().map(|item| (item.clone(), item.clone())).collect())?
        }
        ("reverse", [List(items, _)]) => Value::list(items.iter().rev().cloned()),
        ("slice", [List(items, _), Int(start), Int(end)]) => {
            let range = usize::try_from(*start).ok().zip(usize::try_from(*end).ok());
            Value::list(or_fail(range.and_then(|(start, end)| items.get(start..end)), "index out of range")?.to_vec())
        }
        ("distinct", [List(items, _)]) => {
            let mut kept = Vec::new();
            for item in items.iter() {
                if evaluator.position(&kept, item)?.is_none() {
                    kept.push(item.clone());
                }
            }
            Value::list(kept)
        }
        ("flatten", [List(items, _)]) => Value::list(flattened(evaluator, items, 1)?),
        ("flatten", [List(items, _), Int(depth)]) => Value::list(flattened(evaluator, items, *depth)?),
        ("lists.range", [Int(count)]) => {
            evaluator.spend(usize::try_from(*count).unwrap_or_default())?;
            Value::list((0..*count).map(Int))
        }
        ("sets.contains", [List(items, _), List(wanted, _)]) => evaluator.includes(items, wanted)?.into(),
        ("sets.equivalent", [List(one, _), List(other, _)]) => {
            (evaluator.includes(one, other)? && evaluator.includes(other, one)?).into()
        }
        ("sets.intersects", [List(one, _), List(other, _)]) => {
            let found = one.iter().find_map(|item| evaluator.position(other.iter(), item).transpose());
            found.transpose()?.is_some().into()
        }
        ("first", [List(items, _)]) => Value::optional(items.first().cloned()),
        ("last", [List(items, _)]) => Value::optional(items.last().cloned()),
        ("optional.of", [value]) => Value::optional(Some(value.clone())),
        ("optional.ofNonZeroValue", [value]) => Value::optional((!is_zero(value)).then(|| value.clone())),
        ("optional.none", []) => Optional(None),
        ("hasValue", [Optional(inner)]) => inner.is_some().into(),
        ("value", [Optional(inner)]) => or_fail(inner.as_deref(), "an optional value is absent")?.clone(),
        _ => return Ok(None),
    }))
}

fn order(one: &Value, other: &Value) -> Evaluated<Ordering> {
    or_fail(one.clone().known()?.compare(&other.clone().known()?), "the items cannot be compared")
}

fn extreme(items: &[Value], side: Ordering) -> Evaluated {
    let (first, rest) = or_fail(items.split_first(), "the list is empty")?;
    rest.iter().try_fold(first, |best, item| Ok(if order(item, best)? == side { item } else { best })).cloned()
}

/// The values, in the order of the keys that come with them.
pub fn sorted(mut keyed: Vec<(Value, Value)>) -> Evaluated {
    for pair in keyed.windows(2) {
        order(&pair[0].0, &pair[1].0)?;
        or_fail((pair[0].0.type_name() == pair[1].0.type_name()).then_some(()), "the items differ in type")?;
    }
    keyed.sort_by(|(one, _), (other, _)| one.compare(other).unwrap_or(Ordering::Equal));
    Ok(Value::list(keyed.into_iter().map(|(_, value)| value)))
}

fn flattened(evaluator: &mut Evaluator, items: &[Value], depth: i64) -> Evaluated<Vec<Value>> {
    evaluator.spend(items.len())?;
    let mut flat = Vec::new();
    for item in items {
        match item {
            List(inner, _) if depth > 0 => flat.extend(flattened(evaluator, inner, depth - 1)?),
            item => flat.push(item.clone()),
        }
    }
    Ok(flat)
}

fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::Duration(0) => true,
        Value::String(text) => text.is_empty(),
        Value::Bytes(bytes) => bytes.is_empty(),
        List(items, _) => items.is_empty(),
        Value::Map(map) => map.is_empty(),
        number => number.as_double() == Some(0.0),
    }
}
