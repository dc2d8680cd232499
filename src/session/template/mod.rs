//! Renders one chart as `helm template` does, with no unit and no settings file.

mod chart;
mod namespace;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use chart::ChartSettings;
pub use values::ValuesSettings;

use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Span};
use crate::engines::helm::{self, Capabilities, Chart, CrdFiles, Document, Operation, Request, SchemaValidation};
use crate::engines::template::{Entropy, Release};
use crate::files::environment::Environment;
use crate::files::remote::{Mirrors, Progress, Remotes};
use crate::files::vfs::{Disk, Network, SourceText, describe};
use crate::render::Mirror;

/// All that `helm template` is told.
#[derive(Clone)]
pub struct TemplateSettings {
    /// Absolute, with no symlink in it.
    pub current_folder: PathBuf,
    pub chart: ChartSettings,
    pub name: ReleaseName,
    /// `None` leaves it to `HELM_NAMESPACE` and the kubeconfig.
    pub namespace: Option<String>,
    pub values: ValuesSettings,
    pub operation: Operation,
    pub schema_validation: SchemaValidation,
    pub crd_files: CrdFiles,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    pub mirrors: Vec<Mirror>,
    /// Takes the place of Helm's `repositories.yaml`.
    pub repositories_file: Option<PathBuf>,
    pub network: Network,
    pub progress: Progress,
}

/// Where the name of the release comes from.
#[derive(Clone, Debug)]
pub enum ReleaseName {
    Default,
    Given(String),
    /// A template that prints the name.
    Template(String),
}

/// What a chart printed.
pub struct Templated {
    pub release_name: String,
    pub documents: Vec<Document>,
    /// Kept so that the caller decides whether freeing it is worth the time.
    pub chart: Chart,
}

impl TemplateSettings {
    pub fn new_environment(&self) -> Environment {
        let files = Files::new(self.current_folder.clone());
        let remotes = Remotes::new(self.network, self.progress).with_repositories_file(self.repositories_file.clone());
        let environment = Environment::new(files, Arc::new(Disk), remotes);
        let prefixes = self.mirrors.iter().map(|mirror| (mirror.prefix.clone(), mirror.to.clone())).collect();
        environment.set_mirrors(Mirrors { prefixes, files: environment.disk.clone() });
        environment
    }

    pub fn render(&self, environment: &Environment) -> Result<Templated, Vec<Diagnostic>> {
        let entropy = Entropy::real();
        let name = match &self.name {
            ReleaseName::Default => "release-name".into(),
            ReleaseName::Given(name) => name.clone(),
            ReleaseName::Template(template) => {
                let source = SourceText::new(&environment.files, Path::new("<--name-template>"), template.clone());
                helm::release_name_from(&source, entropy)?
            }
        };
        let chart = Chart { crd_files: self.crd_files, ..self.chart.load(&self.current_folder, environment)? };
        let namespace = namespace::choose(self.namespace.as_deref(), &self.current_folder, environment);
        let request = Request {
            release: Release { name, namespace, revision: 1 },
            operation: self.operation,
            values: &self.values.read(environment)?,
            capabilities: &Capabilities::without_cluster(self.kube_version.as_deref(), self.api_versions.clone())?,
            schema_validation: self.schema_validation,
            entropy,
            marks: None,
            lookup: None,
            account: &Account::default(),
        };
        let documents = chart.render(&request, environment)?;
        Ok(Templated { release_name: request.release.name, documents, chart })
    }
}

fn cannot_read(span: Span, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(span, format!("cannot read `{}`: {}", path.display(), describe(error)))
}
