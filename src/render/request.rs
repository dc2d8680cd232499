//! What a caller asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Selection;
use super::config::ConfigFiles;
use crate::diag::{Diagnostic, Files, Log, Result};
use crate::environment::Environment;
use crate::flux::{SourceRef, Unset, sops, unknown};
use crate::helm_release::Renders;
use crate::kube::{External, KubeVersion};
use crate::remote::{Progress, Remotes};
use crate::sops::{Keyring, Settings};
use crate::source::{Network, describe, paths};
use crate::subst::Syntax;
use crate::template::Entropy;
use crate::units::ReleaseOverrides;

/// All settings of one run. The default is what `unitize render` does with no flag.
#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Absolute, with no symlink in it.
    pub current_folder: PathBuf,
    pub input: InputSettings,
    pub variables: VariableSettings,
    pub selection: Selection,
    pub depth: Depth,
    pub others: Others,
    pub charts: Charts,
    /// Wins over the settings file.
    pub kube_version: Option<KubeVersion>,
    pub purpose: Purpose,
    /// Shared with the clones of this request.
    pub renders: Renders,
    pub sops: sops::Policy,
    pub history: History,
    pub network: Network,
    pub progress: Progress,
    pub log: Log,
}

impl Request {
    pub fn in_current_folder() -> Result<Self> {
        let unusable = |error| Diagnostic::general(format!("cannot use the current folder: {}", describe(&error)));
        Ok(Self { current_folder: dunce::canonicalize(".").map_err(unusable)?, ..Self::default() })
    }

    pub fn new_environment(&self) -> Arc<Environment> {
        self.environment_with(self.new_remotes())
    }

    pub fn new_remotes(&self) -> Arc<Remotes> {
        Arc::new(Remotes::new(self.network, self.progress).with_log(self.log))
    }

    /// `None` unless the run decrypts.
    pub(super) fn keyring(&self) -> Option<Arc<Keyring>> {
        (self.sops == sops::Policy::Decrypt).then(|| Arc::new(Keyring::new(Settings::from_environment(self.network))))
    }

    /// For two renderings that must see the same state of each branch and tag.
    pub fn environment_with(&self, remotes: Arc<Remotes>) -> Arc<Environment> {
        Arc::new(Environment::new(Files::new(self.current_folder.clone()), remotes))
    }
}

/// Where units and their files come from.
#[derive(Clone, Debug, Default)]
pub struct InputSettings {
    /// None means the default units file.
    pub files: Vec<Input>,
    pub root: Option<PathBuf>,
    pub release: ReleaseOverrides,
    pub sources: Vec<SourceMapping>,
    pub mirrors: Vec<Mirror>,
    pub foreign_sources: ForeignSources,
    /// `Some` to look for the clusters of a Flux repository, in place of `files`. With no name in it, all are taken.
    pub clusters: Option<Vec<String>>,
    pub external: Vec<External>,
    pub config: Option<ConfigFiles>,
}

/// URLs that start with `prefix` are read from `to`: another URL prefix, or a folder, which is absolute.
#[derive(Clone, Debug)]
pub struct Mirror {
    pub prefix: String,
    pub to: String,
}

impl Mirror {
    /// A folder in `to` may be relative to `folder`.
    pub fn new(prefix: &str, to: &str, folder: &Path) -> Self {
        let to =
            if to.contains("://") { to.to_owned() } else { paths::join(folder, to).to_string_lossy().into_owned() };
        Self { prefix: prefix.to_owned(), to }
    }
}

/// What becomes of a source that is not this repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ForeignSources {
    /// Its units are not rendered.
    #[default]
    LeftOut,
    Fetched,
}

/// Something that a flag names to be read.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file or folder, relative to the current folder or absolute.
    Path(PathBuf),
    /// What can be read only once, such as stdin, under a name for messages.
    Bytes(String, Arc<[u8]>),
}

/// Where a Flux source is on disk.
#[derive(Clone, Debug)]
pub struct SourceMapping {
    /// With no namespace, it stands for the source of that name in any.
    pub source: SourceRef,
    pub folder: PathBuf,
    /// The one cluster that this holds for.
    pub cluster: Option<String>,
}

/// How variables are substituted, and those of the command line, weakest first.
#[derive(Clone, Debug, Default)]
pub struct VariableSettings {
    pub files: Vec<Input>,
    pub from_environment: Vec<(String, String)>,
    pub set: Vec<(String, String)>,
    pub unset: Unset,
    pub unknown: unknown::Policy,
    pub missing_source: MissingSource,
    pub syntax: Option<Syntax>,
}

impl VariableSettings {
    pub fn gives_any(&self) -> bool {
        !(self.files.is_empty() && self.from_environment.is_empty() && self.set.is_empty())
    }
}

/// What becomes of an entry of `substituteFrom` that is not there and not optional.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MissingSource {
    #[default]
    Refused,
    /// A warning, and its variables are unknown. A whole repository often has a Secret that is made by hand.
    Unknown,
    Ignored,
}

/// Whether the units that units produce are rendered too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Depth {
    #[default]
    Given,
    Recursive,
}

/// Whether a HelmRelease is a unit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Charts {
    #[default]
    LeftOut,
    /// This needs [`Depth::Recursive`].
    Rendered,
}

/// What the output is for, which decides what a chart's random functions and its clock give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// They give the same in every run, and what they gave is marked as generated.
    #[default]
    Inspected,
    Applied(Entropy),
    /// It is applied later, and what was generated is marked so that it does not make stored output stale.
    Stored(Entropy),
}

/// When the units that are not selected are rendered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Others {
    /// Only if a selected one may need their output.
    #[default]
    IfNeeded,
    /// For a command that looks at the selected units among all.
    Always,
}

/// Whether each object is recorded after each step, for `explain`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum History {
    #[default]
    Dropped,
    Kept,
}
