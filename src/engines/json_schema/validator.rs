//! Checks values against a schema, keyword by keyword.

use std::sync::Arc;

use bstr::ByteSlice;
use serde_json::Value as Json;

use super::document::{Document, Draft, join, without_fragment};
use super::{Fault, FaultKind, Library, Step, Vocabulary, formats, kubernetes};
use crate::base::diag::{Diagnostic, Result, Span, Suggestion, bail, counted, listed};
use crate::data::kube;
use crate::engines::template::{Entry, Map, Value};

/// A validation reports no more than this many.
pub const MOST_FAULTS: usize = 20;

/// Schemas that are open at once. Only a cycle of references gets here.
const DEEPEST: usize = 500;

/// Checks `value` against the schema. A text that `is_unknown` stands for any value, so it causes no fault.
pub fn faults(
    document: &Arc<Document>,
    value: &Value,
    library: &Library,
    is_unknown: fn(&str) -> bool,
) -> Result<Vec<Fault>> {
    let mut validator =
        Validator { library, is_unknown, unknowns_met: 0, faults: Vec::new(), open_trials: 0, depth: 0 };
    let place = Place { value, span: Span::NONE, way: Way::Top };
    validator.check(Scope { document, base: &document.url }, &document.json, &place)?;
    Ok(validator.faults)
}

/// A value, and the way to it.
struct Place<'a> {
    value: &'a Value,
    span: Span,
    way: Way<'a>,
}

enum Way<'a> {
    Top,
    Key(&'a Place<'a>, &'a [u8]),
    Index(&'a Place<'a>, usize),
}

impl Place<'_> {
    fn path(&self) -> Vec<Step> {
        let (parent, step) = match self.way {
            Way::Top => return Vec::new(),
            Way::Key(parent, key) => (parent, Step::Key(key.to_str_lossy().as_ref().into())),
            Way::Index(parent, index) => (parent, Step::Index(index)),
        };
        let mut path = parent.path();
        path.push(step);
        path
    }
}

/// What a reference in a schema is relative to.
#[derive(Clone, Copy)]
struct Scope<'a> {
    document: &'a Arc<Document>,
    base: &'a str,
}

impl Scope<'_> {
    fn is_kubernetes(self) -> bool {
        self.document.vocabulary == Vocabulary::Kubernetes
    }
}

/// Whether a value fits, and which of its entries or items the schema has looked at.
struct Verdict {
    is_valid: bool,
    evaluated: Vec<usize>,
}

impl Verdict {
    fn add(&mut self, mut other: Self) {
        self.is_valid &= other.is_valid;
        self.evaluated.append(&mut other.evaluated);
    }
}

/// One keyword of one schema, applied to one value.
#[derive(Clone, Copy)]
struct Rule<'a> {
    scope: Scope<'a>,
    schema: &'a Json,
    keyword: &'a str,
    argument: &'a Json,
    place: &'a Place<'a>,
}

struct Validator<'a> {
    library: &'a Library<'a>,
    is_unknown: fn(&str) -> bool,
    /// How many unknown values have been met. If this grows during a trial, the outcome of that trial is unknown too.
    unknowns_met: usize,
    faults: Vec<Fault>,
    /// How many trials are open. A trial is a check inside `anyOf`, `if` and the like, where a mismatch is not a fault.
    open_trials: usize,
    depth: usize,
}

impl Validator<'_> {
    fn pay(&self, values: usize) -> Result<()> {
        self.library.budget.visit_all(values).map_err(|_| Diagnostic::general("the schema takes too much work"))
    }

    fn check(&mut self, scope: Scope, schema: &Json, place: &Place) -> Result<Verdict> {
        let mut verdict = Verdict { is_valid: true, evaluated: Vec::new() };
        let Json::Object(keywords) = schema else {
            let rule = Rule { scope, schema, keyword: "", argument: schema, place };
            verdict.is_valid = *schema != Json::Bool(false) || self.report(rule, || "is not allowed".into(), None);
            return Ok(verdict);
        };
        self.pay(2 + keywords.len())?;
        if scope.is_kubernetes()
            && (self.meets_unknown(place.value) || place.value.is_nil() && kubernetes::takes_null(schema))
        {
            return Ok(verdict);
        }
        self.depth += 1;
        if self.depth > DEEPEST {
            bail!(scope.document.span_of(schema), "the schema refers to itself without end");
        }
        let own = scope.document.id_of(schema).map(|id| join(scope.base, id));
        let scope = Scope { base: own.as_deref().unwrap_or(scope.base), ..scope };
        // Up to draft 7, a reference hides the keywords beside it. Keys are sorted, which puts `unevaluated...` after
        // every keyword that it depends on.
        let is_only_reference = scope.document.draft <= Draft::Seven && keywords.contains_key("$ref");
        for (keyword, argument) in keywords.iter().filter(|(keyword, _)| !is_only_reference || *keyword == "$ref") {
            self.apply(Rule { scope, schema, keyword, argument, place }, &mut verdict)?;
            if !verdict.is_valid && self.open_trials > 0 {
                break;
            }
        }
        self.depth -= 1;
        Ok(verdict)
    }

    fn meets_unknown(&mut self, value: &Value) -> bool {
        let is_unknown = value.as_str().is_some_and(self.is_unknown);
        self.unknowns_met += usize::from(is_unknown);
        is_unknown
    }

    fn trial(&mut self, scope: Scope, schema: &Json, place: &Place) -> Result<Verdict> {
        self.open_trials += 1;
        let verdict = self.check(scope, schema, place);
        self.open_trials -= 1;
        verdict
    }

    /// Always returns false, for the verdict. The message must not show the value, which may be a secret.
    fn report(&mut self, rule: Rule, message: impl FnOnce() -> String, suggestion: Option<Suggestion>) -> bool {
        if self.open_trials == 0 && self.faults.len() < MOST_FAULTS {
            let names_string = |name: &Json| name == "string";
            let kind = match (rule.keyword, rule.argument) {
                ("type", Json::Array(names)) if names.iter().any(names_string) => FaultKind::NotAString,
                ("type", name) if names_string(name) => FaultKind::NotAString,
                ("type", _) => FaultKind::WrongType,
                ("additionalProperties" | "unevaluatedProperties", _) => FaultKind::UnknownKey,
                ("required" | "dependencies" | "dependentRequired", _) => FaultKind::MissingKey,
                _ => FaultKind::Other,
            };
            let (path, span, schema_span) =
                (rule.place.path(), rule.place.span, rule.scope.document.span_of(rule.argument));
            self.faults.push(Fault { path, span, kind, complaint: message(), suggestion, schema_span });
        }
        false
    }

    fn apply(&mut self, rule: Rule, verdict: &mut Verdict) -> Result<()> {
        let Rule { scope, schema, keyword, argument, place } = rule;
        let alternatives = argument.as_array().into_iter().flatten();
        let unknowns_before = self.unknowns_met;
        match (keyword, place.value) {
            _ if scope.document.draft < introduced_in(keyword) => {}
            ("description" | "default" | "title", _) => {}
            ("$ref" | "$dynamicRef" | "$recursiveRef", _) => verdict.add(self.follow(rule)?),
            ("allOf", _) => {
                for part in alternatives {
                    verdict.add(self.check(scope, part, place)?);
                }
            }
            ("anyOf" | "oneOf", _) => {
                let mut fitting =
                    alternatives.map(|part| self.trial(scope, part, place)).collect::<Result<Vec<_>>>()?;
                fitting.retain(|part| part.is_valid);
                if fitting.is_empty() || keyword == "oneOf" && fitting.len() > 1 && self.unknowns_met == unknowns_before
                {
                    let message = || format!("fits {} of the forms that `{keyword}` lists", fitting.len());
                    verdict.is_valid = self.report(rule, message, None);
                }
                fitting.into_iter().for_each(|part| verdict.add(part));
            }
            ("not", _) if self.trial(scope, argument, place)?.is_valid && self.unknowns_met == unknowns_before => {
                verdict.is_valid = self.report(rule, || "has a form that is not allowed".into(), None);
            }
            ("if", _) => {
                let condition = self.trial(scope, argument, place)?;
                if condition.is_valid && self.unknowns_met != unknowns_before {
                    return Ok(());
                }
                verdict.add(self.check(scope, &schema[if condition.is_valid { "then" } else { "else" }], place)?);
                if condition.is_valid {
                    verdict.add(condition);
                }
            }
            _ => {
                match place.value {
                    Value::Map(map, _) => self.apply_to_map(rule, map, verdict)?,
                    Value::List(items, _) => self.apply_to_list(rule, items, verdict)?,
                    _ => {}
                }
                if let Some(complaint) = self.complaint(rule)? {
                    verdict.is_valid = self.report(rule, || complaint, None);
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, Rule { scope, argument, place, .. }: Rule) -> Result<Verdict> {
        let here = || scope.document.span_of(argument);
        let target = join(scope.base, argument.as_str().unwrap_or_default());
        self.pay(4 + target.len() / 16)?;
        let url = without_fragment(&target);
        let document = match scope.document.names.contains_key(url) {
            true => scope.document.clone(),
            false => self.library.document(url).map_err(|error| error.with_related(here(), "referred to here"))?,
        };
        let fragment =
            percent_encoding::percent_decode_str(target[url.len()..].trim_start_matches('#')).decode_utf8_lossy();
        let top = document.names.get(url).and_then(|pointer| document.json.pointer(pointer));
        let own = top.and_then(|top| document.id_of(top)).map(|id| join(url, id));
        let base = own.as_deref().map_or(url, without_fragment);
        let schema = match fragment.is_empty() || fragment.starts_with('/') {
            true => top.and_then(|top| top.pointer(&fragment)),
            false => {
                document.names.get(&format!("{base}#{fragment}")).and_then(|pointer| document.json.pointer(pointer))
            }
        };
        let Some(schema) = schema else { bail!(here(), "this reference leads to no schema") };
        self.check(Scope { document: &document, base }, schema, place)
    }

    fn is_match(&self, rule: Rule, pattern: &str, text: &[u8]) -> Result<bool> {
        let outcome = self.library.is_match(rule.scope.document, pattern, text);
        outcome.map_err(|message| Diagnostic::error(rule.scope.document.span_of(rule.argument), message))
    }

    /// Checks one entry or item, and notes that it was looked at.
    fn check_part(&mut self, rule: Rule, schema: &Json, part: (usize, Place), verdict: &mut Verdict) -> Result<()> {
        verdict.is_valid &= self.check(rule.scope, schema, &part.1)?.is_valid;
        if rule.scope.document.has_unevaluated {
            verdict.evaluated.push(part.0);
        }
        Ok(())
    }

    fn apply_to_map(&mut self, rule: Rule, map: &Map, verdict: &mut Verdict) -> Result<()> {
        let Rule { scope, schema, keyword, argument, place } = rule;
        let members = || argument.as_object().into_iter().flatten();
        match keyword {
            "required" => return self.require(rule, argument, map, verdict),
            "dependencies" | "dependentRequired" | "dependentSchemas" => {
                self.pay(members().count())?;
                for (_, consequence) in members().filter(|(name, _)| map.contains(name)) {
                    self.require(rule, consequence, map, verdict)?;
                    verdict.add(self.check(scope, consequence, place)?);
                }
                return Ok(());
            }
            "properties" | "patternProperties" | "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
            }
            _ => return Ok(()),
        }
        self.pay(map.len() * (1 + verdict.evaluated.len() / 64))?;
        for (index, Entry { key, value, span, .. }) in map.entries().iter().enumerate() {
            let part = || (index, Place { value: value.plain(), span: span.or(place.span), way: Way::Key(place, key) });
            let name = key.to_str_lossy();
            match keyword {
                "properties" => {
                    if let Some(own) = argument.get(&*name) {
                        self.check_part(rule, own, part(), verdict)?;
                    }
                }
                "patternProperties" => {
                    for (pattern, own) in members() {
                        if self.is_match(rule, pattern, key)? {
                            self.check_part(rule, own, part(), verdict)?;
                        }
                    }
                }
                "propertyNames" => {
                    let key_text = Value::Text(key.clone());
                    let name = Place { value: &key_text, span: span.or(place.span), way: Way::Key(place, key) };
                    verdict.is_valid &= self.check(scope, argument, &name)?.is_valid;
                }
                "unevaluatedProperties" if verdict.evaluated.contains(&index) => {}
                "additionalProperties"
                    if scope.is_kubernetes() && *argument == false && kubernetes::keeps_unknown_fields(schema) => {}
                "additionalProperties" if self.is_declared(rule, &name)? => {}
                _ if *argument == Json::Bool(false) => {
                    let known = schema["properties"].as_object().into_iter().flatten().map(|(name, _)| name.as_str());
                    let suggestion = if self.open_trials == 0 && self.faults.len() < MOST_FAULTS {
                        Suggestion::closest(&name, known)
                    } else {
                        None
                    };
                    verdict.is_valid =
                        self.report(Rule { place: &part().1, ..rule }, || "is not a known key".into(), suggestion);
                }
                _ => self.check_part(rule, argument, part(), verdict)?,
            }
        }
        Ok(())
    }

    fn is_declared(&self, rule: Rule, name: &str) -> Result<bool> {
        let mut patterns = rule.schema["patternProperties"].as_object().into_iter().flatten();
        let is_listed = rule.schema["properties"].get(name).is_some();
        patterns.try_fold(is_listed, |is_found, (pattern, _)| {
            Ok(is_found || self.is_match(rule, pattern, name.as_bytes())?)
        })
    }

    fn require(&mut self, rule: Rule, names: &Json, map: &Map, verdict: &mut Verdict) -> Result<()> {
        for name in names.as_array().into_iter().flatten().filter_map(Json::as_str) {
            self.pay(1)?;
            let is_filled_in = rule.scope.is_kubernetes() && kubernetes::has_default(rule.schema, name);
            if !map.contains(name) && !is_filled_in {
                verdict.is_valid = self.report(rule, || format!("must have `{name}`"), None);
            }
        }
        Ok(())
    }

    fn apply_to_list(&mut self, rule: Rule, items: &[Value], verdict: &mut Verdict) -> Result<()> {
        let Rule { scope, schema, keyword, argument, place } = rule;
        let length_of = |keyword: &str| schema[keyword].as_array().map(Vec::len);
        let first = match keyword {
            "items" if scope.document.draft == Draft::Y2020 => length_of("prefixItems").unwrap_or(0),
            "additionalItems" => length_of("items").unwrap_or(items.len()),
            "items" | "prefixItems" | "unevaluatedItems" | "contains" => 0,
            _ => return Ok(()),
        };
        self.pay(items.len() * (1 + verdict.evaluated.len() / 64))?;
        let mut contained = 0;
        for (index, value) in items.iter().enumerate().skip(first) {
            // An item has no place of its own, but the entries of a map do.
            let span = value.as_map().and_then(|map| Some(map.entries().first()?.span)).unwrap_or(Span::NONE);
            let part =
                (index, Place { value: value.plain(), span: span.or(place.span), way: Way::Index(place, index) });
            match keyword {
                "contains" if self.trial(scope, argument, &part.1)?.is_valid => {
                    contained += 1;
                    self.check_part(rule, &Json::Bool(true), part, verdict)?;
                }
                "contains" => {}
                "unevaluatedItems" if verdict.evaluated.contains(&index) => {}
                _ if argument.is_array() && argument.get(index).is_none() => break,
                _ => self.check_part(rule, argument.get(index).unwrap_or(argument), part, verdict)?,
            }
        }
        let bound = |keyword: &str, absent| schema[keyword].as_u64().unwrap_or(absent);
        if keyword == "contains" && !(bound("minContains", 1)..=bound("maxContains", u64::MAX)).contains(&contained) {
            let message =
                || format!("has {} of the form that `contains` asks for", counted(contained as usize, "item"));
            verdict.is_valid = self.report(rule, message, None);
        }
        Ok(())
    }

    /// What is wrong by a keyword that needs no other schema.
    fn complaint(&self, rule: Rule) -> Result<Option<String>> {
        let Rule { scope, schema, keyword, argument, place } = rule;
        let (value, limit) = (place.value, argument.as_f64().unwrap_or(f64::NAN));
        let choices = argument.as_array().map_or(std::slice::from_ref(argument), Vec::as_slice);
        let unless = |is_fine: bool, complaint: &dyn Fn() -> String| Ok(if is_fine { None } else { Some(complaint()) });
        let size = |size: usize, noun| match keyword.starts_with("min") {
            true => unless(size as f64 >= limit, &|| format!("must have at least {}", counted(limit as usize, noun))),
            false => unless(size as f64 <= limit, &|| format!("must have at most {}", counted(limit as usize, noun))),
        };
        match (keyword, value) {
            ("type", _) => {
                let names = || choices.iter().filter_map(Json::as_str);
                let is_whole = number(value).is_some_and(|number| number.fract() == 0.0);
                let is_fine = names().any(|name| name == type_of(value) || name == "integer" && is_whole);
                unless(is_fine, &|| {
                    format!("must be {}, not {}", names().collect::<Vec<_>>().join(" or "), type_of(value))
                })
            }
            ("enum" | "const", _) => {
                let (choices, own) =
                    (if keyword == "enum" { choices } else { std::slice::from_ref(argument) }, self.json(value)?);
                self.pay(choices.len())?;
                let which = if choices.len() > 1 { "one of " } else { "" };
                unless(choices.iter().any(|choice| is_equal(choice, &own)), &|| {
                    format!("must be {which}{}", listed(choices))
                })
            }
            ("minLength" | "maxLength", Value::Text(text)) => {
                self.pay(text.len() / 32).and(size(text.chars().count(), "character"))
            }
            ("minItems" | "maxItems", Value::List(items, _)) => size(items.len(), "item"),
            ("minProperties" | "maxProperties", Value::Map(map, _)) => size(map.len(), "key"),
            ("pattern", Value::Text(text)) => {
                let pattern = argument.as_str().unwrap_or_default();
                unless(self.is_match(rule, pattern, text)?, &|| format!("must match `{pattern}`"))
            }
            ("x-kubernetes-int-or-string", _) if scope.is_kubernetes() && *argument == true => {
                let is_fine =
                    matches!(value, Value::Text(_)) || number(value).is_some_and(|number| number.fract() == 0.0);
                unless(is_fine, &|| format!("must be integer or string, not {}", type_of(value)))
            }
            ("x-kubernetes-list-type", Value::List(items, _)) if scope.is_kubernetes() => {
                let items = items.iter().map(|item| self.json(item)).collect::<Result<Vec<_>>>()?;
                let has_unknown = || items.iter().any(|item| (self.is_unknown)(&item.to_string()));
                Ok(kubernetes::list_complaint(schema, &items).filter(|_| !has_unknown()))
            }
            ("format", Value::Text(text)) if scope.document.draft <= Draft::Seven || scope.is_kubernetes() => {
                self.pay(16 + 4 * text.len())?;
                let format = argument.as_str().unwrap_or_default();
                let fits = if scope.is_kubernetes() { kube::formats::fits } else { formats::fits };
                unless(fits(format, &text.to_str_lossy()), &|| format!("must have the format `{format}`"))
            }
            ("uniqueItems", Value::List(items, _)) if *argument == Json::Bool(true) => {
                let texts = items.iter().map(|item| Ok(self.json(item)?.to_string()));
                let different = texts.collect::<Result<foldhash::HashSet<_>>>()?;
                let has_unknown = || different.iter().any(|text| (self.is_unknown)(text));
                unless(different.len() == items.len() || has_unknown(), &|| "must not have an item twice".into())
            }
            _ => Ok(number(value).and_then(|number| bound_complaint(schema, keyword, number, argument.as_f64()?))),
        }
    }

    fn json(&self, value: &Value) -> Result<Json> {
        let value = value.plain();
        self.pay(if let Value::Text(text) = value { 1 + text.len() / 32 } else { 2 })?;
        Ok(match value {
            Value::Bool(flag) => Json::Bool(*flag),
            Value::Text(text) => text.to_str_lossy().into(),
            Value::List(items, _) => items.iter().map(|item| self.json(item)).collect::<Result<_>>()?,
            Value::Map(map, _) => {
                let member = |entry: &Entry| Ok((entry.key.to_str_lossy().into_owned(), self.json(&entry.value)?));
                Json::Object(map.entries().iter().map(member).collect::<Result<_>>()?)
            }
            other => number(other).map_or(Json::Null, Json::from),
        })
    }
}

/// An earlier draft ignores the keyword.
fn introduced_in(keyword: &str) -> Draft {
    match keyword {
        "const" | "contains" | "propertyNames" => Draft::Six,
        "if" => Draft::Seven,
        "dependentRequired" | "dependentSchemas" | "unevaluatedProperties" | "unevaluatedItems" => Draft::Y2019,
        "prefixItems" => Draft::Y2020,
        _ => Draft::Four,
    }
}

fn bound_complaint(schema: &Json, keyword: &str, number: f64, limit: f64) -> Option<String> {
    // In draft 4, `exclusiveMinimum` and `exclusiveMaximum` are booleans.
    let is_on = |switch: &str| schema[switch] == Json::Bool(true);
    let (is_fine, relation) = match keyword {
        "minimum" if !is_on("exclusiveMinimum") => (number >= limit, "at least"),
        "maximum" if !is_on("exclusiveMaximum") => (number <= limit, "at most"),
        "minimum" | "exclusiveMinimum" => (number > limit, "more than"),
        "maximum" | "exclusiveMaximum" => (number < limit, "less than"),
        "multipleOf" => {
            let quotient = number / limit;
            ((quotient - quotient.round()).abs() <= quotient.abs() * 4.0 * f64::EPSILON, "a multiple of")
        }
        _ => return None,
    };
    (!is_fine).then(|| format!("must be {relation} {limit}"))
}

fn number(value: &Value) -> Option<f64> {
    match value {
        Value::Float(number) => Some(*number),
        Value::Int(number, _) => Some(*number as f64),
        _ => None,
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Nil(_) => "null",
        Value::Bool(_) => "boolean",
        Value::Int(..) | Value::Float(_) => "number",
        Value::List(..) => "array",
        Value::Map(..) => "object",
        _ => "string",
    }
}

/// `1` and `1.0` are equal.
fn is_equal(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => a.as_f64() == b.as_f64(),
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_equal(a, b)),
        (Json::Object(a), Json::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| is_equal(a, b))
        }
        _ => a == b,
    }
}
