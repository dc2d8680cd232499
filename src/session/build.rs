//! Builds one kustomization, with no unit and no settings file.

use std::sync::Arc;

use super::Settings;
use crate::base::diag::Diagnostic;
use crate::data::kube::Manifest;
use crate::engines::kustomize;
use crate::files::environment::Environment;
use crate::files::vfs::Disk;
use crate::render::{self, BuildRequest, Printing};

/// The result of a build. All spans belong to `environment`.
pub struct Built {
    pub manifests: Result<Vec<Manifest>, Vec<Diagnostic>>,
    pub warnings: Vec<Diagnostic>,
    pub environment: Arc<Environment>,
}

/// `target` is a folder or the URL of a repository. Of `settings`, only the variables and the network count.
pub fn build(settings: &Settings, target: String, options: kustomize::Options, printing: Printing) -> Built {
    let common = settings.request();
    let environment = common.new_environment(Arc::new(Disk));
    let manifests = render::build(&BuildRequest { target, options, printing, common }, &environment);
    Built { manifests, warnings: environment.take_warnings(), environment }
}
