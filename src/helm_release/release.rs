//! A release whose templates have run.

use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use super::installation::{OUTPUT_LABEL, PrintedDocument};
use super::objects::{HOOK, RELEASE_NAME};
use super::{ChartInfo, Installation, Printed};
use crate::diag::{Files, Span, Str};
use crate::helm::{Role, Trace};
use crate::kube::Manifest;

/// The rule for a release that is rendered without something that only the cluster has.
pub const PARTLY_KNOWN: &str = "partly-known";

/// The spans of its objects point into what the templates printed. [`Self::attribute`] leads from there to a file.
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
    /// One for each document. Recording takes time, so it waits for the first question.
    pub(super) traces: OnceLock<Vec<Trace>>,
}

impl Release {
    pub fn new(mut installation: Installation, printed: Arc<Printed>, files: &Files) -> Self {
        // A run may hold thousands of releases.
        installation.custom_apis = installation.apis_seen_by(&printed.dependence);
        let starts = printed.register(files);
        if !installation.secrets().is_empty() {
            starts.iter().for_each(|start| files.mark_secret(*start));
        }
        Self {
            name: installation.name.clone(),
            namespace: installation.namespace.clone(),
            chart: installation.chart.info.clone(),
            lookups: printed.dependence.lookups.clone(),
            installation,
            printed,
            starts,
            traces: OnceLock::new(),
        }
    }

    pub(super) fn documents(&self) -> impl Iterator<Item = (&PrintedDocument, Span)> {
        self.printed.documents.iter().zip(self.starts.iter().copied())
    }

    /// Whether `span` is in what any chart has printed.
    pub fn is_output(span: Span, files: &Files) -> bool {
        files.path(span).is_some_and(|path| path.to_string_lossy().starts_with(OUTPUT_LABEL))
    }

    pub fn has_printed(&self, span: Span) -> bool {
        self.starts.iter().any(|start| start.file == span.file)
    }

    /// Of `valuesFrom` and `values`, without the chart's defaults.
    pub fn values_digest(&self) -> [u8; 32] {
        self.installation.values.digest()
    }

    /// `manifest` is one of this release's.
    pub fn role_of(&self, manifest: &Manifest) -> Role {
        let annotation = |key| manifest.node.at(&["metadata", "annotations", key]);
        match annotation(HOOK) {
            // Helm claims all else.
            None if annotation(RELEASE_NAME).is_none() => Role::Crd,
            None => Role::Resource,
            Some(events) if events.text().contains("test") => Role::Test,
            Some(_) => Role::Hook,
        }
    }
}
