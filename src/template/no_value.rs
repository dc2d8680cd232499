//! Go prints a missing value as `<no value>`, and Helm takes that text out of each file and `tpl` result.

use std::borrow::Cow;

use bstr::ByteSlice;
use memchr::memmem;

pub(super) const TEXT: &[u8] = b"<no value>";

pub fn removed(text: &[u8]) -> Cow<'_, [u8]> {
    let is_there = memchr::memchr_iter(b'<', text).any(|at| text[at..].starts_with(TEXT));
    if is_there { text.replace(TEXT, "").into() } else { text.into() }
}

/// The byte of `text` that is at `offset` once it is removed.
pub fn original_offset(text: &[u8], offset: usize) -> usize {
    let mut moved = offset;
    for at in memmem::find_iter(text, TEXT) {
        if at > moved {
            break;
        }
        moved += TEXT.len();
    }
    moved
}
