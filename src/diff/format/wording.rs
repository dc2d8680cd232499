//! The sentences that the formats share.

use foldhash::HashSet;

use crate::diff::change::{Change, Effect, Report};

const MOST_LISTED: usize = 5;

/// Users' text must not reach a terminal as control codes, nor turn a line around.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let steers = matches!(c, '\u{2028}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
        if c.is_control() && c != '\t' || steers { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown
}

pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn listed(items: &[impl ToString]) -> String {
    let first: Vec<_> = items.iter().take(MOST_LISTED).map(ToString::to_string).collect();
    let more = items.len() - first.len();
    first.join(", ") + &if more > 0 { format!(" and {more} more") } else { String::new() }
}

/// Why the change has its effect, unless that is plain.
pub fn reason(change: &Change) -> Option<String> {
    match change.effect {
        Effect::Recreate | Effect::Refused => Some(format!("immutable: {}", listed(&change.causes))),
        Effect::NotRerun => Some(format!("will not run again for the change to {}", listed(&change.causes))),
        Effect::Delete => change.causes.first().map(|cause| format!("Flux will leave it in the cluster: {cause}")),
        _ => change.old_name.as_ref().map(|name| format!("renamed from {name}")),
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
