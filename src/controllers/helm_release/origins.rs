//! Leads from a place in a chart's output to the template that printed it, and to the value that it printed.
//!
//! The recorder knows the action and the values that it read. It cannot follow a value through a variable or through
//! `toYaml` and `fromYaml`, so a field is also matched with the user's values by its text and its keys.

use super::{Author, Layer, Release};
use crate::base::diag::{Diagnostic, MASK, Span, Str};
use crate::data::yaml::{self, Node};
use crate::engines::helm::Trace;
use crate::engines::template::{Origin, Read};
use crate::files::environment::Environment;

/// An action that read more values than this did not just print a value, but built a whole part of the object.
const FEW_READS: usize = 4;
/// A text shorter than this appears in many values by chance.
const SHORTEST_TELLING: usize = 6;
/// Of a longer scalar, only the start is traced.
const MOST_TRACED_BYTES: usize = 400;

/// Where a key or a value of a chart's output came from.
#[derive(Default)]
pub struct Provenance<'a> {
    /// The place that printed it, then the includes that led there.
    pub chain: Vec<Span>,
    /// The user's values that the key or value holds, the likeliest first.
    pub values: Vec<UserValue<'a>>,
    /// The chart's defaults that the template read for it.
    pub defaults: Vec<Read>,
}

/// One of the user's values.
pub struct UserValue<'a> {
    /// Such as `image.tag`.
    pub path: String,
    pub span: Span,
    pub node: &'a Node,
    /// `None` for a value from `valuesFiles`.
    pub layer: Option<&'a Layer>,
    /// The value goes only into Secrets, or has a part that does.
    is_for_secret: bool,
}

/// A node, with the way to it.
#[derive(Clone)]
struct Field<'a> {
    node: &'a Node,
    /// Each key above it, and where that is written. An item of a list has the key of the list.
    keys: Vec<(&'a str, Span)>,
}

impl<'a> Field<'a> {
    /// Adds this field and all fields below it, parents first.
    fn all(self, found: &mut Vec<Self>) {
        found.push(self.clone());
        self.node.items().iter().for_each(|node| Self { node, keys: self.keys.clone() }.all(found));
        for entry in self.node.entries() {
            Self { node: &entry.value, keys: [&self.keys[..], &[(&entry.key, entry.key_span)]].concat() }.all(found);
        }
    }

    fn key_span(&self) -> Span {
        self.keys.last().map_or(Span::NONE, |(_, span)| *span)
    }

    fn shared_keys(&self, other: &Field) -> usize {
        self.keys.iter().rev().zip(other.keys.iter().rev()).take_while(|(one, other)| one.0 == other.0).count()
    }

    fn is_among(&self, reads: &[Read]) -> bool {
        reads.iter().any(|read| read.span == self.node.span || self.keys.iter().any(|(_, span)| *span == read.span))
    }
}

impl Release {
    /// Moves a diagnostic from the chart's output to the user's value if that is its cause, and else to the template.
    pub fn attribute(&self, mut diagnostic: Diagnostic, environment: &Environment) -> (Diagnostic, Author) {
        const MOST_INCLUDES: usize = 3;
        for (span, _) in &mut diagnostic.related {
            *span = self.provenance(*span, environment).map_or(*span, |found| found.cause());
        }
        if let Some(found) = self.provenance(diagnostic.span, environment) {
            diagnostic.span = found.cause();
            for value in found.values.iter().skip(1) {
                diagnostic = diagnostic.with_related(value.span, format!("`{}` is set here", value.path));
            }
            for (at, span) in found.chain.iter().enumerate().take(1 + MOST_INCLUDES) {
                diagnostic =
                    diagnostic.with_related(*span, if at == 0 { "the chart prints it here" } else { "included here" });
            }
            diagnostic = Read::blame(&found.defaults, diagnostic);
        }
        let author = self.installation.chart.author_at(diagnostic.span, &environment.files);
        (diagnostic, author)
    }

    /// Moves an error in the chart's output to its source. The error may quote any value, so it is masked.
    pub fn place_error(&self, error: Diagnostic, environment: &Environment) -> Diagnostic {
        let (mut error, _) = self.attribute(error, environment);
        self.redact(&mut error);
        error
    }

    /// `None` if `span` is not in the chart's output.
    pub fn provenance(&self, span: Span, environment: &Environment) -> Option<Provenance<'_>> {
        let (at, (document, start)) = self.documents().enumerate().find(|(_, (_, start))| start.file == span.file)?;
        let (trace, offset) = (self.traces(environment).get(at)?, span.offset as usize);
        let first = trace.origin(offset);
        if first.chain.is_empty() {
            return None;
        }
        // A file of `crds/` is not a template.
        let is_template = document.role != crate::engines::helm::Role::Crd;
        let tree = is_template.then(|| yaml::parse_first(&document.text, start, yaml::Dialect::Config).ok()).flatten();
        let mut fields = Vec::new();
        tree.iter().for_each(|node| Field { node, keys: Vec::new() }.all(&mut fields));
        // A map starts where its first key does.
        let by_key = fields.iter().find(|field| field.key_span() == span).map(|field| (field, Part::Key));
        let Some((field, part)) =
            by_key.or_else(|| Some((fields.iter().rfind(|it| it.node.span == span)?, Part::Value)))
        else {
            return Some(Provenance { chain: first.chain, ..Provenance::default() });
        };
        let end = if part == Part::Key { offset } else { end_of(field.node, &document.text) };
        let mut actions: Vec<_> =
            (offset..=end).map(|at| trace.origin(at)).filter(|origin| !origin.is_verbatim).collect();
        actions.dedup_by(|one, other| one.chain == other.chain);
        let mut found = Provenance { chain: actions.first().unwrap_or(&first).chain.clone(), ..Provenance::default() };
        actions.iter().for_each(|action| self.add_values(&mut found, field, part, action));
        for value in &mut found.values {
            let for_secrets = self.values_for_secrets(environment);
            value.node.for_each_text(&mut |_, text| value.is_for_secret |= for_secrets.contains(text));
        }
        Some(found)
    }

    /// Two threads may record at once, since waiting for the other thread could deadlock.
    fn traces(&self, environment: &Environment) -> &[Trace] {
        self.traces.get().unwrap_or_else(|| {
            let traces = self.installation.record(environment).unwrap_or_default();
            self.traces.get_or_init(|| traces)
        })
    }

    /// Every node of the user's values, the strongest layer first.
    fn given(&self) -> Vec<(Option<&Layer>, Field<'_>)> {
        let layers = self.installation.values.iter().rev().map(|layer| (Some(layer), &layer.node));
        let mut given = Vec::new();
        for (layer, node) in layers.chain(self.installation.chart.values_files.iter().rev().map(|node| (None, node))) {
            let target = layer.and_then(|layer| layer.target.as_ref()).map(|target| target.path.split('.'));
            let mut fields = Vec::new();
            Field { node, keys: target.into_iter().flatten().map(|key| (key, node.span)).collect() }.all(&mut fields);
            given.extend(fields.into_iter().map(|field| (layer, field)));
        }
        given
    }

    fn add_values<'a>(&'a self, found: &mut Provenance<'a>, field: &Field, part: Part, action: &Origin) {
        let (given, reads) = (self.given(), &action.reads);
        let is_direct = (1..=FEW_READS).contains(&reads.len());
        let copy = given.iter().rev().filter_map(|candidate| {
            let (is_read, shared_keys) = (candidate.1.is_among(reads), candidate.1.shared_keys(field));
            let is_telling =
                shared_keys > 0 || part == Part::Value && (is_read || field.node.text().len() >= SHORTEST_TELLING);
            (is_telling && (is_read || !is_direct) && is_within(candidate.1.node, field.node))
                .then_some(((is_read, shared_keys), candidate))
        });
        let chosen: Vec<_> = match copy.max_by_key(|(likeness, _)| *likeness) {
            Some((_, copy)) => vec![copy],
            None => {
                let is_piece =
                    |node: &Node| node.text().len() >= SHORTEST_TELLING && field.node.text().contains(node.text());
                let is_read =
                    |node: &Node| node.as_scalar().is_some() && reads.iter().any(|read| read.span == node.span);
                let is_source =
                    |node: &Node| if is_direct { is_read(node) } else { part == Part::Value && is_piece(node) };
                given.iter().filter(|(_, given)| is_source(given.node)).take(FEW_READS).collect()
            }
        };
        for (layer, given) in chosen {
            let span = if part == Part::Key { given.key_span() } else { given.node.span };
            let is_secret = |key: &str, span| layer.is_some_and(|layer| layer.marks.is_secret(span, &key.into()));
            let keys = given.keys.iter().map(|(key, span)| if is_secret(key, *span) { MASK } else { key });
            let path = keys.collect::<Vec<_>>().join(".");
            if found.values.iter().all(|known| known.span != span) {
                found.values.push(UserValue { path, span, node: given.node, layer: *layer, is_for_secret: false });
            }
        }
        let is_default = |read: &&Read| !given.iter().any(|(_, it)| [it.node.span, it.key_span()].contains(&read.span));
        if is_direct {
            found.defaults.extend(reads.iter().filter(is_default).cloned());
        }
    }
}

impl UserValue<'_> {
    pub fn is_secret(&self) -> bool {
        self.is_for_secret || self.layer.is_some_and(|layer| layer.has_secret_in(self.node))
    }
}

impl Provenance<'_> {
    /// The place to edit.
    pub fn cause(&self) -> Span {
        self.values.first().map(|value| value.span).or(self.chain.first().copied()).unwrap_or(Span::NONE)
    }
}

/// What a span points at.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Key,
    Value,
}

/// About where the text of a scalar ends in `document`. A value may be made of several actions.
fn end_of(node: &Node, document: &str) -> usize {
    let (start, text): (_, Str) = (node.span.offset as usize, node.value_text());
    let rest = document.get(start..).unwrap_or_default();
    let lines = if text.contains('\n') && rest.starts_with(['|', '>']) { 1 + text.lines().count() } else { 1 };
    let length: usize = rest.split_inclusive('\n').take(lines).map(str::len).sum();
    start + if lines == 1 { length.min(text.len() + 1) } else { length }.min(MOST_TRACED_BYTES).saturating_sub(1)
}

/// Whether `printed` has all that `given` has. The chart's defaults may have added to it.
fn is_within(given: &Node, printed: &Node) -> bool {
    match (given.as_scalar(), printed.as_scalar()) {
        (Some(_), Some(_)) => given.text() == printed.text() || given.is_null() && printed.is_null(),
        (None, None) => {
            given.items().len() == printed.items().len()
                && given.is_empty() == printed.is_empty()
                && given.items().iter().zip(printed.items()).all(|(given, printed)| is_within(given, printed))
                && given
                    .entries()
                    .iter()
                    .all(|entry| printed.get(&entry.key).is_some_and(|it| is_within(&entry.value, it)))
        }
        _ => false,
    }
}
