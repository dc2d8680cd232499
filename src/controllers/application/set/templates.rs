//! Expands the strings of a tree with one row of parameters, in either syntax.

use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Spec, functions};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Span, Str, bail};
use crate::base::limits;
use crate::controllers::application::clusters::TYPE_LABEL;
use crate::data::yaml::decode::Text;
use crate::data::yaml::{Entry, Node};
use crate::engines::kustomize::resources::string_field;
use crate::engines::template::{self, Engine, Entropy, MapType, MissingKey, Options, Run, Template, Value};

const EXPANDED_BYTE_WORK: usize = 8;

/// The engine for the Go templates of a set. `None` if the set has the default syntax.
pub fn engine_for(spec: &Spec) -> Result<Option<Engine>> {
    if !spec.uses_go_templates {
        return Ok(None);
    }
    let mut missing_key = MissingKey::Invalid;
    for option in &spec.go_template_options {
        missing_key = match option.as_str() {
            "missingkey=default" | "missingkey=invalid" => MissingKey::Invalid,
            "missingkey=zero" => MissingKey::NoValue,
            "missingkey=error" => MissingKey::Refused,
            _ => bail!(option.span, "an option must be missingkey=error, missingkey=zero or missingkey=default"),
        };
    }
    Ok(Some(Engine::new(functions::table(), Options { missing_key, ..Options::HELM })))
}

/// One for a whole set, so that each text is parsed once and all rows share one budget.
pub struct Expander<'a> {
    go: Option<GoTemplates<'a>>,
    files: &'a Files,
    account: &'a Account,
}

struct GoTemplates<'a> {
    engine: &'a Engine,
    run: Run<'a>,
    parsed: HashMap<(Span, Str), Rc<Template>>,
}

/// A row, as templates see it.
pub struct Parameters<'a> {
    row: &'a Node,
    dot: Value,
}

impl<'a> Expander<'a> {
    pub fn new(engine: Option<&'a Engine>, files: &'a Files, account: &'a Account) -> Self {
        let go = |engine| {
            let mut run = Run::new(engine, Entropy::FIXED);
            run.charge_to(account, 0);
            GoTemplates { engine, run, parsed: HashMap::default() }
        };
        Self { go: engine.map(go), files, account }
    }

    pub fn uses_go_templates(&self) -> bool {
        self.go.is_some()
    }

    pub fn parameters<'r>(&self, row: &'r Node) -> Parameters<'r> {
        Parameters { row, dot: if self.go.is_some() { as_dot(row) } else { Value::NULL } }
    }

    /// The result is placed at the parameter that it shows, if it shows one, since that is what differs between rows.
    pub fn text(&mut self, text: &Text, parameters: &Parameters) -> Result<Text> {
        if !text.contains("{{") {
            return Ok(text.clone());
        }
        let expanded = match &mut self.go {
            Some(go) => go.expand(text, parameters, self.files),
            None => expand_flat(text, parameters.row),
        };
        let expanded = expanded.map_err(|error| error.with_related(parameters.row.span, "with these parameters"))?;
        self.account.spend(expanded.len() * EXPANDED_BYTE_WORK)?;
        // A text of several lines is parsed later, and its lines are found by counting from the template's.
        let shown = if expanded.contains('\n') { None } else { shown_parameter(parameters.row, text, &expanded) };
        Ok(Text::new(expanded, shown.map_or(text.span, |parameter| parameter.span.or(text.span))))
    }

    /// Expands each string and each key by itself.
    pub fn tree(&mut self, node: &Node, parameters: &Parameters) -> Result<Node> {
        if let Some(written) = node.as_str().filter(|written| written.contains("{{")) {
            let Text { value, span } = self.text(&Text::new(written, node.span), parameters)?;
            return Ok(string_field(value, span));
        }
        if node.as_list().is_some() {
            let items: Result<Vec<_>> = node.items().iter().map(|item| self.tree(item, parameters)).collect();
            return Ok(Node::list(items?, node.span));
        }
        if node.as_map().is_none() {
            return Ok(node.clone());
        }
        let mut expanded = Node::map([], node.span);
        // Argo CD's `deeplyReplace` passes over the nulls of a map, also in `valuesObject`.
        for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
            let key = self.text(&Text::new(entry.key.clone(), entry.key_span), parameters)?.value;
            let value = self.tree(&entry.value, parameters)?;
            expanded.ensure_map(&[]).put(Entry { key, key_span: entry.key_span, key_is_string: true, value });
        }
        Ok(expanded)
    }
}

impl GoTemplates<'_> {
    fn expand(&mut self, text: &Text, parameters: &Parameters, files: &Files) -> Result<Str> {
        let key = (text.span, text.value.clone());
        if !self.parsed.contains_key(&key) {
            let start = files.add_embedded(text.span, Arc::new(text.to_string()));
            self.parsed.insert(key.clone(), Rc::new(self.engine.parse(text.as_bytes(), start)?));
        }
        let template = &self.parsed[&key];
        self.run.define("base", template)?;
        Ok(String::from_utf8_lossy(&self.run.render(template, &parameters.dot)?).as_ref().into())
    }
}

/// The labels, annotations and values of a cluster are Go maps of strings, so `index` gives an empty text for a key that
/// they lack.
fn as_dot(row: &Node) -> Value {
    let dot = Value::from(row);
    if let Some(top) = dot.as_map()
        && row.at(&["metadata", "labels", TYPE_LABEL]).is_some()
        && let Some(Value::Map(metadata, _)) = top.get("metadata")
    {
        for (parent, field) in [(&metadata, "labels"), (&metadata, "annotations"), (top, "values")] {
            if let Some(Value::Map(map, _)) = parent.get(field)
                && map.entries().iter().all(|entry| entry.value.as_str().is_some())
            {
                parent.put(template::Entry::new(field.as_bytes(), Value::Map(map, MapType::Strings)));
            }
        }
    }
    dot
}

/// The default syntax: `{{ name }}` is one key of the row. It stays as it is unless that key has a string.
fn expand_flat(text: &Text, row: &Node) -> Result<Str> {
    if !text.lines().any(|line| line.split_once("{{").is_some_and(|(_, after)| after.contains("}}"))) {
        return Ok(text.value.clone());
    }
    let (mut expanded, mut rest) = (Str::new(), text.as_str());
    while let Some((before, after)) = rest.split_once("{{") {
        let Some((tag, after)) = after.split_once("}}") else {
            return Err(Diagnostic::error(text.span, "a `{{` here has no `}}`"));
        };
        expanded.push_str(before);
        match row.get(tag.trim()).and_then(Node::as_str) {
            Some(value) => expanded.push_str(value),
            None => expanded.push_str(&format!("{{{{{tag}}}}}")),
        }
        if expanded.len() > limits::EXPANDED_BYTES {
            bail!(text.span, "the text grows past the limit of {} MiB", limits::in_mib(limits::EXPANDED_BYTES));
        }
        rest = after;
    }
    Ok(expanded + rest)
}

/// The longest string of `row` whose key `template` names and whose text `expanded` holds.
fn shown_parameter<'a>(row: &'a Node, template: &str, expanded: &str) -> Option<&'a Node> {
    let named = row.entries().iter().filter(|entry| template.contains(entry.key.as_str()));
    let shown = named.filter_map(|entry| match entry.value.as_str() {
        Some(text) => (!text.is_empty() && expanded.contains(text)).then_some(&entry.value),
        None => shown_parameter(&entry.value, template, expanded),
    });
    shown.max_by_key(|parameter| parameter.text().len())
}
