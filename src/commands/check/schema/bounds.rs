//! What a schema demands of a value beyond its shape: a range, a length, a pattern, a format, or one of several forms.

use super::finding_on;
use crate::base::diag::{counted, listed};
use crate::commands::check::subject::{Subject, quote, stands_in};
use crate::data::cel::{BadPattern, Patterns};
use crate::data::kube::crd::{self, is_set};
use crate::data::kube::formats;
use crate::data::kube::pods::list;
use crate::data::yaml::{Entry, Node, Value, json};

#[derive(Clone, Copy)]
enum Bound {
    Least(Measure),
    Most(Measure),
    Above,
    Below,
    Multiple,
    Pattern,
    Format,
    Enum,
    AllOf,
    AnyOf,
    OneOf,
    Not,
}

#[derive(Clone, Copy)]
enum Measure {
    Number,
    Characters,
    Items,
    Entries,
}

/// The bounds that `schema` sets, each with its value.
fn bounds_of(schema: &Node) -> impl Iterator<Item = (Bound, &Node)> {
    let bound = move |Entry { key, .. }: &Entry| match key.as_str() {
        "minimum" if is_set(schema, "exclusiveMinimum") => Some(Bound::Above),
        "maximum" if is_set(schema, "exclusiveMaximum") => Some(Bound::Below),
        "minimum" => Some(Bound::Least(Measure::Number)),
        "maximum" => Some(Bound::Most(Measure::Number)),
        "minLength" => Some(Bound::Least(Measure::Characters)),
        "maxLength" => Some(Bound::Most(Measure::Characters)),
        "minItems" => Some(Bound::Least(Measure::Items)),
        "maxItems" => Some(Bound::Most(Measure::Items)),
        "minProperties" => Some(Bound::Least(Measure::Entries)),
        "maxProperties" => Some(Bound::Most(Measure::Entries)),
        "multipleOf" => Some(Bound::Multiple),
        "pattern" => Some(Bound::Pattern),
        "format" => Some(Bound::Format),
        "enum" if schema.text_at(&["type"]) != "string" => Some(Bound::Enum),
        "allOf" => Some(Bound::AllOf),
        "anyOf" if !is_set(schema, "x-kubernetes-int-or-string") => Some(Bound::AnyOf),
        "oneOf" => Some(Bound::OneOf),
        "not" => Some(Bound::Not),
        _ => None,
    };
    schema.entries().iter().filter_map(move |entry| Some((bound(entry)?, &entry.value)))
}

pub fn has_any(schema: &Node) -> bool {
    bounds_of(schema).next().is_some()
}

/// Reports the first bound that `node` breaks.
pub fn check(subject: &Subject, patterns: &Patterns, schema: &Node, node: &Node) {
    if let Some(pattern) = schema.get("pattern").filter(|_| node.as_str().is_some())
        && let Err(fault) = patterns.get(pattern.value_text())
    {
        let finding = match fault {
            BadPattern::Invalid(reason) => {
                let fault = format!("has a pattern that the server refuses: {reason}");
                finding_on(subject, node, &fault, "correct the CRD")
            }
            BadPattern::TooLarge => {
                finding_on(subject, node, "is not checked: its pattern is too large", "check it by hand").into_warning()
            }
        };
        return subject.report(finding.with_related(pattern.span, "the pattern"));
    }
    for (bound, limit) in bounds_of(schema) {
        let sees_defaults = !matches!(bound, Bound::Least(Measure::Items) | Bound::Most(Measure::Items));
        let filled = (sees_defaults && node.as_scalar().is_none()).then(|| crd::with_defaults(node, schema));
        if bound.holds(limit, filled.as_ref().unwrap_or(node), patterns) != Some(false) {
            continue;
        }
        let actual = match (bound, node.as_scalar()) {
            (_, Some(_)) => format!(", but is {}", subject.quote(node)),
            (Bound::Least(_) | Bound::Most(_), None) => format!(", but has {}", node.children().count()),
            _ => String::new(),
        };
        let fault = format!("must {}{actual}", bound.demand(limit));
        let finding = finding_on(subject, node, &fault, "change the value to one that the CRD allows");
        return subject.report_on(node, finding.with_related(limit.span, "the CRD demands it here"));
    }
}

/// Whether `node` fits one of the schemas under `oneOf` and the like. `None` if only the cluster could tell.
fn fits(schema: &Node, node: &Node, patterns: &Patterns) -> Option<bool> {
    if stands_in(node.text()) {
        return None;
    }
    let mut verdicts = vec![
        Some(schema.get("type").is_none_or(|name| is_of_type(node, name.text()))),
        schema.get("enum").map_or(Some(true), |values| Bound::Enum.holds(values, node, patterns)),
    ];
    verdicts.extend(bounds_of(schema).map(|(bound, limit)| bound.holds(limit, node, patterns)));
    if node.as_map().is_some() {
        verdicts.push(Some(list(schema, "required").iter().all(|name| node.get(name.text()).is_some())));
    }
    let is_closed = schema.text_at(&["additionalProperties"]) == "false";
    verdicts.extend(node.entries().iter().map(|entry| match crd::schema_under(schema, &entry.key) {
        Some(inner) => fits(inner, &entry.value, patterns),
        None => Some(!is_closed),
    }));
    if let Some(inner) = schema.get("items") {
        verdicts.extend(node.items().iter().map(|item| fits(inner, item, patterns)));
    }
    if verdicts.contains(&Some(false)) { Some(false) } else { verdicts.into_iter().try_fold(true, |_, own| own) }
}

fn is_of_type(node: &Node, name: &str) -> bool {
    match name {
        "object" => node.as_map().is_some(),
        "array" => node.as_list().is_some(),
        "string" => node.as_str().is_some(),
        "number" => number(node).is_some(),
        "integer" => number(node).is_some_and(|number| number.fract() == 0.0),
        "boolean" => matches!(node.as_scalar().and_then(|scalar| scalar.value()), Some(Value::Bool(_))),
        _ => node.is_null(),
    }
}

impl Bound {
    /// Whether `node` keeps this bound. `None` if only the cluster could tell. A bound that is for another type of
    /// value always holds.
    fn holds(self, limit: &Node, node: &Node, patterns: &Patterns) -> Option<bool> {
        if stands_in(node.text()) {
            return None;
        }
        let compared = |actual: Option<f64>, test: fn(f64, f64) -> bool| {
            actual.zip(number(limit)).is_none_or(|(actual, limit)| test(actual, limit))
        };
        let fitting =
            || limit.items().iter().map(|form| fits(form, node, patterns).map(usize::from)).sum::<Option<usize>>();
        Some(match self {
            Self::Least(measure) => compared(measure.of(node), |actual, limit| actual >= limit),
            Self::Most(measure) => compared(measure.of(node), |actual, limit| actual <= limit),
            Self::Above => compared(number(node), |actual, limit| actual > limit),
            Self::Below => compared(number(node), |actual, limit| actual < limit),
            Self::Multiple => {
                compared(number(node), |actual, step| (actual / step - (actual / step).round()).abs() < 1e-9)
            }
            Self::Pattern => match node.as_str() {
                Some(text) => patterns.get(limit.value_text()).ok()?.is_match(text.as_bytes()),
                None => true,
            },
            Self::Format => node.as_str().is_none_or(|text| formats::fits(limit.text(), text)),
            Self::Enum => limit.items().iter().any(|allowed| json::to_json(allowed) == json::to_json(node)),
            Self::AllOf => fitting()? == limit.items().len(),
            Self::AnyOf => fitting()? > 0,
            Self::OneOf => fitting()? == 1,
            Self::Not => !fits(limit, node, patterns)?,
        })
    }

    fn demand(self, limit: &Node) -> String {
        let (side, measure) = match self {
            Self::Least(measure) => ("at least", measure),
            Self::Most(measure) => ("at most", measure),
            Self::Above => ("above", Measure::Number),
            Self::Below => ("below", Measure::Number),
            Self::Multiple => ("a multiple of", Measure::Number),
            Self::Pattern => return format!("match {}", quote(limit.text())),
            Self::Format => return format!("have the format {}", quote(limit.text())),
            Self::Enum => {
                return format!("be one of {}", listed(limit.items().iter().map(json::to_json)));
            }
            Self::AllOf => return with_forms("all", limit.items()),
            Self::AnyOf => return with_forms("at least one", limit.items()),
            Self::OneOf => return with_forms("exactly one", limit.items()),
            Self::Not => return with_forms("none", std::slice::from_ref(limit)),
        };
        let count = number(limit).unwrap_or_default() as usize;
        match measure {
            Measure::Number => format!("be {side} {}", limit.text()),
            Measure::Characters => format!("have {side} {}", counted(count, "character")),
            Measure::Items => format!("have {side} {}", counted(count, "item")),
            Measure::Entries => format!("have {side} {}", counted(count, "key")),
        }
    }
}

/// Words a demand of `oneOf` or `anyOf`. Most alternatives are named by the fields that they require, or by their type
/// or format.
fn with_forms(how_many: &str, forms: &[Node]) -> String {
    let name = |form: &Node| match list(form, "required") {
        [] => ["format", "pattern", "type"].into_iter().find_map(|key| form.get(key)?.as_str().map(quote)),
        fields => Some(fields.iter().map(|field| quote(field.text())).collect::<Vec<_>>().join(" with ")),
    };
    match forms.iter().map(name).collect::<Option<Vec<_>>>() {
        Some(names) => format!("fit {how_many} of {}", listed(names)),
        None => format!("fit {how_many} of the CRD's {}", counted(forms.len(), "form")),
    }
}

impl Measure {
    fn of(self, node: &Node) -> Option<f64> {
        match self {
            Self::Number => number(node),
            Self::Characters => Some(node.as_str()?.chars().count() as f64),
            Self::Items => Some(node.as_list()?.len() as f64),
            Self::Entries => Some(node.as_map()?.len() as f64),
        }
    }
}

pub fn number(node: &Node) -> Option<f64> {
    match node.as_scalar()?.value()? {
        Value::Int(integer) => Some(integer as f64),
        Value::Float(float) => Some(float),
        _ => None,
    }
}
