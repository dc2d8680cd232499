//! Go prints a missing value as `<no value>`, and Helm takes that text out of each file and `tpl` result.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::memmem;

use super::marks::Marks;

pub(super) const TEXT: &[u8] = b"<no value>";

pub fn removed(text: &[u8]) -> Cow<'_, [u8]> {
    let is_there = memchr::memchr_iter(b'<', text).any(|at| text[at..].starts_with(TEXT));
    if is_there { text.replace(TEXT, "").into() } else { text.into() }
}

/// The marks of what `removed` gives, if `text` has these `marks`.
pub fn marks_after_removal(text: &[u8], marks: Marks) -> Marks {
    if marks.is_empty() {
        return marks;
    }
    let starts: Vec<_> = memmem::find_iter(text, TEXT).collect();
    marks.moved(|offset| match starts.partition_point(|start| *start < offset) {
        0 => offset,
        earlier => offset - (earlier - 1) * TEXT.len() - TEXT.len().min(offset - starts[earlier - 1]),
    })
}

/// Maps an offset in the result of `removed` back to an offset in the original text.
pub struct Gaps(Vec<usize>);

impl Gaps {
    pub fn of(text: &[u8]) -> Self {
        Self(memmem::find_iter(text, TEXT).enumerate().map(|(earlier, at)| at - earlier * TEXT.len()).collect())
    }

    pub fn original(&self, offset: usize) -> usize {
        offset + self.0.partition_point(|gap| *gap <= offset) * TEXT.len()
    }
}
