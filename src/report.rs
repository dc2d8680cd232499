//! Diagnostics as text for people.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use foldhash::HashMap;

use crate::diag::{Diagnostic, Files, Location, Severity, Str};
use crate::remote::redact;

/// Formats diagnostics in order. One that several units share is shown once, with all their names.
pub fn format_all(diagnostics: &[Diagnostic], files: &Files, has_color: bool) -> String {
    let (mut groups, mut places) = (Vec::<(&Diagnostic, Vec<&Str>)>::new(), HashMap::default());
    for diagnostic in diagnostics {
        let at = *places.entry((files.locate(diagnostic.span), &diagnostic.message)).or_insert(groups.len());
        if at == groups.len() {
            groups.push((diagnostic, Vec::new()));
        }
        let units = &mut groups[at].1;
        units.extend(diagnostic.unit.as_ref().filter(|unit| units.last() != Some(unit)));
    }
    groups.into_iter().map(|(diagnostic, units)| format(diagnostic, &units, files, has_color) + "\n\n").collect()
}

fn origin(location: Location) -> Origin<'static> {
    Origin::path(redact(&location.file)).line(location.line).char_column(location.column)
}

fn format(diagnostic: &Diagnostic, units: &[&Str], files: &Files, has_color: bool) -> String {
    let level = if diagnostic.severity == Severity::Error { Level::ERROR } else { Level::WARNING };
    let title = level.primary_title(redact(&diagnostic.message));
    let mut main = Group::with_title(diagnostic.rule.into_iter().fold(title, |title, rule| title.id(rule)));
    if let Some((location, snippet)) = files.locate(diagnostic.span).zip(files.snippet(diagnostic.span)) {
        let source = Snippet::source(redact(&snippet.line)).line_start(location.line).fold(false);
        main =
            main.element(origin(location)).element(source.annotation(AnnotationKind::Primary.span(snippet.highlight)));
    }
    let units = units.iter().map(|unit| unit.as_str()).collect::<Vec<_>>();
    let notes = [
        (if units.len() > 1 { "units" } else { "unit" }, Some(units.join(", ")).filter(|_| !units.is_empty())),
        ("object", diagnostic.object.clone()),
        ("help", diagnostic.help.clone()),
    ];
    for (name, text) in notes {
        main = main.elements(text.map(|text| Level::NOTE.with_name(name).message(printable(&text))));
    }
    let related = diagnostic.related.iter().filter_map(|(span, label)| {
        Some(Group::with_title(Level::NOTE.secondary_title(printable(label))).element(origin(files.locate(*span)?)))
    });
    let renderer = if has_color { Renderer::styled() } else { Renderer::plain() };
    renderer.render(&std::iter::once(main).chain(related).collect::<Vec<_>>())
}

/// Users' text must not reach a terminal as control codes.
pub fn printable(text: &str) -> String {
    redact(text).chars().flat_map(|c| if c.is_control() { c.escape_default().collect() } else { vec![c] }).collect()
}
