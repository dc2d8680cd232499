//! `-o text`

use anstyle::{AnsiColor, Style};

use super::lines::{self, Role};
use super::wording;
use crate::diag::inert;
use crate::diff::change::{Change, Effect, Report};
use crate::report::Color;
use crate::threads::prelude::*;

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
    let unit = |changes: &[Change]| {
        let title = painter.paint(BOLD.underline(), &inert(&changes[0].unit.to_string()));
        let labels =
            wording::version_labels(changes).map(|line| painter.line(Role::Note, &format!("  {}", inert(&line))));
        let objects = changes.iter().filter(|change| !change.is_folded()).map(|change| object(change, painter));
        format!("{title}\n{}\n", labels.into_iter().chain(objects).collect::<String>())
    };
    let by_unit: Vec<_> = report.changes.chunk_by(|a, b| a.unit == b.unit).collect();
    let mut text: String = spread(by_unit).map(unit).collect();
    text.extend(
        wording::gaps(report).into_iter().map(|gaps| painter.paint(AnsiColor::Yellow.on_default(), &gaps) + "\n"),
    );
    text + &painter.paint(BOLD, &wording::summary(report)) + "\n"
}

fn object(change: &Change, painter: Painter) -> String {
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
    text.extend(lines::of(change).iter().map(|line| painter.line(line.role, &line.text)));
    text
}
