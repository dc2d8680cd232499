//! Finds the `${NAME}` or `$<NAME>` at a position. It works on text, since a placeholder may be half written.

use std::ops::Range;

use super::places::line_around;

/// The start of a placeholder, up to the end of the variable's name.
pub struct Placeholder {
    /// Of the `$`.
    pub start: usize,
    /// It is empty if no name has been written yet.
    pub name: Range<usize>,
    /// `}` or `>`.
    pub closer: char,
}

impl Placeholder {
    pub fn at(text: &str, offset: usize) -> Option<Self> {
        let line = line_around(text, offset);
        let start =
            if text[offset..].starts_with('$') { offset } else { line.start + text[line.start..offset].rfind('$')? };
        let closer = match text.as_bytes().get(start + 1)? {
            b'{' => '}',
            b'<' => '>',
            _ => return None,
        };
        // Two dollar signs stand for one that starts nothing.
        let dollars_before = text[line.start..start].bytes().rev().take_while(|byte| *byte == b'$').count();
        let name_start = start + "${".len();
        let length =
            text[name_start..].bytes().take_while(|byte| byte.is_ascii_alphanumeric() || *byte == b'_').count();
        let name = name_start..name_start + length;
        (dollars_before % 2 == 0 && offset <= name.end).then_some(Self { start, name, closer })
    }
}
