//! `job-reruns`

use crate::commands::check::Rule;
use crate::commands::check::subject::Subject;

pub fn check(subject: &Subject) {
    let root = subject.root;
    if subject.manifest.id.is("batch", "Job")
        && subject.is_applied_by_flux()
        && root.text_at(&["metadata", "annotations", "kustomize.toolkit.fluxcd.io/reconcile"]) != "disabled"
        && let Some(ttl) = root.at(&["spec", "ttlSecondsAfterFinished"]).filter(|ttl| !ttl.is_null())
    {
        let finding =
            Rule::JobReruns.warning(ttl.span, "Kubernetes deletes the finished Job, and Flux then runs it again");
        subject.report(finding.with_help("remove `ttlSecondsAfterFinished`; to run it regularly, use a CronJob"));
    }
}
