//! What a caller asks for.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::ChartInputs;
use super::FluxView;
use super::Predecessors;
use super::Selection;
use super::config::ConfigFiles;
use super::unit::Kind;
use crate::base::budget::RunBudget;
use crate::base::diag::{Files, Log};
use crate::base::stop::StopFlag;
use crate::base::subst::Syntax;
use crate::controllers::Applier;
use crate::controllers::helm_release::Renders;
use crate::controllers::units::ReleaseOverrides;
use crate::data::kube::dotted_path::PathPattern;
use crate::data::kube::{Cluster, External, KubeVersion};
use crate::engines::flux::{SourceRef, Unset, sops, unknown};
use crate::engines::sops::{Keyring, Settings};
use crate::engines::template::Entropy;
use crate::files::environment::Environment;
use crate::files::remote::{Progress, Remotes};
use crate::files::vfs::{Network, Source, paths};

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
    pub applications: Applications,
    /// This version wins over the version in the settings file.
    pub kube_version: Option<KubeVersion>,
    /// What `--crds` names. A chart sees those CRDs as if the cluster had them.
    pub crds: Vec<Input>,
    pub purpose: Purpose,
    pub delivery: Delivery,
    /// Shared with the clones of this request.
    pub renders: Renders,
    pub predecessors: Predecessors,
    /// `Some` to share what was fetched with other runs.
    pub remotes: Option<Arc<Remotes>>,
    /// `Some` for renderings that share one budget, as the sides of a diff do. They must be rendered in turn.
    pub budget: Option<RunBudget>,
    pub stop: StopFlag,
    pub sops: sops::Policy,
    pub history: History,
    /// The one field whose history is wanted.
    pub explained_field: Option<PathPattern>,
    pub flux_view: FluxView,
    pub network: Network,
    pub progress: Progress,
    pub log: Log,
}

impl Request {
    /// Whether the objects of this kind are units in this run.
    pub fn renders(&self, kind: Kind) -> bool {
        match kind.description().applier {
            Applier::Helm => self.charts == Charts::Rendered,
            Applier::ArgoCd => self.applications == Applications::Rendered,
            Applier::Kubectl | Applier::Flux => true,
        }
    }

    pub(super) fn may_render_charts(&self) -> bool {
        self.charts == Charts::Rendered || self.applications == Applications::Rendered
    }

    pub fn new_environment(&self, disk: Arc<dyn Source>) -> Arc<Environment> {
        self.environment_with(disk, self.new_remotes())
    }

    pub fn new_remotes(&self) -> Arc<Remotes> {
        self.remotes.clone().unwrap_or_else(|| Arc::new(Remotes::new(self.network, self.progress).with_log(self.log)))
    }

    /// `None` unless the run decrypts.
    pub(super) fn keyring(&self) -> Option<Arc<Keyring>> {
        (self.sops == sops::Policy::Decrypt).then(|| Arc::new(Keyring::new(Settings::from_environment(self.network))))
    }

    /// For two renderings that must see the same state of each branch and tag.
    pub fn environment_with(&self, disk: Arc<dyn Source>, remotes: Arc<Remotes>) -> Arc<Environment> {
        let mut environment = Environment::new(Files::new(self.current_folder.clone()), disk, remotes);
        environment.budget = self.budget.clone().unwrap_or_default();
        Arc::new(environment)
    }
}

/// Where units and their files come from.
#[derive(Clone, Debug, Default)]
pub struct InputSettings {
    /// An empty list means the default units file.
    pub files: Vec<Input>,
    pub root: Option<PathBuf>,
    pub release: ReleaseOverrides,
    pub charts: ChartInputs,
    pub sources: Vec<SourceMapping>,
    pub mirrors: Vec<Mirror>,
    pub foreign_sources: ForeignSources,
    /// `Some` to look for the clusters of a Flux repository instead of reading `files`. An empty list takes all
    /// clusters.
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
    /// The units of such a source are not rendered.
    #[default]
    LeftOut,
    Fetched,
}

/// Something that a flag names to be read.
#[derive(Clone, Debug)]
pub enum Input {
    /// A file or folder, relative to the current folder or absolute.
    Path(PathBuf),
    /// Input that can be read only once, such as stdin, with a name for messages.
    Bytes(String, Arc<[u8]>),
}

/// Where a Flux source is on disk.
#[derive(Clone, Debug)]
pub struct SourceMapping {
    /// With no namespace, this stands for the source of that name in any namespace.
    pub source: SourceRef,
    pub folder: PathBuf,
    /// The one cluster that this mapping is for. `None` means every cluster.
    pub cluster: Option<String>,
}

/// How variables are substituted, and the variables of the command line, weakest first.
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
    /// The entry gets a warning, and its variables are unknown. A real repository often relies on a Secret that is made
    /// by hand.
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

/// Whether Argo CD's Applications and ApplicationSets are units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Applications {
    #[default]
    LeftOut,
    /// This needs [`Depth::Recursive`].
    Rendered,
}

/// What the output is for, which decides what a chart's random functions and its clock give.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    /// The output is checked or compared. Random functions and the clock give the same values in every run, and those
    /// values are marked as generated.
    #[default]
    Inspected,
    Applied(Entropy),
    /// The output is stored and applied later. Generated values are marked, so that they do not make stored output
    /// stale.
    Stored(Entropy),
}

impl Purpose {
    pub(super) fn entropy(self) -> Entropy {
        match self {
            Self::Inspected => Entropy::FIXED,
            Self::Applied(real) | Self::Stored(real) => real,
        }
    }

    /// No two clusters get the same real passwords.
    pub(super) fn entropy_in(self, cluster: &Cluster) -> Entropy {
        match self {
            Self::Inspected => Entropy::FIXED,
            Self::Applied(real) | Self::Stored(real) => real.for_part(&[&cluster.name, &cluster.kube_config]),
        }
    }
}

/// How the objects of a units file reach a cluster, which decides who keeps the order of their Jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Delivery {
    /// All at once, as by `kubectl apply`.
    #[default]
    Pipe,
    /// By `unitize apply`.
    Apply,
    /// As Flux Kustomizations.
    Export,
}

/// When the units that are not selected are rendered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Others {
    /// Only if a selected unit may need their output.
    #[default]
    IfNeeded,
    /// Always, for a command that needs all units as context for the selected ones.
    Always,
}

/// Whether each object is recorded after each step, for `explain`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum History {
    #[default]
    Dropped,
    Kept,
}
