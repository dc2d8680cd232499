//! Runs one template of a ResourceSet, and keeps each field of the result at the place where it is written.

use std::sync::Arc;

use crate::base::diag::{Diagnostic, Files, Result, Span, Str};
use crate::base::redactor::is_short;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{self, Dialect, Node, Trip};
use crate::engines::flux::unknown;
use crate::engines::secrecy;
use crate::engines::template::marks::{self, Marks, NodeMarks};
use crate::engines::template::{self, Engine, IntType, Recording, Run, Value};

pub const DELIMITERS: [&str; 2] = ["<<", ">>"];

pub struct Template {
    parsed: template::Template,
    start: Span,
    places: Places,
}

/// What one run of a template prints.
pub struct Printed {
    pub documents: Vec<Node>,
    pub marks: NodeMarks,
    pub bytes: usize,
}

/// Leads from a span in a template's text to the user's file.
enum Places {
    /// The spans already point into the user's file.
    Own,
    /// The text, which has this start, was printed from a tree. For each key and scalar, its offset and its place.
    Printed(Span, Vec<(u32, Span)>),
}

impl Places {
    fn of_printed(text: &str, start: Span, written: &Node) -> Result<Self> {
        fn pair(printed: &Node, written: &Node, places: &mut Vec<(u32, Span)>) {
            if printed.as_scalar().is_some() {
                places.push((printed.span.offset, written.span));
            }
            printed.items().iter().zip(written.items()).for_each(|(printed, written)| pair(printed, written, places));
            for (printed, written) in printed.entries().iter().zip(written.entries()) {
                places.push((printed.key_span.offset, written.key_span));
                pair(&printed.value, &written.value, places);
            }
        }
        let mut places = vec![(0, written.span)];
        pair(&yaml::parse_first(text, Span::NONE, Dialect::Resource)?, written, &mut places);
        Ok(Self::Printed(start, places))
    }

    fn of(&self, span: Span) -> Span {
        match self {
            Self::Printed(start, places) if span.file == start.file => {
                places[places.partition_point(|(offset, _)| *offset <= span.offset) - 1].1
            }
            _ => span,
        }
    }

    fn locate(&self, mut error: Diagnostic) -> Diagnostic {
        error.span = self.of(error.span);
        error.related.iter_mut().for_each(|(span, _)| *span = self.of(*span));
        error
    }
}

impl Template {
    /// An item of `resources`. The operator prints it as YAML first, so its own quotes are gone.
    pub fn of_resource(engine: &Engine, resource: &Node, secrets: &[Str], files: &Files) -> Result<Self> {
        let mut resource = resource.clone();
        yaml::settle(&mut resource, Trip::Output)?;
        let text = yaml::emit(&resource);
        let start = files.add_embedded(resource.span, Arc::new(text.clone()));
        let places = Places::of_printed(&text, start, &resource)?;
        // Printing may have escaped or folded a secret, so it is sought in the tree.
        let marks = marks::marks_of_encoded(&marked_value(&resource, secrets), &text);
        let marks = marks.unwrap_or_else(|| secrecy::find_marks(&text, secrets));
        let parsed = parse(engine, &text, marks, start).map_err(|error| places.locate(error))?;
        Ok(Self { parsed, start, places })
    }

    /// A `resourcesTemplate`.
    pub fn of_text(engine: &Engine, text: &Text, secrets: &[Str], files: &Files) -> Result<Self> {
        let start = files.add_embedded(text.span, Arc::new(text.to_string()));
        Ok(Self { parsed: parse(engine, text, secrecy::find_marks(text, secrets), start)?, start, places: Places::Own })
    }

    /// `run` must be recording, and must follow marks.
    pub fn run(&self, run: &mut Run, input: Option<&Node>, secrets: &[Str]) -> Result<Printed> {
        // Each run has its own copy, since a template can change a map.
        run.provide(input.map_or_else(|| template::Map::default().into(), |input| marked_value(input, secrets)));
        let bytes = run.render(&self.parsed, &Value::NULL).map_err(|error| self.places.locate(error))?;
        let output = Output { template: self, bytes: &bytes, recording: run.take_recording() };
        let (text, marks) = (String::from_utf8_lossy(&bytes), run.take_marks());
        // The text is parsed with a real start span, since with `Span::NONE` an error's offset could be taken for no
        // place at all.
        let mut documents = yaml::parse_all(&text, self.start).map_err(|error| {
            let message = format!("in what the template prints: {}", error.message);
            marks.redact(&bytes, Diagnostic::error(output.place_of(error.span), message))
        })?;
        let marks = output.marks_of(&text, &marks, &documents);
        documents.iter_mut().for_each(|document| output.place(document));
        Ok(Printed { documents, marks, bytes: bytes.len() })
    }
}

fn marked_value(node: &Node, secrets: &[Str]) -> Value {
    let mut marks = NodeMarks::default();
    marks.add(node, |text| secrecy::find_marks(text, secrets));
    marks.value_with(node, scalar_value)
}

/// The operator decodes inputs with apimachinery's JSON, in which a whole number is an `int64`. In Helm it is a float.
fn scalar_value(node: &Node) -> Value {
    match Value::from(node) {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < i64::MAX as f64 => {
            // A float has lost the last digits of a long integer.
            Value::Int(
                node.text().parse().ok().filter(|exact| *exact as f64 == number).unwrap_or(number as i64),
                IntType::Int64,
            )
        }
        value => value,
    }
}

fn parse(engine: &Engine, text: &str, mut marks: Marks, start: Span) -> Result<template::Template> {
    // A short secret or a key outside an action is left unmarked. No function can disguise it there, and a short secret
    // may equal any key, such as `name`, by chance.
    let is_in_action = |at: usize| text[..at].rfind(DELIMITERS[0]) > text[..at].rfind(DELIMITERS[1]);
    marks.retain(|range, _| is_in_action(range.start) || !is_short(&text[range.clone()]) && !is_key(text, range.end));
    engine.parse_marked(text.as_bytes(), &marks, start)
}

fn is_key(text: &str, end: usize) -> bool {
    text[end..].starts_with(": ") || text[end..].starts_with(":\n")
}

struct Output<'a> {
    template: &'a Template,
    bytes: &'a [u8],
    recording: Recording,
}

impl Output<'_> {
    /// `span` counts from the start of the output.
    fn place_of(&self, span: Span) -> Span {
        let origin = self.recording.origin(self.bytes, span.offset as usize);
        self.template.places.of(origin.chain.first().copied().unwrap_or(Span::NONE))
    }

    /// The marks of the nodes of `documents`, by the places and texts that they will have in the finished objects.
    fn marks_of(&self, text: &str, marks: &Marks, documents: &[Node]) -> NodeMarks {
        let mut placed = NodeMarks::default();
        if marks.is_empty() {
            return placed;
        }
        let mut all = Node::list(documents.iter().cloned(), Span::NONE);
        let mut found = NodeMarks::of_parsed(text, marks, &all);
        // A document that cannot be printed fails later, with its own error.
        yaml::settle(&mut all, Trip::Output).ok();
        found.follow_changes([&all]);
        unknown::rewrite(&mut all, unknown::with_masks);
        found.follow_changes([&all]);
        found.iter().for_each(|(span, text, marks)| placed.insert(self.place_of(span), text, marks.clone()));
        placed
    }

    fn place(&self, document: &mut Node) {
        document.for_each_mut(&mut |node| {
            node.span = self.place_of(node.span);
            for entry in node.as_map_mut().map(|map| map.items_mut()).unwrap_or_default() {
                entry.key_span = self.place_of(entry.key_span);
            }
        });
    }
}
