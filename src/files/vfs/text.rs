//! Turns the bytes of a file, as editors save them, into text that spans can point into.

use std::io;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{DecoderResult, UTF_8};

use crate::base::diag::{Diagnostic, Files, Result, Span};

/// A file's text, and the span of its first byte.
#[derive(Clone)]
pub struct SourceText {
    pub text: Arc<String>,
    pub start: Span,
}

impl SourceText {
    /// Accepts UTF-8, and UTF-16 with a byte order mark. The mark is dropped.
    pub fn decode(files: &Files, path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let mut decoder = UTF_8.new_decoder();
        let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        let mut text = String::with_capacity(capacity.unwrap_or_default());
        let (outcome, _) = decoder.decode_to_string_without_replacement(&bytes, &mut text, true);
        let source = Self::new(files, path, text);
        let is_whole = outcome == DecoderResult::InputEmpty;
        // Messages quote source lines, and nothing can tell whether a cut-off or binary text holds a Secret.
        if !is_whole || source.text.contains('\0') {
            files.mark_secret(source.start);
        }
        if is_whole {
            return Ok(source);
        }
        let message = "the file is neither UTF-8 nor UTF-16 with a byte order mark";
        Err(Diagnostic::error(source.start.plus(source.text.len()), message).with_help("save it as UTF-8"))
    }

    pub fn new(files: &Files, path: &Path, text: String) -> Self {
        let text = Arc::new(text);
        Self { start: files.add(path, text.clone()), text }
    }
}

/// The text of an I/O error, in plain words and without the OS error number for the common cases.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound if error.get_ref().is_some() => error.to_string(),
        io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => "it does not exist".into(),
        io::ErrorKind::PermissionDenied => "permission denied".into(),
        _ => error.to_string(),
    }
}
