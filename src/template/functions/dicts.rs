//! Functions on dicts.

use std::cell::RefCell;
use std::sync::Arc;

use super::{Call, Function, Outcome, at_least, exactly};
use crate::template::budget::{MAX_DEPTH, STEP};
use crate::template::value::{Dict, Entries, Value};

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "dict", |call| {
        let entry = |pair: &[Value]| (pair[0].to_string().into(), pair.get(1).cloned().unwrap_or_else(|| "".into()));
        Ok(Value::dict(call.arguments.chunks(2).map(entry).collect()))
    }),
    exactly(2, "get", |call| Ok(call.dict(0)?.get(call.text(1)?).unwrap_or_else(|| "".into()))),
    exactly(2, "hasKey", |call| Ok(call.dict(0)?.get(call.text(1)?).is_some().into())),
    at_least(3, "dig", dig),
    // Helm gives keys and values in random order, of which sorted is one.
    at_least(0, "keys", |call| {
        call.walk()?;
        let dicts = entries_from(call, 0)?;
        Ok(dicts.iter().flat_map(|entries| entries.keys()).map(|key| Value::Text(key.clone())).collect())
    }),
    exactly(1, "values", |call| Ok(call.dict(0)?.entries().values().cloned().collect())),
    at_least(1, "pluck", |call| {
        let key = call.text(0)?;
        Ok(entries_from(call, 1)?.iter().filter_map(|entries| entries.get(key)).cloned().collect())
    }),
    at_least(1, "pick", |call| {
        let dict = call.dict(0)?;
        Ok(Value::dict(named_keys(call)?.into_iter().filter_map(|key| Some((key.into(), dict.get(key)?))).collect()))
    }),
    at_least(1, "omit", |call| {
        let mut entries = Entries::clone(&call.dict(0)?.entries());
        for key in named_keys(call)? {
            entries.remove(key);
        }
        Ok(Value::dict(entries))
    }),
    exactly(1, "deepCopy mustDeepCopy", |call| Ok(deep_copy(&call.arguments[0]))),
    exactly(3, "set", |call| {
        let (dict, key) = (call.dict(0)?, call.text(1)?);
        call.edits.apply(&dict, |entries| drop(entries.insert(key.into(), call.arguments[2].clone())))?;
        Ok(Value::Dict(dict))
    }),
    exactly(2, "unset", |call| {
        let (dict, key) = (call.dict(0)?, call.text(1)?);
        call.edits.apply(&dict, |entries| drop(entries.remove(key)))?;
        Ok(Value::Dict(dict))
    }),
    at_least(1, "merge mustMerge", |call| merge_all(call, Winner::Target)),
    at_least(1, "mergeOverwrite mustMergeOverwrite", |call| merge_all(call, Winner::Source)),
];

/// The dicts that a template changed in place.
///
/// Only such changes can build a cycle, which would never be freed, or a chain too deep to free recursively.
/// Emptying these dicts at the end undoes both.
#[derive(Default)]
pub struct Edits(RefCell<Vec<Arc<Dict>>>);

impl Edits {
    fn apply(&self, dict: &Arc<Dict>, change: impl FnOnce(&mut Entries)) -> Result<(), String> {
        if dict.fixed_weight.is_some() {
            return Err("all units share .Values, so it cannot be changed; change a `deepCopy` of it".into());
        }
        self.0.borrow_mut().push(Arc::clone(dict));
        dict.edit(change);
        Ok(())
    }
}

impl Drop for Edits {
    fn drop(&mut self) {
        for dict in self.0.get_mut().iter() {
            dict.edit(Entries::clear);
        }
    }
}

fn entries_from(call: &Call, first: usize) -> Result<Vec<Arc<Entries>>, String> {
    (first..call.arguments.len()).map(|index| Ok(call.dict(index)?.entries())).collect()
}

fn named_keys<'a>(call: &'a Call) -> Result<Vec<&'a str>, String> {
    (1..call.arguments.len()).map(|index| call.text(index)).collect()
}

fn dig(call: &Call) -> Outcome {
    let fallback = call.arguments.len() - 2;
    let mut value = call.arguments[fallback + 1].clone();
    for index in 0..fallback {
        let key = call.text(index)?;
        let Value::Dict(dict) = &value else {
            return Err(format!("cannot look for `{key}` in {}", value.description()));
        };
        let Some(found) = dict.get(key) else { return Ok(call.arguments[fallback].clone()) };
        value = found;
    }
    Ok(value)
}

fn deep_copy(value: &Value) -> Value {
    match value {
        Value::List(items) => items.iter().map(deep_copy).collect(),
        Value::Dict(dict) => {
            Value::dict(dict.entries().iter().map(|(key, item)| (key.clone(), deep_copy(item))).collect())
        }
        other => other.clone(),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Winner {
    /// Unless its value is empty.
    Target,
    Source,
}

fn merge_all(call: &Call, winner: Winner) -> Outcome {
    let target = call.dict(0)?;
    entries_from(call, 1)?.iter().try_for_each(|source| merge(call, &target, source, winner, 0))?;
    Ok(Value::Dict(target))
}

fn merge(call: &Call, target: &Arc<Dict>, source: &Entries, winner: Winner, depth: usize) -> Result<(), String> {
    if depth > MAX_DEPTH {
        return Err("a dict contains itself".into());
    }
    for (key, new) in source {
        call.budget.spend(2 * STEP)?;
        let merged = match (target.get(key), new) {
            (Some(Value::Dict(mut old)), Value::Dict(new)) => {
                if old.fixed_weight.is_some() {
                    call.budget.spend(old.entries().len() * STEP)?;
                    old = Arc::new(Dict::new(Entries::clone(&old.entries())));
                }
                merge(call, &old, &new.entries(), winner, depth + 1)?;
                Value::Dict(old)
            }
            (old, _) if winner == Winner::Target && (new.is_nil() || old.as_ref().is_some_and(Value::is_true)) => {
                continue;
            }
            _ => new.clone(),
        };
        call.edits.apply(target, |entries| drop(entries.insert(key.clone(), merged)))?;
    }
    Ok(())
}
