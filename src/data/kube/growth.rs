//! The limit on how much a build may add to the contents of its files.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::diag::{Code, Diagnostic, Result};
use crate::base::limits;
use crate::data::yaml::{Node, Size};

const NODE_WORK: usize = 150;
const BYTE_WORK: usize = 2;

/// Gives a field's new value, or `None` to leave it.
pub type Change<'a> = dyn FnMut(&Node) -> Result<Option<Node>> + 'a;

/// How much one build has grown, across threads. Every function that writes to a field takes this counter, so that no
/// transformer can multiply its settings by the number of objects unnoticed.
#[derive(Default)]
pub struct Growth {
    nodes: AtomicUsize,
    bytes: AtomicUsize,
    /// The counter of the whole build, if this one counts only a part of it.
    whole: Option<Arc<Growth>>,
}

impl Growth {
    /// What a build counts for in the budget of its run, if it passes the limit.
    pub const MOST_WORK: usize = limits::GROWTH_NODES * NODE_WORK;

    pub fn part_of(whole: &Arc<Self>) -> Self {
        Self { whole: Some(whole.clone()), ..Self::default() }
    }

    /// Counts `size` against the limit. Once this has failed, [`Self::check`] fails too.
    pub fn add(&self, size: Size) -> Result<()> {
        self.nodes.fetch_add(size.nodes, Ordering::Relaxed);
        self.bytes.fetch_add(size.bytes, Ordering::Relaxed);
        self.whole.as_ref().map_or_else(|| self.check(), |whole| whole.add(size))
    }

    /// What the growth counts for in the budget of a run.
    pub fn work(&self) -> usize {
        let (nodes, bytes) = (self.nodes.load(Ordering::Relaxed), self.bytes.load(Ordering::Relaxed));
        nodes.saturating_mul(NODE_WORK).saturating_add(bytes.saturating_mul(BYTE_WORK))
    }

    pub fn check(&self) -> Result<()> {
        self.foresee(Size::default())
    }

    /// Counts the growth of a field from the size `old` to `new`. A field that shrinks does not lower the total.
    pub fn add_change(&self, old: Size, new: Size) -> Result<()> {
        let (nodes, bytes) = (new.nodes.saturating_sub(old.nodes), new.bytes.saturating_sub(old.bytes));
        self.add(Size { nodes, bytes, depth: 0 })
    }

    /// Runs `change`, and counts how much it makes `field` grow.
    pub fn change(&self, field: &Node, change: &mut Change) -> Result<Option<Node>> {
        let Some(new) = change(field)? else { return Ok(None) };
        self.add_change(field.size(), new.size()).map(|()| Some(new))
    }

    /// Fails if adding `size` would pass the limit, but counts nothing. This refuses such work before it begins.
    pub fn foresee(&self, size: Size) -> Result<()> {
        if let Some(whole) = &self.whole {
            return whole.foresee(size);
        }
        if self.nodes.load(Ordering::Relaxed).saturating_add(size.nodes) > limits::GROWTH_NODES {
            return Err(past_limit(format!("{} values", limits::GROWTH_NODES)));
        }
        if self.bytes.load(Ordering::Relaxed).saturating_add(size.bytes) > limits::GROWTH_BYTES {
            return Err(past_limit(format!("{} MiB of text", limits::in_mib(limits::GROWTH_BYTES))));
        }
        Ok(())
    }

    /// Removes the object's name from an error about the limit, since thread timing decides which object crosses it.
    pub fn without_object(mut error: Diagnostic) -> Diagnostic {
        if error.code == Code::GrowthLimit {
            error.object = None;
        }
        error
    }
}

fn past_limit(limit: String) -> Diagnostic {
    let message = format!("what the build adds to its files grows past the limit of {limit}");
    Diagnostic::general(message).with_code(Code::GrowthLimit)
}
