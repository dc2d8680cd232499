//! The sentences that the formats share.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use crate::diag::{Str, counted, inert, listed};
use crate::diff::change::{Change, Effect, Report, UnitName, Verdict};
use crate::diff::version_labels::describe;

pub const DATA_LOSS: &str = "data loss";

/// Why the change has its effect, unless that is plain, and what else there is to say.
pub fn reason(change: &Change) -> Option<String> {
    let Verdict { effect, causes, notes, .. } = &change.verdict;
    let hold = |outcome: &str| causes.first().map(|cause| format!("Flux will {outcome}: {cause}"));
    let why = match effect {
        Effect::Refused => Some(format!("immutable: {}", listed(causes))),
        Effect::Recreate if causes.is_empty() => None,
        Effect::Recreate => {
            Some(format!("immutable: {}; only Flux and `unitize apply` recreate, kubectl fails", listed(causes)))
        }
        Effect::NotRerun => Some(format!("will not run again for the change to {}", listed(causes))),
        Effect::Update | Effect::Delete => hold("leave it as it is"),
        Effect::Run => Some(format!("hook: {}", listed(causes))),
        Effect::Create => hold("not create it"),
    };
    let rename = change.old_name.as_ref().map(|name| format!("renamed from {name}"));
    let parts: Vec<_> = rename.into_iter().chain(why).chain(notes.iter().cloned()).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// The effect and the object, as in `delete Namespace/shop: data loss`.
pub fn title(change: &Change) -> String {
    let loss = if change.verdict.loses_data { format!(": {DATA_LOSS}") } else { String::new() };
    format!("{} {}{loss}", change.verdict.effect.name(), change.id)
}

/// One line for the labels that carry a chart's version, in all `changes` of its release.
pub fn version_labels(changes: &[Change]) -> Option<String> {
    let labels: BTreeSet<_> = changes.iter().flat_map(|change| &change.fields).filter_map(describe).collect();
    let count = changes.iter().filter(|change| change.fields.iter().any(|field| field.carries_version)).count();
    (count > 0).then(|| format!("labels of {}: {}", counted(count, "object"), listed(labels)))
}

pub fn summary(report: &Report) -> String {
    if report.lacks_base {
        return "Nothing was compared".into();
    }
    let left_out = match report.uncompared.len() + report.unseen.len() + report.skipped.len() + report.unfollowed {
        0 => String::new(),
        count => format!("; {} not compared", counted(count, "unit")),
    };
    if report.changes.is_empty() {
        return if left_out.is_empty() {
            "No changes".into()
        } else {
            format!("No changes in the other units{left_out}")
        };
    }
    let part = |effect: Effect| {
        let count = report.changes.iter().filter(|change| change.verdict.effect == effect).count();
        let lead = if matches!(effect, Effect::Refused | Effect::NotRerun) { "" } else { "to " };
        (count > 0).then(|| format!("{count} {lead}{}", effect.name()))
    };
    let units: HashSet<_> = report.changes.iter().map(|change| &change.unit.label).collect();
    let parts: Vec<_> = Effect::ALL.into_iter().filter_map(part).collect();
    let remark = |applies: fn(&Verdict) -> bool, words: &str| {
        let count = report.changes.iter().filter(|change| applies(&change.verdict)).count();
        if count > 0 { format!("; {count} {words}") } else { String::new() }
    };
    let losses = remark(|verdict| verdict.loses_data, &format!("with {DATA_LOSS}"));
    let held = remark(Verdict::is_held, "that Flux will not apply");
    format!(
        "{} in {}: {}{losses}{held}{left_out}",
        counted(report.changes.len(), "object"),
        counted(units.len(), "unit"),
        parts.join(", ")
    )
}

/// What the report does not cover, a sentence for each reason.
pub fn gaps(report: &Report) -> Vec<String> {
    let mut gaps = Vec::new();
    if report.lacks_base {
        gaps.push("The base does not render".into());
    }
    for (units, lead) in [
        (&report.uncompared, "Not compared, since only one side renders"),
        (&report.unseen, "Changed, but not compared, since neither side renders"),
        (&report.skipped, "Not compared, since they were skipped"),
    ] {
        gaps.extend((!units.is_empty()).then(|| format!("{lead}: {}", inert(&by_cluster(units)))));
    }
    if !report.upgrade_only.is_empty() {
        let templates = report.upgrade_only.iter().map(|(unit, template)| format!("{template} ({unit})"));
        gaps.push(format!("Not compared, since only an upgrade has them: objects of {}", inert(&listed(templates))));
    }
    if report.unfollowed > 0 {
        gaps.push(format!(
            "Not compared without --recursive: {} that these produce",
            counted(report.unfollowed, "unit")
        ));
    }
    gaps
}

/// For a format that is read without the warnings on stderr.
pub fn doubts(report: &Report) -> Vec<String> {
    const SHOWN: usize = 10;
    let line = |(warning, units): (&Str, &Vec<UnitName>)| format!("Warning: {warning}: {}", by_cluster(units));
    let others = report.doubts.len().saturating_sub(SHOWN);
    let rest = (others > 0).then(|| format!("And {}", counted(others, "more warning")));
    report.doubts.iter().take(SHOWN).map(line).chain(rest).collect()
}

/// As in `web, db in prod; web in staging`.
fn by_cluster(units: &[UnitName]) -> String {
    let mut clusters = BTreeMap::<_, Vec<_>>::new();
    units.iter().for_each(|unit| clusters.entry(unit.label.cluster()).or_default().push(&unit.short));
    let part = |(cluster, names): (Option<&str>, Vec<_>)| match cluster {
        Some(cluster) => format!("{} in {cluster}", listed(names)),
        None => listed(names),
    };
    clusters.into_iter().map(part).collect::<Vec<_>>().join("; ")
}
