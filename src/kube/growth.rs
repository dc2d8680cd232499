//! The budget for all that a build adds to what its files hold.

use std::sync::atomic::{AtomicUsize, Ordering};

use super::field_spec::Change;
use crate::diag::{Diagnostic, Result, Span, bail};
use crate::limits;
use crate::yaml::{Node, Size};

const REFUSAL: &str = "what the build adds to its files grows past the limit of";

/// How much one build has grown, across threads. Every way of writing to a field asks for this, so that no transformer
/// can multiply its settings by the number of objects unnoticed.
#[derive(Default)]
pub struct Growth {
    nodes: AtomicUsize,
    bytes: AtomicUsize,
}

impl Growth {
    /// Once this has failed, [`Self::check`] fails too.
    pub fn add(&self, size: Size) -> Result<()> {
        self.nodes.fetch_add(size.nodes, Ordering::Relaxed);
        self.bytes.fetch_add(size.bytes, Ordering::Relaxed);
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        self.foresee(Size::default())
    }

    /// For a field that had the size `old`. What it loses is not given back.
    pub fn add_change(&self, old: Size, new: Size) -> Result<()> {
        let (nodes, bytes) = (new.nodes.saturating_sub(old.nodes), new.bytes.saturating_sub(old.bytes));
        self.add(Size { nodes, bytes, depth: 0 })
    }

    /// Runs `change`, and adds what it makes `field` grow by.
    pub fn change(&self, field: &Node, change: &mut Change) -> Result<Option<Node>> {
        let Some(new) = change(field)? else { return Ok(None) };
        self.add_change(field.size(), new.size()).map(|()| Some(new))
    }

    /// Refuses work before it is begun, if it is sure to add `size`.
    pub fn foresee(&self, size: Size) -> Result<()> {
        if self.nodes.load(Ordering::Relaxed).saturating_add(size.nodes) > limits::GROWTH_NODES {
            bail!(Span::NONE, "{REFUSAL} {} values", limits::GROWTH_NODES);
        }
        if self.bytes.load(Ordering::Relaxed).saturating_add(size.bytes) > limits::GROWTH_BYTES {
            bail!(Span::NONE, "{REFUSAL} {} MiB of text", limits::in_mib(limits::GROWTH_BYTES));
        }
        Ok(())
    }

    /// Which object crosses the limit depends on the threads, so the error must name none.
    pub fn without_object(mut error: Diagnostic) -> Diagnostic {
        if error.message.starts_with(REFUSAL) {
            error.object = None;
        }
        error
    }
}
