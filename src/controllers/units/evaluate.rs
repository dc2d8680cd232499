//! Evaluates the strings of a units file as templates.

use std::path::PathBuf;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Context, UnitsFile, Version};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Span, Str};
use crate::base::subst::{self, Syntax};
use crate::data::yaml::{self, Entry, Node, Quote, Scalar, Tag};
use crate::engines::template::functions::{self, Call, Function, Outcome, Table, exactly};
use crate::engines::template::{self, Engine, Entropy, Map, MissingKey, Object, Options, Recording, Run, Value, Work};
use crate::files::environment::Environment;
use crate::files::vfs::{Tree, paths};

/// Keys whose template results, which are strings, are read as booleans.
const FLAGS: [&str; 9] =
    ["enabled", "hash_suffix", "force", "prune", "wait", "suspend", "optional", "read_only", "ignoreMissingComponents"];

/// What a string stands for once it is evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Text,
    /// `true` and `false` become booleans.
    Flag,
}

/// The text of a string that is a template.
pub fn template_in(node: &Node) -> Option<&str> {
    node.as_str().filter(|text| text.contains("{{"))
}

/// What the templates of all units of a file share.
pub struct Evaluator {
    pub file: UnitsFile,
    pub context: Context,
    engine: Engine,
}

/// Evaluates the strings of one unit.
pub struct UnitEvaluator<'a> {
    shared: &'a Evaluator,
    unit: &'a str,
    account: &'a Account,
    /// How often each template text has been met, so that two equal templates get different passwords.
    uses: HashMap<Str, usize>,
}

impl UnitEvaluator<'_> {
    /// Replaces each string by the result of its template.
    pub fn evaluate(&mut self, node: &mut Node, expected: Expected) -> Result<()> {
        if let Some(text) = template_in(node) {
            let uses = self.uses.entry(text.into()).or_default();
            *uses += 1;
            let entropy = self.shared.context.entropy.for_part(&[self.unit, &uses.to_string(), text]);
            let result = self.shared.render(text, node.span, self.unit, entropy, self.account)?;
            *node = Node::scalar(Scalar::new(result, Tag::Str, Quote::Double), node.span);
        }
        match &mut node.data {
            yaml::Data::List(list) => {
                list.items_mut().iter_mut().try_for_each(|item| self.evaluate(item, Expected::Text))
            }
            yaml::Data::Map(map) => {
                map.items_mut().iter_mut().try_for_each(|Entry { key, value, .. }| match key.as_str() {
                    "env" if value.as_map().is_some() => self.evaluate_values(value, Expected::Text),
                    "depends_on" if value.as_map().is_some() => self.evaluate_values(value, Expected::Flag),
                    key if FLAGS.contains(&key) => self.evaluate(value, Expected::Flag),
                    _ => self.evaluate(value, Expected::Text),
                })
            }
            yaml::Data::Scalar(scalar) => {
                if expected == Expected::Flag && matches!(scalar.text.trim(), "true" | "false") {
                    *scalar = Scalar::new(scalar.text.trim(), Tag::Bool, Quote::Plain);
                }
                Ok(())
            }
        }
    }

    /// Evaluates the values of a map whose keys the user chooses, so that no key is treated specially.
    fn evaluate_values(&mut self, map: &mut Node, expected: Expected) -> Result<()> {
        for Entry { value, .. } in map.ensure_map(&[]).items_mut() {
            if value.is_null() && value.text().is_empty() && expected == Expected::Text {
                *value = Node::string("", value.span);
            }
            self.evaluate(value, expected)?;
        }
        Ok(())
    }
}

impl Evaluator {
    pub fn new(file: UnitsFile, context: Context) -> Self {
        let missing_key = match file.version {
            Version::One => MissingKey::Blank,
            Version::Two => MissingKey::Unprintable,
        };
        let options =
            Options { missing_key, dialect: template::Dialect::UnitsFile, work: Work::STRING, ..Options::HELM };
        let table = Table::new(functions::HELM.iter().copied().chain([literal(context.syntax)]));
        Self { file, context, engine: Engine::new(table, options) }
    }

    pub fn for_unit<'a>(&'a self, unit: &'a str, account: &'a Account) -> UnitEvaluator<'a> {
        UnitEvaluator { shared: self, unit, account, uses: HashMap::default() }
    }

    fn render(&self, text: &str, span: Span, unit: &str, entropy: Entropy, account: &Account) -> Result<String> {
        account.check()?;
        let mut run = Run::new(&self.engine, entropy);
        run.charge_to(account, 0);
        let output = self.run(&mut run, text, &self.root(self.values(unit), span)).map_err(|mut error| {
            let inside = |place: Span| place.or(self.context.files().inside(span, text, place.offset as usize));
            error.span = inside(error.span);
            error.related.iter_mut().for_each(|(place, _)| *place = inside(*place));
            account.note_cause(error.span);
            error
        })?;
        account.keep(output.len(), 0)?;
        String::from_utf8(output).map_err(|_| {
            Diagnostic::error(span, "the template's result is not UTF-8").with_help("`b64enc` makes text of any bytes")
        })
    }

    /// Runs a template of `unit` once more, with the recorder on.
    pub fn record(&self, template: &Node, unit: &str) -> Result<(Vec<u8>, Recording)> {
        let (mut run, values) = (Run::new(&self.engine, self.context.entropy), self.values(unit));
        run.record(self.context.files(), &values);
        let output = self.run(&mut run, template.text(), &self.root(values, template.span))?;
        Ok((output, run.take_recording()))
    }

    /// Errors' offsets count from `text`.
    fn run(&self, run: &mut Run, text: &str, root: &Value) -> Result<Vec<u8>> {
        let template = self.engine.parse(text.as_bytes(), Span::NONE)?;
        run.define("", &template)?;
        run.render(&template, root)
    }

    /// A new copy of `.Values` for each string, so that a template's changes are not seen by other templates.
    fn values(&self, unit: &str) -> Map {
        let values = Value::from(&self.file.values).as_map().cloned().unwrap_or_default();
        values.put(template::Entry::new(b"_unit_name_", unit.into()));
        values
    }

    fn root(&self, values: Map, span: Span) -> Value {
        let Context { environment, tree, .. } = &self.context;
        let files =
            Files { environment: environment.clone(), tree: tree.clone(), folder: self.context.folder_of(span) };
        let release = self.file.release.to_value();
        for (key, span) in &self.file.release_spans {
            let Some((map, value)) = release.as_map().and_then(|map| Some((map, map.get(key)?))) else { continue };
            map.put(template::Entry { span: *span, ..template::Entry::new(key.as_bytes(), value) });
        }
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
