//! Turns the bytes of a file, as editors save them, into text that spans can point into.

use std::io;
use std::path::Path;
use std::sync::Arc;

use crate::diag::{Diagnostic, Files, Result, Span};

#[derive(Clone)]
pub struct SourceText {
    pub text: Arc<String>,
    pub start: Span,
}

impl SourceText {
    /// Accepts UTF-8, and UTF-16 with a byte order mark. The mark is dropped.
    pub fn decode(files: &Files, path: &Path, mut bytes: Vec<u8>) -> Result<Self> {
        let decoded = match bytes.as_slice() {
            [0xFF, 0xFE, rest @ ..] => from_utf16(rest, u16::from_le_bytes),
            [0xFE, 0xFF, rest @ ..] => from_utf16(rest, u16::from_be_bytes),
            [0, 1..=255, ..] | [1..=255, 0, ..] => Err(String::new()),
            other => {
                bytes.drain(..if other.starts_with("\u{FEFF}".as_bytes()) { 3 } else { 0 });
                String::from_utf8(bytes).map_err(|error| {
                    String::from_utf8_lossy(&error.as_bytes()[..error.utf8_error().valid_up_to()]).into_owned()
                })
            }
        };
        match decoded {
            Ok(text) => Ok(Self::new(files, path, text)),
            Err(valid_part) => {
                let valid = Self::new(files, path, valid_part);
                // The rest of the file is unread, and may be what says that this is a Secret.
                files.mark_secret(valid.start);
                let message = "the file is neither UTF-8 nor UTF-16 with a byte order mark";
                Err(Diagnostic::error(valid.start.plus(valid.text.len()), message).with_help("save it as UTF-8"))
            }
        }
    }

    pub fn new(files: &Files, path: &Path, text: String) -> Self {
        let text = Arc::new(text);
        Self { start: files.add(path, text.clone()), text }
    }
}

/// On failure, gives the text before the fault.
fn from_utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> Result<String, String> {
    let (pairs, odd) = bytes.as_chunks();
    let mut text = String::with_capacity(pairs.len());
    for decoded in char::decode_utf16(pairs.iter().map(|pair| unit(*pair))) {
        match decoded {
            Ok(c) if c != '\0' => text.push(c),
            _ => return Err(text),
        }
    }
    if odd.is_empty() { Ok(text) } else { Err(text) }
}

/// An I/O error without its number.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "it does not exist".into(),
        io::ErrorKind::PermissionDenied => "permission denied".into(),
        _ => error.to_string(),
    }
}
