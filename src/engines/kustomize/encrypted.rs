//! The files that kustomize-controller decrypts before the build: the files of Secret generators, and patches.
//!
//! The controller decrypts the files in place, so a ConfigMap generator that names the same file gets the plain text
//! too.

use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::{HashMap, HashSet};

use super::Event;
use super::file::Kustomization;
use super::place::Place;
use crate::base::diag::{Result, Span, Str};
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Node};
use crate::engines::sops::Format;
use crate::files::remote::RepoUrl;
use crate::files::vfs::SourceText;

/// The files that Flux decrypts for one build. They are looked for only once a ConfigMap names an encrypted file.
#[derive(Default)]
pub struct DecryptedFiles {
    /// Flux edits or generates the top kustomization, so it is kept here and not read again from its file.
    top: OnceLock<Kustomization>,
    formats: OnceLock<HashMap<PathBuf, Format>>,
    is_consulted: AtomicBool,
}

impl DecryptedFiles {
    /// Whether the build has looked up these files. If it has, a base's result may depend on the rest of the build, and
    /// must not be cached for other builds.
    pub fn is_consulted(&self) -> bool {
        self.is_consulted.load(Ordering::Relaxed)
    }
}

impl Place<'_> {
    /// The first kustomization that a build applies is its top one.
    pub fn note_kustomization(&self, kustomization: &Kustomization) {
        if self.builder.keyring.is_some() {
            self.budget.decrypted_files().top.get_or_init(|| kustomization.clone());
        }
    }

    /// The plain text of a ConfigMap's file, if Flux has decrypted that file for another use in this build.
    pub fn decrypted_for_another(&self, bytes: &[u8], entry: &Text) -> Result<Option<Vec<u8>>> {
        let files = self.budget.decrypted_files();
        let Some(top) = files.top.get().filter(|_| Format::detect(bytes).is_some()) else { return Ok(None) };
        files.is_consulted.store(true, Ordering::Relaxed);
        let formats = files.formats.get_or_init(|| {
            let mut formats = HashMap::default();
            self.outermost().find_decrypted(top, &mut formats, &mut HashSet::default());
            formats
        });
        match self.resolve_file(entry).ok().and_then(|file| formats.get(&file.path)) {
            Some(format) => self.decrypted(bytes, *format, entry.span),
            None => Ok(None),
        }
    }

    /// Follows local `resources` and `components`, as Flux does. What cannot be read is left for the build to report.
    fn find_decrypted(
        &self,
        kustomization: &Kustomization,
        formats: &mut HashMap<PathBuf, Format>,
        seen: &mut HashSet<PathBuf>,
    ) {
        let of_secrets = kustomization.secrets.iter().flat_map(|secret| secret.common.named_files());
        let of_patches = kustomization.patches.iter().map(|patch| (patch.path.clone(), Format::of(&patch.path)));
        for (path, format) in of_secrets.chain(of_patches) {
            if let Ok(file) = self.resolve_file(&path) {
                formats.entry(file.path.clone()).or_insert(format);
            }
        }
        let entries = kustomization.resources.iter().chain(&kustomization.bases).chain(&kustomization.components);
        for entry in entries.filter(|entry| RepoUrl::parse(entry).is_none()) {
            if let Ok(mut inner) = self.enter(entry)
                && seen.insert(inner.folder.clone())
                && let Ok(inner_kustomization) = inner.read_kustomization(entry.span)
            {
                inner.find_decrypted(&inner_kustomization, formats, seen);
            }
        }
    }

    /// The plain text of a file, if the build decrypts and Flux takes the file for encrypted.
    pub fn decrypted(&self, bytes: &[u8], format: Format, span: Span) -> Result<Option<Vec<u8>>> {
        let keyring = self.builder.keyring.as_ref().filter(|_| format.is_marked_in(bytes));
        keyring.map(|keyring| keyring.decrypt_file(bytes, format, format, span)).transpose()
    }

    /// Reads the patch at `path`, decrypting it if needed. A value that was encrypted stays secret wherever the patch
    /// puts it, so each such value becomes an event.
    pub fn read_patch(&self, path: &Text, events: &mut Vec<Event>) -> Result<SourceText> {
        let written = self.read_text(path)?;
        let Some(plain) = self.decrypted(written.text.as_bytes(), Format::of(path), path.span)? else {
            return Ok(written);
        };
        let plain = SourceText::decode(self.files(), &self.files().path(written.start).unwrap_or_default(), plain)?;
        self.files().mark_secret(plain.start);
        let open: HashSet<_> = values_in(&written)?.into_iter().collect();
        let hidden = values_in(&plain)?.into_iter().filter(|value| !open.contains(value));
        events.extend(hidden.map(|value| Event::SecretCopied(Text::new(value, path.span))));
        Ok(plain)
    }
}

fn values_in(source: &SourceText) -> Result<Vec<Str>> {
    fn gather(node: &Node, values: &mut Vec<Str>) {
        values.extend(node.as_scalar().map(|scalar| scalar.text.clone()));
        node.children().for_each(|child| gather(child, values));
    }
    let mut values = Vec::new();
    yaml::parse_all(&source.text, source.start)?.iter().for_each(|document| gather(document, &mut values));
    Ok(values)
}
