//! Go prints a missing value as `<no value>`, and Helm takes that text out of each file and `tpl` result.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::memmem;

pub(super) const TEXT: &[u8] = b"<no value>";

pub fn removed(text: &[u8]) -> Cow<'_, [u8]> {
    let is_there = memchr::memchr_iter(b'<', text).any(|at| text[at..].starts_with(TEXT));
    if is_there { text.replace(TEXT, "").into() } else { text.into() }
}

/// Leads from an offset in what `removed` gives back to one in the text that it was given.
pub struct Gaps(Vec<usize>);

impl Gaps {
    pub fn of(text: &[u8]) -> Self {
        Self(memmem::find_iter(text, TEXT).enumerate().map(|(earlier, at)| at - earlier * TEXT.len()).collect())
    }

    pub fn original(&self, offset: usize) -> usize {
        offset + self.0.partition_point(|gap| *gap <= offset) * TEXT.len()
    }
}
