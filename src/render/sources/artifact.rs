//! The files of one source.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use crate::base::diag::{Diagnostic, Rule, Span};
use crate::engines::flux;
use crate::engines::kustomize::Builder;
use crate::engines::sops::Keyring;
use crate::files::vfs::{Kind, Tree};

/// The files of one source, with the caches of all that is built from them.
pub struct Artifact {
    /// This is not a path on disk if the artifact is composed: see [`Self::real_folder`].
    pub root: PathBuf,
    pub builder: Builder,
    decrypting: OnceLock<Builder>,
    /// The memory that composing the artifact has taken.
    pub(super) size: usize,
}

impl Artifact {
    pub(super) fn new(root: PathBuf, builder: Builder, size: usize) -> Arc<Self> {
        Arc::new(Self { root, builder, decrypting: OnceLock::new(), size })
    }

    /// The builder for the units that decrypt.
    pub fn builder_with(&self, keyring: &Arc<Keyring>) -> &Builder {
        self.decrypting.get_or_init(|| self.builder.decrypting(keyring.clone()))
    }

    pub(super) fn tree(&self) -> &Arc<Tree> {
        &self.builder.tree
    }

    /// The artifact's address. It tells artifacts apart, since each artifact is kept for the whole run.
    pub(super) fn id(self: &Arc<Self>) -> usize {
        Arc::as_ptr(self).addr()
    }

    /// The folder on disk whose files `folder` holds, if there is one.
    pub fn real_folder(&self, folder: &Path) -> Option<PathBuf> {
        let shown = self.tree().shown(folder);
        if shown.is_absolute() {
            return Some(shown);
        }
        // A generator's copy of the folder `app` to `app/` makes `app/app`, so a lone subfolder is tried too.
        match &self.tree().list(folder).ok()?[..] {
            [(only, Kind::Folder)] => self.real_folder(only),
            _ => None,
        }
    }

    /// A warning for each symlink that the build of `folder` went through.
    pub fn symlink_warnings(&self, folder: &Path, spec: &flux::Spec) -> Vec<Diagnostic> {
        let (Some(symlinks), Ok(top)) = (self.tree().symlinks(), self.builder.resolve(folder)) else {
            return Vec::new();
        };
        let files = &self.builder.environment.files;
        let components: Vec<_> = spec.components.iter().map(|component| component.span).collect();
        let mut used = symlinks.used_by(&top.path, &components);
        used.extend(symlinks.on(folder).map(|link| (link, spec.path.span)));
        used.sort_by_cached_key(|(link, span)| (link.clone(), span.is_none(), files.locate(*span)));
        used.dedup_by(|later, first| later.0 == first.0);
        let warning = |(link, span): (PathBuf, Span)| {
            let name = files.display(&link);
            let span = if span.is_none() { files.add(&link, Arc::default()) } else { span };
            Diagnostic::warning(span, format!("`{name}` is a symlink, which Flux leaves out of the source"))
                .with_help("a cluster does not get what it leads to: name the target itself, or make it a copy")
                .under_rule(Rule::Symlink)
        };
        used.into_iter().map(warning).collect()
    }
}
