//! A chart, rendered on its own.

use super::{Error, on_own_threads};
use crate::engines::helm::{self, CrdFiles, Operation, SchemaValidation};
use crate::files::remote::{Progress, Security};
use crate::files::vfs::{self, Network};
use crate::session::template::{ChartSettings, ReleaseName, TemplateSettings, ValuesSettings};

/// A Helm chart and its values. Each method stands for the flag of the same name of `unitize template`.
#[derive(Clone)]
#[must_use]
pub struct Chart(TemplateSettings);

/// Only the chart is shown, since a value may be a password.
impl std::fmt::Debug for Chart {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Chart").field(&crate::files::remote::redact(&self.0.chart.reference)).finish_non_exhaustive()
    }
}

impl Chart {
    /// `reference` is a chart's folder, archive or URL, or its name in a [`repo`](Self::repo).
    pub fn new(reference: impl Into<String>) -> Self {
        let chart = ChartSettings {
            reference: reference.into(),
            repository: None,
            version: None,
            default_version: "",
            security: Security::Tls,
            root: None,
        };
        Self(TemplateSettings {
            current_folder: Default::default(),
            chart,
            name: ReleaseName::Default,
            namespace: Some("default".into()),
            repositories_file: None,
            values: ValuesSettings::default(),
            operation: Operation::Install,
            schema_validation: SchemaValidation::Enforced,
            crd_files: CrdFiles::LeftOut,
            kube_version: None,
            api_versions: Vec::new(),
            mirrors: Vec::new(),
            network: Network::Online,
            progress: Progress::Hidden,
        })
    }

    /// Sets the name of the release.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.0.name = ReleaseName::Given(name.into());
        self
    }

    /// Sets the namespace of the release.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.0.namespace = Some(namespace.into());
        self
    }

    /// Sets the URL of the repository that has the chart.
    pub fn repo(mut self, url: impl Into<String>) -> Self {
        self.0.chart.repository = Some(url.into());
        self
    }

    /// Chooses a version, or a range of versions, of a chart that is fetched.
    pub fn version(mut self, range: impl Into<String>) -> Self {
        self.0.chart.version = Some(range.into());
        self
    }

    /// Adds a file of values. The last one wins.
    pub fn values(mut self, path: impl Into<String>) -> Self {
        self.0.values.files.push(path.into());
        self
    }

    /// Sets values over those of the files, as in `image.tag=v2`.
    pub fn set(mut self, assignments: impl Into<String>) -> Self {
        self.0.values.set.push(assignments.into());
        self
    }

    /// Takes the chart only from the cache.
    pub fn offline(mut self, is_offline: bool) -> Self {
        self.0.network = if is_offline { Network::Offline } else { Network::Online };
        self
    }

    /// Gives the text that `helm template` prints.
    ///
    /// # Errors
    /// If the chart cannot be loaded, or Helm would refuse it or its values.
    pub fn template(&self) -> Result<String, Error> {
        on_own_threads(|| {
            let current_folder = vfs::current_folder().map_err(Error::of)?;
            let settings = TemplateSettings { current_folder, ..self.0.clone() };
            let environment = settings.new_environment();
            let templated = settings.render(&environment).map_err(|errors| Error::new(&errors, &environment.files))?;
            Ok(helm::stream(&templated.documents))
        })
    }
}
