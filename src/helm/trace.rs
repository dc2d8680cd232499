//! Leads from a byte of a rendered document back to the template that printed it, and the values that it read.

use std::sync::Arc;

use crate::diag::Span;
use crate::template::{Origin, Recording, no_value};

#[derive(Clone, Default)]
pub enum Trace {
    /// The recorder was off.
    #[default]
    None,
    /// The text is that of a file, which starts here.
    File(Span),
    /// The text starts at this offset of what Helm keeps of the output.
    Output(Arc<(Recording, Vec<u8>)>, usize),
}

impl Trace {
    /// The trace of the text from `offset` on.
    pub(super) fn from(&self, offset: usize) -> Self {
        match self {
            Self::None => Self::None,
            Self::File(start) => Self::File(start.plus(offset)),
            Self::Output(output, start) => Self::Output(output.clone(), start + offset),
        }
    }

    pub fn origin(&self, offset: usize) -> Origin {
        match self.from(offset) {
            Self::None => Origin::default(),
            Self::File(span) => Origin { chain: vec![span], reads: Vec::new(), is_verbatim: true },
            Self::Output(recorded, offset) => {
                let (recording, output) = &*recorded;
                recording.origin(output, no_value::original_offset(output, offset))
            }
        }
    }
}
