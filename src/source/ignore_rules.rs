//! `.sourceignore`, as Flux's source-controller applies it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use foldhash::HashMap;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::{Kind, Source};

const FILE_NAME: &str = ".sourceignore";
const VERSION_CONTROL: [&str; 4] = [".git", ".gitignore", ".gitmodules", ".gitattributes"];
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

/// The rules that reach into one folder, outermost first.
type Chain = Arc<[Arc<Gitignore>]>;

/// Decides which files below a root Flux would leave out. Each rule file is read once.
pub struct IgnoreRules {
    source: Arc<dyn Source>,
    root: PathBuf,
    chains: RwLock<HashMap<OsString, Chain>>,
    has_any_rule: OnceLock<bool>,
}

impl IgnoreRules {
    pub fn new(source: Arc<dyn Source>, root: PathBuf) -> Self {
        Self { source, root, chains: RwLock::default(), has_any_rule: OnceLock::new() }
    }

    /// Flux judges each file by the last rule that matches it or a folder above it. So, unlike in
    /// git, a file can be let back in below an excluded folder, and no folder is hidden by a rule.
    pub fn hides(&self, path: &Path, kind: Kind) -> bool {
        let (Ok(inside), Some(parent)) = (path.strip_prefix(&self.root), path.parent()) else { return false };
        if kind == Kind::Folder {
            return inside.ends_with(".git");
        }
        for rules in self.chain(parent).iter().rev() {
            let verdict = rules.matched_path_or_any_parents(path, false);
            if !verdict.is_none() {
                return verdict.is_ignore();
            }
        }
        inside.iter().filter_map(|part| part.to_str()).any(|name| {
            let is_default = DEFAULT_NAMES.contains(&name) || DEFAULT_ENDINGS.iter().any(|end| name.ends_with(end));
            // One rule anywhere in the source switches the defaults off.
            VERSION_CONTROL.contains(&name)
                || is_default && !self.has_any_rule.get_or_init(|| self.has_rule(&self.root))
        })
    }

    fn chain(&self, folder: &Path) -> Chain {
        if let Some(known) = self.chains.read().unwrap_or_else(PoisonError::into_inner).get(folder.as_os_str()) {
            return known.clone();
        }
        let outer = match folder.parent() {
            Some(parent) if folder != self.root => self.chain(parent),
            _ => Chain::default(),
        };
        let chain: Chain = outer.iter().cloned().chain(self.rules_in(folder).map(Arc::new)).collect();
        self.chains.write().unwrap_or_else(PoisonError::into_inner).insert(folder.into(), chain.clone());
        chain
    }

    fn rules_in(&self, folder: &Path) -> Option<Gitignore> {
        let path = folder.join(FILE_NAME);
        self.source.kind(&path).ok().filter(|kind| *kind == Kind::File)?;
        let mut builder = GitignoreBuilder::new(folder);
        for line in String::from_utf8_lossy(&self.source.read(&path).ok()?).lines() {
            // In Flux too, a malformed pattern matches nothing.
            builder.add_line(None, line).ok();
        }
        builder.build().ok().filter(|rules| !rules.is_empty())
    }

    fn has_rule(&self, folder: &Path) -> bool {
        self.source.list(folder).unwrap_or_default().iter().any(|(name, kind)| match kind {
            Kind::Folder => name != ".git" && self.has_rule(&folder.join(name)),
            _ => name == FILE_NAME && self.rules_in(folder).is_some(),
        })
    }
}
