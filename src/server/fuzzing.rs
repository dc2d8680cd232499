//! What a fuzz target checks of the protocol.

use lsp_types::Position;

use super::positions::Lines;
use super::transport::{Incoming, read_message};

/// Any stream is read to its end, and a position in any text leads back to its offset.
pub fn assert_reads(text: &str) {
    let mut stream = text.as_bytes();
    while !matches!(read_message(&mut stream).unwrap(), Incoming::End) {}

    let lines = Lines::new(text);
    for offset in (0..=text.len()).step_by(text.len() / 16 + 1) {
        let is_inside_line_break =
            text.as_bytes()[..offset].ends_with(b"\r") && text.as_bytes()[offset..].starts_with(b"\n");
        let found = lines.offset(lines.position(offset));
        assert!(found == offset || is_inside_line_break || !text.is_char_boundary(offset));
        assert!(text.is_char_boundary(lines.offset(Position::new(offset as u32 % 4, offset as u32 / 4))));
    }
}
