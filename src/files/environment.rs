//! What all parts of one run share: the files that spans point into, what was fetched, the budget, and warnings.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use crate::base::budget::RunBudget;
use crate::base::diag::{Diagnostic, Files, Location, Span};
use crate::data::yaml;
use crate::files::remote::{Mirrors, Remotes, Route};
use crate::files::vfs::{Source, SourceText};

/// A span means something only together with the environment that made it.
pub struct Environment {
    pub files: Files,
    /// The file system of the run: the disk, one side of a diff, or the buffers of an editor.
    pub disk: Arc<dyn Source>,
    pub remotes: Arc<Remotes>,
    pub budget: RunBudget,
    /// Set once the settings of the repository are read.
    mirrors: OnceLock<Mirrors>,
    /// Set if the files of the run must not name a git repository on this machine.
    is_server_only: AtomicBool,
    /// The URLs that a mirror was looked for.
    asked_urls: Arc<Mutex<BTreeSet<String>>>,
    /// Each message once, at its first place by name.
    warnings: Arc<Mutex<Warnings>>,
}

type Warnings = BTreeMap<String, (Option<Location>, Span)>;

impl Environment {
    pub fn new(files: Files, disk: Arc<dyn Source>, remotes: impl Into<Arc<Remotes>>) -> Self {
        let (budget, mirrors, is_server_only, asked_urls, warnings) = Default::default();
        Self { files, disk, remotes: remotes.into(), budget, mirrors, is_server_only, asked_urls, warnings }
    }

    /// The environment of another version of the files, with the same budget. A span of either is valid in both.
    pub fn sharing_spans(&self, disk: Arc<dyn Source>) -> Self {
        Self { budget: self.budget.clone(), ..Self::new(self.files.sharing_spans(), disk, self.remotes.clone()) }
    }

    /// An environment that does part of this one's work on another file system, and reports to this one.
    pub fn delegating_to(&self, disk: Arc<dyn Source>) -> Self {
        Self { asked_urls: self.asked_urls.clone(), warnings: self.warnings.clone(), ..self.sharing_spans(disk) }
    }

    /// The file system for a search through many files, most of which no unit uses.
    pub fn disk_for_scanning(&self) -> Arc<dyn Source> {
        self.disk.for_scanning().unwrap_or_else(|| self.disk.clone())
    }

    /// The first call counts.
    pub fn set_mirrors(&self, mirrors: Mirrors) {
        self.mirrors.get_or_init(|| mirrors);
    }

    /// Where a mirror has `url`, if one does.
    pub fn mirror(&self, url: &str) -> Option<Route> {
        self.asked_urls.lock().unwrap_or_else(PoisonError::into_inner).insert(url.to_owned());
        self.mirrors.get()?.route(url)
    }

    /// For the repository of a cluster, whose controller cannot read this machine. A pull request could otherwise have
    /// the files of another checkout printed.
    pub fn allow_only_servers(&self) {
        self.is_server_only.store(true, Ordering::Relaxed);
    }

    /// For the URL of a git repository that is written at `span`, and that no mirror leads elsewhere.
    pub fn check_repository_url(&self, url: &str, span: Span) -> Result<(), Diagnostic> {
        if self.is_server_only.load(Ordering::Relaxed) && url.to_ascii_lowercase().starts_with("file:") {
            let error = Diagnostic::error(span, "this names a repository on this machine, which no cluster can read");
            return Err(error.with_help("name its server, and lead that to the local one with --mirror"));
        }
        Ok(())
    }

    /// Whether the run has wanted a URL that starts with `prefix`.
    pub fn has_asked_for(&self, prefix: &str) -> bool {
        self.asked_urls.lock().unwrap_or_else(PoisonError::into_inner).iter().any(|url| url.starts_with(prefix))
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
