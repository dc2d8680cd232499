//! Finds the parts of a valid file that are silently ignored when the file is read as configuration.

use foldhash::HashMap;

use super::{Node, parse_resources};
use crate::base::diag::{Diagnostic, Span};

/// Where the first content after the first document is.
pub fn unread_document(text: &str, start: Span) -> Option<Span> {
    memchr::memmem::find(text.as_bytes(), b"\n---")?;
    let (mut has_begun, mut has_ended, mut offset) = (false, false, 0);
    for line in text.split_inclusive('\n') {
        let is_marker =
            line.strip_prefix("---").is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\r', '\n']));
        let is_content = !is_marker && !line.trim().is_empty() && !line.trim_start().starts_with(['#', '%']);
        if is_content && has_ended {
            return Some(start.plus(offset));
        }
        has_ended |= is_marker && has_begun;
        has_begun |= is_marker || is_content;
        offset += line.len();
    }
    None
}

/// A warning for each key that takes the place of an earlier one in its map.
pub fn repeated_keys(text: &str, start: Span) -> Vec<Diagnostic> {
    fn visit(node: &Node, warnings: &mut Vec<Diagnostic>) {
        let mut seen = HashMap::default();
        let may_repeat = if node.entries().len() > 1 { node.entries() } else { &[] };
        for entry in may_repeat {
            warnings.extend(seen.insert(&entry.key, entry.key_span).map(|first| {
                let message = format!("the key `{}` appears twice, and only this one counts", entry.key);
                Diagnostic::warning(entry.key_span, message).with_related(first, "first here")
            }));
        }
        node.children().for_each(|child| visit(child, warnings));
    }
    let mut warnings = Vec::new();
    // The text is read in the resource dialect, since the configuration dialect keeps only the last of two equal keys.
    parse_resources(text, start).into_iter().flatten().flatten().for_each(|document| visit(&document, &mut warnings));
    warnings
}
