//! Go templates with Helm's functions.
//!
//! `gotmpl` parses templates and formats numbers. The tree is evaluated here, because `gotmpl`'s own executor reports
//! no positions, has neither methods (`.Files.Get`) nor dicts that `set` can change, and does not bound its work.

mod budget;
mod eval;
mod functions;
mod outline;
mod parse;
#[cfg(test)]
mod tests;
mod value;

use std::sync::{Arc, PoisonError, RwLock};

use value::{Entries, Value};

pub type Escape = Arc<dyn Fn(&str) -> String + Send + Sync>;
pub type ToYaml = Arc<dyn Fn(&serde_json::Value) -> Result<String, String> + Send + Sync>;
pub type FromYaml = Arc<dyn Fn(&str) -> Result<serde_json::Value, String> + Send + Sync>;
/// Backs `.Files.Get`.
pub type ReadFile = Arc<dyn Fn(&str) -> Result<String, String> + Send + Sync>;

/// What template functions need from other layers.
pub struct Hooks {
    /// Escapes text against substitution.
    pub literal: Escape,
    /// Prints YAML as `sigs.k8s.io/yaml` does, with the final newline.
    pub to_yaml: ToYaml,
    pub from_yaml: FromYaml,
}

pub struct Release {
    pub name: String,
    pub namespace: String,
    pub revision: i64,
}

#[derive(Clone, Debug)]
pub struct TemplateError {
    /// The byte offset of what failed, in the template's text.
    pub offset: usize,
    pub message: String,
    pub help: Option<String>,
}

impl TemplateError {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), help: None }
    }

    fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

const USE_HELM: &str = "for all that Helm offers, let Helm do the templating: `helm template | unitize render -f -`";

pub struct Engine {
    values: Arc<Entries>,
    release: Value,
    hooks: Hooks,
    functions: functions::Table,
    /// By text. Each took the whole budget, which is too much to spend again for every unit that shares it.
    runaways: RwLock<foldhash::HashMap<String, TemplateError>>,
}

impl Engine {
    pub fn new(values: &serde_json::Value, release: &Release, hooks: Hooks) -> Self {
        let values = match Value::from_json(values, Value::fixed_dict) {
            Value::Dict(dict) => dict.entries(),
            _ => Arc::default(),
        };
        let release = Value::fixed_dict(Entries::from([
            ("Name".into(), release.name.as_str().into()),
            ("Namespace".into(), release.namespace.as_str().into()),
            ("Revision".into(), Value::int(release.revision)),
            ("IsInstall".into(), (release.revision <= 1).into()),
            ("IsUpgrade".into(), (release.revision > 1).into()),
            ("Service".into(), "Helm".into()),
        ]));
        Self { values, release, hooks, functions: functions::table(), runaways: RwLock::default() }
    }

    pub fn render(&self, text: &str, unit_name: &str, read_file: &ReadFile) -> Result<String, TemplateError> {
        if let Some(error) = self.runaways.read().unwrap_or_else(PoisonError::into_inner).get(text) {
            return Err(error.clone());
        }
        // Only the top level is copied; all below it is shared.
        let mut values = Entries::clone(&self.values);
        values.insert("_unit_name_".into(), unit_name.into());
        let root = Value::fixed_dict(Entries::from([
            ("Values".into(), Value::fixed_dict(values)),
            ("Release".into(), self.release.clone()),
            ("Files".into(), Value::Files),
        ]));
        eval::Evaluator::new(self, read_file).render(text, root).inspect_err(|error| {
            if error.message.contains(budget::RUNAWAY) {
                self.runaways.write().unwrap_or_else(PoisonError::into_inner).insert(text.into(), error.clone());
            }
        })
    }
}
