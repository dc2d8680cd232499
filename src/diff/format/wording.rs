//! The sentences that the formats share.

use foldhash::HashSet;

use crate::diag::{counted, inert, listed};
use crate::diff::change::{Change, Effect, Report};

/// Why the change has its effect, unless that is plain.
pub fn reason(change: &Change) -> Option<String> {
    match change.effect {
        Effect::Recreate | Effect::Refused => Some(format!("immutable: {}", listed(&change.causes))),
        Effect::NotRerun => Some(format!("will not run again for the change to {}", listed(&change.causes))),
        Effect::Update | Effect::Delete => {
            change.causes.first().map(|cause| format!("Flux will leave it as it is: {cause}"))
        }
        Effect::Create => change.old_name.as_ref().map(|name| format!("renamed from {name}")),
    }
}

pub fn summary(report: &Report) -> String {
    if report.changes.is_empty() {
        let words = if report.uncompared.is_empty() { "No changes" } else { "No changes in the other units" };
        return if report.lacks_base { "Nothing was compared" } else { words }.into();
    }
    let part = |effect: Effect| {
        let count = report.changes.iter().filter(|change| change.effect == effect).count();
        let lead = if effect < Effect::Refused { "to " } else { "" };
        (count > 0).then(|| format!("{count} {lead}{}", effect.name()))
    };
    let units: HashSet<_> = report.changes.iter().map(|change| (&change.unit.namespace, &change.unit.name)).collect();
    let parts: Vec<_> = Effect::ALL.into_iter().filter_map(part).collect();
    format!("{} in {}: {}", counted(report.changes.len(), "object"), counted(units.len(), "unit"), parts.join(", "))
}

/// What the report does not cover.
pub fn gaps(report: &Report) -> Option<String> {
    if report.lacks_base {
        return Some("The base does not render".into());
    }
    let units = Some(&report.uncompared).filter(|units| !units.is_empty())?;
    Some(format!("Not compared, since only one side renders: {}", inert(&listed(units))))
}
