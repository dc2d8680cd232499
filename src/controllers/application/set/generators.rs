//! The rows of parameters that a generator gives, and the two generators that combine others.

use std::sync::Arc;

use foldhash::HashMap;

use super::parameters::{flattened, printed, put};
use super::spec::{Combination, ListGenerator, Selector};
use super::templates::Expander;
use super::{Spec, Surroundings};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Files, Result, Rule, Span, Spanned, bail};
use crate::base::limits;
use crate::controllers::application::spec::RULES;
use crate::controllers::application::typed;
use crate::data::yaml::decode::{Decode, Pairs, Raw, Text, unknown_field};
use crate::data::yaml::{self, Dialect, Entry, Node, json};

const OFFLINE: [&str; 5] = ["list", "git", "clusters", "matrix", "merge"];
/// These ask a service or a cluster.
const ONLINE: [&str; 4] = ["scmProvider", "pullRequest", "plugin", "clusterDecisionResource"];
/// A combination may hold a combination, which may hold none.
const DEEPEST_COMBINATION: usize = 2;

/// The work of starting a generator, and of making or copying one value of a row or template.
const GENERATOR_WORK: usize = 2000;
const VALUE_WORK: usize = 250;

/// The work of making `tree`.
pub fn work_on(tree: &Node) -> usize {
    let size = tree.size();
    size.nodes * VALUE_WORK + size.bytes
}

/// The run of one set's generators.
pub struct Generation<'a> {
    pub spec: &'a Spec,
    pub expander: Expander<'a>,
    pub surroundings: &'a dyn Surroundings,
    pub files: &'a Files,
    pub account: &'a Account,
}

/// What one generator gives.
pub struct Generated {
    pub rows: Vec<Node>,
    /// The generator's own template, whose fields win over the set's.
    pub template: Option<Node>,
}

impl Generation<'_> {
    /// `entry` is an item of a list of `generators`. At the top, one item may hold generators of several kinds.
    pub fn run(&mut self, entry: &Spanned<Raw>, depth: usize) -> Result<Vec<Generated>> {
        let fields = entry.0.as_ref().map_or(&[][..], Node::entries);
        let selector = fields.iter().find(|field| field.key == "selector");
        let selector = selector.map(|field| Selector::from_node(&field.value, RULES)).transpose()?.unwrap_or_default();
        let is_generator = |field: &&Entry| [&OFFLINE[..], &ONLINE].concat().contains(&field.key.as_str());
        let mut all = Vec::new();
        for field in fields.iter().filter(is_generator).filter(|field| !field.value.is_null()) {
            let mut rows = Vec::new();
            self.account.spend(GENERATOR_WORK + work_on(&field.value))?;
            for row in self.rows(field, depth)? {
                // A matrix has paid for its rows while it made them.
                self.account.spend(if field.key == "matrix" { 0 } else { work_on(&row) })?;
                if selector.is_empty() || selector.matches(Some(&flattened(&row)))? {
                    rows.push(row);
                }
            }
            all.push(Generated { rows, template: field.value.get("template").cloned() });
        }
        // Argo CD passes over an entry with no generator. That is of use to tools which fill it in, unless it is a typo.
        match fields.iter().find(|field| !is_generator(field) && field.key != "selector") {
            Some(unknown) if all.is_empty() => Err(unknown_field(unknown, &[&OFFLINE[..], &ONLINE].concat())),
            _ => Ok(all),
        }
    }

    fn rows(&mut self, generator: &Entry, depth: usize) -> Result<Vec<Node>> {
        let (settings, span) = (&generator.value, generator.key_span);
        match generator.key.as_str() {
            "list" => self.list(&Decode::from_node(settings, RULES)?),
            "git" => self.git(&Decode::from_node(settings, RULES)?, span),
            "clusters" => self.clusters(&Decode::from_node(settings, RULES)?, span),
            "matrix" | "merge" if depth >= DEEPEST_COMBINATION => {
                bail!(span, "Argo CD takes a matrix or merge inside another, but none inside that")
            }
            "matrix" => self.matrix(&Decode::from_node(settings, RULES)?, span, depth),
            "merge" => self.merge(&Decode::from_node(settings, RULES)?, span, depth),
            name => {
                let message = format!("its generator `{name}` asks a service or a cluster");
                let help = "to see what the set makes, put a `list` in its place";
                Err(Diagnostic::error(span, message).with_help(help).under_rule(Rule::NotRendered))
            }
        }
    }

    /// The rows of a generator inside a matrix or merge.
    fn inner_rows(&mut self, entry: &Spanned<Raw>, depth: usize) -> Result<Vec<Node>> {
        let mut generated = self.run(entry, depth + 1)?;
        if generated.len() != 1 {
            bail!(entry.span, "inside a matrix or merge, each entry holds one generator");
        }
        Ok(generated.swap_remove(0).rows)
    }

    fn list(&mut self, generator: &ListGenerator) -> Result<Vec<Node>> {
        let mut rows = Vec::new();
        for element in generator.elements.iter().filter_map(|element| element.0.as_ref()) {
            rows.push(if self.expander.uses_go_templates() { element.clone() } else { flat_element(element)? });
        }
        let written = &generator.elements_yaml;
        if !written.is_empty() {
            let text = Arc::new(written.to_string());
            let more = yaml::parse_first(&text, self.files.add_embedded(written.span, text.clone()), Dialect::Config)?;
            rows.extend(Vec::<Raw>::from_node(&more, RULES)?.into_iter().filter_map(|element| element.0));
        }
        match rows.iter().find(|row| row.as_map().is_none()) {
            Some(other) => Err(other.expected("a map of parameters")),
            None => Ok(rows),
        }
    }

    fn matrix(&mut self, matrix: &Combination, span: Span, depth: usize) -> Result<Vec<Node>> {
        let [first, second] = &matrix.generators[..] else { bail!(span, "a matrix needs exactly two generators") };
        let mut rows = Vec::new();
        for outer in self.inner_rows(first, depth)? {
            let second = self.expanded_generator(second, &outer)?;
            for inner in self.inner_rows(&second, depth)? {
                let row = self.joined(&outer, inner)?;
                self.account.spend(work_on(&row))?;
                rows.push(row);
            }
            if rows.len() > limits::UNITS {
                bail!(span, "the matrix is past the limit of {} rows", limits::UNITS);
            }
        }
        Ok(rows)
    }

    /// The second generator of a matrix may use the parameters of the first.
    fn expanded_generator(&mut self, entry: &Spanned<Raw>, row: &Node) -> Result<Spanned<Raw>> {
        let Some(mut written) = entry.0.clone().filter(|_| !row.is_empty()) else { return Ok(entry.clone()) };
        let parameters = self.expander.parameters(row);
        // The `values` of a generator may also use its own parameters, and those are not known yet.
        let mut set_aside = Vec::new();
        for kind in ["git", "clusters"] {
            let values = written.get_mut(kind).and_then(Node::as_map_mut).and_then(|map| map.remove("values"));
            set_aside.extend(values.map(|values| (kind, values)));
        }
        let mut expanded = self.expander.tree(&written, &parameters)?;
        for (kind, values) in set_aside {
            let is_whole = |value: &Node| !value.text().contains("<no value>");
            let values = values
                .map_children(|_, value| Ok(self.expander.tree(value, &parameters).ok().filter(is_whole)))?
                .unwrap_or(values);
            expanded.ensure_map(&[kind]).put(Entry::with_string_key("values", values));
        }
        Ok(Spanned::new(Raw(Some(expanded)), entry.span))
    }

    /// With Go templates the first generator wins a clash. Without them, a clash is an error.
    fn joined(&self, outer: &Node, mut inner: Node) -> Result<Node> {
        if self.expander.uses_go_templates() {
            typed::merge_over(&mut inner, outer);
            return Ok(inner);
        }
        let mut row = Node::map([], inner.span);
        for Entry { key, value, .. } in outer.entries().iter().chain(inner.entries()) {
            let text = printed(value);
            if let Some(other) = row.get(key).filter(|other| other.text() != text) {
                let error =
                    Diagnostic::error(value.span, format!("the generators of the matrix disagree about `{key}`"));
                let help = "rename one of them; a git generator has `pathParamPrefix` for that";
                return Err(error.with_related(other.span, "the other value").with_help(help));
            }
            put(&mut row, key, Node::string(text, value.span));
        }
        Ok(row)
    }

    /// The first generator gives the rows. Each later one changes those that have the same merge keys.
    fn merge(&mut self, merge: &Combination, span: Span, depth: usize) -> Result<Vec<Node>> {
        let [base, overrides @ ..] = &merge.generators[..] else { bail!(span, "a merge needs two generators or more") };
        if overrides.is_empty() || merge.merge_keys.is_empty() {
            bail!(span, "a merge needs `mergeKeys`, and two generators or more");
        }
        let mut rows = self.inner_rows(base, depth)?;
        let places = places_by_key(&rows, merge)?;
        for entry in overrides {
            let changes = self.inner_rows(entry, depth)?;
            for (key, at) in places_by_key(&changes, merge)? {
                if let Some(place) = places.get(&key) {
                    typed::merge_over(&mut rows[*place], &changes[at]);
                }
            }
        }
        Ok(rows)
    }

    /// Adds a generator's `values`, which may use the parameters of `row` but not each other.
    pub fn add_values(&mut self, row: &mut Node, values: &Pairs) -> Result<()> {
        let Some((first, _)) = values.first() else { return Ok(()) };
        let (parameters, mut expanded) = (self.expander.parameters(row), Vec::new());
        for (key, value) in values.iter() {
            let Text { value, span } = self.expander.text(value, &parameters)?;
            expanded.push((key.as_str(), Node::string(value, span)));
        }
        if self.expander.uses_go_templates() {
            put(row, "values", Node::record(expanded, first.span));
        } else {
            expanded.into_iter().for_each(|(key, value)| put(row, &format!("values.{key}"), value));
        }
        Ok(())
    }
}

/// Without Go templates an element holds only strings, and a map of them under `values`.
fn flat_element(element: &Node) -> Result<Node> {
    let entries = element.as_map().ok_or_else(|| element.expected("a map of parameters"))?;
    for Entry { key, value, .. } in entries.iter() {
        let texts: Vec<_> = match key.as_str() {
            "values" if value.as_map().is_none() => return Err(value.expected("a map")),
            "values" => value.children().collect(),
            _ => vec![value],
        };
        if let Some(other) = texts.into_iter().find(|text| text.as_str().is_none()) {
            return Err(other.expected("a string").with_help("put the value in quotes, or set `goTemplate: true`"));
        }
    }
    Ok(flattened(element))
}

/// The place of each row, by the values of its merge keys. A key names a field of the row itself, and none below.
fn places_by_key(rows: &[Node], merge: &Combination) -> Result<HashMap<String, usize>> {
    let mut places = HashMap::default();
    for (at, row) in rows.iter().enumerate() {
        let values: Vec<_> = merge.merge_keys.iter().map(|key| row.get(key).map(json::to_json)).collect();
        if let Some(first) = places.insert(serde_json::json!(values).to_string(), at) {
            let message = format!("two rows of one generator have the same `{}`", merge.merge_keys.join("`, `"));
            return Err(Diagnostic::error(row.span, message).with_related(rows[first].span, "the other one"));
        }
    }
    Ok(places)
}
