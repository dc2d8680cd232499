//! The sentences about changes that no object of a report shows.

use super::wording::by_cluster;
use crate::base::diag::{inert, listed};
use crate::commands::diff::change::Report;
use crate::commands::diff::coverage::{ChangedSetting, Unexamined};
use crate::commands::diff::revisions::Move;
use crate::render::SETTINGS_FILE;

/// The sentences about changed settings. They come first, since the settings decide what the rest of the report can
/// show.
pub fn settings(report: &Report) -> Vec<String> {
    let line = |ChangedSetting { key, old, new }: &ChangedSetting| match (old, new) {
        (Some(old), Some(new)) => format!("{SETTINGS_FILE} changes {key} from {old} to {new}"),
        (None, Some(new)) => format!("{SETTINGS_FILE} sets {key} to {new}"),
        _ => format!("{SETTINGS_FILE} no longer sets {key}"),
    };
    let mut lines: Vec<_> = report.coverage.settings.iter().map(line).collect();
    if !report.coverage.stand_ins.is_empty() {
        lines.push(format!(
            "These stand-ins change, and both sides get the new ones: {}",
            listed(&report.coverage.stand_ins)
        ));
    }
    lines.iter().map(|line| inert(line)).collect()
}

pub fn files(report: &Report) -> Vec<String> {
    const MOST_GROUPS: usize = 10;
    let coverage = &report.coverage;
    let mut lines: Vec<_> = report.moves.iter().map(moved).collect();
    if !report.suspended_sources.is_empty() {
        lines.push(format!(
            "Suspended, so Flux fetches no change until it is resumed: {}",
            listed(&report.suspended_sources)
        ));
    }
    for Unexamined { files, units } in coverage.unexamined.iter().take(MOST_GROUPS) {
        lines.push(format!("Changed, but not examined: {}, for {}", listed(files), by_cluster(units)));
    }
    let other_files: Vec<_> =
        coverage.unexamined.iter().skip(MOST_GROUPS).flat_map(|group| group.files.clone()).collect();
    for (files, lead) in [
        (&other_files, "Changed, but not examined, for further units"),
        (&coverage.behind_stdin, "Changed, and perhaps behind stdin, which both sides get alike"),
        (&coverage.unread, "Changed, but no unit reads"),
        (&coverage.outside_selection, "Changed, but none of the chosen units reads"),
        (&coverage.quiet_chart_files, "A chart changes, but no object does here"),
    ] {
        if !files.is_empty() {
            lines.push(format!("{lead}: {}", listed(files)));
        }
    }
    for (units, lead) in [
        (&coverage.quiet_charts, "The chart changes, but no object does here"),
        (&coverage.denied, "Not rendered, which the settings deny"),
    ] {
        if !units.is_empty() {
            lines.push(format!("{lead}: {}", by_cluster(units)));
        }
    }
    lines.iter().map(|line| inert(line)).collect()
}

fn moved(Move { cluster, source, references: [old, new], is_compared }: &Move) -> String {
    let place = if cluster.is_empty() { String::new() } else { format!(" in {cluster}") };
    let outcome = match is_compared {
        true => "Its units are compared as they are at those revisions",
        false => "What that changes in its units is not compared, since this checkout does not have both",
    };
    format!("{source}{place} is this repository, and moves from {old} to {new}. {outcome}")
}
