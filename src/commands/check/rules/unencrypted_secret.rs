//! `unencrypted-secret`

use std::path::{Path, PathBuf};
use std::sync::Arc;

use regex::bytes::Regex;

use crate::base::cache::Memo;
use crate::base::diag::Span;
use crate::base::go;
use crate::commands::check::Rule;
use crate::commands::check::subject::{Subject, stands_in};
use crate::data::kube::pods::list;
use crate::data::yaml::{self, Dialect, Node};
use crate::files::environment::Environment;
use crate::files::vfs::{Tree, paths};

const SETTINGS_FILE: &str = ".sops.yaml";

/// The `path_regex` of each of the `creation_rules` in one `.sops.yaml`.
struct CreationRules {
    folder: PathBuf,
    patterns: Vec<(Regex, Span)>,
}

/// The `.sops.yaml` files of a repository, each read once.
pub struct SopsSettings<'a> {
    environment: &'a Environment,
    by_folder: Memo<PathBuf, Option<Arc<CreationRules>>>,
}

impl<'a> SopsSettings<'a> {
    pub fn new(environment: &'a Environment) -> Self {
        Self { environment, by_folder: Memo::default() }
    }

    pub fn check(&self, subject: &Subject) {
        if !subject.manifest.id.is_secret()
            || subject.unit.is_from_chart(subject.manifest)
            || subject.root.get("sops").is_some()
        {
            return;
        }
        // A placeholder holds no secret, and neither does a value that was one before substitution.
        let is_literal = |value: &&Node| {
            !value.value_text().is_empty()
                && !value.text().contains("${")
                && !stands_in(value.text())
                && subject.view.change_of(value).is_none()
        };
        let mut values = subject.manifest.data().map(|entry| &entry.value).filter(is_literal);
        let Some(value) = values.next() else { return };
        let Some(path) = subject.files.path(value.span).filter(|path| path.is_absolute()) else { return };
        let Some(rules) = path.parent().and_then(|folder| self.nearest(folder)) else { return };
        let relative = paths::relative(&rules.folder, &path);
        let Some((pattern, rule)) = rules.patterns.iter().find(|(pattern, _)| pattern.is_match(relative.as_bytes()))
        else {
            return;
        };
        let Some(file) = subject.files.excerpt(value.span) else { return };
        let is_encrypted = self
            .tree()
            .resolve(&path)
            .and_then(|own| self.tree().read(&own))
            .is_ok_and(|bytes| memchr::memmem::find(&bytes, b"ENC[AES256_GCM,").is_some());
        // A generator has encoded the text, so its placeholders are seen only in the file.
        if is_encrypted || subject.manifest.is_generated && file.text.contains("${") {
            return;
        }
        let message = format!("the Secret is in plain text, in a file that {SETTINGS_FILE} says to encrypt");
        let help = "run `sops encrypt --in-place` on the file; if it was pushed like this, change the secret too";
        let finding = Rule::UnencryptedSecret
            .error(subject.key_span(value), message)
            .with_help(help)
            .with_related(*rule, "the rule for this file");
        // A rule that fits every YAML file only says which key to use.
        let fits_any_file = pattern.is_match(paths::relative(&rules.folder, &path.with_file_name("x.yaml")).as_bytes());
        subject.report(if fits_any_file { finding.into_warning() } else { finding });
    }

    fn tree(&self) -> Tree {
        Tree::unconfined(self.environment.disk.clone())
    }

    /// sops takes the first file that it meets on the way up. The search ends at the top of the repository.
    fn nearest(&self, folder: &Path) -> Option<Arc<CreationRules>> {
        self.by_folder.get(folder.to_owned(), || {
            let is_top = || self.tree().resolve(&folder.join(".git")).is_ok();
            match self.read(folder) {
                Some(rules) => Some(Arc::new(rules)),
                None if is_top() => None,
                None => self.nearest(folder.parent()?),
            }
        })
    }

    fn read(&self, folder: &Path) -> Option<CreationRules> {
        let source = self.tree().read_text(&folder.join(SETTINGS_FILE), Span::NONE, &self.environment.files).ok()?;
        let settings = yaml::parse_first(&source.text, source.start, Dialect::Config).ok()?;
        let pattern = |rule: &Node| Some((go::regex::compile(rule.text_at(&["path_regex"])).ok()?, rule.span));
        Some(CreationRules {
            folder: folder.to_owned(),
            patterns: list(&settings, "creation_rules").iter().filter_map(pattern).collect(),
        })
    }
}
