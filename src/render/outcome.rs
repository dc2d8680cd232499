//! What became of each unit of a run.

use std::sync::Arc;

use super::reads::Reads;
use super::{Rendered, Unit};
use crate::base::diag::{Diagnostic, Result, Rule, UnitLabel, counted};
use crate::controllers::helm_release::Release;
use crate::files::environment::Environment;

/// Every unit that a run knows ends in one of these.
pub enum Outcome {
    Rendered(Box<Rendered>),
    Failed(Vec<Diagnostic>),
    NotRendered(Reason),
}

/// Why a unit has no output, although nothing is known to be wrong with it.
#[derive(Clone)]
pub enum Reason {
    /// The unit needs something that the run does not have, such as the files of its source. The warning says what.
    Lacks(Diagnostic),
    /// The unit's definition or variables come from the named unit, which has no output. Only that other unit's fault
    /// is reported.
    WaitsFor(UnitLabel),
    /// The unit is not selected, and no selected unit needed it.
    NotNeeded,
}

/// How much a unit matters to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Selected,
    /// The unit is not selected, but it has no output and a selected unit waits for that output.
    Blocking,
    /// The unit is not selected, and its faults are not errors of the run.
    Background,
    /// The unit is left out by `--skip`, or by `skip` in the settings file.
    Skipped,
}

/// One unit, and what became of it.
pub struct UnitOutcome {
    pub unit: Arc<Unit>,
    pub role: Role,
    pub outcome: Outcome,
}

impl UnitOutcome {
    pub fn rendered(&self) -> Option<&Rendered> {
        if let Outcome::Rendered(rendered) = &self.outcome { Some(rendered) } else { None }
    }

    pub fn is_selected(&self) -> bool {
        self.role == Role::Selected
    }

    /// Whether the caller must be told if the unit has no output.
    pub fn counts(&self) -> bool {
        matches!(self.role, Role::Selected | Role::Blocking)
    }

    /// The unit's errors, if it is selected or blocks a selected unit.
    pub fn errors(&self) -> &[Diagnostic] {
        match &self.outcome {
            Outcome::Failed(errors) if self.counts() => errors,
            _ => &[],
        }
    }

    /// The warning that the unit is not rendered, if it is selected or blocks a selected unit.
    pub fn gap(&self) -> Option<&Diagnostic> {
        match &self.outcome {
            Outcome::NotRendered(Reason::Lacks(warning)) if self.counts() => Some(warning),
            _ => None,
        }
    }

    /// For a selected unit, the warnings that it was rendered with some of its input unknown.
    pub fn partly_known(&self) -> impl Iterator<Item = Diagnostic> {
        let findings = self.rendered().filter(|_| self.is_selected()).into_iter().flat_map(|it| &it.findings);
        let partly_known = findings.filter(|finding| finding.rule() == Some(Rule::PartlyKnown));
        partly_known.map(|warning| warning.clone().in_unit(&self.unit.label))
    }
}

/// The result of a run. It is never a bare error, so that a command can go on with what did render.
#[derive(Default)]
pub struct Rendering {
    /// The given units in their order, followed by their children.
    pub units: Vec<UnitOutcome>,
    /// The errors that belong to no single unit, such as an input that cannot be read.
    pub run_errors: Vec<Diagnostic>,
    /// An error for each name or selector that matches no unit. `diff` drops the error if its other side has a match.
    pub unmatched: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The units that selected units produce, in a run that does not render them.
    pub unfollowed: Vec<UnitLabel>,
    pub reads: Reads,
    /// Indexes into `units` in dependency order, or the cycle that prevents one.
    pub(super) dependency_order: Option<Result<Vec<usize>>>,
}

impl Rendering {
    pub fn failed_with(run_errors: Vec<Diagnostic>) -> Self {
        Self { run_errors, ..Self::default() }
    }

    /// A unit that a chart defines is written in the chart's output. This moves a diagnostic on from there.
    pub fn place(&self, mut diagnostic: Diagnostic, environment: &Environment) -> Diagnostic {
        if !Release::is_output(diagnostic.span, &environment.files) {
            return diagnostic;
        }
        // A chart that is rendered again with the same result leaves its units as they are, in its earlier output. So
        // the output is known by its text, which the two share.
        let Some(excerpt) = environment.files.excerpt(diagnostic.span) else { return diagnostic };
        let releases = || self.rendered().flat_map(|rendered| &rendered.releases);
        let start_in = |release: &Release| {
            release.documents().find(|(document, _)| Arc::ptr_eq(&document.text, &excerpt.text)).map(|(_, start)| start)
        };
        if let Some(release) = releases().find(|release| release.has_printed(diagnostic.span)) {
            return release.place_error(diagnostic, environment);
        }
        let Some((release, start)) = releases().find_map(|it| Some((it, start_in(it)?))) else { return diagnostic };
        diagnostic.span = start.plus(excerpt.offset);
        release.place_error(diagnostic, environment)
    }

    pub(super) fn place_errors(&mut self, environment: &Environment) {
        for at in 0..self.units.len() {
            let place = |diagnostic: &Diagnostic| self.place(diagnostic.clone(), environment);
            self.units[at].outcome = match &self.units[at].outcome {
                Outcome::Failed(errors) => Outcome::Failed(errors.iter().map(place).collect()),
                _ => continue,
            };
        }
    }

    /// Every unit that rendered, selected or not.
    pub fn rendered(&self) -> impl Iterator<Item = &Rendered> + Clone {
        self.units.iter().filter_map(UnitOutcome::rendered)
    }

    pub fn selected(&self) -> impl Iterator<Item = &Rendered> {
        self.units.iter().filter(|unit| unit.is_selected()).filter_map(UnitOutcome::rendered)
    }

    /// All that makes the run a failure.
    pub fn errors(&self) -> Vec<Diagnostic> {
        let of_units = self.units.iter().flat_map(UnitOutcome::errors);
        self.unmatched.iter().chain(of_units).chain(&self.run_errors).cloned().collect()
    }

    /// A warning for each unit that should have output, but that is not rendered or only partly rendered because the
    /// run lacks something.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        self.units.iter().flat_map(|unit| unit.gap().cloned().into_iter().chain(unit.partly_known())).collect()
    }

    pub fn tally(&self) -> Tally {
        let mut tally = Tally::default();
        for unit in &self.units {
            match (unit.role, &unit.outcome) {
                (Role::Background, _) => {}
                (Role::Skipped, _) | (_, Outcome::NotRendered(_)) => tally.skipped += 1,
                (_, Outcome::Failed(_)) => tally.failed += 1,
                (_, Outcome::Rendered(_)) => tally.rendered += 1,
            }
        }
        tally
    }
}

/// How many of the units that were asked for ended in each way.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub rendered: usize,
    pub failed: usize,
    pub skipped: usize,
}

impl Tally {
    pub fn is_whole(self) -> bool {
        self.failed + self.skipped == 0
    }
}

/// As in `3 units; 1 more failed, 2 more skipped`.
impl std::fmt::Display for Tally {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&counted(self.rendered, "unit"))?;
        let left_out = [(self.failed, "failed"), (self.skipped, "skipped")].into_iter().filter(|(count, _)| *count > 0);
        for ((count, word), separator) in left_out.zip([";", ","]) {
            write!(f, "{separator} {count} more {word}")?;
        }
        Ok(())
    }
}
