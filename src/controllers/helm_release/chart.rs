//! A chart as source-controller hands it to helm-controller.

use std::path::PathBuf;

use crate::base::diag::{Files, Span, Str};
use crate::base::go::semver::Version;
use crate::data::yaml::Node;
use crate::engines::helm::Chart;

/// A chart with its dependencies, its `valuesFiles` and the suffix of its version. Releases and threads share it.
pub struct LoadedChart {
    pub chart: Chart,
    pub info: ChartInfo,
    /// The chart's own `values.yaml`, which `valuesFiles` replace.
    pub declared_values: Vec<Node>,
    /// The documents of the user's `valuesFiles`, weakest first.
    pub values_files: Vec<Node>,
    /// What the paths of a third party's files start with.
    pub foreign_roots: Vec<PathBuf>,
}

/// Which chart a release has.
#[derive(Clone)]
pub struct ChartInfo {
    pub name: Str,
    /// The chart's version as the templates see it.
    pub version: Str,
    /// Where the chart is from, with no credentials.
    pub origin: String,
    /// A digest of the chart's files, its dependencies and its `valuesFiles`.
    pub digest: [u8; 32],
    pub update: Update,
    /// Why `version` has build metadata that the chart itself lacks.
    pub suffix: Option<VersionSuffix>,
}

/// What Flux puts after a `+` in a chart's version, to tell apart two charts of one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VersionSuffix {
    Digest,
    Commit,
    Generation,
}

impl VersionSuffix {
    /// Where the suffix comes from, and how to be rid of it.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Digest => {
                "Flux adds the digest of the `chartRef`'s OCIRepository or artifact to the chart's version; use a \
                 HelmRepository, a post-renderer, or helm-controller's feature gate DisableChartDigestTracking"
            }
            Self::Commit => {
                "under `reconcileStrategy: Revision`, Flux adds the commit to the chart's version; have the chart \
                 replace the `+`, or use a post-renderer"
            }
            Self::Generation => {
                "with `valuesFiles`, Flux adds a number to the chart's version; have the chart replace the `+`, or \
                 use `valuesFrom`"
            }
        }
    }
}

/// Who wrote something, and so who can fix it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    /// The author of a chart that is not in this repository.
    ThirdParty,
}

/// When Flux takes up an edit to a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    /// A folder under `reconcileStrategy: ChartVersion`: only with a new `version`.
    OnVersion,
    /// Flux packages the chart again with each revision of its source.
    OnRevision,
    /// The chart is published as a package under its version.
    Packaged,
}

impl LoadedChart {
    /// Gives the version this build metadata.
    pub fn set_version_suffix(&mut self, kind: VersionSuffix, metadata: String) {
        let written = &mut self.chart.root.metadata.version.value;
        if let Some(version) = Version::parse(written) {
            *written = Version { metadata, ..version }.to_string().into();
            self.info.version = written.clone();
            self.info.suffix = Some(kind);
        }
    }

    pub(super) fn author_at(&self, span: Span, files: &Files) -> Author {
        match files.path(span) {
            Some(path) if self.foreign_roots.iter().any(|root| path.starts_with(root)) => Author::ThirdParty,
            _ => Author::User,
        }
    }
}
