//! What all parts of one run share: the files that spans point into, what was fetched, and warnings.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use crate::diag::{Diagnostic, Files, Location, Span};
use crate::remote::Remotes;
use crate::source::SourceText;
use crate::yaml;

/// A span means something only together with the environment that made it.
pub struct Environment {
    pub files: Files,
    pub remotes: Remotes,
    /// Each message once, at its first place by name.
    warnings: Mutex<BTreeMap<String, (Option<Location>, Span)>>,
}

impl Environment {
    pub fn new(files: Files, remotes: Remotes) -> Self {
        Self { files, remotes, warnings: Mutex::default() }
    }

    pub fn note_warning(&self, message: String, span: Span) {
        let location = self.files.locate(span);
        let mut known = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if known.get(&message).is_none_or(|(first, _)| location < *first) {
            known.insert(message, (location, span));
        }
    }

    /// For a file of which kustomize reads only the first document.
    pub fn note_unread_document(&self, source: &SourceText) {
        if let Some(span) = yaml::unread_document(&source.text, source.start) {
            self.note_warning("this is never read: it follows a `---` that ends the first document".into(), span);
        }
    }

    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        let known = std::mem::take(&mut *self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
        known.into_iter().map(|(message, (_, span))| Diagnostic::warning(span, message)).collect()
    }
}
