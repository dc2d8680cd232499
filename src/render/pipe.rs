//! Warns of what a units file asks for and only `unitize apply` will do.

use foldhash::HashSet;

use super::{Delivery, Project, Purpose, Rendered, Rendering};
use crate::base::diag::Diagnostic;
use crate::controllers::units::{PipeOrder, RunPolicy};

/// At most one warning of each kind, since one change fixes all cases of that kind.
pub fn warnings(project: &Project, rendering: &Rendering) -> Vec<Diagnostic> {
    let request = &project.request;
    if project.units_file.is_none() || request.delivery == Delivery::Apply || request.purpose == Purpose::Inspected {
        return Vec::new();
    }
    let mut warnings = Vec::new();
    if request.delivery == Delivery::Pipe {
        warnings.extend(unkept_order(rendering));
    }
    let mut policies = rendering.selected().filter_map(|unit| Some(&unit.unit.entry()?.run));
    if let Some(run) = policies.find(|run| matches!(run.value, RunPolicy::Once | RunPolicy::Always)) {
        let message =
            format!("`run: {}` has no effect on this output: the Job runs whenever it is new", run.value.name());
        warnings.push(Diagnostic::warning(run.span, message).with_help("only `unitize apply` keeps a history of runs"));
    }
    warnings
}

fn unkept_order(rendering: &Rendering) -> Option<Diagnostic> {
    let has_job = |unit: &&Rendered| unit.manifests.iter().any(|manifest| manifest.id.is("batch", "Job"));
    let with_jobs: HashSet<_> = rendering.selected().filter(has_job).map(|unit| &unit.unit.key).collect();
    for unit in rendering.selected().filter(has_job).map(|rendered| &rendered.unit) {
        if unit.entry().is_some_and(|entry| entry.pipe_order == PipeOrder::NotSet)
            && let Some((key, span)) = unit.dependencies().find(|(key, _)| with_jobs.contains(key))
        {
            let message =
                format!("under `kubectl apply`, the Job of `{}` does not wait for that of `{}`", unit.label, key.name);
            return Some(Diagnostic::warning(span, message).with_help(
                "set `unitize: {order_in_pipe: true}`, which gives each Job with dependencies a new pod, and so one more \
                 run in a pipe; `false` silences this",
            ));
        }
    }
    None
}
