//! The sentences that the formats share.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use crate::base::diag::{Str, counted, inert, listed};
use crate::commands::diff::change::{Change, Effect, Report, UnitName, Verdict};
use crate::commands::diff::job_runs::Runner;
use crate::commands::diff::version_labels::describe;
use crate::controllers::Applier;

pub const DATA_LOSS: &str = "data loss";

/// Why the change has its effect, unless that is obvious, followed by any notes.
pub fn reason(change: &Change) -> Option<String> {
    let Verdict { effect, causes, notes, .. } = &change.verdict;
    let controller = change.applier.controller();
    let hold = |outcome: &str| causes.first().map(|cause| format!("{controller} will {outcome}: {cause}"));
    let why = match effect {
        Effect::Refused => Some(format!("immutable: {}", listed(causes))),
        Effect::Recreate if causes.is_empty() => None,
        Effect::Recreate if change.applier == Applier::ArgoCd => Some(format!("immutable: {}", listed(causes))),
        Effect::Recreate => {
            Some(format!("immutable: {}; only Flux and `unitize apply` recreate, kubectl fails", listed(causes)))
        }
        Effect::NotRerun => Some(format!("will not run again for the change to {}", listed(causes))),
        Effect::Update | Effect::Delete => hold("leave it as it is"),
        Effect::Run => Some(format!("hook: {}", listed(causes))),
        Effect::Create => hold("not create it"),
    };
    // The unit's first line tells of a new hash.
    let is_rehashed = |name: &&Str| {
        change.new_hash.as_ref().is_some_and(|hash| name.replace(&hash.old_suffix, &hash.new_suffix) == change.id.name)
    };
    let rename = change.old_name.as_ref().filter(|name| !is_rehashed(name)).map(|name| format!("renamed from {name}"));
    let parts: Vec<_> = rename.into_iter().chain(why).chain(notes.iter().cloned()).collect();
    (!parts.is_empty()).then(|| parts.join("; "))
}

/// The effect and the object, as in `delete Namespace/shop: data loss`.
pub fn title(change: &Change) -> String {
    let loss = if change.verdict.loses_data { format!(": {DATA_LOSS}") } else { String::new() };
    format!("{} {}{loss}", change.verdict.effect.name(), change.id)
}

/// A sentence for each kind of tool that will run Jobs.
pub fn job_runs(report: &Report) -> Vec<String> {
    let mut sentences = Vec::new();
    for (runner, lead) in [
        (Runner::Anyone, "Jobs that will run"),
        (Runner::OnlyApply, "Jobs that only `unitize apply` will run"),
        (Runner::OnlyKubectlOrFlux, "Jobs that kubectl or Flux will run again, and `unitize apply` will not"),
    ] {
        let units: Vec<_> =
            report.job_runs.iter().filter(|(_, other)| *other == runner).map(|(unit, _)| unit.clone()).collect();
        if !units.is_empty() {
            sentences.push(format!("{lead}: {}", inert(&by_cluster(&units))));
        }
    }
    sentences
}

/// One line for what is folded in all `changes` of a unit.
pub fn folded(changes: &[Change]) -> Option<String> {
    new_hash(changes).or_else(|| version_labels(changes))
}

fn new_hash(changes: &[Change]) -> Option<String> {
    let hash = changes.iter().find_map(|change| change.new_hash.as_ref())?;
    let line = format!("the hash in names: {} → {}", hash.old_suffix, hash.new_suffix);
    Some(match changes.iter().filter(|change| change.is_only_rehashed()).count() {
        0 => line,
        count => format!("{line}, which is all that changes in {}", counted(count, "object")),
    })
}

/// For the labels that carry a chart's version.
fn version_labels(changes: &[Change]) -> Option<String> {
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
        return if !report.coverage.is_whole() {
            format!("Not every change could be examined{left_out}")
        } else if left_out.is_empty() {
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
    let holders = report.changes.iter().filter(|change| change.verdict.is_held());
    let controllers = std::collections::BTreeSet::from_iter(holders.map(|change| change.applier.controller()));
    let held = remark(Verdict::is_held, &format!("that {} will not apply", Vec::from_iter(controllers).join(" or ")));
    format!(
        "{} in {}: {}{losses}{held}{left_out}",
        counted(report.changes.len(), "object"),
        counted(units.len(), "unit"),
        parts.join(", ")
    )
}

/// The remarks to print on stderr when the output format has no room for them.
pub fn remarks(report: &Report) -> Vec<String> {
    [super::coverage::settings(report), gaps(report)].concat()
}

/// What the report does not cover, a sentence for each reason.
pub fn gaps(report: &Report) -> Vec<String> {
    let mut gaps = super::coverage::files(report);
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
    if report.unfollowed > 0 {
        gaps.push(format!(
            "Not compared without --recursive: {} that these produce",
            counted(report.unfollowed, "unit")
        ));
    }
    gaps
}

/// The warnings about partly known releases, for a format whose readers do not see stderr.
pub fn partly_known(report: &Report) -> Vec<String> {
    const SHOWN: usize = 10;
    let line = |(warning, units): (&Str, &Vec<UnitName>)| format!("Warning: {warning}: {}", by_cluster(units));
    let others = report.partly_known.len().saturating_sub(SHOWN);
    let rest = (others > 0).then(|| format!("And {}", counted(others, "more warning")));
    report.partly_known.iter().take(SHOWN).map(line).chain(rest).collect()
}

/// As in `web, db in prod; web in staging`.
pub(super) fn by_cluster(units: &[UnitName]) -> String {
    let mut clusters = BTreeMap::<_, Vec<_>>::new();
    units.iter().for_each(|unit| clusters.entry(unit.label.cluster()).or_default().push(&unit.short));
    let part = |(cluster, names): (Option<&str>, Vec<_>)| match cluster {
        Some(cluster) => format!("{} in {cluster}", listed(names)),
        None => listed(names),
    };
    clusters.into_iter().map(part).collect::<Vec<_>>().join("; ")
}
