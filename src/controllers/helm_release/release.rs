//! A release whose templates have run.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::installation::{OUTPUT_LABEL, PrintedDocument};
use super::origins::Origins;
use super::{ChartInfo, Installation, Printed};
use crate::base::diag::{Files, Span, Str};
use crate::engines::helm::{Package, Role};
use crate::engines::template::marks::Source;

/// The spans of its objects point into what the templates printed. [`Self::attribute`] leads from there to a file.
#[derive(Clone)]
pub struct Release {
    pub name: Str,
    pub namespace: Str,
    pub chart: ChartInfo,
    /// The kinds that the templates looked up in the cluster, and found none of.
    pub lookups: BTreeSet<Str>,
    pub(super) installation: Installation,
    pub(super) printed: Arc<Printed>,
    /// Where each of the printed documents starts.
    starts: Vec<Span>,
    pub(super) origins: Arc<Origins>,
}

impl Release {
    pub fn new(mut installation: Installation, printed: Arc<Printed>, files: &Files) -> Self {
        // Only the APIs that mattered are kept, to save memory: a run may hold thousands of releases.
        installation.custom_apis = installation.apis_seen_by(&printed.dependence);
        let starts = printed.register(files);
        for (document, start) in printed.documents.iter().zip(&starts) {
            if document.marks.has(&Source::Secret) {
                files.mark_secret(*start);
            }
        }
        Self {
            name: installation.name.clone(),
            namespace: installation.namespace.clone(),
            chart: installation.chart.info.clone(),
            lookups: printed.dependence.missed_kinds.clone(),
            installation,
            printed,
            starts,
            origins: Arc::default(),
        }
    }

    pub fn package(&self) -> &Package {
        &self.installation.chart.chart.root
    }

    pub fn documents(&self) -> impl Iterator<Item = (&PrintedDocument, Span)> {
        self.printed.documents.iter().zip(self.starts.iter().copied())
    }

    /// Whether `span` is in what any chart has printed.
    pub fn is_output(span: Span, files: &Files) -> bool {
        files.path(span).is_some_and(|path| path.to_string_lossy().starts_with(OUTPUT_LABEL))
    }

    pub fn has_printed(&self, span: Span) -> bool {
        self.starts.iter().any(|start| start.file == span.file)
    }

    /// A digest of `valuesFrom` and `values`, without the chart's defaults.
    pub fn values_digest(&self) -> [u8; 32] {
        self.installation.values.digest_of_declared()
    }

    /// Whether `span` is in what a template printed. The files of `crds/` are no templates.
    pub fn has_templated(&self, span: Span) -> bool {
        self.documents().any(|(document, start)| start.file == span.file && document.role != Role::Crd)
    }
}
