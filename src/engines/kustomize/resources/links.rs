//! When kustomize adds a label or annotation to several places of one object (`filtersutil.SetEntry`), it puts the
//! *same* node in each. Overwriting one later, say `metadata.labels.app` from an overlay, changes the
//! selector and the pod template too. Linked scalars stand for that shared node.

use foldhash::HashMap;

use crate::data::yaml::{Link, Node};

/// Gives every linked scalar the value of the one in its group that was overwritten last.
pub fn propagate(root: &mut Node) {
    if !has_rewritten(root) {
        return;
    }
    let mut rewritten = HashMap::default();
    collect(root, &mut rewritten);
    root.for_each_mut(&mut |node| {
        let group = link_of(node).group();
        if let Some(winner) = rewritten.get(&group) {
            *node = winner.clone();
            node.as_scalar_mut().into_iter().for_each(|scalar| scalar.link = group);
        }
    });
}

fn link_of(node: &Node) -> Link {
    node.as_scalar().map(|scalar| scalar.link).unwrap_or_default()
}

fn has_rewritten(node: &Node) -> bool {
    link_of(node).is_rewritten() || node.children().any(has_rewritten)
}

/// Collects the overwritten scalar of each link. Maps are visited in key order, as a strategic merge writes them.
fn collect(node: &Node, found: &mut HashMap<Link, Node>) {
    if link_of(node).is_rewritten() {
        found.insert(link_of(node).group(), node.clone());
    }
    let mut entries: Vec<_> = node.entries().iter().collect();
    entries.sort_by_key(|entry| &entry.key);
    entries.into_iter().map(|entry| &entry.value).chain(node.items()).for_each(|child| collect(child, found));
}
