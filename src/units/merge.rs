//! Merging of units files, and of templates under a unit.

use foldhash::HashMap;

use crate::yaml::{Data, Node};

/// The lists of a `kustomization_spec` that grow from template to unit.
const APPENDED: [&str; 4] = ["patches", "components", "_patches", "_components"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Level {
    /// Like Helm values: every list is replaced.
    Values,
    Unit,
    Spec,
}

/// Maps merge, `null` removes a key, and anything else replaces.
pub fn merge(base: &mut Node, over: &Node, level: Level) {
    let (Data::Map(map), Data::Map(over_map)) = (&mut base.data, &over.data) else { return *base = over.clone() };
    let places: HashMap<_, _> = map.iter().enumerate().map(|(at, entry)| (entry.key.clone(), at)).collect();
    let mut is_removed = vec![false; map.len()];
    for entry in over_map.iter() {
        let Some(&at) = places.get(&entry.key) else {
            map.vec_mut().push(entry.clone());
            continue;
        };
        let own = &mut map.items_mut()[at];
        match (&mut own.value.data, entry.value.as_list()) {
            // A bare `KEY:` over a single value is an empty value, not a removal.
            (data, _)
                if entry.value.is_null() && !(entry.value.text().is_empty() && matches!(data, Data::Scalar(_))) =>
            {
                is_removed[at] = true
            }
            (Data::List(list), Some(more)) if level == Level::Spec && APPENDED.contains(&entry.key.as_str()) => {
                list.vec_mut().extend(more.iter().cloned());
            }
            _ => {
                own.key_span = entry.key_span;
                let is_spec = level == Level::Unit && entry.key == "kustomization_spec";
                merge(&mut own.value, &entry.value, if is_spec { Level::Spec } else { Level::Values });
            }
        }
    }
    let mut is_removed = is_removed.into_iter();
    map.vec_mut().retain(|_| !is_removed.next().unwrap_or(false));
}
