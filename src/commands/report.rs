//! Diagnostics as text for people.

use std::hash::Hash;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::{HashMap, HashSet};

use super::check;
use crate::base::diag::{Diagnostic, Files, Location, Rule, Severity, UnitLabel, counted, listed, without_commands};
use crate::engines::secrecy::Screen;

/// Whether text gets terminal colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Plain,
    Styled,
}

/// A diagnostic, with the units and objects that share it and the other places that have the same fault.
pub struct Merged<'a> {
    pub diagnostic: &'a Diagnostic,
    units: Vec<&'a UnitLabel>,
    objects: Vec<&'a str>,
    other_places: Vec<Location>,
}

/// What two diagnostics must share to be shown as one.
#[derive(PartialEq, Eq, Hash)]
enum Likeness<'a> {
    /// The same message at the same place.
    Fault(Severity, Option<Location>, &'a str),
    /// Units that are not rendered, and that the same step would bring back.
    Remedy(Severity, &'a str),
}

/// Each fault once, in the order of their first diagnostics.
pub fn merge<'a>(diagnostics: &'a [Diagnostic], files: &Files) -> Vec<Merged<'a>> {
    let likeness = |diagnostic: &&'a Diagnostic| match &diagnostic.help {
        Some(help) if diagnostic.rule() == Some(Rule::NotRendered) => Likeness::Remedy(diagnostic.severity, help),
        _ => Likeness::Fault(diagnostic.severity, files.locate(diagnostic.span), &diagnostic.message),
    };
    let with_units = grouped(diagnostics, likeness).into_iter().map(|same| {
        let units = same.iter().filter_map(|diagnostic| diagnostic.unit.as_ref()).filter(|unit| !unit.name.is_empty());
        let objects = same.iter().filter_map(|diagnostic| diagnostic.object.as_deref());
        Merged { diagnostic: same[0], units: distinct(units), objects: distinct(objects), other_places: Vec::new() }
    });
    // Findings of a rule are never merged across places, since each has to be fixed separately.
    let by_message = grouped(with_units, |Merged { diagnostic, units, .. }| {
        (diagnostic.message.clone(), units.clone(), diagnostic.rule().map(|_| diagnostic.span))
    });
    let with_places = |mut same: Vec<Merged<'a>>| {
        let other_places = same.drain(1..).filter_map(|other| files.locate(other.diagnostic.span)).collect();
        Merged { other_places, ..same.remove(0) }
    };
    by_message.into_iter().map(with_places).collect()
}

impl Merged<'_> {
    /// The diagnostic with no secret in it. Its message says so if it stands for more units than the one that it names.
    pub fn screened(&self, screen: &Screen) -> Diagnostic {
        let mut diagnostic = screen.diagnostic(self.diagnostic);
        let others = distinct(self.units.iter().map(|unit| (&unit.namespace, &unit.name))).len().saturating_sub(1);
        if others > 0 && diagnostic.rule() == Some(Rule::NotRendered) {
            diagnostic.message += &format!("; likewise {}", counted(others, "more unit"));
        }
        diagnostic
    }

    /// The units, clusters and objects that share the diagnostic, each list with its heading.
    pub fn context(&self) -> Vec<(&'static str, String)> {
        let units = distinct(self.units.iter().map(|unit| (&unit.namespace, &unit.name)));
        let units: Vec<_> = units.into_iter().map(|(_, name)| Screen::text(name)).collect();
        let clusters =
            distinct(self.units.iter().filter_map(|unit| unit.cluster())).into_iter().map(Screen::text).collect();
        let objects = self.objects.iter().copied().map(Screen::text).collect();
        let mut context = Vec::new();
        for (one, several, names) in
            [("unit", "units", units), ("cluster", "clusters", clusters), ("object", "objects", objects)]
        {
            if !names.is_empty() {
                context.push((if names.len() == 1 { one } else { several }, listed(names)));
            }
        }
        context
    }
}

/// Formats diagnostics in order, each fault once.
pub fn format_all(diagnostics: &[Diagnostic], files: &Files, color: Color) -> String {
    let screen = Screen::new(files);
    let texts = merge(diagnostics, files).into_iter().map(|merged| format(merged, &screen, color) + "\n\n");
    without_commands(&texts.collect::<String>())
}

/// The items in their order, each once.
pub fn distinct<T: Copy + Eq + Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::default();
    items.into_iter().filter(|item| seen.insert(*item)).collect()
}

/// Groups in the order of their first items.
pub fn grouped<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
    let (mut groups, mut places) = (Vec::<Vec<T>>::new(), HashMap::default());
    for item in items {
        let at = *places.entry(key(&item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(at + 1), Vec::new);
        groups[at].push(item);
    }
    groups
}

fn origin(location: Location) -> Origin<'static> {
    Origin::path(Screen::text(&location.file)).line(location.line).char_column(location.column)
}

fn format(merged: Merged, screen: &Screen, color: Color) -> String {
    let (diagnostic, files) = (merged.screened(screen), screen.files);
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(&diagnostic.message);
    let mut main = Group::with_title(diagnostic.rule().into_iter().fold(title, |title, rule| title.id(rule.id())));
    let (mut column_fix, mut pasted) = (None, None);
    if let Some((location, snippet)) = files.locate(diagnostic.span).zip(screen.snippet(diagnostic.span)) {
        let location = Location { file: Screen::text(&location.file), ..location };
        let shown =
            Location { column: snippet.line[..snippet.highlight.start].chars().count() + 1, ..location.clone() };
        pasted = snippet.line.contains('\u{A0}').then(|| "the line has a no-break space, which is text to YAML".into());
        let source = Snippet::source(snippet.line).path(location.file.clone()).line_start(location.line);
        main = main.element(source.annotation(AnnotationKind::Primary.span(snippet.highlight)));
        // The renderer counts the column in the line as shown, which may be masked or cut.
        column_fix = Some((shown.to_string(), location.to_string()));
    }
    let remarks = [("help", diagnostic.help.clone()), ("note", pasted)]
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?)));
    for (name, text) in merged.context().into_iter().chain(remarks) {
        main = main.element(Level::NOTE.with_name(name).message(text));
    }
    let note = |label: &str, location| {
        Group::with_title(Level::NOTE.secondary_title(label.to_owned())).element(origin(location))
    };
    let also = merged.other_places.into_iter().map(|location| note("also here", location));
    let related = diagnostic.related.iter().filter_map(|(span, label)| Some(note(label, files.locate(*span)?)));
    let renderer = if color == Color::Styled { Renderer::styled() } else { Renderer::plain() };
    let text = renderer.render(&std::iter::once(main).chain(also).chain(related).collect::<Vec<_>>());
    column_fix.into_iter().fold(text, |text, (shown, real)| text.replacen(&shown, &real, 1))
}

/// The explanation of a rule, for reading outside the manual: each fenced block is indented under a caption, and each
/// link is only its text.
pub fn explanation(rule: Rule) -> String {
    let link = regex::Regex::new(r"\[([^\[\]]+)\]\([a-z./#-]+\)").expect("the pattern is valid");
    let mut text = String::new();
    let mut is_in_block = false;
    for line in check::explanation(rule).lines() {
        if let Some(info) = line.strip_prefix("```") {
            is_in_block = !is_in_block;
            text += &match info.split_once('=') {
                Some(("yaml rule", _)) => "These entries of a units file raise it:\n\n".into(),
                Some(("yaml objects", _)) => "These objects raise it, where Flux applies them:\n\n".into(),
                Some((_, path)) => format!("In {path}:\n\n"),
                None => String::new(),
            };
        } else if is_in_block {
            text += &format!("    {line}\n");
        } else {
            text += &format!("{}\n", link.replace_all(line, "$1"));
        }
    }
    text
}
