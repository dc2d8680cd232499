//! Where the chart comes from.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;

use super::cannot_read;
use super::values::read_file;
use crate::cli::build::GoSwitch;
use crate::cli::console::Console;
use crate::cli::input_flags::parse_mirror;
use crate::diag::{Diagnostic, Files, Result, Span};
use crate::environment::Environment;
use crate::helm::{self, Chart};
use crate::remote::{self, ChartRequest, Mirrors, Remotes, Security};
use crate::render::Mirror;
use crate::source::{Disk, Network, Tree};

#[derive(Args)]
#[command(next_help_heading = "Chart")]
pub struct ChartFlags {
    /// The URL of the repository that has the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// A version or a range, for --repo and oci:// [default: the latest]
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
    /// Let the latest version be a prerelease
    #[arg(long, go_switch = ())]
    devel: bool,
    /// Talk to a registry without TLS
    #[arg(long, go_switch = ())]
    plain_http: bool,
    /// Read URLs that start with PREFIX from TO, another URL prefix or a folder; repeatable
    #[arg(long, value_name = "PREFIX=TO", value_parser = parse_mirror)]
    mirror: Vec<Mirror>,
    /// Take charts, values and schemas at URLs from the cache, and download nothing
    #[arg(long)]
    offline: bool,
    /// Let the chart's symlinks lead anywhere below this folder [default: the chart's]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl ChartFlags {
    pub fn environment(&self, console: &Console) -> Environment {
        let folder = std::env::current_dir().and_then(dunce::canonicalize).unwrap_or_default();
        let network = if self.offline { Network::Offline } else { Network::Online };
        let environment = Environment::new(Files::new(folder), Remotes::new(network, console.progress()));
        let prefixes = self.mirror.iter().map(|mirror| (mirror.prefix.clone(), mirror.to.clone())).collect();
        environment.set_mirrors(Mirrors { prefixes, files: Arc::new(Disk) });
        environment
    }

    pub fn load(&self, chart: &str, environment: &Environment) -> Result<Chart> {
        match (&self.repo, chart.rsplit_once('/')) {
            (Some(repository), _) => self.fetch(repository, chart, environment),
            (None, Some((repository, name))) if chart.starts_with("oci://") => {
                self.fetch(repository, name, environment)
            }
            _ if remote::is_http(chart) => {
                let bytes = read_file(chart, Span::NONE, environment)?;
                Chart::from_archive(&bytes, Path::new(&format!("<{}>", remote::redact(chart))), &environment.files)
            }
            _ => self.read(Path::new(chart), &environment.files),
        }
    }

    /// `name` may end with a tag.
    fn fetch(&self, repository: &str, name: &str, environment: &Environment) -> Result<Chart> {
        if name.contains('@') {
            return Err(Diagnostic::general("a chart's digest is not supported").with_help("name its version"));
        }
        let latest = if self.devel { helm::ANY_PRERELEASE } else { "" };
        let (name, version) = match (name.split_once(':'), self.version.as_deref()) {
            (Some((_, tag)), Some(version)) if tag != version => {
                return Err(Diagnostic::general(format!("the tag `{tag}` and --version `{version}` differ")));
            }
            (tagged, version) => tagged.unwrap_or((name, version.unwrap_or(latest))),
        };
        let security = if self.plain_http { Security::Insecure } else { Security::Tls };
        let version = &version.replace('_', "+");
        Chart::fetch(&ChartRequest { repository, name, version, security }, Span::NONE, environment)
    }

    fn read(&self, chart: &Path, files: &Files) -> Result<Chart> {
        let canonical = |path: &Path| dunce::canonicalize(path).map_err(|error| cannot_read(Span::NONE, path, &error));
        let path = canonical(chart)
            .map_err(|error| error.with_help("for a chart in a repository, give its name, and its URL with --repo"))?;
        let root = self.root.as_deref().map(canonical).transpose()?;
        Chart::load(&Tree::unconfined(Arc::new(Disk)), &path, root.as_deref(), Span::NONE, files)
    }
}
