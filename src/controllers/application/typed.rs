//! What becomes of an Application on its way through Argo CD's Go structs, whose `omitempty` drops blank fields.

use crate::data::yaml::{Entry, Node, Value};

/// Maps whose keys are the user's, so that a blank value in one stays.
const FREE_MAPS: [&str; 6] = ["labels", "annotations", "commonLabels", "commonAnnotations", "options", "map"];
/// Pointers, and fields without `omitempty`. Both stay when they are blank.
const KEPT_WHEN_BLANK: [&str; 19] = [
    "allowEmpty",
    "automated",
    "backoff",
    "count",
    "destination",
    "enabled",
    "factor",
    "managedNamespaceMetadata",
    "plugin",
    "prune",
    "repoURL",
    "retry",
    "revisionHistoryLimit",
    "selfHeal",
    "source",
    "spec",
    "string",
    "target",
    "valuesObject",
];
/// Lists whose items always have a `name` and a `value`.
const LISTS_OF_PAIRS: [&str; 4] = ["info", "env", "extVars", "tlas"];

/// Go's zero value, or an empty list or map.
fn is_blank(node: &Node) -> bool {
    match node.as_scalar().and_then(|scalar| scalar.value()) {
        Some(Value::Bool(is_set)) => !is_set,
        Some(Value::Int(number)) => number == 0,
        _ => node.is_empty() || node.as_str() == Some(""),
    }
}

/// `node` is an Application or a part of one. A block of options that sets nothing goes too, as in `NormalizeSource`,
/// and so does not choose a tool.
pub fn without_blanks(node: &Node) -> Node {
    if node.as_list().is_some() {
        return Node::list(node.items().iter().map(without_blanks), node.span);
    }
    if node.as_map().is_none() {
        return node.clone();
    }
    let mut entries = Vec::new();
    for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
        let key = entry.key.as_str();
        let is_untouched = FREE_MAPS.contains(&key) || LISTS_OF_PAIRS.contains(&key) || key == "valuesObject";
        let value = if is_untouched { entry.value.clone() } else { without_blanks(&entry.value) };
        if !is_blank(&value) || KEPT_WHEN_BLANK.contains(&key) {
            entries.push(Entry { value, ..entry.clone() });
        }
    }
    Node::map(entries, node.span)
}

/// A JSON merge patch: maps merge, a null removes its key, and anything else replaces.
pub fn merge_patch(target: &mut Node, patch: &Node) {
    if patch.as_map().is_none() {
        *target = patch.clone();
        return;
    }
    let map = target.ensure_map(&[]);
    for entry in patch.entries() {
        if entry.value.is_null() {
            map.remove(&entry.key);
        } else if let Some(old) = map.get_mut(&entry.key) {
            merge_patch(old, &entry.value);
        } else {
            let mut value = Node::null(entry.value.span);
            merge_patch(&mut value, &entry.value);
            map.push(Entry { value, ..entry.clone() });
        }
    }
}

/// Maps merge, and anything else of `over` replaces, a null too.
pub fn merge_over(base: &mut Node, over: &Node) {
    let Some(map) = base.as_map_mut().filter(|_| over.as_map().is_some()) else {
        *base = over.clone();
        return;
    };
    for entry in over.entries() {
        match map.get_mut(&entry.key) {
            Some(old) => merge_over(old, &entry.value),
            None => map.push(entry.clone()),
        }
    }
}
