//! The one way to run unitize: settings and a file system go in, and renderings, findings and changes come out.
//!
//! The command line, the library and any other front end only fill in [`Settings`] and present the results. What each
//! command does by default, such as whether it fetches sources or masks encrypted values, is decided here.

mod build;
mod check;
mod cluster;
mod diff;
mod export;
mod inspect;
mod render;
mod rules;
mod settings;
pub mod template;
mod workspace;

use std::path::PathBuf;
use std::sync::Arc;

pub use build::build;
pub use check::Checked;
pub use diff::Compared;
pub use inspect::Inspected;
pub use render::{Destination, Output, RenderOptions, Trees, Validation, Verdict, Warnings};
pub use rules::RuleSettings;
pub use settings::Settings;
pub use workspace::Workspace;

use crate::base::diag::{Diagnostic, Files};
use crate::engines::flux::{sops, unknown};
use crate::engines::template::Entropy;
use crate::files::environment::Environment;
use crate::files::remote::{Progress, Remotes};
use crate::files::vfs::{Disk, Network, Source, Tree, Unignored, work_tree_around};
use crate::render::{Charts, ForeignSources, Places, Project, Purpose, Request};

/// The settings of a run, completed by the repository's settings file, and the file system that the run reads.
pub struct Session {
    settings: Settings,
    /// What all commands share. Each command adds its own defaults to a copy.
    request: Request,
    disk: Arc<dyn Source>,
}

/// Errors that ended a run before it had a result.
pub struct Failure {
    pub errors: Vec<Diagnostic>,
    /// The spans of `errors` belong to this.
    pub environment: Arc<Environment>,
}

impl Failure {
    fn new(errors: impl Into<Vec<Diagnostic>>, environment: &Arc<Environment>) -> Self {
        Self { errors: errors.into(), environment: environment.clone() }
    }
}

/// For an error that has no place in a file.
impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        let remotes = Remotes::new(Network::Offline, Progress::Hidden);
        Self::new(error, &Arc::new(Environment::new(Files::new(PathBuf::new()), Arc::new(Disk), remotes)))
    }
}

impl Session {
    /// A session on the files as they are on disk.
    pub fn on_disk(settings: Settings) -> Result<Self, Failure> {
        Self::open(settings, Arc::new(Disk))
    }

    /// Reads the repository's settings file, and decides whether to look for clusters.
    pub fn open(mut settings: Settings, disk: Arc<dyn Source>) -> Result<Self, Failure> {
        if settings.request().has_chart_input(&Tree::unconfined(disk.clone())) {
            settings.charts = Some(Charts::Rendered);
        } else if settings.input.charts.skips_schema || !settings.input.charts.values.is_empty() {
            let error = Diagnostic::general("--values and --skip-schema-validation need the folder of a chart in -f");
            return Err(error.into());
        }
        let request = settings.request();
        let environment = request.new_environment(disk.clone());
        let request = request.with_defaults(&environment).map_err(|error| Failure::new(error, &environment))?;
        Ok(Self { settings, request, disk })
    }

    /// The request of a command whose output is only read. Such a command sees as much as it can: where clusters are
    /// found it fetches their sources and renders their charts, and it masks the values that only a cluster has.
    fn request_for_reading(&self) -> Request {
        let mut request = self.request.clone();
        request.sops = self.settings.sops.unwrap_or(sops::Policy::Mask);
        request.variables.unknown = unknown::Policy::Mask;
        request.charts = self.settings.charts.unwrap_or_default();
        if request.input.clusters.is_some() {
            request.input.foreign_sources = ForeignSources::Fetched;
            request.charts = self.settings.charts.unwrap_or(Charts::Rendered);
        }
        request
    }

    /// The request of a command whose output gets applied. Nothing is fetched or made up unless the user asks for it.
    fn request_for_applying(&self) -> Request {
        Request {
            sops: self.settings.sops.unwrap_or(sops::Policy::Refuse),
            charts: self.settings.charts.unwrap_or_default(),
            purpose: Purpose::Applied(Entropy::real()),
            ..self.request.clone()
        }
    }

    fn load(&self, request: Request) -> Result<Project, Failure> {
        let environment = request.new_environment(self.files_that_git_keeps());
        Project::load(request, environment.clone()).map_err(|errors| Failure::new(errors, &environment))
    }

    /// No controller gets a file that git ignores, so no scan of a folder finds one, unless the user names that folder.
    fn files_that_git_keeps(&self) -> Arc<dyn Source> {
        let places = Places { request: &self.request, tree: Tree::unconfined(self.disk.clone()) };
        match work_tree_around(&places.anchor(), self.disk.as_ref()) {
            Some(work_tree) => Arc::new(Unignored::new(self.disk.clone(), work_tree.to_owned(), places.inputs())),
            None => self.disk.clone(),
        }
    }

    /// For a command that takes one cluster at a time.
    fn load_one_cluster(&self, request: Request) -> Result<Project, Failure> {
        let project = self.load(request)?;
        project.require_one_cluster()?;
        Ok(project)
    }
}
