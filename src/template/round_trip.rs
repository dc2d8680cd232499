//! What `toJson` and then `fromJson` make of a value.

use super::budget::{BYTE, Budget, COLLECTION, ITEM, STEP};
use super::map::MapType;
use super::value::{ListType, Nil, Value};
use crate::limits;

/// Makes every number a float, and copies each map that somebody else holds. Returns false if it meets a value that only
/// the real trip can settle. What it has changed by then, that trip changes in the same way.
pub fn apply(value: &mut Value, budget: &Budget) -> Result<bool, String> {
    apply_at(value, 0, budget)
}

fn is_utf8(text: &[u8]) -> bool {
    text.is_ascii() || str::from_utf8(text).is_ok()
}

/// Whether it is a scalar that the trip leaves alone. Adds the work of finding out.
#[inline]
fn is_kept(value: &Value, work: &mut usize) -> bool {
    *work += STEP / 4;
    match value {
        Value::Text(text) => {
            *work += text.len() / 8;
            is_utf8(text)
        }
        Value::Float(number) => number.is_finite(),
        other => matches!(other, Value::Bool(_) | Value::Nil(Nil::Element)),
    }
}

fn apply_at(value: &mut Value, depth: usize, budget: &Budget) -> Result<bool, String> {
    if depth > limits::NESTING {
        return Ok(false);
    }
    let mut work = STEP;
    if matches!(value, Value::Nil(Nil::Untyped)) || value.is_nil_collection() {
        *value = Value::NULL;
    }
    let is_done = match value {
        Value::Int(number, _) => {
            *value = Value::Float(*number as f64);
            true
        }
        Value::List(items, kind) => {
            *kind = ListType::Any;
            items.iter().all(|item| is_kept(item, &mut work)) || {
                // Before the copy, since the copies of its items come next.
                let copy = if items.is_last_holder() { 0 } else { COLLECTION };
                budget.spend(copy + items.len() * size_of::<Value>() * BYTE)?;
                all(items.make_mut(), |item| apply_at(item, depth + 1, budget))?
            }
        }
        Value::Map(map, kind) => {
            *kind = MapType::Any;
            if !map.is_last_holder() {
                *map = map.copy_with(|value| budget.spend(ITEM).map(|()| value.clone()))?;
                work += COLLECTION;
            }
            all(map.known_entries_mut().iter_mut(), |entry| {
                work += entry.key.len() / 8;
                Ok(is_utf8(&entry.key)
                    && (is_kept(&entry.value, &mut work) || apply_at(&mut entry.value, depth + 1, budget)?))
            })?
        }
        _ => is_kept(value, &mut work),
    };
    budget.spend(work).map(|()| is_done)
}

fn all<T>(items: impl IntoIterator<Item = T>, test: impl FnMut(T) -> Result<bool, String>) -> Result<bool, String> {
    items.into_iter().map(test).find(|outcome| !matches!(outcome, Ok(true))).unwrap_or(Ok(true))
}
