//! Functions on dicts.

use super::encoding::yaml_text;
use super::{Call, Function, Outcome, at_least, exactly};
use crate::engines::template::budget::{self, Budget, COLLECTION, ITEM, STEP};
use crate::engines::template::map::{Entry, Map, MapType};
use crate::engines::template::value::{ListType, Value};

pub const FUNCTIONS: &[Function] = &[
    at_least(0, "dict", |call| {
        call.spend((2 + call.arguments.len()) * ITEM)?;
        let mut entries = Vec::with_capacity(call.arguments.len().div_ceil(2));
        for (index, pair) in call.arguments.chunks(2).enumerate() {
            let value = pair.get(1).cloned().unwrap_or_else(|| "".into());
            entries.push(call.entry(2 * index, call.printed(2 * index)?, value));
        }
        Ok(Map::from(entries).into())
    }),
    exactly(2, "get", |call| Ok(call.context.read(&*call.dict(0)?, call.text(1)?).unwrap_or_else(|| "".into()))),
    exactly(2, "hasKey", |call| Ok(call.context.read(&*call.dict(0)?, call.text(1)?).is_some().into())),
    at_least(3, "dig", dig),
    // Helm gives keys and values in random order. Sorted order is one of the possible orders.
    at_least(0, "keys", |call| {
        let mut keys = Vec::new();
        for dict in dicts_from(call, 0)? {
            keys.extend(call.entries(&dict)?.iter().map(Entry::key_value));
        }
        Ok(Value::list_of(ListType::Strings, keys))
    }),
    exactly(1, "values", |call| Ok(call.entries(&*call.dict(0)?)?.iter().map(|entry| entry.value.clone()).collect())),
    at_least(1, "pluck", |call| {
        let key = call.text(0)?;
        Ok(dicts_from(call, 1)?.iter().filter_map(|dict| call.context.read(dict, key)).collect())
    }),
    at_least(1, "pick", |call| {
        let dict = call.dict(0)?;
        call.spend((2 + call.arguments.len()) * ITEM)?;
        Ok(named_keys(call)?.iter().filter_map(|key| dict.find(key, Entry::clone)).collect::<Map>().into())
    }),
    at_least(1, "omit", |call| {
        let (dict, unwanted) = (call.dict(0)?, named_keys(call)?);
        call.spend(2 * ITEM + dict.len() * unwanted.len() * 4)?;
        let entries = call.entries(&dict)?;
        Ok(entries.iter().filter(|entry| !unwanted.contains(&&*entry.key)).cloned().collect::<Map>().into())
    }),
    exactly(1, "deepCopy mustDeepCopy", |call| match &call.arguments[0] {
        Value::Nil(_) if call.is_helm() => Err(call.wrong_type(0, "set")),
        value => value.deep_copy(call.budget()),
    }),
    exactly(3, "set", |call| {
        let dict = call.dict(0)?;
        if call.is_helm() && (call.arguments[0].is_nil() || call.arguments[0].is_nil_collection()) {
            return Err("the dict does not exist; `default dict` makes one".into());
        }
        call.put(&dict, call.entry(1, call.text(1)?.clone(), call.arguments[2].clone()))?;
        Ok(dict.into_owned().into())
    }),
    exactly(2, "unset", |call| {
        let dict = call.dict(0)?;
        call.spend(dict.len())?;
        dict.remove(call.text(1)?);
        Ok(changed(call, dict.into_owned()))
    }),
    at_least(1, "merge mustMerge", |call| merge_all(call, Winner::Target)),
    at_least(1, "mergeOverwrite mustMergeOverwrite", |call| merge_all(call, Winner::Source)),
];

/// The methods of Helm's `Values` type.
pub fn method_of_values(values: &Map, name: &str, call: &Call) -> Option<Outcome> {
    let at_path = || call.takes(1).and_then(|()| Ok(values.at(call.string(0)?.split('.'))));
    Some(match name {
        "AsMap" => call.takes(0).map(|()| values.clone().into()),
        "YAML" => call.takes(0).and_then(|()| Ok((yaml_text(call, &values.clone().into())? + "\n").into())),
        "Table" => at_path().and_then(|found| match found {
            Some(Value::Map(table, _)) => Ok(Value::Map(table, MapType::Values)),
            _ => Err("the path does not lead to a dict".into()),
        }),
        "PathValue" => at_path().and_then(|found| {
            found.filter(|value| value.as_map().is_none()).ok_or("the path leads to a dict, or to nothing".into())
        }),
        _ => return None,
    })
}

/// A nil dict stays nil unless something was put into it.
fn changed(call: &Call, dict: Map) -> Value {
    let was_nil = call.arguments[0].is_nil() || call.arguments[0].is_nil_collection();
    let kind = if was_nil && dict.is_empty() && call.is_helm() { MapType::Nil } else { MapType::Any };
    Value::Map(dict, kind)
}

fn dicts_from(call: &Call, first: usize) -> Result<Vec<Map>, String> {
    (first..call.arguments.len()).map(|index| Ok(call.dict(index)?.into_owned())).collect()
}

fn named_keys<'a>(call: &Call<'a, '_>) -> Result<Vec<&'a [u8]>, String> {
    (1..call.arguments.len()).map(|index| Ok(&**call.text(index)?)).collect()
}

fn dig(call: &Call) -> Outcome {
    let fallback = call.arguments.len() - 2;
    let keys = (0..fallback).map(|index| call.text(index)).collect::<Result<Vec<_>, _>>()?;
    let mut value = call.arguments[fallback + 1].clone();
    for (index, key) in keys.into_iter().enumerate() {
        let found = match &value {
            Value::Map(dict, kind) if matches!(kind, MapType::Any | MapType::Nil) || !call.is_helm() => {
                call.context.read(dict, key)
            }
            other => return Err(format!("cannot look for key {} in {}", index + 1, other.description())),
        };
        let Some(found) = found else { return Ok(call.arguments[fallback].clone()) };
        value = found;
    }
    Ok(value)
}

impl Value {
    /// A copy that shares no map.
    pub fn deep_copy(&self, budget: &Budget) -> Outcome {
        self.copy_at(0, budget)
    }

    fn copy_at(&self, depth: usize, budget: &Budget) -> Outcome {
        budget::nests(depth)?;
        let copy = |value: &Self| value.copy_at(depth + 1, budget);
        Ok(match self {
            Self::List(items, kind) if items.iter().any(Self::is_collection) => {
                budget.spend(COLLECTION + items.len() * ITEM)?;
                let mut copies = Vec::with_capacity(items.len());
                items.iter().try_for_each(|item| copy(item).map(|item| copies.push(item)))?;
                Self::list_of(*kind, copies)
            }
            Self::List(items, _) => budget.spend(items.len()).map(|()| self.clone())?,
            Self::Map(map, kind) => {
                budget.spend(COLLECTION)?;
                budget.copy_entries(map.len())?;
                Self::Map(map.copy_with(copy)?, *kind)
            }
            other => other.clone(),
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Winner {
    /// The target wins, unless its value is empty.
    Target,
    Source,
}

fn merge_all(call: &Call, winner: Winner) -> Outcome {
    let target = call.dict(0)?.into_owned();
    dicts_from(call, 1)?.iter().try_for_each(|source| merge(call, &target, source, winner, 0))?;
    Ok(changed(call, target))
}

/// The target takes the source's own maps, not copies, so a later merge changes the source too.
fn merge(call: &Call, target: &Map, source: &Map, winner: Winner, depth: usize) -> Result<(), String> {
    call.budget().visit(depth)?;
    let entries = call.entries(source)?.to_vec();
    for new in entries {
        call.spend(4 * STEP + new.key.len())?;
        let old = target.get(&new.key);
        if let (Some(Value::Map(old, kind)), Value::Map(inner, _)) = (&old, &new.value)
            && !matches!(kind, MapType::Nil | MapType::NilStrings)
        {
            merge(call, old, inner, winner, depth + 1)?;
            if !old.is_empty() {
                continue;
            }
        }
        if winner == Winner::Source || !new.value.is_nil() && !old.as_ref().is_some_and(Value::is_true) {
            call.put(target, new)?;
        }
    }
    Ok(())
}
