//! Renders objects that are going to be applied.

use super::check::all_diagnostics;
use super::{Failure, Session};
use crate::base::diag::{Diagnostic, Rule, Severity};
use crate::commands::check::{self, Policies};
use crate::engines::flux::unknown;
use crate::engines::template::Entropy;
use crate::render::{Others, Project, Purpose, Rendered, Rendering, Request};

/// How to render, besides the settings that all commands have.
#[derive(Clone, Copy, Default)]
pub struct RenderOptions {
    pub destination: Destination,
    pub validation: Validation,
    pub warnings: Warnings,
    pub trees: Trees,
    /// What becomes of a value that only the cluster has.
    pub unknown: unknown::Policy,
}

/// Where the objects go.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Destination {
    /// One stream, which can hold the objects of only one cluster.
    #[default]
    Stream,
    /// A folder that is meant for committing.
    Folder,
}

/// Which rules run before the objects are handed over.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Validation {
    /// Only the rules that cost little, and their findings are warnings.
    #[default]
    Quick,
    /// Every rule, and an error keeps the objects back.
    Full,
}

/// Whether the caller shows warnings. If it does not, the quick rules need not run.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Warnings {
    #[default]
    Wanted,
    Unwanted,
}

/// Whether the caller needs each object's tree besides its text. The trees are most of a run's memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Trees {
    #[default]
    Kept,
    Dropped,
}

/// Whether a rendering may be used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Fine,
    /// Some units failed, and the others are fine.
    UnitsFailed,
    /// A rule found an error.
    Refused,
    /// No part of it may be used.
    Failed,
}

/// A rendering, and what stands between it and a cluster. All spans belong to the environment of `project`.
pub struct Output {
    pub project: Project,
    pub rendering: Rendering,
    pub warnings: Vec<Diagnostic>,
    pub errors: Vec<Diagnostic>,
    pub verdict: Verdict,
}

impl Session {
    pub fn render(&self, options: RenderOptions) -> Result<Output, Failure> {
        let mut request = self.request_for_applying();
        request.variables.unknown = options.unknown;
        if options.destination == Destination::Folder {
            request.purpose = Purpose::Stored(Entropy::real());
        }
        self.render_request(request, options)
    }

    pub(super) fn render_request(&self, mut request: Request, options: RenderOptions) -> Result<Output, Failure> {
        let rules = &self.settings.rules;
        if options.validation == Validation::Full {
            // References are looked up in the units that are not selected too.
            request.others = Others::Always;
        } else if !rules.policies.is_empty() {
            return Err(Diagnostic::general("--policies needs --validate").into());
        } else if !rules.deny.is_empty() || !rules.crds.is_empty() {
            return Err(Diagnostic::general("--deny and --crds need --validate").into());
        }
        let project = match options.destination {
            Destination::Stream => self.load_one_cluster(request)?,
            Destination::Folder => self.load(request)?,
        };
        let policies = rules.policies(&project)?;
        let (rendering, diagnostics) = match options.validation {
            Validation::Quick => render_with_quick_rules(&project, &policies, options),
            Validation::Full => {
                let rendering = project.render();
                let diagnostics = all_diagnostics(&project, &rendering, &policies);
                (rendering, diagnostics)
            }
        };
        let (errors, warnings): (Vec<_>, Vec<_>) =
            diagnostics.into_iter().partition(|diagnostic| diagnostic.severity == Severity::Error);
        let verdict = verdict(&errors, &rendering);
        Ok(Output { project, rendering, warnings, errors, verdict })
    }
}

fn render_with_quick_rules(
    project: &Project,
    policies: &Policies,
    options: RenderOptions,
) -> (Rendering, Vec<Diagnostic>) {
    let rendering = project.render_with(&|unit: &mut Rendered| {
        if options.warnings == Warnings::Wanted {
            let mut warnings = check::cheap_warnings(unit, &project.environment, policies.of(&unit.unit));
            check::remove_silenced(&mut warnings, policies, project.files());
            unit.warnings.extend(warnings.into_iter().map(Diagnostic::into_warning));
        }
        if options.trees == Trees::Dropped {
            unit.forget_trees();
        }
    });
    let mut diagnostics = rendering.warnings.clone();
    diagnostics.extend(check::from_rendering(&rendering, policies).into_iter().map(Diagnostic::into_warning));
    check::remove_silenced(&mut diagnostics, policies, project.files());
    diagnostics.extend(check::unreached(project, &rendering));
    diagnostics.extend(rendering.errors());
    (rendering, diagnostics)
}

fn verdict(errors: &[Diagnostic], rendering: &Rendering) -> Verdict {
    let failures = errors.iter().filter(|error| error.rule().is_none_or(|rule| rule == Rule::RenderError)).count();
    let only_units_failed = rendering.unmatched.is_empty() && rendering.run_errors.is_empty();
    if errors.is_empty() {
        Verdict::Fine
    } else if failures == 0 {
        Verdict::Refused
    } else if failures == errors.len() && only_units_failed {
        Verdict::UnitsFailed
    } else {
        Verdict::Failed
    }
}
