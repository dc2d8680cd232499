//! Which files Flux's source-controller leaves out of an artifact.

use std::borrow::Cow;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::ignore_pattern::Patterns;
use super::{Kind, Source};
use crate::base::cache::Cache;

const FILE_NAME: &str = ".sourceignore";
const VERSION_CONTROL: [&str; 3] = [".gitignore", ".gitmodules", ".gitattributes"];
const DEFAULT_ENDINGS: [&str; 8] = [".jpg", ".jpeg", ".gif", ".png", ".wmv", ".flv", ".tar.gz", ".zip"];
const DEFAULT_NAMES: [&str; 12] = [
    ".github",
    ".circleci",
    ".travis.yml",
    ".gitlab-ci.yml",
    "appveyor.yml",
    ".drone.yml",
    "cloudbuild.yaml",
    "codeship-services.yml",
    "codeship-steps.yml",
    ".goreleaser.yml",
    ".sops.yaml",
    ".flux.yaml",
];

/// Whose patterns decide what an artifact leaves out.
#[derive(Clone, Copy)]
pub enum Ignore<'a> {
    /// The patterns of each `.sourceignore`, followed by this text of `spec.ignore`.
    UserPatterns(&'a str),
    /// Only Flux's default patterns, as for a generated artifact.
    Defaults,
}

/// The patterns of one file, and how many folders below the root it is.
struct Scope {
    depth: usize,
    patterns: Patterns,
}

/// The scopes that apply in one folder, outermost first.
type Chain = Arc<[Arc<Scope>]>;

/// Decides which files below a root Flux would leave out. Each rule file is read once.
pub struct IgnoreRules {
    source: Arc<dyn Source>,
    root: PathBuf,
    reads_files: bool,
    of_spec: Scope,
    chains: Cache<OsString, Chain>,
    /// For each excluded folder, whether no `!` pattern includes anything in it again.
    emptied: Cache<OsString, bool>,
    has_any_rule: OnceLock<bool>,
}

impl IgnoreRules {
    pub fn new(source: Arc<dyn Source>, root: PathBuf, ignore: Ignore) -> Self {
        let (reads_files, patterns) = match ignore {
            Ignore::UserPatterns(text) => (true, Patterns::parse(text)),
            Ignore::Defaults => (false, Patterns::parse("")),
        };
        let (chains, emptied, has_any_rule) = Default::default();
        Self { source, root, reads_files, of_spec: Scope { depth: 0, patterns }, chains, emptied, has_any_rule }
    }

    /// Flux judges each file by itself. So, unlike in git, a `!` pattern can include a file below an excluded folder.
    pub fn hides(&self, path: &Path, kind: Kind) -> bool {
        if path.ends_with(".git") && path != self.root {
            return true;
        }
        self.excludes(path, kind) && (kind != Kind::Folder || self.is_emptied(path))
    }

    fn is_emptied(&self, folder: &Path) -> bool {
        self.emptied.get(&folder.into()).unwrap_or_else(|| {
            let entries = self.source.list(folder).unwrap_or_default();
            self.emptied.insert(folder.into(), entries.iter().all(|(name, kind)| self.hides(&folder.join(name), *kind)))
        })
    }

    /// The last pattern that matches decides, even if an earlier pattern matches deeper in the path.
    fn excludes(&self, path: &Path, kind: Kind) -> bool {
        let Ok(inside) = path.strip_prefix(&self.root) else { return false };
        let Some(parent) = path.parent().filter(|_| !inside.as_os_str().is_empty()) else { return false };
        let inside = inside.to_string_lossy();
        let names: Vec<_> = inside.split(std::path::is_separator).map(Cow::Borrowed).collect();
        let chain = self.chain(parent);
        for scope in chain.iter().map(Arc::as_ref).chain([&self.of_spec]).rev() {
            if let Some(pattern) = scope.patterns.last_fitting(&names[scope.depth..], kind) {
                return !pattern.brings_back;
            }
        }
        names.iter().map(AsRef::as_ref).any(|name: &str| {
            let is_default = DEFAULT_NAMES.contains(&name) || DEFAULT_ENDINGS.iter().any(|end| name.ends_with(end));
            name == ".git" || VERSION_CONTROL.contains(&name) || is_default && self.keeps_defaults()
        })
    }

    /// Whether Flux's default patterns apply. A single pattern from the user, in any file, switches them off.
    fn keeps_defaults(&self) -> bool {
        !self.reads_files
            || self.of_spec.patterns.is_empty() && !self.has_any_rule.get_or_init(|| self.has_rule(&self.root))
    }

    fn chain(&self, folder: &Path) -> Chain {
        if let Some(known) = self.chains.get(&folder.into()) {
            return known;
        }
        let outer = match folder.parent() {
            Some(parent) if folder != self.root => self.chain(parent),
            _ => Chain::default(),
        };
        self.chains.insert(folder.into(), outer.iter().cloned().chain(self.scope_in(folder).map(Arc::new)).collect())
    }

    fn scope_in(&self, folder: &Path) -> Option<Scope> {
        let path = folder.join(FILE_NAME);
        if !self.reads_files || self.source.kind(&path).ok()? != Kind::File {
            return None;
        }
        let patterns = Patterns::parse(&String::from_utf8_lossy(&self.source.read(&path).ok()?));
        let depth = folder.strip_prefix(&self.root).ok()?.iter().count();
        (!patterns.is_empty()).then_some(Scope { depth, patterns })
    }

    fn has_rule(&self, folder: &Path) -> bool {
        self.source.list(folder).unwrap_or_default().iter().any(|(name, kind)| match kind {
            Kind::Folder => name != ".git" && self.has_rule(&folder.join(name)),
            _ => name == FILE_NAME && self.scope_in(folder).is_some(),
        })
    }
}
