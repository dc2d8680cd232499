//! `x-kubernetes-validations`: finds the rules that apply to each part of an object, and evaluates them.

use std::sync::Arc;

use cel::IdedExpr;

use super::eval::{self, COST_LIMIT, Evaluator, WORK_PER_COST};
use super::value::Value;
use super::{Evaluated, Fault, Patterns};
use crate::base::budget::Account;
use crate::base::cache::Cache;
use crate::base::diag::Str;
use crate::data::kube::pods::list;
use crate::data::kube::{Id, crd, dotted_path};
use crate::data::yaml::Node;

const RULES: &str = "x-kubernetes-validations";
/// The server's limit for all rules on one object.
const OBJECT_COST_LIMIT: usize = 10 * COST_LIMIT;

/// Evaluates rules, and keeps the compiled rules and patterns for all objects of a run.
#[derive(Default)]
pub struct Validator {
    pub patterns: Patterns,
    programs: Cache<Str, Arc<Program>>,
}

struct Program {
    expression: IdedExpr,
    reads_old: bool,
}

/// A rule that an object breaks, or that could not be evaluated on the object.
pub struct Violation<'a> {
    /// The item of `x-kubernetes-validations`.
    pub rule: &'a Node,
    pub verdict: Verdict,
    way: Vec<Step>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Verdict {
    /// The rule is false. This holds the result of its `messageExpression`, which may quote any value of the object.
    Broken(Option<String>),
    /// The rule fails to evaluate on this object, for the given reason, so the API server refuses the object.
    Failed(String),
    /// The rule uses the named feature, which is not supported.
    NotChecked(String),
}

#[derive(Clone)]
enum Step {
    Key(Str),
    Index(usize),
}

impl Violation<'_> {
    /// The node of `object` that is at fault. If that node comes from a default, this is its nearest written ancestor.
    pub fn place_in<'o>(&self, object: &'o Node) -> &'o Node {
        let mut node = object;
        for step in &self.way {
            let inner = match step {
                Step::Key(key) => node.get(key),
                Step::Index(at) => node.items().get(*at),
            };
            let Some(inner) = inner else { break };
            node = inner;
        }
        node
    }

    fn path(&self) -> String {
        let mut path = String::new();
        for step in &self.way {
            match step {
                Step::Key(key) => dotted_path::push_key(&mut path, key),
                Step::Index(at) => path += &format!("[{at}]"),
            }
        }
        path
    }
}

pub fn has_rules(schema: &Node) -> bool {
    schema.get(RULES).is_some() || schema.children().any(has_rules)
}

/// The dotted paths of the fields whose `oldSelf` rules forbid the change from `old` to `new`. The path of the object
/// itself is empty.
pub fn broken_transitions(crd: &Node, old: &Node, new: &Node, is_unknown: fn(&str) -> bool) -> Vec<String> {
    let id = Id::of(new);
    let Some(version) = crd::served_versions(crd).find(|version| version.text_at(&["name"]) == id.version()) else {
        return Vec::new();
    };
    let violations = Validator::default().run(version, Some(old), new, is_unknown, &Account::default());
    let refused = violations.iter().filter(|violation| !matches!(violation.verdict, Verdict::NotChecked(_)));
    let mut paths: Vec<_> = refused.map(Violation::path).collect();
    paths.dedup();
    paths
}

impl Validator {
    /// The rules that the creation of `object` breaks. `version` is an item of its CRD's `versions`. `is_unknown`
    /// recognises placeholders for unknown values, and a rule that needs such a value is skipped.
    pub fn check<'a>(
        &self,
        version: &'a Node,
        object: &Node,
        is_unknown: fn(&str) -> bool,
        account: &Account,
    ) -> Vec<Violation<'a>> {
        self.run(version, None, object, is_unknown, account)
    }

    fn run<'a>(
        &self,
        version: &'a Node,
        old: Option<&Node>,
        new: &Node,
        is_unknown: fn(&str) -> bool,
        account: &Account,
    ) -> Vec<Violation<'a>> {
        let Some(schema) = crd::schema_of(version) else { return Vec::new() };
        let as_stored = |object: &Node| {
            let mut object = crd::with_defaults(object, schema);
            if crd::has_status_subresource(version) {
                object.ensure_map(&[]).remove("status");
            }
            object
        };
        let (old, way, violations) = (old.map(as_stored), Vec::new(), Vec::new());
        let mut walk =
            Walk { validator: self, account, is_unknown, is_update: old.is_some(), way, cost: 0, violations };
        walk.visit(schema, old.as_ref(), &as_stored(new));
        walk.violations
    }

    fn program(&self, source: &Node) -> Evaluated<Arc<Program>> {
        self.programs.get_or_try(source.value_text(), || {
            let expression = eval::parse(source.text())?;
            let reads_old = source.text().contains("oldSelf") && expression.references().has_variable("oldSelf");
            Ok(Arc::new(Program { expression, reads_old }))
        })
    }
}

struct Walk<'v, 'a> {
    validator: &'v Validator,
    account: &'v Account,
    is_unknown: fn(&str) -> bool,
    /// For an update, only the rules that read `oldSelf` are evaluated.
    is_update: bool,
    way: Vec<Step>,
    cost: usize,
    violations: Vec<Violation<'a>>,
}

impl<'a> Walk<'_, 'a> {
    fn visit(&mut self, schema: &'a Node, old: Option<&Node>, new: &Node) {
        if new.is_null() {
            return;
        }
        let old = old.filter(|old| !old.is_null());
        if let rules @ [_, ..] = list(schema, RULES) {
            let is_unknown = self.is_unknown;
            let value_of = |node| Value::of(node, Some(schema), is_unknown);
            let (old, new) = (old.map(value_of), value_of(new));
            rules.iter().for_each(|rule| self.apply(rule, old.as_ref(), &new));
        }
        let old_entries = old.and_then(Node::as_map).map(|map| map.index());
        for entry in new.entries() {
            let Some(inner) = crd::schema_under(schema, &entry.key) else { continue };
            let old = old_entries.as_ref().and_then(|entries| entries.get(&entry.key));
            self.descend(Step::Key(entry.key.clone()), inner, old, &entry.value);
        }
        let Some(inner) = schema.get("items") else { return };
        // An item can be paired with its `oldSelf` only in a list that has keys.
        let keys = crd::list_keys(schema);
        let key_of = |item: &Node| keys.iter().map(|key| Str::from(item.text_at(&[key]))).collect::<Vec<_>>();
        let old_items = old.filter(|_| !keys.is_empty()).map_or(&[][..], Node::items);
        let old_items: foldhash::HashMap<_, _> = old_items.iter().map(|item| (key_of(item), item)).collect();
        for (at, item) in new.items().iter().enumerate() {
            self.descend(Step::Index(at), inner, old_items.get(&key_of(item)).copied(), item);
        }
    }

    fn descend(&mut self, step: Step, schema: &'a Node, old: Option<&Node>, new: &Node) {
        self.way.push(step);
        self.visit(schema, old, new);
        self.way.pop();
    }

    fn apply(&mut self, rule: &'a Node, old: Option<&Value>, new: &Value) {
        if self.cost > OBJECT_COST_LIMIT {
            return;
        }
        let old = if crd::is_set(rule, "optionalOldSelf") { Some(Value::optional(old.cloned())) } else { old.cloned() };
        let mut way = self.way.clone();
        let holds = self.holds(rule, old.as_ref(), new);
        self.account.note_cause(rule.get("rule").unwrap_or(rule).span);
        let verdict = match holds {
            Ok(true) | Err(Fault::Unknown) => return,
            Ok(false) => {
                way.extend(field_steps(rule.text_at(&["fieldPath"])));
                Verdict::Broken(self.message(rule, old.as_ref(), new))
            }
            Err(Fault::Failed(reason)) => Verdict::Failed(reason),
            Err(Fault::Unsupported(what)) => Verdict::NotChecked(what),
            Err(Fault::TooCostly) => {
                // The API server also stops validating once the cost limit is exceeded.
                self.cost = usize::MAX;
                Verdict::Failed("it exceeds the server's cost limit".into())
            }
        };
        self.violations.push(Violation { rule, verdict, way });
    }

    fn holds(&mut self, rule: &Node, old: Option<&Value>, new: &Value) -> Evaluated<bool> {
        let Some(source) = rule.get("rule") else { return Ok(true) };
        let program = self.validator.program(source)?;
        let applies = if program.reads_old { old.is_some() } else { !self.is_update };
        if applies { self.evaluate(&program, old, new)?.to_bool() } else { Ok(true) }
    }

    fn message(&mut self, rule: &Node, old: Option<&Value>, new: &Value) -> Option<String> {
        let program = self.validator.program(rule.get("messageExpression")?).ok()?;
        Some(self.evaluate(&program, old, new).ok()?.to_text().ok()?.to_owned()).filter(|text| !text.trim().is_empty())
    }

    fn evaluate(&mut self, program: &Program, old: Option<&Value>, new: &Value) -> Evaluated {
        let variables = [("self", Some(new)), ("oldSelf", old)];
        let variables = variables.into_iter().filter_map(|(name, value)| Some((name, Ok(value?.clone()))));
        let mut evaluator = Evaluator::new(&self.validator.patterns, variables.collect());
        let value = evaluator.eval(&program.expression);
        self.cost += evaluator.cost;
        let is_refused = self.account.spend(evaluator.cost.min(COST_LIMIT) * WORK_PER_COST).is_err();
        if is_refused || self.cost > OBJECT_COST_LIMIT { Err(Fault::TooCostly) } else { value }
    }
}

/// The keys of a rule's `fieldPath`, such as `.a['b.c']`.
fn field_steps(path: &str) -> impl Iterator<Item = Step> {
    let parts = path.split('\'').enumerate();
    let keys = parts.flat_map(|(at, part)| part.split(move |c| at % 2 == 0 && ".[]".contains(c)));
    keys.filter(|key| !key.is_empty()).map(|key| Step::Key(key.into()))
}
