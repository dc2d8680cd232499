//! `-o unified`

use std::ops::Range;

use super::hunks::{self, Part};
use super::lines::Role;
use super::text::Painter;
use super::wording;
use crate::base::diag::inert;
use crate::base::threads::prelude::*;
use crate::commands::diff::change::{Change, Report};
use crate::commands::report::Color;
use crate::data::yaml;
use crate::engines::secrecy::token::Masker;

pub fn print(report: &Report, color: Color) -> String {
    spread(&report.changes).map(|change| object(change, Painter { color })).collect()
}

fn object(change: &Change, painter: Painter) -> String {
    let texts = [&change.old, &change.new].map(|side| side.as_ref().map(yaml::emit));
    let [before, after] = Masker::pair(texts[0].as_deref(), texts[1].as_deref());
    let [old, new]: [Vec<_>; 2] =
        [0, 1].map(|at| texts[at].iter().flat_map(|text| text.split_terminator('\n')).collect());
    let reason = wording::reason(change).map(|reason| format!(" ({reason})")).unwrap_or_default();
    let title = format!("# {}: {}{reason}", change.unit, wording::title(change));
    let mut text = painter.line(Role::Note, &inert(&title));
    let hunks = hunks::between(&old, &new);
    let old_id = crate::data::kube::Id {
        name: change.old_name.as_ref().unwrap_or(&change.id.name).clone(),
        ..change.id.clone()
    };
    for (lead, side, id, exists) in
        [("---", 'a', &old_id, change.old.is_some()), ("+++", 'b', &change.id, change.new.is_some())]
    {
        let label = if exists { inert(&format!("{side}/{}/{id}", change.unit.short)) } else { "/dev/null".into() };
        text.extend((!hunks.is_empty()).then(|| painter.line(Role::Path, &format!("{lead} {label}"))));
    }
    for hunk in hunks {
        text += &painter.line(Role::Path, &format!("@@ -{} +{} @@", range(&hunk.old), range(&hunk.new)));
        let mut add = |role, sign, lines: &[&str], masker: &Masker| {
            text.extend(lines.iter().map(|line| painter.line(role, &format!("{sign}{}", inert(&masker.text(line))))));
        };
        for part in hunk.parts {
            match part {
                Part::Same(lines) => add(Role::Same, ' ', lines, &after),
                Part::Replaced(old, new) => {
                    add(Role::Removed, '-', old, &before);
                    add(Role::Added, '+', new, &after);
                }
            }
        }
    }
    text
}

/// An empty range is named by the line before it.
fn range(lines: &Range<usize>) -> String {
    format!("{},{}", lines.start + usize::from(!lines.is_empty()), lines.len())
}
