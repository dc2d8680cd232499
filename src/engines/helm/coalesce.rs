//! Fills a user's values with the defaults of a chart and its subcharts.

use super::dependencies::Member;
use crate::base::diag::{Diagnostic, Result, Span};
use crate::engines::template::{Budget, Entry, Map, Value};

const GLOBAL: &str = "global";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Nulls {
    /// A null removes the default for its key, and nulls in the defaults are removed too.
    Remove,
    /// A null stays, since a subchart has yet to remove its own default with it.
    Keep,
}

pub fn copy(map: &Map, budget: &Budget) -> Result<Map> {
    let copy = Value::from(map.clone()).deep_copy(budget).map_err(Diagnostic::general)?;
    Ok(copy.as_map().cloned().unwrap_or_default())
}

/// `given` is left as it is.
pub fn coalesced(chart: &Member, given: &Map, nulls: Nulls, budget: &Budget) -> Result<Map> {
    let values = copy(given, budget)?;
    fill_chart(chart, &values, nulls, budget).map(|()| values)
}

fn fill_chart(chart: &Member, values: &Map, nulls: Nulls, budget: &Budget) -> Result<()> {
    for default in copy(&chart.defaults, budget)?.entries().iter() {
        let is_subchart = || chart.subcharts.iter().any(|subchart| default.key == subchart.name.as_bytes());
        match (values.get(&default.key), &default.value) {
            (Some(Value::Nil(_)), _) if nulls == Nulls::Remove => values.remove(&default.key),
            (Some(Value::Map(given, _)), Value::Map(defaults, _)) => {
                let nulls = if is_subchart() { Nulls::Keep } else { nulls };
                drop_nulls(&default.value, nulls, budget)?;
                fill(&given, defaults, nulls, budget)?;
            }
            (Some(_), _) => {}
            (None, Value::Nil(_)) if nulls == Nulls::Remove => {}
            (None, value) => drop_nulls(value, nulls, budget).and_then(|()| put(values, default.clone(), budget))?,
        }
    }
    for subchart in &chart.subcharts {
        let own = match values.find(subchart.name.as_bytes(), Entry::clone) {
            Some(Entry { value: Value::Map(own, _), .. }) => own,
            Some(Entry { value, span, .. }) => return Err(not_a_map(&subchart.name, &value, span)),
            None => {
                let own = Map::default();
                put(values, Entry::new(subchart.name.as_bytes(), own.clone().into()), budget).map(|()| own)?
            }
        };
        pass_globals(values, &own, budget)?;
        fill_chart(subchart, &own, nulls, budget)?;
    }
    Ok(())
}

fn not_a_map(subchart: &str, value: &Value, span: Span) -> Diagnostic {
    let found = if value.is_nil() { "null" } else { value.description() };
    Diagnostic::error(span, format!("the values of the subchart `{subchart}` must be a map, not {found}"))
}

/// Aliases and imports multiply values, so even this work is charged to the budget.
fn pay(map: &Map, budget: &Budget) -> Result<()> {
    budget.visit_all(map.len()).map_err(Diagnostic::general)
}

fn put(map: &Map, entry: Entry, budget: &Budget) -> Result<()> {
    budget.spend(map.put(entry)).and_then(|()| budget.visit_all(1)).map_err(Diagnostic::general)
}

/// Gives `values` what it lacks of `defaults`, at every depth.
pub fn fill(values: &Map, defaults: &Map, nulls: Nulls, budget: &Budget) -> Result<()> {
    pay(defaults, budget)?;
    // The entries are copied first, because globals share maps, so `values` and `defaults` may be the same map.
    let defaults = defaults.entries().to_vec();
    for default in defaults {
        match (values.get(&default.key), &default.value) {
            (None, _) => put(values, default, budget)?,
            (Some(Value::Nil(_)), value) if nulls == Nulls::Remove && !value.is_nil() => values.remove(&default.key),
            (Some(Value::Map(given, _)), Value::Map(inner, _)) => fill(&given, inner, nulls, budget)?,
            _ => {}
        }
    }
    Ok(())
}

/// Nulls inside lists stay.
fn drop_nulls(value: &Value, nulls: Nulls, budget: &Budget) -> Result<()> {
    let (Value::Map(map, _), Nulls::Remove) = (value, nulls) else { return Ok(()) };
    pay(map, budget)?;
    map.retain(|entry| !entry.value.is_nil());
    map.entries().iter().try_for_each(|entry| drop_nulls(&entry.value, nulls, budget))
}

/// The parent's globals win, unless only one of the two is a map.
fn pass_globals(parent: &Map, child: &Map, budget: &Budget) -> Result<()> {
    let globals = |values: &Map| values.get(GLOBAL).map_or_else(|| Some(Map::default()), |own| own.as_map().cloned());
    let Some((inherited, own)) = globals(parent).zip(globals(child)) else { return Ok(()) };
    let inherited = inherited.entries().to_vec();
    for mut entry in inherited {
        let old = own.get(&entry.key);
        if old.as_ref().is_some_and(|old| old.as_map().is_some() != entry.value.as_map().is_some()) {
            continue;
        }
        if let Value::Map(map, _) = &mut entry.value {
            pay(map, budget)?;
            // Helm copies one level only, so what a subchart adds below that shows in its parent too.
            *map = map.shallow_copy();
            old.iter().filter_map(Value::as_map).try_for_each(|old| fill(map, old, Nulls::Keep, budget))?;
        }
        put(&own, entry, budget)?;
    }
    put(child, Entry::new(GLOBAL.as_bytes(), own.into()), budget)
}
