//! Refuses to write a secret that is not already in the repository's committed text, since the folder gets committed.

use std::path::{Path, PathBuf};

use foldhash::HashMap;

use super::Plan;
use super::layout::ObjectFile;
use crate::base::diag::{Diagnostic, Span, Str};
use crate::data::yaml::Node;
use crate::engines::flux::{Layer, Setting, sops, unknown};
use crate::engines::secrecy::{Sensitivity, View};
use crate::files::vfs::{git_status, work_tree_around};
use crate::render::{Input, Project, Rendering};

/// Whether such secrets may go into a folder as plain text.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plaintext {
    Refused,
    Allowed,
}

const HELP: &str = "keep it out of the folder, as by encrypting it and using --sops keep, \
                    or say that you mean it with --write-plaintext; nothing was changed";

/// Only the files that would be written are checked, since a file that the folder already holds unchanged leaks nothing
/// new.
pub fn refuse(plans: &[Plan], project: &Project, rendering: &Rendering) -> Result<(), Vec<Diagnostic>> {
    let mut origins = Origins::new(project, rendering);
    let mut errors = Vec::new();
    for plan in plans {
        let written = plan.layout.objects.iter().filter(|file| plan.faults.contains_key(&file.path));
        errors.extend(written.filter_map(|file| origins.refusal(file)));
    }
    if errors.is_empty() && project.request.sops == sops::Policy::Decrypt {
        errors.push(
            Diagnostic::general("--sops decrypt would write secrets into --output-dir as plain text").with_help(HELP),
        );
    }
    if errors.is_empty() { Ok(()) } else { Err(errors) }
}

/// Tells where a secret value is from, if that is not the repository's committed text.
struct Origins<'a> {
    project: &'a Project,
    work_tree: Option<&'a Path>,
    by_file: HashMap<PathBuf, Option<Str>>,
    /// The first uncommitted origin of a Secret that the run was given, and that some unit read.
    of_given_secret: Option<Str>,
}

impl<'a> Origins<'a> {
    fn new(project: &'a Project, rendering: &Rendering) -> Self {
        let work_tree = work_tree_around(project.root(), project.environment.disk.as_ref());
        let mut origins = Self { project, work_tree, by_file: HashMap::default(), of_given_secret: None };
        let secrets = rendering.reads.given_objects.iter().filter(|object| object.text_at(&["kind"]) == "Secret");
        origins.of_given_secret = secrets.filter_map(|secret| origins.of_place(secret.span)).min();
        origins
    }

    fn refusal(&mut self, ObjectFile { unit, manifest, .. }: &ObjectFile) -> Option<Diagnostic> {
        let view = unit.view(manifest);
        if !view.may_hold_secret() {
            return None;
        }
        let sensitive: HashMap<_, _> =
            view.sensitive_values().into_iter().map(|(node, why)| (std::ptr::from_ref(node), why)).collect();
        let mut pending = vec![&manifest.node];
        while let Some(node) = pending.pop() {
            pending.extend(node.children().collect::<Vec<_>>().into_iter().rev());
            let is_readable =
                !node.text().is_empty() && !sops::is_ciphertext(node.text()) && !unknown::is_in(node.text());
            if is_readable && let Some(origin) = self.of_value(node, &view, sensitive.get(&std::ptr::from_ref(node))) {
                let message = format!(
                    "`{}` of `{}` would be written as plain text, and it is {origin}",
                    view.path(node),
                    view.id()
                );
                let error = Diagnostic::error(manifest.span(), message).with_help(HELP).in_unit(&unit.unit.label);
                return Some(unit.attribute(error, &self.project.environment).0);
            }
        }
        None
    }

    fn of_value(&mut self, node: &Node, view: &View, sensitivity: Option<&Sensitivity>) -> Option<Str> {
        match sensitivity {
            // Outside a Secret, a random value only tells versions apart.
            Some(Sensitivity::Generated(function)) if view.is_in_secret_field(node) => {
                return Some(format!("made up by a template's `{function}`").into());
            }
            Some(Sensitivity::Secret) => {}
            _ if view.is_in_secret_field(node) => {}
            _ => return None,
        }
        // Substitution may have made a list or map of the value.
        let holders = std::iter::once(node).chain(view.way_up(node).map(|place| place.parent));
        let read: Vec<_> = holders
            .filter_map(|node| view.change_of(node))
            .flat_map(|change| view.substituted.read_by(&change.written))
            .collect();
        let by_variable = read.into_iter().find_map(|(_, variable)| self.of_setting(&variable?.setting));
        // A value that went through a template, or down to another unit, no longer shows which Secret it is from. So it
        // is assumed to be from any Secret that the run was given.
        let is_handed_on = sensitivity.is_some();
        by_variable
            .or_else(|| self.of_place(node.span))
            .or_else(|| self.of_given_secret.clone().filter(|_| is_handed_on))
    }

    fn of_setting(&mut self, setting: &Setting) -> Option<Str> {
        match setting.layer {
            Layer::Set | Layer::Environment => Some(format!("from {}", setting.layer).into()),
            Layer::VarsFile if self.work_tree.is_none() => Some("from --vars".into()),
            _ => self.of_place(setting.span),
        }
    }

    fn of_place(&mut self, span: Span) -> Option<Str> {
        let file = self.project.files().path(span)?;
        if !self.by_file.contains_key(&file) {
            let reason = self.reason_against(&file, span);
            let origin =
                reason.map(|reason| format!("from `{}`, {reason}", self.project.files().display(&file)).into());
            self.by_file.insert(file.clone(), origin);
        }
        self.by_file[&file].clone()
    }

    fn reason_against(&self, file: &Path, span: Span) -> Option<&'static str> {
        let request = &self.project.request;
        let mut streams = request.input.files.iter().chain(&request.variables.files);
        let mut stand_ins = request.input.config.iter().flat_map(|config| &config.stand_ins);
        let is_encrypted = || self.project.files().excerpt(span).is_some_and(|file| file.text.contains("ENC["));
        if streams.any(|input| matches!(input, Input::Bytes(label, _) if file == Path::new(label))) {
            Some("which is in no commit")
        } else if stand_ins.any(|stand_in| stand_in.path == file) {
            Some("which is a stand-in")
        } else if request.sops == sops::Policy::Decrypt && is_encrypted() {
            Some("which SOPS encrypted")
        } else if file.is_relative() {
            // A relative path is the label of a fetched source, or of what a template printed.
            None
        } else if !file.starts_with(self.work_tree.unwrap_or(self.project.root())) {
            Some("which is outside the repository")
        } else if self.work_tree.is_some() && !git_status::commits_as_is(file).unwrap_or(false) {
            Some("which git ignores or filters")
        } else {
            None
        }
    }
}
