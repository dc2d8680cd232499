//! Turns each unit's last attempt into its outcome. A fault is reported in the unit that has it, and the units that it
//! blocks are reported only as waiting.

use std::cell::LazyCell;
use std::path::Path;

use foldhash::HashMap;

use super::kinds::Stop;
use super::plan::Plan;
use super::walk::{Attempt, Attempts};
use super::{Depth, Outcome, Project, Reason, Rendering, Role, Unit, UnitOutcome, makers, order, secret_settings};
use crate::base::diag::{Diagnostic, Severity, Span, UnitLabel};

pub fn gather(project: &Project, plan: &Plan, mut attempts: Attempts) -> Rendering {
    let selection = &project.request.selection;
    let mut attempts: Vec<_> = plan.units.iter().map(|unit| attempts.remove(&unit.key)).collect();
    secret_settings::hide(project, plan, &mut attempts);
    let blockers = find_blockers(project, plan, &attempts);
    let unmatched = selection.unmatched(plan);
    let mut roles = selection.roles(plan);
    for (at, blocker) in blockers.iter().enumerate() {
        // A requested unit that was not found may be the child of a unit that failed.
        let is_suspect =
            !unmatched.is_empty() && project.request.depth == Depth::Recursive && has_failed(&attempts[at]);
        match blocker.map(|blocker| (blocker, roles[blocker])) {
            Some((blocker, Role::Background)) if roles[at] == Role::Selected => roles[blocker] = Role::Blocking,
            Some((_, Role::Skipped)) if roles[at] == Role::Selected => roles[at] = Role::Skipped,
            None if is_suspect && roles[at] == Role::Background => roles[at] = Role::Blocking,
            _ => {}
        }
    }
    let unfollowed = unfollowed(plan, &attempts, &roles);
    let mut rendering =
        Rendering { unmatched, unfollowed, run_errors: selection.ambiguous(plan), ..Rendering::default() };
    rendering.warnings = selection.skipped_in_vain(plan);
    for (at, attempt) in attempts.into_iter().enumerate() {
        let (unit, role) = (plan.units[at].clone(), roles[at]);
        let mut outcome = match blockers[at] {
            Some(blocker) => Outcome::NotRendered(Reason::WaitsFor(plan.units[blocker].label.clone())),
            None => outcome_of(project, &unit, attempt),
        };
        if let Outcome::Rendered(rendered) = &mut outcome {
            // The attempt may have been made on the unit as its file has it, before any parent was known.
            rendered.unit = unit.clone();
            if role == Role::Selected {
                rendering.warnings.extend(rendered.warnings.drain(..).map(|warning| warning.in_unit(&unit.label)));
            }
        }
        rendering.units.push(UnitOutcome { unit, role, outcome });
    }
    match order::by_dependencies(plan) {
        // Flux would wait for ever on a cycle, but could still build each unit.
        Err(cycle) if plan.units.iter().any(|unit| unit.object.is_none()) => rendering.run_errors.push(cycle),
        order => rendering.dependency_order = Some(order),
    }
    rendering
}

fn outcome_of(project: &Project, unit: &Unit, attempt: Option<Attempt>) -> Outcome {
    let in_unit = |diagnostic: Diagnostic| diagnostic.in_unit(&unit.label);
    match attempt.map(|attempt| attempt.result) {
        None => Outcome::NotRendered(Reason::NotNeeded),
        Some(Ok(rendered)) => Outcome::Rendered(Box::new(rendered)),
        Some(Err(Stop::Failed(errors))) => Outcome::Failed(errors.into_iter().map(in_unit).collect()),
        // A unit that the user asked for by name must render, so lacking something is an error.
        Some(Err(Stop::Lacks(mut lack)))
            if project.request.selection.names.iter().any(|name| unit.key.is_named(name)) =>
        {
            lack.severity = Severity::Error;
            Outcome::Failed(vec![in_unit(lack)])
        }
        Some(Err(Stop::Lacks(lack))) => Outcome::NotRendered(Reason::Lacks(in_unit(lack))),
    }
}

fn has_failed(attempt: &Option<Attempt>) -> bool {
    attempt.as_ref().is_some_and(|attempt| matches!(attempt.result, Err(Stop::Failed(_))))
}

/// For each unit, the unit without output that it waits for, if any. Such a blocker waits for nothing itself.
fn find_blockers(project: &Project, plan: &Plan, attempts: &[Option<Attempt>]) -> Vec<Option<usize>> {
    let lacks_output = |at: &usize| attempts[*at].as_ref().is_some_and(|attempt| !attempt.has_output);
    let mut blockers = vec![None; plan.units.len()];
    let stopped: Vec<_> = (0..plan.units.len()).filter(lacks_output).collect();
    if stopped.is_empty() {
        return blockers;
    }
    let mut by_folder = HashMap::<&Path, usize>::default();
    if project.request.depth == Depth::Recursive {
        let folder_of = |at: &usize| Some((attempts[*at].as_ref()?.folder.as_deref()?, *at));
        by_folder.extend(stopped.iter().rev().filter_map(folder_of));
    }
    // A file in the folder of a unit without output lacks the patches and variables that the unit would give it.
    let shapers = |span: Span| -> Vec<usize> {
        let path = project.files().path(span).unwrap_or_default();
        path.ancestors().filter_map(|folder| by_folder.get(folder).copied()).collect()
    };
    let makers = LazyCell::new(|| {
        let mut by_object = HashMap::<_, Vec<usize>>::default();
        for at in stopped.iter().filter(|at| has_failed(&attempts[**at])) {
            let folder = attempts[*at].as_ref().and_then(|attempt| attempt.folder.as_deref());
            for object in folder.map(|folder| makers::named_in(project, folder)).unwrap_or_default() {
                by_object.entry(object).or_default().push(*at);
            }
        }
        by_object
    });
    for (at, unit) in plan.units.iter().enumerate() {
        let Some(attempt) = &attempts[at] else { continue };
        let mut candidates: Vec<_> = plan.lineage(at).skip(1).filter(lacks_output).collect();
        if unit.ancestry.repository.is_none() {
            candidates.extend(shapers(unit.span));
        }
        let given = attempt.reads.iter().flat_map(|read| &read.answer).filter(|stored| stored.is_given);
        candidates.extend(given.flat_map(|stored| shapers(stored.node.span)));
        if has_failed(&attempts[at]) && attempt.missed_a_read() {
            // Flux would not have tried this unit before its dependencies, and they are likely to produce what is
            // missing.
            candidates.extend(unit.dependencies().filter_map(|(key, _)| plan.place_of(&key)).filter(lacks_output));
            for missed in attempt.reads.iter().filter(|read| read.missed_data()).map(|read| &read.question) {
                let found = makers.get(&(missed.kind.clone(), missed.name.clone())).into_iter().flatten();
                candidates.extend(found.filter(|maker| plan.units[**maker].target == missed.cluster));
            }
        }
        blockers[at] = candidates.into_iter().find(|candidate| first_cause(&blockers, *candidate) != at);
    }
    (0..blockers.len()).map(|at| blockers[at].map(|blocker| first_cause(&blockers, blocker))).collect()
}

/// `blockers` has no cycle, since a unit takes no blocker that leads back to it.
fn first_cause(blockers: &[Option<usize>], at: usize) -> usize {
    std::iter::successors(Some(at), |at| blockers[*at]).last().unwrap_or(at)
}

/// The units that selected units define, and that are not in the plan.
fn unfollowed(plan: &Plan, attempts: &[Option<Attempt>], roles: &[Role]) -> Vec<UnitLabel> {
    let selected = attempts.iter().zip(roles).filter(|(_, role)| **role == Role::Selected);
    let children = selected.flat_map(|(attempt, _)| attempt.iter().flat_map(|attempt| &attempt.children));
    children.filter(|child| plan.place_of(&child.key).is_none()).map(|child| child.label.clone()).collect()
}
