//! An entry of a units file as a unit: a Kustomization, whose Jobs may have to keep their order and `run` in a pipe.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Context, RenderResult, Stop, kustomization};
use crate::base::budget::Account;
use crate::base::diag::Diagnostic;
use crate::controllers::units::{AwaitedJob, RunPolicy, UnitEntry};
use crate::render::{Delivery, Purpose, Unit};

pub fn render(context: &Context, unit: &Arc<Unit>, entry: &UnitEntry) -> RenderResult {
    let request = &context.project.request;
    let is_piped = request.delivery == Delivery::Pipe;
    let mut awaited = None;
    if is_piped && entry.wait_in_pipe().is_some() {
        match awaited_jobs(context, unit) {
            Ok(jobs) => awaited = Some(jobs),
            Err(stop) => return RenderResult { result: Err(stop), folder: None },
        }
    }
    let mut tried =
        kustomization::render_awaiting(context, unit, &entry.kustomization, awaited.as_deref(), context.account);

    // kubectl would start the Job at once. Commands that only look at the objects still see it.
    let is_named = request.selection.names.iter().any(|name| unit.key.is_named(name));
    if let Ok(rendered) = &mut tried.result
        && entry.run.value == RunPolicy::Manual
        && is_piped
        && request.purpose != Purpose::Inspected
        && !is_named
    {
        rendered.manifests.retain(|manifest| !manifest.id.is("batch", "Job"));
    }
    tried
}

/// The Jobs of the unit's dependencies, selected or not. A dependency without a Job is replaced by its own
/// dependencies.
///
/// Each dependency is rendered here once more, to get the name of its Job. That name does not depend on what the Job
/// waits for.
fn awaited_jobs(context: &Context, unit: &Unit) -> Result<Vec<AwaitedJob>, Stop> {
    let project = context.project;
    let (mut jobs, mut seen, mut unseen) = (Vec::new(), HashSet::default(), Vec::from_iter(unit.dependencies()));
    while let Some((key, span)) = unseen.pop() {
        let is_skipped = project.request.selection.skipped.iter().any(|name| key.is_named(name));
        let Some(dependency) = project.entry_named(&key).filter(|_| !is_skipped && seen.insert(key.clone())) else {
            continue;
        };
        let render =
            |spec| kustomization::render_awaiting(context, dependency, spec, None, &Account::default()).result.ok();
        let Some(rendered) = dependency.kustomization().and_then(render) else {
            let name = &dependency.label;
            let error =
                Diagnostic::error(span, format!("the unit waits for the Job of `{name}`, which does not render"));
            return Err(error.with_help(format!("mend that unit, or go on without it: --skip {name}")).into());
        };
        let count = jobs.len();
        jobs.extend(AwaitedJob::all_in(&rendered.manifests));
        if jobs.len() == count {
            unseen.extend(dependency.dependencies());
        }
    }
    jobs.sort();
    Ok(jobs)
}
