//! `-o markdown`

use super::groups::{self, Group, Section};
use super::wording;
use crate::base::diag::{counted, inert};
use crate::commands::diff::change::{Change, Effect, Report};

/// GitHub limits a comment to 65,536 characters. This limit is in bytes, and leaves room for a heading that the user
/// adds.
const LIMIT: usize = 64_000;
const TABLE_LIMIT: usize = LIMIT / 3;
/// The bytes kept free for a section's title, fences and notes, and for the closing note.
const RESERVE: usize = 400;
/// The fewest bytes that a section gets, so that it still shows something when there are very many sections.
const SMALLEST_SECTION: usize = 1500;
/// The fewest bytes that an object in a section gets, for the same reason.
const SMALLEST_PART: usize = 500;
const LONGEST_NAME: usize = 300;

pub fn print(report: &Report) -> String {
    let mut text = format!("**{}**\n\n", wording::summary(report));
    let remarks =
        wording::job_runs(report).into_iter().chain(wording::remarks(report)).chain(wording::partly_known(report));
    text.extend(remarks.map(|remark| format!("> {}\n\n", code(&remark))));
    if report.changes.is_empty() {
        return text;
    }
    let units = groups::sections(report);
    text += &table(&units);
    let bodies: Vec<_> = units.iter().map(parts).collect();
    let lengths = bodies.iter().map(|parts| parts.iter().map(String::len).sum());
    let share = fair_share(lengths, LIMIT.saturating_sub(text.len() + RESERVE * (units.len() + 1)));
    for (at, (shared, body)) in units.iter().zip(&bodies).enumerate() {
        let section = section(shared, body, share.max(SMALLEST_SECTION));
        if text.len() + section.len() + RESERVE > LIMIT {
            let left_out = counted(units.len() - at, "more unit");
            return text
                + &format!("The details of {left_out} are left out for length. Run `unitize diff` to see them.\n");
        }
        text += &section;
    }
    text
}

/// Wraps text in `<code>`, escaped so that no Markdown, HTML or @mention in it has any effect.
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
fn table(sections: &[Section]) -> String {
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
    let mut rows: Vec<_> = sections.iter().flat_map(|section| &section.groups).collect();
    if rows.is_empty() {
        return String::new();
    }
    rows.sort_by_key(|group| {
        let Change { verdict, old_name, new_hash, .. } = group.first();
        let is_first = verdict.effect == Effect::Refused || old_name.is_some() && new_hash.is_none();
        (!verdict.loses_data, !is_first, urgency.iter().position(|effect| *effect == verdict.effect))
    });
    for (at, group) in rows.iter().enumerate() {
        let change = group.first();
        if text.len() > TABLE_LIMIT {
            text += &format!("| | | {} | |\n", counted(rows.len() - at, "more object"));
            break;
        }
        let effect = match change.verdict.effect {
            effect if change.verdict.loses_data => format!("**{}: {}**", effect.name(), wording::DATA_LOSS),
            effect @ (Effect::Refused | Effect::NotRerun) => format!("**{}**", effect.name()),
            effect => effect.name().into(),
        };
        let (unit, object) = (code(&group.unit_names()), code(&change.id.to_string()));
        let remarks = wording::reason(change).into_iter().chain(group.other_objects());
        let reason = remarks.map(|remark| code(&remark)).collect::<Vec<_>>().join("; ");
        text += &format!("| {effect} | {unit} | {object} | {reason} |\n");
    }
    text + "\n"
}

/// The lines of a section, by change.
fn parts(section: &Section) -> Vec<String> {
    let heading = |title: &String| format!("@@ {} @@\n", inert(title));
    let part = |group: &Group| {
        let headings = std::iter::once(wording::title(group.first())).chain(group.other_objects());
        headings.map(|title| heading(&title)).chain(group.lines.iter().map(|line| format!("{}\n", line.text))).collect()
    };
    section.folded.iter().map(heading).chain(section.groups.iter().map(part)).collect()
}

/// The longest prefix of whole lines that fits in `room` bytes.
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

/// The length to cut texts to so that all of them fit in `room`. The room that short texts leave goes to the long
/// texts.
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

fn section(shared: &Section, parts: &[String], room: usize) -> String {
    // Markdown parsers limit the length of a fence. No line of a body starts where a fence could, so the fence's length
    // is only a second guard.
    const LONGEST_FENCE: usize = 100;
    let shown = shortened(parts, room);
    let longest_run = shown.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat((longest_run + 1).clamp(3, LONGEST_FENCE));
    let is_whole = parts.iter().map(String::len).sum::<usize>() <= room;
    let note = if is_whole { "" } else { "Some lines are left out for length. Run `unitize diff` to see them.\n\n" };
    let title = format!("{}: {}", code(&shared.title()), counted(parts.len(), "change"));
    format!("<details>\n<summary>{title}</summary>\n\n{fence}diff\n{shown}{fence}\n\n{note}</details>\n\n")
}
