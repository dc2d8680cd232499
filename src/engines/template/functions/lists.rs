//! Functions on lists, and Go's `len` and `index`.

use super::format::strings;
use super::logic::deep_equal;
use super::numbers::to_int;
use super::{Call, Function, Outcome, Shortcut, at_least, exactly};
use crate::engines::template::budget::{COLLECTION, ITEM, STEP};
use crate::engines::template::map::MapType;
use crate::engines::template::value::{IntType, ListType, Value};

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "list tuple", |call| {
        call.spend(ITEM + call.arguments.len() * 3 * STEP).map(|()| Value::list(call.arguments.to_vec()))
    }),
    exactly(1, "len", |call| match call.arguments[0].plain() {
        Value::Text(text) | Value::Bytes(text) => Ok(Value::int(text.len() as i64)),
        Value::List(items, _) => Ok(Value::int(items.len() as i64)),
        Value::Map(map, _) => Ok(Value::int(map.len() as i64)),
        _ => Err(call.wrong_type(0, "a string, list or dict")),
    }),
    at_least(1, "index", |call| match call.arguments {
        [Value::Nil(_)] if call.is_helm() => Err(call.wrong_type(0, "a list or dict")),
        [container, key] => index(call, container, key),
        _ => call.arguments[1..].iter().try_fold(call.arguments[0].clone(), |found, key| index(call, &found, key)),
    })
    .with(Shortcut::Index),
    at_least(1, "slice mustSlice", slice),
    exactly(1, "first mustFirst", |call| Ok(call.unpaid_list(0)?.first().cloned().unwrap_or(Value::NULL))),
    exactly(1, "last mustLast", |call| Ok(call.unpaid_list(0)?.last().cloned().unwrap_or(Value::NULL))),
    exactly(1, "rest mustRest", |call| Ok(part_or_nil(call, call.list(0)?.split_first()))),
    exactly(1, "initial mustInitial", |call| Ok(part_or_nil(call, call.list(0)?.split_last()))),
    exactly(1, "reverse mustReverse", |call| Ok(call.list(0)?.iter().rev().cloned().collect())),
    exactly(2, "append push mustAppend mustPush", |call| {
        Ok(call.list(0)?.iter().chain(&call.arguments[1..]).cloned().collect())
    })
    .with(Shortcut::Append),
    exactly(2, "prepend mustPrepend", |call| Ok(call.arguments[1..].iter().chain(call.list(0)?).cloned().collect())),
    at_least(0, "concat", |call| {
        let lists = (0..call.arguments.len()).map(|index| call.unpaid_list(index)).collect::<Result<Vec<_>, _>>()?;
        call.budget().allocate(lists.iter().map(|list| size_of_val(*list)).sum())?;
        Ok(call.list_or_nil(lists.concat(), ListType::Any))
    })
    .with(Shortcut::Concat),
    exactly(1, "compact mustCompact", |call| Ok(call.list(0)?.iter().filter(|item| item.is_true()).cloned().collect())),
    exactly(2, "has mustHas", |call| {
        Ok((!call.arguments[1].is_nil() && holds(call, call.unpaid_list(1)?, &call.arguments[0])?).into())
    }),
    exactly(1, "uniq mustUniq", |call| keep(call, |kept, item| holds(call, kept, item))),
    at_least(1, "without mustWithout", without),
    exactly(1, "sortAlpha", |call| {
        let is_list = matches!(call.arguments[0], Value::List(..)) || !call.is_helm();
        let mut sorted = if is_list { strings(call, 0)? } else { vec![call.printed(0)?] };
        sorted.sort_unstable();
        Ok(Value::list_of(ListType::Strings, sorted))
    }),
    exactly(2, "chunk mustChunk", |call| match call.count(0)? {
        0 => Err("the size must not be 0".into()),
        size => {
            let chunks = call.list(1)?.chunks(size);
            call.spend(chunks.len() * COLLECTION)?;
            Ok(Value::list_of(ListType::Lists, chunks.map(|chunk| chunk.iter().cloned().collect::<Value>())))
        }
    }),
    exactly(1, "until", |call| integers(call, 0, call.int(0)?, call.int(0)?.signum())),
    exactly(3, "untilStep", |call| integers(call, call.int(0)?, call.int(1)?, call.int(2)?)),
    at_least(0, "seq", seq),
];

fn index(call: &Call, container: &Value, key: &Value) -> Outcome {
    let item = match (container.plain(), key.plain()) {
        (Value::Map(map, kind), Value::Text(key)) => {
            call.spend(2 * STEP + key.len())?;
            Some(call.context.read(map, key).unwrap_or_else(|| match kind {
                MapType::Strings | MapType::NilStrings if call.is_helm() => "".into(),
                MapType::Files => Value::Bytes(Default::default()),
                _ => Value::NULL,
            }))
        }
        (Value::List(items, _), Value::Int(index, _)) => {
            usize::try_from(*index).ok().and_then(|at| items.get(at)).cloned()
        }
        (Value::Text(text) | Value::Bytes(text), Value::Int(index, _)) => {
            let byte = usize::try_from(*index).ok().and_then(|at| text.get(at));
            byte.map(|byte| Value::Int((*byte).into(), IntType::Uint8))
        }
        _ => return Err(format!("cannot index {} with {}", container.description(), key.description())),
    };
    item.ok_or_else(|| "the index is out of range".into())
}

fn part_or_nil(call: &Call, split: Option<(&Value, &[Value])>) -> Value {
    split.map_or_else(|| call.list_or_nil(Vec::new(), ListType::Any), |(_, part)| part.iter().cloned().collect())
}

/// Sprig's `slice`, which replaces Go's and does not accept strings.
fn slice(call: &Call) -> Outcome {
    let items = call.list(0)?;
    if items.is_empty() {
        return Ok(Value::NULL);
    }
    let kind = if let Value::List(_, kind) = call.arguments[0] { kind } else { ListType::Any };
    let bound = |index: usize, absent| call.arguments.get(index).map_or(Some(absent), |at| to_int(at).try_into().ok());
    let part = bound(1, 0).zip(bound(2, items.len())).and_then(|(start, end)| items.get(start..end));
    part.map(|part| Value::list_of(kind, part.iter().cloned())).ok_or_else(|| "the bounds are out of range".into())
}

fn holds(call: &Call, items: &[Value], wanted: &Value) -> Result<bool, String> {
    if wanted.is_collection() && !items.iter().any(Value::is_collection) {
        return call.spend(items.len()).map(|()| false);
    }
    if let Value::Text(wanted) = wanted.plain() {
        let found = items.iter().position(|item| matches!(item.plain(), Value::Text(text) if text == wanted));
        return call.spend(found.unwrap_or(items.len()) * (STEP / 4 + wanted.len() / 16)).map(|()| found.is_some());
    }
    let mut outcomes = items.iter().map(|item| deep_equal(call, item, wanted, 0));
    outcomes.find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false))
}

/// A list from which nothing is removed is not copied.
fn without(call: &Call) -> Outcome {
    let (items, unwanted) = (call.unpaid_list(0)?, &call.arguments[1..]);
    let found = unwanted.iter().map(|one| holds(call, items, one)).find(|outcome| *outcome != Ok(false));
    match &call.arguments[0] {
        Value::List(items, _) if found.is_none() => Ok(Value::List(items.clone(), ListType::Any)),
        _ => keep(call, |_, item| holds(call, unwanted, item)),
    }
}

fn keep(call: &Call, is_unwanted: impl Fn(&[Value], &Value) -> Result<bool, String>) -> Outcome {
    let mut kept = Vec::new();
    for item in call.list(0)? {
        if !is_unwanted(&kept, item)? {
            kept.push(item.clone());
        }
    }
    Ok(Value::list(kept))
}

fn steps(call: &Call, start: i64, stop: i64, step: i64) -> Result<impl Iterator<Item = i64>, String> {
    let distance = (i128::from(stop) - i128::from(start)) * i128::from(step.signum());
    let count = u128::try_from(distance).unwrap_or(0).div_ceil(step.unsigned_abs().max(1).into());
    call.budget().allocate(usize::try_from(count).unwrap_or(usize::MAX).saturating_mul(size_of::<Value>()))?;
    Ok((0..count as i64).map(move |index| start.wrapping_add(index.wrapping_mul(step))))
}

fn integers(call: &Call, start: i64, stop: i64, step: i64) -> Outcome {
    Ok(Value::list_of(ListType::Ints, steps(call, start, stop, step)?.map(Value::int)))
}

/// As the shell's `seq`, which includes the end.
fn seq(call: &Call) -> Outcome {
    let (start, step, end) = match (0..call.arguments.len()).map(|at| call.int(at)).collect::<Result<Vec<_>, _>>()?[..]
    {
        [end] => (1, None, end),
        [start, end] => (start, None, end),
        [start, step, end] => (start, Some(step), end),
        _ => return Ok("".into()),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(call, start, end.saturating_add(direction), step.unwrap_or(direction))?;
    let words: Vec<_> = numbers.map(|number| number.to_string()).collect();
    call.spend(words.len() * ITEM).map(|()| words.join(" ").into())
}
