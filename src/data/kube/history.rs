//! What each step of a build made of an object.

use std::sync::Arc;

use super::dotted_path::{self, PathPattern};
use crate::base::diag::Span;
use crate::data::yaml::{Delta, Node};

/// One thing that a build does, and where it was asked for.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    /// The step's name as a user knows it, such as `patch`, `namePrefix` or `substitution`.
    pub name: &'static str,
    pub span: Span,
}

/// An object as a step left it.
#[derive(Clone, Debug)]
pub struct Revision {
    pub step: Step,
    pub node: Node,
}

/// The revisions of one object. Only the last revision is stored whole, because otherwise each of many patches would
/// keep a copy of the maps that it changes.
#[derive(Clone, Debug, Default)]
pub struct History(Option<Arc<Revisions>>);

#[derive(Clone, Debug)]
struct Revisions {
    last: Revision,
    /// The earlier steps, oldest first. Each has the delta that makes its tree from the tree of the next revision.
    earlier: Vec<(Step, Option<Delta>)>,
}

impl History {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Notes `step`, if it changed anything.
    pub fn record(&mut self, step: Step, node: &Node) {
        if self.0.as_ref().is_none_or(|revisions| revisions.last.node != *node) {
            self.push(Revision { step, node: node.clone() });
        }
    }

    /// Whether `node` is sure to have `field` as the last revision has it. If only that field is of interest, the step
    /// need not be recorded, and a run of patches on other fields then copies no map.
    pub fn has_same(&self, field: &PathPattern, node: &Node) -> bool {
        self.0.as_ref().is_some_and(|revisions| is_same_at(&field.0, &revisions.last.node, node))
    }

    pub fn push(&mut self, revision: Revision) {
        let Some(revisions) = &mut self.0 else {
            return self.0 = Some(Arc::new(Revisions { last: revision, earlier: Vec::new() }));
        };
        let Revisions { last, earlier } = Arc::make_mut(revisions);
        earlier.push((last.step, Delta::between(&revision.node, &last.node)));
        *last = revision;
    }

    /// Makes `node` the result of the last step.
    pub fn amend(&mut self, node: &Node) {
        let Some(Revisions { last, earlier }) = self.0.as_mut().map(Arc::make_mut) else { return };
        if let Some((_, delta)) = earlier.last_mut() {
            *delta = Delta::between(node, &apply(delta, &last.node));
        }
        last.node = node.clone();
    }

    /// Oldest first.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.0.iter().flat_map(|all| all.earlier.iter().map(|(step, _)| *step).chain([all.last.step]))
    }

    /// The revisions, newest first, each with its index in [`Self::steps`].
    pub fn newest_first(&self) -> impl Iterator<Item = (usize, Revision)> {
        self.0.iter().flat_map(|all| {
            std::iter::successors(Some((all.earlier.len(), all.last.clone())), |(at, next)| {
                let (step, delta) = all.earlier[..*at].last()?;
                Some((at - 1, Revision { step: *step, node: apply(delta, &next.node) }))
            })
        })
    }
}

fn apply(delta: &Option<Delta>, node: &Node) -> Node {
    delta.as_ref().map_or_else(|| node.clone(), |delta| delta.apply(node))
}

/// Follows `path` only through maps and plainly spelt keys, and compares all that lies below any other step. An item of
/// a list may have moved, and a user may name a key by its placeholder or its mask.
fn is_same_at(path: &[dotted_path::Step], old: &Node, new: &Node) -> bool {
    let is_all_same = || Delta::between(new, old).is_none();
    let (Some(old_map), Some(new_map), [_, ..]) = (old.as_map(), new.as_map(), path) else { return is_all_same() };
    let (mut key, mut is_found) = (String::new(), false);
    // A key with dots in it may have been written as several steps.
    for (at, step) in path.iter().enumerate() {
        match step {
            dotted_path::Step::Name(name) if name.contains(['$', '*']) => return is_all_same(),
            dotted_path::Step::Name(name) => key.extend([if at == 0 { "" } else { "." }, name]),
            _ if at == 0 => return is_all_same(),
            _ => break,
        }
        match (old_map.get(&key), new_map.get(&key)) {
            (None, None) => {}
            (Some(old), Some(new)) if is_same_at(&path[at + 1..], old, new) => is_found = true,
            _ => return false,
        }
    }
    // Substitution may yet turn another key into the one that is sought.
    is_found || !old_map.keys().chain(new_map.keys()).any(|key| key.as_bytes().contains(&b'$')) || is_all_same()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::yaml::testing::node;

    #[test]
    fn a_step_is_passed_over_only_if_it_cannot_have_touched_the_field() {
        for (path, old, new, expected) in [
            ("a.b", "a: {b: 1}", "a: {b: 1, c: 2}", true),
            ("a.z", "a: {b: 1}", "a: {b: 1, c: 2}", true),
            ("a.b", "a: {b: 1}", "a: {b: 2}", false),
            ("a.c", "a: {b: 1}", "a: {b: 1, c: 2}", false),
            ("a", "a: {b: 1}", "a: {b: 1, c: 2}", false),
            ("a.b.c", "a: {b.c: 1}", "a: {b.c: 2}", false),
            ("a.b", "a: {$<K>: 1}", "a: {$<K>: 2}", false),
            ("a.***", "a: {b: 1}", "a: {b: 2}", false),
            ("a[0]", "a: [x]", "a: [x, y]", false),
        ] {
            assert_eq!(is_same_at(&PathPattern::parse(path).unwrap().0, &node(old), &node(new)), expected, "{path}");
        }
    }
}
