//! What all parts of one run share: the files that spans point into, what was fetched, and warnings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::cache::Cache;
use crate::diag::{Diagnostic, Files, Location, Span};
use crate::kube::Object;
use crate::remote::{Mirrors, Remotes, Route};
use crate::source::SourceText;
use crate::yaml;

/// A span means something only together with the environment that made it.
pub struct Environment {
    pub files: Files,
    pub remotes: Arc<Remotes>,
    /// Set once the settings of the repository are read.
    mirrors: OnceLock<Mirrors>,
    /// The files of Flux sources, by the path that they are shown as, since several artifacts may hold one.
    pub manifests: Cache<PathBuf, Arc<[Object]>>,
    /// Each message once, at its first place by name.
    warnings: Mutex<BTreeMap<String, (Option<Location>, Span)>>,
}

impl Environment {
    pub fn new(files: Files, remotes: impl Into<Arc<Remotes>>) -> Self {
        let (mirrors, manifests, warnings) = Default::default();
        Self { files, remotes: remotes.into(), mirrors, manifests, warnings }
    }

    /// The first call counts.
    pub fn set_mirrors(&self, mirrors: Mirrors) {
        self.mirrors.get_or_init(|| mirrors);
    }

    /// Where a mirror has `url`, if one does.
    pub fn mirror(&self, url: &str) -> Option<Route> {
        self.mirrors.get()?.route(url)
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
