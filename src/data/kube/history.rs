//! What each step of a build made of an object.

use std::sync::Arc;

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
