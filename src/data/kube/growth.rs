//! The limit on how much a build may add to the contents of its files.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::base::diag::{Code, Diagnostic, Result};
use crate::base::limits;
use crate::data::yaml::{Node, Size};

/// Gives a field's new value, or `None` to leave it.
pub type Change<'a> = dyn FnMut(&Node) -> Result<Option<Node>> + 'a;

/// How much one build has grown, across threads. Every function that writes to a field takes this counter, so that no
/// transformer can multiply its settings by the number of objects unnoticed.
#[derive(Default)]
pub struct Growth {
    nodes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Growth {
    /// Counts `size` against the limit. Once this has failed, [`Self::check`] fails too.
    pub fn add(&self, size: Size) -> Result<()> {
        self.nodes.fetch_add(size.nodes, Ordering::Relaxed);
        self.bytes.fetch_add(size.bytes, Ordering::Relaxed);
        self.check()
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
