//! What became of each unit of a run.

use std::sync::Arc;

use super::{Rendered, Unit};
use crate::diag::{Diagnostic, Result, UnitLabel, counted};
use crate::environment::Environment;
use crate::helm_release::Release;

/// Every unit that a run knows ends in one of these.
pub enum Outcome {
    Rendered(Box<Rendered>),
    Failed(Vec<Diagnostic>),
    NotRendered(Reason),
}

/// Why a unit has no output, although nothing is known to be wrong with it.
#[derive(Clone)]
pub enum Reason {
    /// It needs something that the run does not have, such as the files of its source. The warning says what.
    Lacks(Diagnostic),
    /// Its definition or its variables come from this unit, which has no output. That is reported, once.
    WaitsFor(UnitLabel),
    /// It is not selected, and nothing needed it.
    NotNeeded,
}

/// What a unit is to the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Selected,
    /// Not selected, but it has no output, and a selected unit waits for that.
    Blocking,
    /// Not selected. Whatever went wrong with it is no error.
    Background,
    /// It is left out by `--skip`.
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

    /// Whether the caller must be told if it has no output.
    pub fn counts(&self) -> bool {
        matches!(self.role, Role::Selected | Role::Blocking)
    }

    /// Its errors, if they count.
    pub fn errors(&self) -> &[Diagnostic] {
        match &self.outcome {
            Outcome::Failed(errors) if self.counts() => errors,
            _ => &[],
        }
    }

    /// The warning that it is not rendered, if that counts.
    pub fn gap(&self) -> Option<&Diagnostic> {
        match &self.outcome {
            Outcome::NotRendered(Reason::Lacks(warning)) if self.counts() => Some(warning),
            _ => None,
        }
    }

    /// The warnings that it is rendered without something, if it is selected.
    pub fn doubts(&self) -> impl Iterator<Item = Diagnostic> {
        let findings = self.rendered().filter(|_| self.is_selected()).into_iter().flat_map(|it| &it.findings);
        let doubts = findings.filter(|finding| finding.rule == Some(crate::helm_release::PARTLY_KNOWN));
        doubts.map(|doubt| doubt.clone().in_unit(&self.unit.label))
    }
}

/// The result of a run. It is never a bare error, so that a command can go on with what did render.
#[derive(Default)]
pub struct Rendering {
    /// In the order given; children follow the given ones.
    pub units: Vec<UnitOutcome>,
    /// Those of no one unit, such as an input that cannot be read.
    pub run_errors: Vec<Diagnostic>,
    /// An error for each name or selector that no unit fits. `diff` drops those that its other side knows.
    pub unmatched: Vec<Diagnostic>,
    pub warnings: Vec<Diagnostic>,
    /// The units that selected ones produce, in a run that does not follow them.
    pub unfollowed: Vec<UnitLabel>,
    /// Indexes into `units` in dependency order, or the cycle that prevents one.
    pub(super) dependency_order: Option<Result<Vec<usize>>>,
}

impl Rendering {
    pub fn failed_with(run_errors: Vec<Diagnostic>) -> Self {
        Self { run_errors, ..Self::default() }
    }

    /// A unit that a chart defines is written in the chart's output. This moves a diagnostic on from there.
    pub fn place(&self, diagnostic: Diagnostic, environment: &Environment) -> Diagnostic {
        if !Release::is_output(diagnostic.span, &environment.files) {
            return diagnostic;
        }
        let mut releases = self.rendered().filter_map(|rendered| rendered.release.as_ref());
        match releases.find(|release| release.has_printed(diagnostic.span)) {
            Some(release) => release.place_error(diagnostic, environment),
            None => diagnostic,
        }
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

    /// Selected or not.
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

    /// A warning for each unit that should have output, and lacks something for it or for a part of it.
    pub fn gaps(&self) -> Vec<Diagnostic> {
        self.units.iter().flat_map(|unit| unit.gap().cloned().into_iter().chain(unit.doubts())).collect()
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
