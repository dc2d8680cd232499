//! All that a chart's templates see of one release, and what they print.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::upgrade::{Answers, FindObjects};
use super::{Layers, LoadedChart};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span, Str};
use crate::data::kube::{KubeVersion, ServedKind, flux_kinds};
use crate::engines::helm::{
    self, Capabilities, Document, Operation, ReleaseMarks, Role, SchemaValidation, Trace, apis_of,
};
use crate::engines::template::marks::Marks;
use crate::engines::template::{self, Dependence, Entropy};
use crate::files::environment::Environment;

/// What helm-controller gives as `.Capabilities.HelmVersion.Version`.
const HELM_VERSION: &str = "v4.2";

/// How the name of a printed document starts.
pub(super) const OUTPUT_LABEL: &str = "<output of";

#[derive(Clone)]
pub struct Installation {
    pub chart: Arc<LoadedChart>,
    pub name: Str,
    pub namespace: Str,
    /// What is secret in the name and the namespace.
    pub marks: ReleaseMarks,
    pub values: Layers,
    pub client: Client,
    pub kube_version: KubeVersion,
    /// The built-in kinds that this version of Kubernetes serves.
    pub built_in: Arc<[ServedKind]>,
    /// What the cluster's CRDs serve, as `GROUP/VERSION` and `GROUP/VERSION/KIND`.
    pub custom_apis: BTreeSet<Str>,
    pub schema_validation: SchemaValidation,
    pub entropy: Entropy,
    pub operation: Operation,
    pub revision: i64,
    pub answers: Answers,
}

/// The program that runs the templates, which decides what they are told of the cluster.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Client {
    HelmController,
    /// `helm template`, which adds the cluster's APIs to a list of its own. What is set here replaces the cluster's.
    Template {
        kube_version: Option<Str>,
        api_versions: Vec<Str>,
    },
}

/// What the templates printed. It has no spans, so two runs can share it.
pub struct Printed {
    pub(super) documents: Vec<PrintedDocument>,
    pub dependence: Dependence,
    /// What the templates have charged to the budget of their run.
    pub(super) work: usize,
    /// The inline values that go only into Secrets. They are computed on first use.
    pub(super) values_for_secrets: OnceLock<BTreeSet<Str>>,
}

pub struct PrintedDocument {
    /// The template, such as `web/templates/service.yaml`.
    pub source: Str,
    pub text: Arc<String>,
    pub marks: Marks,
    pub role: Role,
}

impl Installation {
    pub(super) fn print(&self, environment: &Environment, account: &Account) -> Result<Printed, Vec<Diagnostic>> {
        self.print_for(&|_| Vec::new(), environment, account)
    }

    /// `find` answers each call of `lookup` that has no answer yet.
    pub(super) fn print_for(
        &self,
        find: FindObjects,
        environment: &Environment,
        account: &Account,
    ) -> Result<Printed, Vec<Diagnostic>> {
        let work_before = account.work();
        let (documents, dependence) = self.with_request(find, &environment.files, account, |request| {
            self.chart.chart.render_release(request, environment)
        })?;
        // Helm ends each document with a line break, which a block scalar at its end keeps.
        let keep = |Document { source, text, marks, role, .. }| PrintedDocument {
            source,
            text: Arc::new(text + "\n"),
            marks,
            role,
        };
        Ok(Printed {
            documents: documents.into_iter().map(keep).collect(),
            dependence,
            work: account.work() - work_before,
            values_for_secrets: OnceLock::new(),
        })
    }

    /// How each document of [`Self::print`] came about.
    pub(super) fn record(&self, environment: &Environment) -> Result<Vec<Trace>, Vec<Diagnostic>> {
        let recorded = self.with_request(&|_| Vec::new(), &environment.files, &Account::default(), |request| {
            Ok(self.chart.chart.record(request, environment)?)
        })?;
        Ok(recorded.into_iter().map(|document| document.trace).collect())
    }

    fn with_request<T>(
        &self,
        find: FindObjects,
        files: &Files,
        account: &Account,
        run: impl FnOnce(&helm::Request) -> Result<T, Vec<Diagnostic>>,
    ) -> Result<T, Vec<Diagnostic>> {
        let capabilities = self.capabilities()?;
        run(&helm::Request {
            release: template::Release {
                name: self.name.to_string(),
                namespace: self.namespace.to_string(),
                revision: self.revision,
            },
            operation: self.operation,
            values: &self.values.merge(files, account)?,
            capabilities: &capabilities,
            schema_validation: self.schema_validation,
            entropy: self.entropy,
            marks: Some(&self.marks),
            lookup: Some(&|query| self.answers.get(query, find)),
            account,
        })
    }

    fn capabilities(&self) -> Result<Capabilities> {
        let built_in = self.built_in.iter().flat_map(|served| apis_of(served.api_version, served.kind));
        let served = built_in.chain(self.custom_apis.iter().map(Str::to_string));
        let own_version = format!("{}.0", self.kube_version);
        match &self.client {
            Client::HelmController => {
                let of_flux = flux_kinds().filter(|kind| kind.removed_in.is_none());
                let all: BTreeSet<_> = served.chain(of_flux.flat_map(|it| apis_of(it.api_version, it.kind))).collect();
                let kube_version = helm::KubeVersion::parse(&own_version)?;
                Ok(Capabilities { kube_version, api_versions: all.into_iter().collect(), helm_version: HELM_VERSION })
            }
            Client::Template { kube_version, api_versions } => {
                let given = api_versions.iter().map(Str::to_string);
                let all: BTreeSet<_> = if api_versions.is_empty() { served.collect() } else { given.collect() };
                Capabilities::without_cluster(Some(kube_version.as_deref().unwrap_or(&own_version)), all)
            }
        }
    }

    /// The custom APIs whose presence made a difference to a run of the templates.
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
