//! `-o markdown`

use super::{lines, wording};
use crate::diag::{counted, inert};
use crate::diff::change::{Change, Effect, Report};

/// GitHub takes 65,536 characters. This is in bytes, and leaves room for a heading of the user's.
const LIMIT: usize = 64_000;
const TABLE_LIMIT: usize = LIMIT / 3;
/// For a section's title, fences and notes, and for the closing note.
const RESERVE: usize = 400;
/// So that a section still shows something when there are very many.
const SMALLEST_SECTION: usize = 1500;
/// Likewise for an object in a section.
const SMALLEST_PART: usize = 500;
const LONGEST_NAME: usize = 300;

pub fn print(report: &Report) -> String {
    let mut text = format!("**{}**\n\n", wording::summary(report));
    let remarks = wording::gaps(report).into_iter().chain(wording::doubts(report));
    text.extend(remarks.map(|remark| format!("> {}\n\n", code(&remark))));
    if report.changes.is_empty() {
        return text;
    }
    text += &table(&report.changes);
    let units: Vec<_> = report.changes.chunk_by(|a, b| a.unit == b.unit).collect();
    let bodies: Vec<_> = units.iter().map(|changes| parts(changes)).collect();
    let lengths = bodies.iter().map(|parts| parts.iter().map(String::len).sum());
    let share = fair_share(lengths, LIMIT.saturating_sub(text.len() + RESERVE * (units.len() + 1)));
    for (at, (changes, body)) in units.iter().zip(&bodies).enumerate() {
        let section = section(changes, body, share.max(SMALLEST_SECTION));
        if text.len() + section.len() + RESERVE > LIMIT {
            let left_out = counted(units.len() - at, "more unit");
            return text
                + &format!("The details of {left_out} are left out for length. Run `unitize diff` to see them.\n");
        }
        text += &section;
    }
    text
}

/// Text that no Markdown, HTML or mention in it can act in.
fn code(text: &str) -> String {
    let (text, mut escaped) = (inert(text), String::new());
    for c in text.chars().take(LONGEST_NAME) {
        if c.is_alphanumeric() || " -./:,=()".contains(c) {
            escaped.push(c)
        } else {
            escaped += &format!("&#{};", u32::from(c))
        }
    }
    format!("<code>{escaped}{}</code>", if text.chars().nth(LONGEST_NAME).is_some() { "…" } else { "" })
}

/// What most needs a look comes first, and so is never left out.
fn table(changes: &[Change]) -> String {
    let urgency = [
        Effect::Refused,
        Effect::NotRerun,
        Effect::Delete,
        Effect::Recreate,
        Effect::Run,
        Effect::Create,
        Effect::Update,
    ];
    let mut text = String::from("| Effect | Unit | Object | Why |\n|---|---|---|---|\n");
    let mut rows: Vec<_> = changes.iter().filter(|change| !change.is_folded()).collect();
    if rows.is_empty() {
        return String::new();
    }
    rows.sort_by_key(|Change { verdict, .. }| {
        (!verdict.loses_data, urgency.iter().position(|effect| *effect == verdict.effect))
    });
    for (at, change) in rows.iter().enumerate() {
        if text.len() > TABLE_LIMIT {
            text += &format!("| | | {} | |\n", counted(rows.len() - at, "more object"));
            break;
        }
        let effect = match change.verdict.effect {
            effect if change.verdict.loses_data => format!("**{}: {}**", effect.name(), wording::DATA_LOSS),
            effect @ (Effect::Refused | Effect::NotRerun) => format!("**{}**", effect.name()),
            effect => effect.name().into(),
        };
        let (unit, object) = (code(&change.unit.to_string()), code(&change.id.to_string()));
        let reason = wording::reason(change).map(|reason| code(&reason)).unwrap_or_default();
        text += &format!("| {effect} | {unit} | {object} | {reason} |\n");
    }
    text + "\n"
}

/// The lines of a unit, by object.
fn parts(changes: &[Change]) -> Vec<String> {
    let heading = |title: String| format!("@@ {} @@\n", inert(&title));
    let objects = changes.iter().filter(|change| !change.is_folded()).map(|change| {
        heading(wording::title(change))
            + &lines::of(change).into_iter().map(|line| line.text + "\n").collect::<String>()
    });
    wording::version_labels(changes).map(heading).into_iter().chain(objects).collect()
}

/// The whole lines that fit.
fn start(text: &str, room: usize) -> &str {
    &text[..memchr::memrchr(b'\n', &text.as_bytes()[..room.min(text.len())]).map_or(0, |at| at + 1)]
}

/// Cuts the longest objects first, so that a CRD does not crowd out the Deployment after it.
fn shortened(parts: &[String], room: usize) -> String {
    const CUT: &str = "    [cut for length]\n";
    let share = fair_share(parts.iter().map(String::len), room).max(SMALLEST_PART);
    let pieces = parts
        .iter()
        .flat_map(|part| if part.len() <= share { [part, ""] } else { [start(part, share - CUT.len()), CUT] });
    start(&pieces.collect::<String>(), room).to_owned()
}

/// The length to cut texts to so that all fit. What the short ones leave goes to the long ones.
fn fair_share(lengths: impl Iterator<Item = usize>, mut room: usize) -> usize {
    let mut lengths: Vec<_> = lengths.collect();
    lengths.sort_unstable();
    for (at, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - at);
        if *length > share {
            return share;
        }
        room -= length;
    }
    usize::MAX
}

fn section(changes: &[Change], parts: &[String], room: usize) -> String {
    // Parsers count a fence only so far. No line of a body starts where a fence could, so this is a second guard.
    const LONGEST_FENCE: usize = 100;
    let shown = shortened(parts, room);
    let longest_run = shown.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).clamp(3, LONGEST_FENCE));
    let is_whole = parts.iter().map(String::len).sum::<usize>() <= room;
    let note = if is_whole { "" } else { "Some lines are left out for length. Run `unitize diff` to see them.\n\n" };
    let title = format!("{}: {}", code(&changes[0].unit.to_string()), counted(changes.len(), "object"));
    format!("<details>\n<summary>{title}</summary>\n\n{fence}diff\n{shown}{fence}\n\n{note}</details>\n\n")
}
