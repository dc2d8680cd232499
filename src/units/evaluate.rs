//! Evaluates the strings of a units file as templates.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Context, UnitsFile};
use crate::diag::{Diagnostic, Result, Span, bail};
use crate::source::paths;
use crate::template::{Engine, Hooks, ReadFile};
use crate::yaml::{self, Dialect, Entry, Node, Quote, Scalar, Tag, Trip, json};
use crate::{limits, subst};

/// Keys whose template results, which are strings, are read as booleans.
const FLAGS: [&str; 8] =
    ["enabled", "hash_suffix", "force", "prune", "wait", "suspend", "optional", "ignoreMissingComponents"];

pub struct Evaluator<'a> {
    context: &'a Context,
    engine: Engine,
    /// The bytes that templates have given so far.
    produced: AtomicUsize,
}

impl<'a> Evaluator<'a> {
    pub fn new(file: &UnitsFile, context: &'a Context) -> Self {
        let syntax = context.syntax;
        let hooks = Hooks {
            literal: Arc::new(move |text| subst::escape(text, syntax)),
            to_yaml: Arc::new(|value| {
                let mut node = json::from_json(value, Span::NONE);
                yaml::settle(&mut node, Trip::Output).map(|()| yaml::emit(&node)).map_err(|error| error.message.clone())
            }),
            from_yaml: Arc::new(|text| {
                yaml::parse_first(text, Span::NONE, Dialect::Config)
                    .map(|node| json::to_json(&node))
                    .map_err(|error| error.message.clone())
            }),
        };
        let engine = Engine::new(&json::to_json(&file.values), &file.release, hooks);
        Self { context, engine, produced: AtomicUsize::new(0) }
    }

    /// Replaces each string by the result of its template.
    pub fn evaluate(&self, node: &mut Node, is_flag: bool, unit: &str) -> Result<()> {
        let span = node.span;
        match &mut node.data {
            yaml::Data::List(list) => list.items_mut().iter_mut().try_for_each(|item| self.evaluate(item, false, unit)),
            yaml::Data::Map(map) => {
                map.items_mut().iter_mut().try_for_each(|Entry { key, value, .. }| match key.as_str() {
                    "env" if value.as_map().is_some() => self.evaluate_values(value, false, unit),
                    "depends_on" if value.as_map().is_some() => self.evaluate_values(value, true, unit),
                    key => self.evaluate(value, FLAGS.contains(&key), unit),
                })
            }
            yaml::Data::Scalar(scalar) => {
                if scalar.is_string() && scalar.text.contains("{{") {
                    *scalar = Scalar::new(self.render(&scalar.text, span, unit)?, Tag::Str, Quote::Double);
                }
                if is_flag && matches!(scalar.text.trim(), "true" | "false") {
                    *scalar = Scalar::new(scalar.text.trim(), Tag::Bool, Quote::Plain);
                }
                Ok(())
            }
        }
    }

    /// For a map whose keys are the user's, and so mean nothing to us.
    fn evaluate_values(&self, map: &mut Node, are_flags: bool, unit: &str) -> Result<()> {
        for Entry { value, .. } in map.ensure_map(&[]).items_mut() {
            if value.is_null() && value.text().is_empty() && !are_flags {
                *value = Node::string("", value.span);
            }
            self.evaluate(value, are_flags, unit)?;
        }
        Ok(())
    }

    fn render(&self, template: &str, span: Span, unit: &str) -> Result<String> {
        let (environment, tree, folder) =
            (self.context.environment.clone(), self.context.tree.clone(), self.context.folder_of(span));
        let read_file: ReadFile = Arc::new(move |name| {
            let path = paths::join(&folder, name);
            let read = tree.resolve(&path).and_then(|file| tree.read(&file));
            let bytes = read.map_err(|error| error.at(Span::NONE, &path, &environment.files).message.clone())?;
            String::from_utf8(bytes).map_err(|_| format!("`{name}` is not UTF-8"))
        });
        if self.produced.load(Ordering::Relaxed) > limits::TEMPLATE_BYTES {
            bail!(span, "the templates' results grow past the limit of {} MiB", limits::in_mib(limits::TEMPLATE_BYTES));
        }
        let result = self.engine.render(template, unit, &read_file).map_err(|error| {
            Diagnostic::error(self.context.files().inside(span, template, error.offset), error.message)
                .with_optional_help(error.help)
        })?;
        self.produced.fetch_add(result.len(), Ordering::Relaxed);
        Ok(result)
    }
}
