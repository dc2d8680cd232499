//! Diagnostics as they may be shown.

use std::cell::RefCell;

use foldhash::HashMap;

use super::snippets::{self, Documents, Hidden, Snippet};
use crate::base::diag::{Diagnostic, Excerpt, FileId, Files, Location, MASK, Span, char_start, inert};
use crate::files::remote::redact;

/// Takes secrets, credentials and control characters out of diagnostics and the lines that they point at.
pub struct Screen<'a> {
    pub files: &'a Files,
    documents: RefCell<HashMap<FileId, Documents>>,
}

impl<'a> Screen<'a> {
    pub fn new(files: &'a Files) -> Self {
        Self { files, documents: RefCell::default() }
    }

    /// Makes `text` safe to print: it escapes control characters and hides the credentials of URLs.
    pub fn text(text: &str) -> String {
        inert(&redact(text))
    }

    /// A span's place, without the credentials of a remote file's URL.
    pub fn locate(span: Span, files: &Files) -> Option<Location> {
        files.locate(span).map(|location| Location { file: redact(&location.file), ..location })
    }

    /// The line of `span`, the offset in it, and how much of it is hidden.
    fn line<'e>(&self, excerpt: &'e Excerpt) -> (&'e str, usize, Hidden) {
        let line = excerpt.text[excerpt.line_start..].lines().next().unwrap_or_default();
        let mut documents = self.documents.borrow_mut();
        let documents = documents.entry(excerpt.file).or_insert_with(|| Documents::new(excerpt.text.clone()));
        let hidden = if excerpt.is_marked { Hidden::Everything } else { documents.hidden_at(excerpt.offset) };
        (line, char_start(line, excerpt.offset - excerpt.line_start), hidden)
    }

    pub fn snippet(&self, span: Span) -> Option<Snippet> {
        let excerpt = self.files.excerpt(span)?;
        let (line, offset, hidden) = self.line(&excerpt);
        // A text with a label for its name was made in this run, as a chart's output is. Its keys may be secret too.
        if excerpt.is_marked && self.files.path(span).is_some_and(|path| path.is_relative()) {
            return Some(Snippet { line: MASK.into(), highlight: 0..MASK.len() });
        }
        let Snippet { line, highlight } = snippets::snippet(line, offset, hidden);
        let line = redact(&line);
        let [start, end] = [highlight.start, highlight.end].map(|at| inert(&line[..char_start(&line, at)]).len());
        Some(Snippet { line: inert(&line), highlight: start..end })
    }

    /// A copy of the diagnostic in which every text is safe to print. A parser quotes the text that it fails on, and
    /// cannot know that this is a password. So whatever a message quotes from the hidden part of its own line is
    /// masked.
    pub fn diagnostic(&self, diagnostic: &Diagnostic) -> Diagnostic {
        let excerpt = self.files.excerpt(diagnostic.span);
        let secret = match excerpt.as_ref().map(|excerpt| self.line(excerpt)) {
            None | Some((_, _, Hidden::Nothing)) => "",
            Some((line, ..)) => snippets::unquotable(line),
        };
        let safe = |text: &str| Self::text(&without_quotations(text, secret));
        let mut shown = diagnostic.clone();
        shown.message = safe(&diagnostic.message);
        shown.help = diagnostic.help.as_deref().map(safe);
        shown.object = diagnostic.object.as_deref().map(Self::text);
        shown.related.iter_mut().for_each(|(_, label)| *label = safe(label));
        shown
    }
}

/// Masks each part of `message` in backticks that is taken from `secret`, or holds it.
fn without_quotations(message: &str, secret: &str) -> String {
    /// Shorter quotations, such as `:`, are syntax.
    const SHORTEST: usize = 4;
    let secret = secret.trim();
    if secret.len() < SHORTEST {
        return message.to_owned();
    }
    let is_secret = |quoted: &str| {
        let is_taken =
            quoted.len() >= SHORTEST && secret.match_indices(quoted).any(|(at, _)| !is_name_at(secret, at, quoted));
        is_taken || quoted.contains(secret) && !secret.starts_with('$')
    };
    let parts = message.split('`').enumerate();
    parts.map(|(at, part)| if at % 2 == 1 && is_secret(part) { MASK } else { part }).collect::<Vec<_>>().join("`")
}

/// Whether `word`, at offset `at` of `line`, is the name of a variable, a key or an object.
fn is_name_at(line: &str, at: usize, word: &str) -> bool {
    let (before, after) = (&line[..at], &line[at + word.len()..]);
    let is_key = after.starts_with(": ") || after.starts_with('=') && !after.trim_matches('=').is_empty();
    is_key || ["${", "$<", "name: ", "namespace: ", "kind: "].iter().any(|lead| before.ends_with(lead))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_message_may_quote_names_but_no_value() {
        for (message, secret, expected) in [
            ("no anchor `hunter2`", "*hunter2", "no anchor `***`"),
            ("the key `hunter2` appears twice", "hunter2==", "the key `***` appears twice"),
            ("the key `TOKEN` appears twice", "TOKEN=hunter2", "the key `TOKEN` appears twice"),
            ("`PASS` is not set", "a${PASS}", "`PASS` is not set"),
            ("cannot read `app/hunter2`", "hunter2", "cannot read `***`"),
        ] {
            assert_eq!(without_quotations(message, secret), expected);
        }
    }
}
