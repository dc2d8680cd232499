//! Where the chart comes from.

use std::path::PathBuf;

use clap::Args;

use crate::cli::build::GoSwitch;
use crate::cli::input_flags::parse_mirror;
use crate::engines::helm;
use crate::files::remote::Security;
use crate::files::vfs::Network;
use crate::render::Mirror;
use crate::session::template::ChartSettings;

#[derive(Args)]
#[command(next_help_heading = "Chart")]
pub struct ChartFlags {
    /// The URL of the repository that has the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
    /// The file in which `helm repo add` saves repositories [default: HELM_REPOSITORY_CONFIG, or Helm's own]
    #[arg(long, value_name = "FILE")]
    pub repository_config: Option<PathBuf>,
    /// A version or a range, for a chart in a repository [default: the latest]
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
    pub mirror: Vec<Mirror>,
    /// Take charts, values and schemas at URLs from the cache, and download nothing
    #[arg(long)]
    offline: bool,
    /// Let the chart's symlinks lead anywhere below this folder [default: the chart's]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
}

impl ChartFlags {
    /// `reference` is the argument that names the chart.
    pub fn settings(&self, reference: &str) -> ChartSettings {
        let latest = if self.devel { helm::ANY_PRERELEASE } else { "" };
        ChartSettings {
            reference: reference.into(),
            repository: self.repo.clone(),
            version: self.version.clone(),
            default_version: latest,
            security: if self.plain_http { Security::Insecure } else { Security::Tls },
            root: self.root.clone(),
        }
    }

    pub fn network(&self) -> Network {
        if self.offline { Network::Offline } else { Network::Online }
    }
}
