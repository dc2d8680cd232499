//! What the user asks for, whichever front end they use.

use std::path::PathBuf;

use super::RuleSettings;
use crate::base::diag::Log;
use crate::data::kube::KubeVersion;
use crate::engines::flux::sops;
use crate::files::remote::Progress;
use crate::files::vfs::Network;
use crate::render::{Applications, Charts, Depth, InputSettings, Request, Selection, VariableSettings};

/// The choices that the user has made. The default is a run with no flag.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// Absolute, with no symlink in it.
    pub current_folder: PathBuf,
    pub input: InputSettings,
    pub variables: VariableSettings,
    pub selection: Selection,
    pub depth: Depth,
    /// `None` leaves the choice to the command.
    pub charts: Option<Charts>,
    /// Where the clusters are found, they are rendered whatever this says.
    pub applications: Applications,
    /// `None` leaves the choice to the command.
    pub sops: Option<sops::Policy>,
    /// Wins over the settings file.
    pub kube_version: Option<KubeVersion>,
    pub rules: RuleSettings,
    pub network: Network,
    pub progress: Progress,
    pub log: Log,
}

impl Settings {
    /// The part of a request that is the same for every command.
    pub(super) fn request(&self) -> Request {
        // A HelmRelease becomes a unit only when another unit produces it, and most Applications do too.
        let follows_units = self.charts == Some(Charts::Rendered) || self.applications == Applications::Rendered;
        Request {
            current_folder: self.current_folder.clone(),
            input: self.input.clone(),
            variables: self.variables.clone(),
            selection: self.selection.clone(),
            depth: if follows_units { Depth::Recursive } else { self.depth },
            applications: self.applications,
            kube_version: self.kube_version,
            crds: self.rules.crds.clone(),
            network: self.network,
            progress: self.progress,
            log: self.log,
            ..Request::default()
        }
    }
}
