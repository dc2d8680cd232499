//! Merging of units files, and of templates under a unit.

use foldhash::HashMap;

use crate::data::yaml::{Data, Node};

/// The lists of a `kustomization_spec` that grow from template to unit.
const APPENDED: [&str; 4] = ["patches", "components", "_patches", "_components"];

/// What is being merged, which decides whether a list is replaced.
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
        let existing = &mut map.items_mut()[at];
        match (&mut existing.value.data, entry.value.as_list()) {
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
                existing.key_span = entry.key_span;
                let is_spec = level == Level::Unit && entry.key == "kustomization_spec";
                merge(&mut existing.value, &entry.value, if is_spec { Level::Spec } else { Level::Values });
            }
        }
    }
    let mut is_removed = is_removed.into_iter();
    map.vec_mut().retain(|_| !is_removed.next().unwrap_or(false));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::json::to_json;
    use crate::data::yaml::testing::node;

    #[track_caller]
    fn assert_merges(base: &str, over: &str, level: Level, expected: &str) {
        let mut merged = node(base);
        merge(&mut merged, &node(over), level);
        assert_eq!(to_json(&merged), to_json(&node(expected)));
    }

    #[test]
    fn maps_merge_null_removes_and_the_rest_replaces() {
        let (base, over) = ("{a: {x: 1, z: 2}, b: [1], c: 1}", "{a: {z: 3}, b: [2], c: null, d: 4}");
        assert_merges(base, over, Level::Values, "{a: {x: 1, z: 3}, b: [2], d: 4}");
    }

    #[test]
    fn a_bare_key_empties_a_value_and_removes_a_map() {
        assert_merges("{a: 1, b: {x: 1}}", "a:\nb:\n", Level::Values, "a:");
    }

    #[test]
    fn only_the_patches_and_components_of_a_units_spec_grow() {
        let unit = |items: &str, patches: &str| {
            format!("{{patches: {items}, kustomization_spec: {{images: {items}, _patches: {patches}}}}}")
        };
        assert_merges(&unit("[1]", "[1]"), &unit("[2]", "[2]"), Level::Unit, &unit("[2]", "[1, 2]"));
        assert_merges(&unit("[1]", "[1]"), &unit("[2]", "[2]"), Level::Values, &unit("[2]", "[2]"));
    }
}
