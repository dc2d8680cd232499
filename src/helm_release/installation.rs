//! All that a chart's templates see of one release, and what they print.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::{Layers, LoadedChart};
use crate::diag::{Diagnostic, Files, Result, Span, Str};
use crate::environment::Environment;
use crate::helm::{self, Capabilities, Document, Operation, Role, SchemaValidation, Trace};
use crate::kube::{KubeVersion, ServedKind, flux_kinds};
use crate::template::{self, Dependence, Entropy};

/// What helm-controller gives as `.Capabilities.HelmVersion.Version`.
const HELM_VERSION: &str = "v4.2";

/// How the name of a printed document starts.
pub(super) const OUTPUT_LABEL: &str = "<output of";

#[derive(Clone)]
pub struct Installation {
    pub chart: Arc<LoadedChart>,
    pub name: Str,
    pub namespace: Str,
    pub values: Layers,
    pub kube_version: KubeVersion,
    /// What that version serves.
    pub built_in: Arc<[ServedKind]>,
    /// What the cluster's CRDs serve, as `GROUP/VERSION` and `GROUP/VERSION/KIND`.
    pub custom_apis: BTreeSet<Str>,
    pub schema_validation: SchemaValidation,
    pub entropy: Entropy,
    pub operation: Operation,
    pub revision: i64,
}

/// What the templates printed. It has no spans, so two runs can share it.
pub struct Printed {
    pub(super) documents: Vec<PrintedDocument>,
    pub dependence: Dependence,
}

pub(super) struct PrintedDocument {
    /// The template, such as `web/templates/service.yaml`.
    pub source: Str,
    pub text: Arc<String>,
    pub role: Role,
}

impl Installation {
    pub(super) fn print(&self, environment: &Environment) -> Result<Printed, Vec<Diagnostic>> {
        let (documents, dependence) =
            self.with_request(&environment.files, |request| self.chart.chart.render_release(request, environment))?;
        // Helm ends each document with a line break, which a block scalar at its end keeps.
        let keep = |Document { source, text, role, .. }| PrintedDocument { source, text: Arc::new(text + "\n"), role };
        Ok(Printed { documents: documents.into_iter().map(keep).collect(), dependence })
    }

    /// How each document of [`Self::print`] came about.
    pub(super) fn record(&self, environment: &Environment) -> Result<Vec<Trace>, Vec<Diagnostic>> {
        let recorded =
            self.with_request(&environment.files, |request| Ok(self.chart.chart.record(request, environment)?))?;
        Ok(recorded.into_iter().map(|document| document.trace).collect())
    }

    fn with_request<T>(
        &self,
        files: &Files,
        run: impl FnOnce(&helm::Request) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        let of_flux = flux_kinds().filter(|kind| kind.removed_in.is_none()).map(|kind| (kind.api_version, kind.kind));
        let served = self.built_in.iter().map(|served| (served.api_version, served.kind)).chain(of_flux);
        let built_in = served.flat_map(|(api_version, kind)| [api_version.to_owned(), [api_version, kind].join("/")]);
        let api_versions: BTreeSet<_> = built_in.chain(self.custom_apis.iter().map(Str::to_string)).collect();
        let capabilities = Capabilities {
            kube_version: helm::KubeVersion::parse(&format!("{}.0", self.kube_version))?,
            api_versions: api_versions.into_iter().collect(),
            helm_version: HELM_VERSION,
        };
        run(&helm::Request {
            release: template::Release {
                name: self.name.to_string(),
                namespace: self.namespace.to_string(),
                revision: self.revision,
            },
            operation: self.operation,
            values: &self.values.merge(files)?,
            capabilities: &capabilities,
            schema_validation: self.schema_validation,
            entropy: self.entropy,
        })
    }

    /// Those of the custom APIs that made a difference to a run.
    pub(super) fn apis_seen_by(&self, dependence: &Dependence) -> BTreeSet<Str> {
        if dependence.reads_all_apis { self.custom_apis.clone() } else { &dependence.asked_apis & &self.custom_apis }
    }
}

impl Printed {
    /// Makes each document a file, and returns their starts.
    pub(super) fn register(&self, files: &Files) -> Vec<Span> {
        let add = |document: &PrintedDocument| {
            files.add(Path::new(&format!("{OUTPUT_LABEL} {}>", document.source)), document.text.clone())
        };
        self.documents.iter().map(add).collect()
    }
}
