//! A chart as source-controller hands it to helm-controller.

use std::path::PathBuf;

use crate::diag::{Files, Span, Str};
use crate::go::semver::Version;
use crate::helm::Chart;
use crate::yaml::Node;

/// With its dependencies, its `valuesFiles` and the suffix of its version. Releases and threads share it.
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
    /// As the templates see it.
    pub version: Str,
    /// Where it is from, with no credentials.
    pub origin: String,
    /// Of its files, its dependencies and its `valuesFiles`.
    pub digest: [u8; 32],
    pub update: Update,
}

/// Who can mend something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    /// It is written in a chart that is not in this repository.
    ThirdParty,
}

/// When Flux takes up an edit to a chart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Update {
    /// A folder under `reconcileStrategy: ChartVersion`: only with a new `version`.
    OnVersion,
    /// With each revision of its source.
    OnRevision,
    /// It is published under its version.
    Packaged,
}

impl LoadedChart {
    /// Gives the version this build metadata, as Flux does to tell apart two charts of one version.
    pub fn set_version_suffix(&mut self, metadata: String) {
        let written = &mut self.chart.root.metadata.version.value;
        if let Some(version) = Version::parse(written) {
            *written = Version { metadata, ..version }.to_string().into();
            self.info.version = written.clone();
        }
    }

    pub(super) fn author_at(&self, span: Span, files: &Files) -> Author {
        match files.path(span) {
            Some(path) if self.foreign_roots.iter().any(|root| path.starts_with(root)) => Author::ThirdParty,
            _ => Author::User,
        }
    }
}
