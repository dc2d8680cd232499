//! What one unit gave.

use std::sync::Arc;

use super::unit::{Kind, Unit};
use crate::diag::{Diagnostic, Files};
use crate::environment::Environment;
use crate::flux::{Output, Secrecy, Substituted, Variable};
use crate::helm_release::{Author, Release};
use crate::kube::{Identity, Manifest};
use crate::kustomize::Event;
use crate::secrecy::{Secrets, View};
use crate::units::Additions;
use crate::yaml::Node;

/// A unit's objects, and all that is known of how they came about.
pub struct Rendered {
    pub unit: Arc<Unit>,
    /// The unit's folder, relative to the root of its source. For a release, where its chart is from.
    pub path: String,
    /// In the order they were gathered.
    pub manifests: Vec<Manifest>,
    pub substituted: Substituted,
    pub events: Vec<Event>,
    /// Empty unless the unit is from a units file.
    pub additions: Additions,
    pub secrets: Secrets,
    /// `Some` for a HelmRelease.
    pub release: Option<Release>,
    pub warnings: Vec<Diagnostic>,
    /// What only rendering can see, each under the id of a rule of `check`.
    pub findings: Vec<Diagnostic>,
}

impl Rendered {
    pub(super) fn new(unit: &Arc<Unit>, path: String, Output { manifests, substituted, events }: Output) -> Self {
        let secrets = Secrets::new(&substituted, &events, &unit.ancestry.secrets);
        let (additions, release, warnings, findings) = Default::default();
        Self {
            unit: unit.clone(),
            path,
            manifests,
            substituted,
            events,
            additions,
            secrets,
            release,
            warnings,
            findings,
        }
    }

    /// The way to print anything of `manifest`, which is one of this unit's, other than as output.
    pub fn view<'a>(&'a self, manifest: &'a Manifest) -> View<'a> {
        View::new(&self.secrets, &self.substituted, manifest)
    }

    /// Moves a diagnostic about one of the unit's objects to the file that a user would edit.
    pub fn attribute(&self, diagnostic: Diagnostic, environment: &Environment) -> (Diagnostic, Author) {
        match &self.release {
            Some(release) => release.attribute(diagnostic, environment),
            None => (diagnostic, Author::User),
        }
    }

    pub fn secrecy_of(&self, variable: &Variable) -> Secrecy {
        self.secrets.of_variable(variable, &self.substituted, &self.manifests)
    }

    /// A variable that goes only into Secrets is as secret in the file that sets it.
    pub(super) fn mark_secret_lines(&self, files: &Files) {
        for variable in self.substituted.used_variables() {
            if variable.setting.secrecy == Secrecy::Plain && self.secrecy_of(variable) == Secrecy::Secret {
                for setting in variable.overridden.iter().chain([&variable.setting]) {
                    files.mark_secret_line(setting.span);
                }
            }
        }
    }

    pub fn identity_of(&self, manifest: &Manifest) -> Identity {
        Identity::of(&self.unit.target, &manifest.id)
    }

    /// For a caller that needs only each object's id and text. The trees are most of a unit's memory.
    pub fn forget_trees(&mut self) {
        // They tell a secret name from a plain one, and which variables a unit below puts into Secrets.
        let hands_down = |manifest: &Manifest| manifest.unsubstituted.is_some() && Kind::of(&manifest.node).is_some();
        if self.secrets.can_spread() || !self.secrets.generated.is_empty() || self.manifests.iter().any(hands_down) {
            return;
        }
        for manifest in &mut self.manifests {
            (manifest.node, manifest.unsubstituted) = (Node::null(manifest.span()), None);
        }
    }

    /// The folder as `spec.path` spells it, or the chart of a release.
    pub fn flux_path(&self) -> String {
        if self.release.is_some() {
            return self.path.clone();
        }
        format!("./{}", if self.path == "." { "" } else { &self.path })
    }
}
