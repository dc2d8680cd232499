//! Leads from a place in a chart's output to the template that printed it, and to the value that it printed.
//!
//! The recorder knows the action and the values that it read. It cannot follow a value through a variable or through
//! `toYaml` and `fromYaml`, so a field is also matched with the user's values by its text and its keys.

use std::sync::{Arc, OnceLock};

use super::fields::{Field, Fields};
use super::{Author, Layer, Release};
use crate::base::cache::Cache;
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

/// What a release keeps for finding origins. Each part takes time, so it is made on first use.
#[derive(Default)]
pub struct Origins {
    /// One for each printed document.
    traces: OnceLock<Vec<Trace>>,
    /// By the number of the printed document.
    printed: Cache<usize, Arc<Fields>>,
    /// The user's values, the strongest layer first, and then the values files.
    given: OnceLock<Fields>,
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
        let fields = self.origins.printed.get(&at).unwrap_or_else(|| {
            let mut fields = Fields::default();
            // A file of `crds/` is not a template.
            if document.role != crate::engines::helm::Role::Crd
                && let Ok(tree) = yaml::parse_first(&document.text, start, yaml::Dialect::Config)
            {
                fields.add(&tree, Vec::new(), 0);
            }
            self.origins.printed.insert(at, Arc::new(fields))
        });
        // A map starts where its first key does.
        let by_key = fields.with_key_at(span).map(|field| (field, Part::Key));
        let Some((field, part)) = by_key.or_else(|| Some((fields.with_value_at([span]).pop()?, Part::Value))) else {
            return Some(Provenance { chain: first.chain, ..Provenance::default() });
        };
        let end = if part == Part::Key { offset } else { end_of(&field.node, &document.text) };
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
        self.origins.traces.get().unwrap_or_else(|| {
            let traces = self.installation.record(environment).unwrap_or_default();
            self.origins.traces.get_or_init(|| traces)
        })
    }

    fn given(&self) -> &Fields {
        self.origins.given.get_or_init(|| {
            let layers = self.installation.values.iter().rev().map(|layer| (layer.target.as_ref(), &layer.node));
            let files = self.installation.chart.values_files.iter().rev().map(|node| (None, node));
            let mut given = Fields::default();
            for (tree, (target, node)) in layers.chain(files).enumerate() {
                let keys = target.into_iter().flat_map(|target| target.path.split('.'));
                given.add(node, keys.map(|key| (key.into(), node.span)).collect(), tree);
            }
            given
        })
    }

    fn add_values<'a>(&'a self, found: &mut Provenance<'a>, field: &Field, part: Part, action: &Origin) {
        let (given, reads) = (self.given(), &action.reads);
        let is_direct = (1..=FEW_READS).contains(&reads.len());
        let copy = given.like(&field.node).into_iter().rev().filter_map(|candidate| {
            let (is_read, shared_keys) = (candidate.is_among(reads), candidate.shared_keys(field));
            let is_telling =
                shared_keys > 0 || part == Part::Value && (is_read || field.node.text().len() >= SHORTEST_TELLING);
            (is_telling && (is_read || !is_direct) && is_within(&candidate.node, &field.node))
                .then_some(((is_read, shared_keys), candidate))
        });
        let chosen: Vec<_> = match copy.max_by_key(|(likeness, _)| *likeness) {
            Some((_, copy)) => vec![copy],
            None if is_direct => {
                let read = given.with_value_at(reads.iter().map(|read| read.span)).into_iter();
                read.filter(|given| given.node.as_scalar().is_some()).take(FEW_READS).collect()
            }
            None if part == Part::Value => {
                let is_piece = |text: &str| text.len() >= SHORTEST_TELLING && field.node.text().contains(text);
                given.iter().filter(|given| is_piece(given.node.text())).take(FEW_READS).collect()
            }
            None => Vec::new(),
        };
        for given in chosen {
            let layer = self.installation.values.iter().nth_back(given.tree);
            let span = if part == Part::Key { given.key_span() } else { given.node.span };
            let is_secret = |key, span| layer.is_some_and(|layer| layer.marks.is_secret(span, key));
            let keys = given.keys.iter().map(|(key, span)| if is_secret(key, *span) { MASK } else { key });
            let path = keys.collect::<Vec<_>>().join(".");
            if found.values.iter().all(|known| known.span != span) {
                found.values.push(UserValue { path, span, node: &given.node, layer, is_for_secret: false });
            }
        }
        let is_default =
            |read: &&Read| given.with_key_at(read.span).is_none() && given.with_value_at([read.span]).is_empty();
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
