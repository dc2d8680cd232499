//! The output of one unit.

use std::sync::Arc;

use super::unit::{Kind, Unit};
use super::{Project, Purpose};
use crate::base::diag::{Diagnostic, Files, Result, Span};
use crate::controllers::helm_release::{Author, Release};
use crate::controllers::units::{Additions, Fingerprints};
use crate::controllers::{Material, Occasion};
use crate::data::kube::{Identity, Manifest};
use crate::data::yaml::{Node, json};
use crate::engines::flux::{Output, Secrecy, Substituted, Variable};
use crate::engines::helm::Role;
use crate::engines::kustomize::Event;
use crate::engines::secrecy::{self, Redactor, Secrets, View};
use crate::engines::template::marks::{NodeMarks, Source};
use crate::files::environment::Environment;

/// A unit's objects, and all that is known of how they came about.
#[derive(Clone)]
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
    /// One for each chart that the unit is made from.
    pub releases: Vec<Release>,
    /// The rules in the settings of the unit's controller for fields whose differences do not count.
    pub ignore_rules: Vec<Node>,
    pub warnings: Vec<Diagnostic>,
    /// The findings that only rendering can make, each under a rule of `check`.
    pub findings: Vec<Diagnostic>,
}

impl Rendered {
    pub(super) fn new(unit: &Arc<Unit>, path: String, Output { manifests, substituted, events }: Output) -> Self {
        let secrets = Secrets::new(&substituted, &events, &unit.ancestry.secrets);
        let (additions, releases, ignore_rules, warnings, findings) = Default::default();
        Self {
            unit: unit.clone(),
            path,
            manifests,
            substituted,
            events,
            additions,
            secrets,
            releases,
            ignore_rules,
            warnings,
            findings,
        }
    }

    /// Takes the releases that have printed the unit's objects, and learns from them what is secret or generated.
    pub(super) fn add_releases(&mut self, releases: Vec<Release>, project: &Project) -> Result<()> {
        let (purpose, mut marks) = (project.request.purpose, NodeMarks::default());
        releases.iter().for_each(|release| marks.extend(release.marks_of(&self.manifests)));
        if purpose != Purpose::Inspected {
            secrecy::mask_unknown(&mut self.manifests, &marks)?;
        }
        if matches!(purpose, Purpose::Applied(_)) {
            // What is applied now has its real name, however random that is.
            marks.retain(|marks| marks.has(&Source::Secret));
        }
        self.secrets.set_marks(marks, &self.manifests);
        self.releases = releases;
        Ok(())
    }

    /// A value in the unit's own definition that its charts put only into Secrets is secret in that definition too.
    pub(super) fn find_inline_secrets(&mut self, project: &Project) {
        if project.request.purpose == Purpose::Inspected {
            let keys = self.releases.iter().flat_map(|release| release.inline_secrets(&project.environment));
            self.secrets.inline_secrets = keys.collect();
            let texts = self.releases.iter().flat_map(|release| release.values_for_secrets(&project.environment));
            // A parameter has its commas escaped for Helm, and not where it is written.
            self.secrets.inline_secret_texts = texts.map(|text| text.replace("\\,", ",")).collect();
            self.secrets.inline_secrets.iter().for_each(|key| project.files().mark_secret_line(*key));
        }
    }

    pub fn is_from_chart(&self, manifest: &Manifest) -> bool {
        self.unit.key.kind.is_chart() || self.releases.iter().any(|release| release.has_printed(manifest.node.span))
    }

    /// The release in whose output `span` is, or else the first.
    pub fn release_at(&self, span: Span) -> Option<&Release> {
        self.releases.iter().find(|release| release.has_printed(span)).or(self.releases.first())
    }

    /// A view of `manifest`, one of this unit's objects, that masks secrets. Anything printed about the object other
    /// than the output itself must go through this view.
    pub fn view<'a>(&'a self, manifest: &'a Manifest) -> View<'a> {
        View::new(&self.secrets, &self.substituted, manifest)
    }

    /// Moves a diagnostic about one of the unit's objects to the file that a user would edit.
    pub fn attribute(&self, diagnostic: Diagnostic, environment: &Environment) -> (Diagnostic, Author) {
        match self.release_at(diagnostic.span) {
            Some(release) => release.attribute(diagnostic, environment),
            None => (diagnostic, Author::User),
        }
    }

    pub fn secrecy_of(&self, variable: &Variable) -> Secrecy {
        self.secrets.of_variable(variable, &self.substituted, &self.manifests)
    }

    /// Teaches `redactor` every secret value of this unit: the values of its Secrets, and the secret values that it was
    /// given.
    pub fn add_secrets_to(&self, redactor: &mut Redactor) {
        for secret in self.manifests.iter().filter(|manifest| manifest.id.is_secret()) {
            secrecy::add_secret(redactor, &json::to_json(&secret.node));
        }
        for variable in self.substituted.used_variables() {
            if self.secrecy_of(variable) == Secrecy::Secret {
                redactor.add(&variable.value);
            }
        }
        self.secrets.values(&self.substituted).for_each(|value| redactor.add(value));
    }

    /// A variable that goes only into Secrets is secret in the file that sets it too, so its lines there are marked.
    pub(super) fn mark_secret_lines(&self, files: &Files) {
        for variable in self.substituted.used_variables() {
            if variable.setting.secrecy == Secrecy::Plain && self.secrecy_of(variable) == Secrecy::Secret {
                for setting in variable.overridden.iter().chain([&variable.setting]) {
                    files.mark_secret_line(setting.span);
                }
            }
        }
    }

    /// What `manifest` is to the controller. All but hooks, tests and the `crds/` of a release are plain resources.
    pub fn role_of(&self, manifest: &Manifest) -> Role {
        self.unit.description().lifecycle.role_of(&manifest.node)
    }

    pub fn fingerprints(&self) -> Fingerprints<'_> {
        let Self { manifests, substituted, secrets, .. } = self;
        Fingerprints { entry: self.unit.entry(), manifests, substituted, secrets }
    }

    /// Whether `manifest` is a hook that runs only when its release is deleted or rolled back. Applying it with the other
    /// objects would run a clean-up on a live release.
    pub fn runs_only_on_removal(&self, manifest: &Manifest) -> bool {
        if let Some(syncs) = self.unit.description().lifecycle.syncs() {
            let is_hook = self.role_of(manifest) != Role::Resource;
            return is_hook && syncs.hook_phases(&manifest.node, Occasion::Sync).is_empty();
        }
        let mut events = manifest.node.text_at(&["metadata", "annotations", "helm.sh/hook"]).split(',');
        let is_removal =
            |event: &str| ["-delete", "-rollback"].iter().any(|end| event.trim().to_lowercase().ends_with(end));
        self.role_of(manifest) == Role::Hook && events.all(is_removal)
    }

    pub fn identity_of(&self, manifest: &Manifest) -> Identity {
        Identity::of(&self.unit.target, &manifest.id)
    }

    /// For a caller that needs only each object's id and text. The trees are most of a unit's memory.
    pub fn forget_trees(&mut self) {
        // The trees are kept if they are needed to tell a secret name from a plain one, or to find the variables that a
        // child unit puts into Secrets.
        let hands_down = |manifest: &Manifest| manifest.unsubstituted.is_some() && Kind::of(&manifest.node).is_some();
        if self.secrets.can_spread() || self.secrets.has_generated() || self.manifests.iter().any(hands_down) {
            return;
        }
        for manifest in &mut self.manifests {
            (manifest.node, manifest.unsubstituted) = (Node::null(manifest.span()), None);
        }
    }

    /// The folder as `spec.path` spells it, or the chart of a release.
    pub fn flux_path(&self) -> String {
        match self.unit.description().material {
            Material::Chart | Material::Sources => self.path.clone(),
            Material::Folder | Material::InlineTemplates => {
                format!("./{}", if self.path == "." { "" } else { &self.path })
            }
        }
    }
}
