//! The units of a run, read and ready to render.

mod load;
mod run;
mod versions;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::config::Config;
use super::sources::Sources;
use super::store::Stored;
use super::unit::Kind;
use super::{Request, Unit, UnitKey, kinds};
use crate::base::diag::{Diagnostic, Files, Result, Str, listed};
use crate::controllers::Features;
use crate::controllers::helm_release::LoadedChart;
use crate::controllers::units::UnitsFile;
use crate::data::kube::{External, Identity, KubeVersion, ServedKind};
use crate::data::yaml::Node;
use crate::engines::flux::Setting;
use crate::files::environment::Environment;

/// A request, and all that its inputs hold.
pub struct Project {
    pub request: Request,
    pub environment: Arc<Environment>,
    /// The objects of the inputs, Flux Kustomizations included. They are read as configuration, and not passed through
    /// `yaml::settle`.
    pub objects: Vec<Node>,
    pub config: Config,
    /// All units files of the run, merged.
    pub units_file: Option<UnitsFile>,
    /// The names of the clusters. A run on named inputs has one, whose name is empty.
    pub clusters: Vec<Str>,
    pub(super) given: Vec<Arc<Unit>>,
    /// The given units that are entries of the units file.
    entries: HashMap<UnitKey, Arc<Unit>>,
    /// The given objects that units can read.
    pub(super) stored: Vec<Arc<Stored>>,
    pub(super) sources: Sources,
    pub(super) shared: kinds::Shared,
    /// The namespace of the input objects that name none.
    pub(super) release_namespace: Str,
    settings: HashMap<Str, ClusterSettings>,
    /// An error for each cluster that is named and not found.
    unmatched: Vec<Diagnostic>,
    /// The errors that may have kept a cluster from being found.
    search_errors: Vec<Diagnostic>,
    warnings: Vec<Diagnostic>,
}

/// What the settings file and the flags say of one cluster, weakest first.
#[derive(Clone)]
struct ClusterSettings {
    overrides: Vec<Setting>,
    externals: Vec<External>,
    features: Features,
    kube_version: KubeVersion,
    built_in_kinds: OnceLock<Arc<[ServedKind]>>,
}

impl Project {
    /// The variables that win over a unit's own, weakest first.
    pub(super) fn overrides(&self, cluster: &str) -> &[Setting] {
        self.settings.get(cluster).map_or(&[], |settings| &settings.overrides)
    }

    /// How the Flux of this cluster is set up.
    pub(super) fn features(&self, cluster: &str) -> Features {
        self.settings.get(cluster).map(|settings| settings.features).unwrap_or_default()
    }

    pub fn externals(&self, cluster: &str) -> &[External] {
        self.settings.get(cluster).map_or(&[], |settings| &settings.externals)
    }

    /// The files and folders of this repository that `unit` names by the repository's URL, whether it is rendered or not.
    pub fn paths_named_by(&self, unit: &Unit) -> Vec<PathBuf> {
        kinds::named_paths(self, unit)
    }

    /// The objects that the run starts with, and that units or rules may read.
    pub fn given_objects(&self) -> impl Iterator<Item = (&Identity, &Node)> {
        self.stored.iter().map(|stored| (&stored.identity, &stored.node))
    }

    /// The kind of unit that `object` defines in this run, if any.
    pub(super) fn kind_of(&self, object: &Node) -> Option<Kind> {
        Kind::of(object).filter(|kind| self.request.renders(*kind))
    }

    pub fn kube_version(&self, cluster: &str) -> KubeVersion {
        self.settings.get(cluster).map(|settings| settings.kube_version).unwrap_or_default()
    }

    pub(super) fn built_in_kinds(&self, cluster: &str) -> Arc<[ServedKind]> {
        let kinds = || self.kube_version(cluster).kinds().collect();
        self.settings.get(cluster).map_or_else(kinds, |settings| settings.built_in_kinds.get_or_init(kinds).clone())
    }

    pub(super) fn entry_named(&self, key: &UnitKey) -> Option<&Arc<Unit>> {
        self.entries.get(key)
    }

    /// The namespace of `object`, or else the release's namespace, which `helm template` does not write into objects.
    pub fn namespace_of(&self, object: &Node) -> Str {
        match object.text_at(&["metadata", "namespace"]) {
            "" => self.release_namespace.clone(),
            namespace => namespace.into(),
        }
    }

    /// Fails if the run has several clusters. Output that is applied as a whole must never mix the objects of two
    /// clusters.
    pub fn require_one_cluster(&self) -> Result<()> {
        if self.clusters.len() <= 1 {
            return Ok(());
        }
        let error = Diagnostic::general(format!("there are several clusters: {}", listed(&self.clusters)));
        Err(error.with_help(format!("choose one, as with --cluster {}", self.clusters[0])))
    }

    /// What `spec.path` is relative to.
    pub fn root(&self) -> &Path {
        &self.sources.plain.root
    }

    /// The chart of a unit that has been rendered, or has failed after it got its chart.
    pub fn chart_of(&self, unit: &UnitKey) -> Option<Arc<LoadedChart>> {
        self.sources.chart_of(unit)
    }

    pub fn files(&self) -> &Files {
        &self.environment.files
    }
}
