//! The size of a tree, against the limits.

use crate::base::diag::{Diagnostic, Result, Span};
use crate::base::limits;

/// What a tree would cost if nothing in it were shared.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    pub nodes: usize,
    pub bytes: usize,
    pub depth: usize,
}

impl Size {
    /// This size after a subtree is placed `depth` levels down.
    pub fn with(self, subtree: Size, depth: usize) -> Self {
        let depth = self.depth.max(depth + subtree.depth);
        Self { nodes: self.nodes + subtree.nodes, bytes: self.bytes + subtree.bytes, depth }
    }

    /// The size of `count` copies side by side.
    pub fn times(self, count: usize) -> Self {
        Self { nodes: self.nodes.saturating_mul(count), bytes: self.bytes.saturating_mul(count), ..self }
    }

    #[inline]
    pub fn check(self, span: Span) -> Result<()> {
        let is_within =
            self.nodes <= limits::NODES && self.bytes <= limits::EXPANDED_BYTES && self.depth <= limits::NESTING;
        if is_within { Ok(()) } else { Err(self.refusal(span)) }
    }

    #[cold]
    fn refusal(self, span: Span) -> Diagnostic {
        let limit = match self {
            _ if self.depth > limits::NESTING => format!("{} levels of nesting", limits::NESTING),
            _ if self.nodes > limits::NODES => format!("{} values", limits::NODES),
            _ => format!("{} MiB of text", limits::in_mib(limits::EXPANDED_BYTES)),
        };
        Diagnostic::error(span, format!("the YAML grows past the limit of {limit}"))
    }
}
