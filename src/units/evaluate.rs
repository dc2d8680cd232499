//! Evaluates the strings of a units file as templates.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Context, UnitsFile};
use crate::cache::Cache;
use crate::diag::{Diagnostic, Result, Span, Str, bail};
use crate::environment::Environment;
use crate::limits;
use crate::source::{Tree, paths};
use crate::subst::{self, Syntax};
use crate::template::functions::{self, Call, Function, Outcome, Table, exactly};
use crate::template::{self, Engine, Entropy, Map, MissingKey, Object, Options, RUNAWAY, Run, Value, Work};
use crate::yaml::{self, Entry, Node, Quote, Scalar, Tag};

/// Keys whose template results, which are strings, are read as booleans.
const FLAGS: [&str; 8] =
    ["enabled", "hash_suffix", "force", "prune", "wait", "suspend", "optional", "ignoreMissingComponents"];

pub struct Evaluator<'a> {
    file: &'a UnitsFile,
    context: &'a Context,
    engine: Engine,
    entropy: Entropy,
    /// The bytes that templates have given so far.
    produced: AtomicUsize,
    /// By text. Each took the whole budget, which is too much to spend again for every unit that shares it.
    runaways: Cache<Str, Diagnostic>,
}

impl<'a> Evaluator<'a> {
    pub fn new(file: &'a UnitsFile, context: &'a Context) -> Self {
        let options = Options {
            missing_key: MissingKey::Blank,
            dialect: template::Dialect::UnitsFile,
            work: Work::STRING,
            ..Options::HELM
        };
        let table = Table::new(functions::HELM.iter().copied().chain([literal(context.syntax)]));
        let (produced, runaways) = Default::default();
        Self { file, context, engine: Engine::new(table, options), entropy: Entropy::real(), produced, runaways }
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

    fn render(&self, text: &Str, span: Span, unit: &str) -> Result<String> {
        if self.produced.load(Ordering::Relaxed) > limits::TEMPLATE_BYTES {
            bail!(span, "the templates' results grow past the limit of {} MiB", limits::in_mib(limits::TEMPLATE_BYTES));
        }
        let output = self.runaways.get(text).map_or_else(|| self.run(text, span, unit), Err).map_err(|mut error| {
            if error.message == RUNAWAY {
                self.runaways.insert(text.clone(), error.clone());
            }
            let inside = |place: Span| self.context.files().inside(span, text, place.offset as usize);
            error.span = inside(error.span);
            error.related.iter_mut().for_each(|(place, _)| *place = inside(*place));
            error
        })?;
        self.produced.fetch_add(output.len(), Ordering::Relaxed);
        String::from_utf8(output).map_err(|_| {
            Diagnostic::error(span, "the template's result is not UTF-8").with_help("`b64enc` makes text of any bytes")
        })
    }

    /// Each string has values of its own, so what one changes no other sees. Errors' offsets count from `text`.
    fn run(&self, text: &str, span: Span, unit: &str) -> Result<Vec<u8>> {
        let template = self.engine.parse(text.as_bytes(), Span::NONE)?;
        let values = Value::from(&self.file.values).as_map().cloned().unwrap_or_default();
        values.put(template::Entry::new(b"_unit_name_", unit.into()));
        let mut run = Run::new(&self.engine, self.entropy.for_part(&[unit, &span.offset.to_string(), text]));
        run.define("", &template)?;
        run.render(&template, &self.root(values, span))
    }

    fn root(&self, values: Map, span: Span) -> Value {
        let Context { environment, tree, .. } = self.context;
        let files =
            Files { environment: environment.clone(), tree: tree.clone(), folder: self.context.folder_of(span) };
        let release = self.file.release.to_value();
        Value::record([("Files", Value::object(files)), ("Release", release), ("Values", values.into())])
    }
}

/// `literal`, which escapes text against substitution.
fn literal(syntax: Syntax) -> &'static [Function] {
    fn escape(call: &Call, syntax: Syntax) -> Outcome {
        Ok(subst::escape(&call.string(0)?, syntax).into())
    }
    match syntax {
        Syntax::Both => const { &[exactly(1, "literal", |call| escape(call, Syntax::Both))] },
        Syntax::Flux => const { &[exactly(1, "literal", |call| escape(call, Syntax::Flux))] },
        Syntax::Angle => const { &[exactly(1, "literal", |call| escape(call, Syntax::Angle))] },
    }
}

/// `.Files`, which reads from the folder of the file that the string is in.
struct Files {
    environment: Arc<Environment>,
    tree: Arc<Tree>,
    folder: PathBuf,
}

impl Files {
    fn get(&self, call: &Call) -> Outcome {
        const OPENING_WORK: usize = 20_000;
        call.takes(1)?;
        let path = paths::join(&self.folder, &*call.string(0)?);
        let read = self.tree.resolve(&path).and_then(|file| self.tree.read(&file));
        let bytes = read.map_err(|error| error.at(Span::NONE, &path, &self.environment.files).message.clone())?;
        call.budget().allocate(OPENING_WORK + bytes.len()).map(|()| bytes.into())
    }
}

impl Object for Files {
    fn type_name(&self) -> &'static str {
        "engine.files"
    }

    fn member(&self, name: &str, call: &Call) -> Option<Outcome> {
        Some(if name == "Get" { self.get(call) } else { Err("in a units file, `.Files` has only `Get`".into()) })
    }
}
