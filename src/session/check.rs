//! Runs the rules on a rendering.

use std::collections::BTreeSet;

use super::{Failure, Session};
use crate::base::diag::{Diagnostic, Rule, Severity, Span, listed};
use crate::commands::check::{self, Policies, Report, Version};
use crate::commands::diff::{self, Base, Ignored, Sides};
use crate::data::kube::dotted_path::ListItems;
use crate::render::{Others, Project, Rendering, Request, Role};

/// What the rules found. All spans belong to the environment of `project`.
pub struct Checked {
    pub project: Project,
    pub rendering: Rendering,
    /// A unit that does not render is among these, as a `render-error`.
    pub findings: Vec<Diagnostic>,
    /// Remarks on the run that belong to no rule.
    pub warnings: Vec<Diagnostic>,
    /// How many objects only the rules for all kinds could check.
    pub without_schema: usize,
    /// How many findings are left out because the base has them too.
    pub standing: usize,
}

impl Checked {
    fn new(project: Project, rendering: Rendering, Report { findings, without_schema }: Report) -> Self {
        let kinds: BTreeSet<_> = without_schema.iter().collect();
        if !kinds.is_empty() {
            project.request.log.note(|| format!("no schema for {}; see --crds", listed(kinds)));
        }
        let warnings = warnings_beside_findings(&project, &rendering);
        Self { project, rendering, findings, warnings, without_schema: without_schema.len(), standing: 0 }
    }

    /// Whether a unit or an input did not render, so that it was not checked.
    pub fn has_render_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.rule() == Some(Rule::RenderError))
    }

    pub fn error_count(&self) -> usize {
        self.findings.iter().filter(|finding| finding.severity == Severity::Error).count()
    }
}

impl Session {
    /// Runs every rule. The errors of a failure are findings too, of the rule `render-error`.
    pub fn check(&self) -> Result<Checked, Failure> {
        let as_findings = |failure: Failure| Failure { errors: check::render_errors(failure.errors), ..failure };
        self.check_project(self.load(self.request_for_checking()).map_err(as_findings)?)
    }

    /// References are looked up in the units that are not selected too.
    pub(super) fn request_for_checking(&self) -> Request {
        Request { others: Others::Always, ..self.request_for_reading() }
    }

    pub(super) fn check_project(&self, project: Project) -> Result<Checked, Failure> {
        let policies = self.settings.rules.policies(&project)?;
        let rendering = project.render();
        let report = check::run(&project, &rendering, &policies);
        Ok(Checked::new(project, rendering, report))
    }

    /// Reports the findings that the base lacks, and runs the rules on the change itself.
    pub fn check_against(&self, base: &Base) -> Result<Checked, Failure> {
        let mut sides = Sides::render(&self.request_for_reading(), base, diff::Unchanged::RenderedTwice);
        let difference = diff::compare(&sides, &Ignored { patterns: &[], items: ListItems::Removed })?;
        let (project, old, rendering) = (sides.new.take_project(), sides.old, sides.new.rendering);
        let Some(project) = project else {
            return Err(Failure::new(check::render_errors(rendering.errors()), &sides.new.environment));
        };
        let policies = self.settings.rules.policies(&project)?;
        let old_policies = old.project().map(|project| self.settings.rules.policies_of_base(project)).transpose()?;
        let old_version = old.project().zip(old_policies.as_ref());
        let old_version =
            old_version.map(|(project, policies)| Version { project, rendering: &old.rendering, policies });
        let new_version = Version { project: &project, rendering: &rendering, policies: &policies };
        let (report, standing) = check::run_on_change(old_version, new_version, &difference);
        let mut checked = Checked { standing, ..Checked::new(project, rendering, report) };
        checked.warnings.extend(limits_of(&difference).into_iter().map(|text| Diagnostic::warning(Span::NONE, text)));
        Ok(checked)
    }
}

/// What a reviewer must know about a check against a base, beside its findings.
fn limits_of(difference: &diff::Report) -> Vec<String> {
    let mut limits = Vec::new();
    if difference.lacks_base {
        limits.push("the base does not render, so every finding counts as new, and the change is not judged".into());
    }
    if !difference.uncompared.is_empty() {
        limits
            .push(format!("the change is not judged where only one side renders: {}", listed(&difference.uncompared)));
    }
    // The new settings serve both sides, so a change could otherwise silence its own findings unnoticed.
    if !difference.coverage.settings.is_empty() {
        let keys = listed(difference.coverage.settings.iter().map(|setting| format!("`{}`", setting.key)));
        limits.push(format!("this change edits the settings that it is checked with: {keys}"));
    }
    limits
}

/// The warnings of the run, then the findings of every rule.
pub(super) fn all_diagnostics(project: &Project, rendering: &Rendering, policies: &Policies) -> Vec<Diagnostic> {
    [warnings_beside_findings(project, rendering), check::run(project, rendering, policies).findings].concat()
}

fn warnings_beside_findings(project: &Project, rendering: &Rendering) -> Vec<Diagnostic> {
    let mut warnings = rendering.warnings.clone();
    warnings.extend(check::unreached(project, rendering));
    let unseen = rendering.units.iter().filter(|unit| unit.role == Role::Background && unit.rendered().is_none());
    let names: Vec<_> = unseen.map(|unit| &unit.unit.label).collect();
    if !names.is_empty() {
        let message = format!("references are not looked up in units that do not render: {}", listed(names));
        warnings.push(Diagnostic::warning(Span::NONE, message));
    }
    warnings
}
