//! `-o text`

use anstyle::{AnsiColor, Style};

use super::coverage;
use super::groups::{self, Group, Section};
use super::lines::Role;
use super::wording;
use crate::base::diag::inert;
use crate::base::threads::prelude::*;
use crate::commands::diff::change::{Effect, Report};
use crate::commands::report::Color;

const BOLD: Style = Style::new().bold();

/// Colours text, if the output has colours.
#[derive(Clone, Copy)]
pub struct Painter {
    pub color: Color,
}

impl Painter {
    pub fn paint(self, style: Style, text: &str) -> String {
        if self.color == Color::Styled { format!("{style}{text}{style:#}") } else { text.to_owned() }
    }

    pub fn line(self, role: Role, text: &str) -> String {
        let style = match role {
            Role::Path => AnsiColor::Cyan.on_default(),
            Role::Removed => AnsiColor::Red.on_default(),
            Role::Added => AnsiColor::Green.on_default(),
            Role::Same => Style::new(),
            Role::Note => Style::new().dimmed(),
        };
        self.paint(style, text) + "\n"
    }
}

pub fn print(report: &Report, color: Color) -> String {
    if report.finds_no_difference() {
        return String::new();
    }
    let painter = Painter { color };
    let section = |section: &Section| {
        let title = painter.paint(BOLD.underline(), &inert(&section.title()));
        let folded = section.folded.iter().map(|line| painter.line(Role::Note, &format!("  {}", inert(line))));
        let objects = section.groups.iter().map(|group| objects(group, painter));
        format!("{title}\n{}\n", folded.chain(objects).collect::<String>())
    };
    let warning = AnsiColor::Yellow.on_default();
    let mut text: String =
        coverage::settings(report).iter().map(|line| painter.paint(warning, line) + "\n\n").collect();
    text.extend(wording::job_runs(report).iter().map(|line| painter.paint(BOLD, line) + "\n\n"));
    text += &spread(&groups::sections(report)).map(section).collect::<String>();
    text.extend(wording::gaps(report).into_iter().map(|gaps| painter.paint(warning, &gaps) + "\n"));
    text + &painter.paint(BOLD, &wording::summary(report)) + "\n"
}

fn objects(group: &Group, painter: Painter) -> String {
    let change = group.first();
    let color = match change.verdict.effect {
        Effect::Create => AnsiColor::Green,
        Effect::Update => AnsiColor::Yellow,
        Effect::Delete | Effect::Refused => AnsiColor::Red,
        Effect::Recreate | Effect::NotRerun | Effect::Run => AnsiColor::Magenta,
    };
    let effect = painter.paint(color.on_default().bold(), change.verdict.effect.name());
    let mut text = format!("  {effect} {}", painter.paint(BOLD, &inert(&change.id.to_string())));
    if change.verdict.loses_data {
        text += &format!(": {}", painter.paint(AnsiColor::Red.on_default().bold(), wording::DATA_LOSS));
    }
    text.push('\n');
    let reason =
        wording::reason(change).map(|reason| painter.paint(color.on_default(), &format!("({})", inert(&reason))));
    text.extend(reason.map(|reason| format!("    {reason}\n")));
    text.extend(group.other_objects().map(|others| painter.line(Role::Note, &format!("    ({})", inert(&others)))));
    text.extend(group.lines.iter().map(|line| painter.line(line.role, &line.text)));
    text
}
