//! Which of the rendered units were asked for, and whose failures count.

use foldhash::HashMap;

use super::definition::{Definition, Key};
use super::walk::{Attempt, Planned};
use super::{Project, Rendering, order};
use crate::diag::{Diagnostic, Severity, did_you_mean};
use crate::limits;
use crate::source::paths;
use crate::yaml::Node;

pub fn gather(project: &Project, plan: &[Planned], mut attempts: HashMap<Key, Attempt>, names: &[String]) -> Rendering {
    let mut rendering = Rendering::default();
    let is_named = find_named(plan, names, &mut rendering);
    let ancestry = |at: usize| std::iter::successors(Some(at), |at| plan[*at].parent).take(limits::RECURSION_DEPTH + 1);
    let is_selected: Vec<_> =
        (0..plan.len()).map(|at| names.is_empty() || ancestry(at).any(|at| is_named[at])).collect();
    let selected: Vec<_> = plan.iter().zip(&is_selected).filter_map(|(own, is_on)| is_on.then_some(own)).collect();
    // A unit that was not found may be the child of one that failed.
    let is_suspect = |planned| !rendering.unknown.is_empty() || failed_to_shape(project, &attempts, planned, &selected);
    let counts = |(at, planned)| is_selected[at] || project.request.is_recursive && is_suspect(planned);
    let is_reported: Vec<bool> = plan.iter().enumerate().map(counts).collect();

    let mut places = vec![None; plan.len()];
    for (at, planned) in plan.iter().enumerate() {
        let (name, key) = (&planned.definition.name.value, planned.definition.key());
        match attempts.remove(&key).filter(|_| planned.root.is_some()).map(|attempt| attempt.result) {
            None if is_named[at] => rendering.errors.push(not_rendered(&planned.definition, Severity::Error)),
            None if is_reported[at] => rendering.warnings.push(not_rendered(&planned.definition, Severity::Warning)),
            Some(Err(errors)) if is_reported[at] => {
                rendering.errors.extend(errors.into_iter().map(|error| error.in_unit(name)));
                rendering.failed.push(key);
            }
            Some(Err(_)) => rendering.failed_unselected.push(key),
            Some(Ok(mut rendered)) if is_selected[at] || project.request.keeps_unselected => {
                if is_selected[at] {
                    rendering.warnings.extend(rendered.warnings.drain(..).map(|warning| warning.in_unit(name)));
                    places[at] = Some(rendering.units.len());
                }
                rendered.parent = planned.parent.map(|parent| plan[parent].definition.key());
                rendered.is_selected = is_selected[at];
                rendering.units.push(rendered);
            }
            Some(Ok(_)) | None => {}
        }
    }
    let definitions: Vec<_> = plan.iter().map(|planned| planned.definition.as_ref()).collect();
    match order::by_dependencies(&definitions).map(|order| order.into_iter().filter_map(|at| places[at]).collect()) {
        // Flux would wait for ever on a cycle, but could still build each unit.
        Err(cycle) if definitions.iter().any(|definition| definition.object.is_none()) => rendering.errors.push(cycle),
        order => rendering.dependency_order = Some(order),
    }
    rendering
}

fn find_named(plan: &[Planned], names: &[String], Rendering { unknown, errors, .. }: &mut Rendering) -> Vec<bool> {
    let mut is_named = vec![false; plan.len()];
    for name in names {
        let named: Vec<_> = (0..plan.len()).filter(|at| plan[*at].definition.is_named(name)).collect();
        match named[..] {
            [at] => is_named[at] = true,
            [] => {
                let help = did_you_mean(name, plan.iter().map(|planned| planned.definition.name.as_str()));
                let help = help.unwrap_or("`unitize list` shows the enabled units".into());
                unknown.push((name.clone(), Diagnostic::general(format!("there is no unit `{name}`")).with_help(help)));
            }
            _ => {
                let full: Vec<_> =
                    named.iter().map(|at| format!("{}/{name}", plan[*at].definition.namespace)).collect();
                let error = Diagnostic::general(format!("several units are called `{name}`"));
                errors.push(error.with_help(format!("name one of {}", full.join(", "))));
            }
        }
    }
    is_named
}

/// Whether `planned` failed, and its folder has the raw definition or a variable source of a selected unit.
/// That unit would otherwise be printed without the patches and variables that a cluster gives it.
fn failed_to_shape(
    project: &Project,
    attempts: &HashMap<Key, Attempt>,
    planned: &Planned,
    selected: &[&Planned],
) -> bool {
    let attempt = |planned: &Planned| attempts.get(&planned.definition.key());
    let has_failed = attempt(planned).is_some_and(|own| !own.has_output);
    let (true, Some(root), Ok(unit)) = (has_failed, &planned.root, &planned.definition.unit) else { return false };
    let folder = paths::join_clamped(&root.path, &unit.spec.path);
    let is_inside = |node: &Node| project.files().path(node.span).is_some_and(|own| own.starts_with(&folder));
    selected.iter().any(|other| {
        let raw = other.definition.object.iter().filter(|_| other.depth == 0);
        raw.chain(attempt(other).into_iter().flat_map(|own| own.sources.iter().flatten())).any(is_inside)
    })
}

fn not_rendered(definition: &Definition, severity: Severity) -> Diagnostic {
    let (name, source) = (&definition.name, definition.source().unwrap_or_default());
    let message = format!(
        "`{name}` is not rendered: its source is {source} in `{}`, which is not its parent's",
        source.namespace
    );
    let mut diagnostic = Diagnostic::error(name.span, message).in_unit(name);
    diagnostic.severity = severity;
    diagnostic.with_help(format!("say where that is on disk: --source {source}=DIR"))
}
