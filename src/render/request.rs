//! What a caller asks for.

use std::path::PathBuf;
use std::sync::Arc;

use crate::diag::{Diagnostic, Files, Result};
use crate::environment::Environment;
use crate::flux::sops;
use crate::remote::{Progress, Remotes};
use crate::source::{Network, describe};
use crate::subst::Syntax;
use crate::units::ReleaseOverrides;

#[derive(Clone, Debug)]
pub enum Input {
    /// A file or folder, relative to the current folder or absolute.
    Path(PathBuf),
    /// What can be read only once, such as stdin, under a name for messages.
    Bytes(String, Arc<[u8]>),
}

/// Variables from the command line, weakest first.
#[derive(Clone, Debug, Default)]
pub struct Overrides {
    pub files: Vec<Input>,
    pub from_environment: Vec<(String, String)>,
    pub set: Vec<(String, String)>,
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.from_environment.is_empty() && self.set.is_empty()
    }
}

/// Where a Flux source is on disk.
#[derive(Clone, Debug)]
pub struct SourceMapping {
    pub kind: String,
    pub name: String,
    pub folder: PathBuf,
}

#[derive(Clone, Debug, Default)]
pub struct Request {
    /// Absolute, with no symlink in it.
    pub current_folder: PathBuf,
    /// None means the default units file.
    pub inputs: Vec<Input>,
    pub root: Option<PathBuf>,
    pub overrides: Overrides,
    pub is_lenient: bool,
    /// Take every entry of `substituteFrom` for an optional one.
    pub allows_missing_sources: bool,
    pub syntax: Option<Syntax>,
    pub is_recursive: bool,
    /// A name that no unit has goes to `Rendering::unknown`, and is no error.
    pub allows_unknown_units: bool,
    /// Render the units that are not named too, since they bear on those that are.
    pub keeps_unselected: bool,
    pub release: ReleaseOverrides,
    pub sources: Vec<SourceMapping>,
    pub sops: Option<sops::Policy>,
    pub network: Network,
    pub progress: Progress,
    /// Keep each object's history, for `explain`.
    pub records: bool,
}

impl Request {
    pub fn in_current_folder() -> Result<Self> {
        let unusable = |error| Diagnostic::general(format!("cannot use the current folder: {}", describe(&error)));
        Ok(Self { current_folder: dunce::canonicalize(".").map_err(unusable)?, ..Self::default() })
    }
    pub fn new_environment(&self) -> Arc<Environment> {
        Arc::new(Environment::new(Files::new(self.current_folder.clone()), Remotes::new(self.network, self.progress)))
    }
}
