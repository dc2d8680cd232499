//! Runs one template of a ResourceSet, and keeps each field of the result at the place where it is written.

use std::sync::Arc;

use crate::diag::{Diagnostic, Files, Result, Span};
use crate::template::{self, Engine, Recording, Run, Value};
use crate::yaml::decode::Text;
use crate::yaml::{self, Dialect, Node, Trip};

pub struct Template {
    parsed: template::Template,
    start: Span,
    places: Places,
}

/// Leads from a span in a template's text to the user's file.
enum Places {
    /// The spans lead there already.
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
    pub fn of_resource(engine: &Engine, resource: &Node, files: &Files) -> Result<Self> {
        let mut resource = resource.clone();
        yaml::settle(&mut resource, Trip::Output)?;
        let text = yaml::emit(&resource);
        let start = files.add_embedded(resource.span, Arc::new(text.clone()));
        let places = Places::of_printed(&text, start, &resource)?;
        let parsed = engine.parse(text.as_bytes(), start).map_err(|error| places.locate(error))?;
        Ok(Self { parsed, start, places })
    }

    /// A `resourcesTemplate`.
    pub fn of_text(engine: &Engine, text: &Text, files: &Files) -> Result<Self> {
        let start = files.add_embedded(text.span, Arc::new(text.to_string()));
        Ok(Self { parsed: engine.parse(text.as_bytes(), start)?, start, places: Places::Own })
    }

    /// The documents that it prints. `run` must be recording.
    pub fn run(&self, run: &mut Run, input: Option<&Node>) -> Result<Vec<Node>> {
        // Each run has its own copy, since a template can change a map.
        run.provide(input.map_or_else(|| template::Map::default().into(), Value::from));
        let bytes = run.render(&self.parsed, &Value::NULL).map_err(|error| self.places.locate(error))?;
        let output = Output { template: self, bytes: &bytes, recording: run.take_recording() };
        // Any start that is not `NONE` keeps an error's offset from being taken for no place at all.
        let mut documents = yaml::parse_all(&String::from_utf8_lossy(&bytes), self.start).map_err(|error| {
            let message = format!("in what the template prints: {}", error.message);
            Diagnostic::error(output.place_of(error.span), message)
        })?;
        documents.iter_mut().for_each(|document| output.place(document));
        Ok(documents)
    }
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

    fn place(&self, document: &mut Node) {
        document.for_each_mut(&mut |node| {
            node.span = self.place_of(node.span);
            for entry in node.as_map_mut().map(|map| map.items_mut()).unwrap_or_default() {
                entry.key_span = self.place_of(entry.key_span);
            }
        });
    }
}
