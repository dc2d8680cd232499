//! Where the chart comes from.

use std::path::{Path, PathBuf};

use crate::base::diag::{Diagnostic, Result, Span};
use crate::engines::helm::Chart;
use crate::files::environment::Environment;
use crate::files::remote::{self, ChartClient, ChartRequest, Security};
use crate::files::vfs::Tree;

/// Which chart to render.
#[derive(Clone)]
pub struct ChartSettings {
    /// A folder, an archive, a URL, a name in `repository`, or `REPO/CHART` after `helm repo add`.
    pub reference: String,
    pub repository: Option<String>,
    /// A version or a range.
    pub version: Option<String>,
    /// The range that counts if neither `version` nor a tag is given. Empty for the latest release.
    pub default_version: &'static str,
    pub security: Security,
    /// The chart's symlinks may lead anywhere below this folder, which is the chart's own by default.
    pub root: Option<PathBuf>,
}

impl ChartSettings {
    pub(super) fn load(&self, current_folder: &Path, environment: &Environment) -> Result<Chart> {
        let chart = self.reference.as_str();
        match (&self.repository, chart.rsplit_once('/')) {
            (Some(repository), _) => self.fetch(repository, chart, environment),
            (None, Some((repository, name))) if chart.starts_with("oci://") => {
                self.fetch(repository, name, environment)
            }
            _ if remote::is_http(chart) => {
                let fetched = remote::fetch_chart_at(chart, &environment.remotes, &|url| environment.mirror(url));
                Chart::from_fetched(&fetched.map_err(|error| error.at(Span::NONE))?, Span::NONE, &environment.files)
            }
            _ => match self.in_saved_repository(current_folder, environment)? {
                Some((repository, name)) => self.fetch(&repository, name, environment),
                None => self.read(current_folder, environment),
            },
        }
    }

    /// The repository's URL and the chart's name, if the reference is `REPO/CHART`. As in helm, a path that exists wins.
    fn in_saved_repository(&self, current_folder: &Path, environment: &Environment) -> Result<Option<(String, &str)>> {
        let Some((repository, name)) = self.reference.split_once('/') else { return Ok(None) };
        let path = current_folder.join(&self.reference);
        let is_absent = Tree::unconfined(environment.disk.clone()).resolve(&path).is_err_and(|error| error.is_absent());
        if !is_absent || repository.is_empty() || repository.starts_with('.') {
            return Ok(None);
        }
        let url = environment.remotes.saved_repository_url(repository).map_err(|error| error.at(Span::NONE))?;
        Ok(url.map(|url| (url, name)))
    }

    /// `name` may end with a tag.
    fn fetch(&self, repository: &str, name: &str, environment: &Environment) -> Result<Chart> {
        if name.contains('@') {
            return Err(Diagnostic::general("a chart's digest is not supported").with_help("name its version"));
        }
        let (name, version) = match (name.split_once(':'), self.version.as_deref()) {
            (Some((_, tag)), Some(version)) if tag != version => {
                return Err(Diagnostic::general(format!("the tag `{tag}` and --version `{version}` differ")));
            }
            (tagged, version) => tagged.unwrap_or((name, version.unwrap_or(self.default_version))),
        };
        let version = &version.replace('_', "+");
        Chart::fetch(
            &ChartRequest { repository, name, version, security: self.security, client: ChartClient::Helm },
            Span::NONE,
            environment,
        )
    }

    fn read(&self, current_folder: &Path, environment: &Environment) -> Result<Chart> {
        let (tree, files) = (Tree::unconfined(environment.disk.clone()), &environment.files);
        let resolve = |path: &Path| match tree.resolve(&current_folder.join(path)) {
            Ok(found) => Ok(found.path),
            Err(error) => Err(error.at(Span::NONE, path, files)),
        };
        let path = resolve(Path::new(&self.reference)).map_err(|error| {
            error.with_help(
                "for a chart in a repository, give its name and --repo URL, or REPO/CHART after `helm repo add`",
            )
        })?;
        let root = self.root.as_deref().map(resolve).transpose()?;
        Chart::load(&tree, &path, root.as_deref(), Span::NONE, files)
    }
}
