//! Diagnostics as text for people.

use std::hash::Hash;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::HashMap;

use crate::diag::{Diagnostic, Files, Location, Severity, Span, inert};
use crate::remote::redact;

/// A diagnostic, with the units that share it and the other places that have the same fault.
struct Merged<'a> {
    diagnostic: &'a Diagnostic,
    units: Vec<&'a str>,
    other_places: Vec<Location>,
}

/// Formats diagnostics in order, each fault once.
pub fn format_all(diagnostics: &[Diagnostic], files: &Files, has_color: bool) -> String {
    let by_place = grouped(diagnostics, |diagnostic| (files.locate(diagnostic.span), &diagnostic.message));
    let with_units = by_place.into_iter().map(|same| {
        let mut units: Vec<_> = same.iter().filter_map(|diagnostic| diagnostic.unit.as_deref()).collect();
        units.retain(|unit| !unit.is_empty());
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
    merged.map(|merged| format(merged, files, has_color) + "\n\n").collect()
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
    Origin::path(printable(&location.file)).line(location.line).char_column(location.column)
}

fn format(Merged { diagnostic, units, other_places }: Merged, files: &Files, has_color: bool) -> String {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(redact(&diagnostic.message));
    let mut main = Group::with_title(diagnostic.rule.into_iter().fold(title, |title, rule| title.id(rule)));
    let (mut column_fix, mut pasted) = (None, None);
    if let Some((location, snippet)) = files.locate(diagnostic.span).zip(files.snippet(diagnostic.span)) {
        let location = Location { file: printable(&location.file), ..location };
        let shown =
            Location { column: snippet.line[..snippet.highlight.start].chars().count() + 1, ..location.clone() };
        pasted = snippet.line.contains('\u{A0}').then(|| "the line has a no-break space, which is text to YAML".into());
        let source = Snippet::source(redact(&snippet.line)).path(location.file.clone()).line_start(location.line);
        main = main.element(source.annotation(AnnotationKind::Primary.span(snippet.highlight)));
        // The renderer counts the column in the line as shown, which may be masked or cut.
        column_fix = Some((shown.to_string(), location.to_string()));
    }
    let notes = [
        (if units.len() > 1 { "units" } else { "unit" }, Some(units.join(", ")).filter(|_| !units.is_empty())),
        ("object", diagnostic.object.clone()),
        ("help", diagnostic.help.clone()),
        ("note", pasted),
    ];
    for (name, text) in notes {
        main = main.elements(text.map(|text| Level::NOTE.with_name(name).message(printable(&text))));
    }
    let note = |label: &str, location| {
        Group::with_title(Level::NOTE.secondary_title(printable(label))).element(origin(location))
    };
    let also = other_places.into_iter().map(|location| note("also here", location));
    let related = diagnostic.related.iter().filter_map(|(span, label)| Some(note(label, files.locate(*span)?)));
    let renderer = if has_color { Renderer::styled() } else { Renderer::plain() };
    let text = renderer.render(&std::iter::once(main).chain(also).chain(related).collect::<Vec<_>>());
    column_fix.into_iter().fold(text, |text, (shown, real)| text.replacen(&shown, &real, 1))
}

/// Without control codes, and without the credentials of a URL.
pub fn printable(text: &str) -> String {
    inert(&redact(text))
}

/// A span's place, without the credentials of a remote file's URL.
pub fn locate(span: Span, files: &Files) -> Option<Location> {
    files.locate(span).map(|location| Location { file: redact(&location.file).to_string(), ..location })
}
