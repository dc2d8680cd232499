//! Diagnostics as text for people.

use std::hash::Hash;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::HashMap;

use crate::diag::{Diagnostic, Files, Location, Severity, UnitLabel, without_commands};
use crate::secrecy::Screen;

/// Whether text gets terminal colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    Plain,
    Styled,
}

/// A diagnostic, with the units that share it and the other places that have the same fault.
struct Merged<'a> {
    diagnostic: &'a Diagnostic,
    units: Vec<&'a UnitLabel>,
    other_places: Vec<Location>,
}

/// Formats diagnostics in order, each fault once.
pub fn format_all(diagnostics: &[Diagnostic], files: &Files, color: Color) -> String {
    let by_place = grouped(diagnostics, |diagnostic| (files.locate(diagnostic.span), &diagnostic.message));
    let with_units = by_place.into_iter().map(|same| {
        let mut units: Vec<_> = same.iter().filter_map(|diagnostic| diagnostic.unit.as_ref()).collect();
        units.retain(|unit| !unit.name.is_empty());
        units.dedup();
        Merged { diagnostic: same[0], units, other_places: Vec::new() }
    });
    // Each finding of a check stands alone, since each is fixed alone.
    let by_message = grouped(with_units, |Merged { diagnostic, units, .. }| {
        (diagnostic.message.clone(), units.clone(), diagnostic.rule.map(|_| diagnostic.span))
    });
    let merged = by_message.into_iter().map(|mut same| {
        let other_places = same.drain(1..).filter_map(|other| files.locate(other.diagnostic.span)).collect();
        Merged { other_places, ..same.remove(0) }
    });
    let screen = Screen::new(files);
    without_commands(&merged.map(|merged| format(merged, &screen, color) + "\n\n").collect::<String>())
}

/// Groups in the order of their first items.
fn grouped<T, K: Eq + Hash>(items: impl IntoIterator<Item = T>, key: impl Fn(&T) -> K) -> Vec<Vec<T>> {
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

fn format(Merged { diagnostic, units, other_places }: Merged, screen: &Screen, color: Color) -> String {
    let (diagnostic, files) = (screen.diagnostic(diagnostic), screen.files);
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(&diagnostic.message);
    let mut main = Group::with_title(diagnostic.rule.into_iter().fold(title, |title, rule| title.id(rule)));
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
    let names = grouped(&units, |unit| (&unit.namespace, &unit.name))
        .iter()
        .map(|same| same[0].name.as_str())
        .collect::<Vec<_>>();
    let clusters = grouped(units.iter().filter_map(|unit| unit.cluster()), |name| *name)
        .iter()
        .map(|same| same[0])
        .collect::<Vec<_>>();
    let joined = |names: Vec<&str>| (!names.is_empty()).then(|| Screen::text(&names.join(", ")));
    let notes = [
        (if names.len() > 1 { "units" } else { "unit" }, joined(names)),
        (if clusters.len() > 1 { "clusters" } else { "cluster" }, joined(clusters)),
        ("object", diagnostic.object.clone()),
        ("help", diagnostic.help.clone()),
        ("note", pasted),
    ];
    for (name, text) in notes {
        main = main.elements(text.map(|text| Level::NOTE.with_name(name).message(text)));
    }
    let note = |label: &str, location| {
        Group::with_title(Level::NOTE.secondary_title(label.to_owned())).element(origin(location))
    };
    let also = other_places.into_iter().map(|location| note("also here", location));
    let related = diagnostic.related.iter().filter_map(|(span, label)| Some(note(label, files.locate(*span)?)));
    let renderer = if color == Color::Styled { Renderer::styled() } else { Renderer::plain() };
    let text = renderer.render(&std::iter::once(main).chain(also).chain(related).collect::<Vec<_>>());
    column_fix.into_iter().fold(text, |text, (shown, real)| text.replacen(&shown, &real, 1))
}
