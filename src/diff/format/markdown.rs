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
const LONGEST_NAME: usize = 300;

pub fn print(report: &Report) -> String {
    let mut text = format!("**{}**\n\n", wording::summary(report));
    text.extend(wording::gaps(report).into_iter().map(|gaps| format!("> {}\n\n", code(&gaps))));
    if report.changes.is_empty() {
        return text;
    }
    text += &table(&report.changes);
    let units: Vec<_> = report.changes.chunk_by(|a, b| a.unit == b.unit).collect();
    let bodies: Vec<_> = units.iter().map(|changes| body(changes)).collect();
    let share = fair_share(&bodies, LIMIT.saturating_sub(text.len() + RESERVE * (units.len() + 1)));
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

fn body(changes: &[Change]) -> String {
    let labels = wording::version_labels(changes);
    let mut text = labels.map(|line| format!("@@ {} @@\n", inert(&line))).unwrap_or_default();
    for change in changes.iter().filter(|change| !change.is_folded()) {
        text += &format!("@@ {} @@\n", inert(&wording::title(change)));
        text.extend(lines::of(change).into_iter().map(|line| line.text + "\n"));
    }
    text
}

/// The length to cut bodies to so that all fit. What the short ones leave goes to the long ones.
fn fair_share(bodies: &[String], mut room: usize) -> usize {
    let mut lengths: Vec<_> = bodies.iter().map(String::len).collect();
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

fn section(changes: &[Change], body: &str, room: usize) -> String {
    // Parsers count a fence only so far. No line of a body starts where a fence could, so this is a second guard.
    const LONGEST_FENCE: usize = 100;
    let end = memchr::memrchr(b'\n', &body.as_bytes()[..room.min(body.len())]).map_or(0, |at| at + 1);
    let (shown, rest) = body.split_at(end);
    let longest_run = shown.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).clamp(3, LONGEST_FENCE));
    let note = match rest.lines().count() {
        0 => String::new(),
        count => format!("{} left out for length.\n\n", counted(count, "more line")),
    };
    let title = format!("{}: {}", code(&changes[0].unit.to_string()), counted(changes.len(), "object"));
    format!("<details>\n<summary>{title}</summary>\n\n{fence}diff\n{shown}{fence}\n\n{note}</details>\n\n")
}
