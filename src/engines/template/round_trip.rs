//! What `toJson` and then `fromJson` make of a value.

use super::budget::{BYTE, Budget, COLLECTION, STEP};
use super::map::MapType;
use super::value::{ListType, Nil, Value};
use crate::base::limits;

/// Makes every number a float, and copies each map that somebody else holds. Returns false if it meets a value for which
/// the JSON text has to be made after all. `value` may be partly converted by then, which does not change that text.
pub fn apply(value: &mut Value, budget: &Budget) -> Result<bool, String> {
    apply_at(value, 0, budget)
}

fn is_utf8(text: &[u8]) -> bool {
    text.is_ascii() || str::from_utf8(text).is_ok()
}

/// Whether `value` is a scalar that JSON gives back unchanged. Adds the cost of the test to `work`.
#[inline]
fn is_kept(value: &Value, work: &mut usize) -> bool {
    *work += STEP / 4;
    match value.plain() {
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
                // The budget is charged before the copy, since the copies of the list's items come next.
                let copy = if items.is_last_holder() { 0 } else { COLLECTION };
                budget.spend(copy + items.len() * size_of::<Value>() * BYTE)?;
                all(items.make_mut(), |item| apply_at(item, depth + 1, budget))?
            }
        }
        Value::Map(map, kind) => {
            *kind = MapType::Any;
            if !map.is_last_holder() {
                budget.copy_entries(map.len())?;
                *map = map.copy_with(|value| Ok::<_, String>(value.clone()))?;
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
