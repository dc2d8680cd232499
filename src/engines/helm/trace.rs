//! Leads from a byte of a rendered document back to the template that printed it, and the values that it read.

use std::sync::Arc;

use crate::base::diag::Span;
use crate::engines::template::no_value::Gaps;
use crate::engines::template::{Origin, Recording};

#[derive(Clone, Default)]
pub enum Trace {
    /// The recorder was off.
    #[default]
    None,
    /// The text is that of a file, which starts here.
    File(Span),
    /// The text starts at this offset of what Helm keeps of the output.
    Output(Arc<Printed>, usize),
}

/// What one template printed.
pub struct Printed {
    recording: Recording,
    output: Vec<u8>,
    gaps: Gaps,
}

impl Trace {
    pub(super) fn of_output(recording: Recording, output: &[u8]) -> Self {
        Self::Output(Arc::new(Printed { recording, output: output.into(), gaps: Gaps::of(output) }), 0)
    }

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
            Self::Output(printed, offset) => printed.recording.origin(&printed.output, printed.gaps.original(offset)),
        }
    }
}
