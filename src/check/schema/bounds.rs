//! What a CRD demands of a value beyond its type: a range, a length or a pattern.

use std::sync::OnceLock;

use crate::check::subject::{Subject, quote};
use crate::diag::counted;
use crate::flux::sops;
use crate::kube::Pattern;
use crate::yaml::{Node, Value};

/// The bounds of one schema, each with its value there.
pub struct Bounds<'a> {
    each: Vec<(Bound, &'a Node)>,
    /// `None` for syntax that only Go reads, such as `\p{L}`.
    pattern: OnceLock<Option<Pattern>>,
}

#[derive(Clone, Copy)]
enum Bound {
    Least(Measure),
    Most(Measure),
    Above,
    Below,
    Pattern,
}

#[derive(Clone, Copy)]
enum Measure {
    Number,
    Characters,
    Items,
}

impl<'a> Bounds<'a> {
    pub fn of(schema: &'a Node) -> Option<Self> {
        let is_set = |flag| super::types::is_set(schema, flag);
        let bound = |keyword: &str| match keyword {
            "minimum" if is_set("exclusiveMinimum") => Some(Bound::Above),
            "maximum" if is_set("exclusiveMaximum") => Some(Bound::Below),
            "minimum" => Some(Bound::Least(Measure::Number)),
            "maximum" => Some(Bound::Most(Measure::Number)),
            "minLength" => Some(Bound::Least(Measure::Characters)),
            "maxLength" => Some(Bound::Most(Measure::Characters)),
            "minItems" => Some(Bound::Least(Measure::Items)),
            "maxItems" => Some(Bound::Most(Measure::Items)),
            "pattern" => Some(Bound::Pattern),
            _ => None,
        };
        let each: Vec<_> =
            schema.entries().iter().filter_map(|entry| Some((bound(&entry.key)?, &entry.value))).collect();
        (!each.is_empty()).then(|| Self { each, pattern: OnceLock::new() })
    }

    /// Reports the first bound that `node` breaks.
    pub fn check(&self, subject: &Subject, node: &Node) {
        // The server sees the decrypted value.
        if node.as_str().is_some_and(sops::is_ciphertext) {
            return;
        }
        let broken = self.each.iter().find(|(bound, limit)| self.holds(*bound, limit, node) == Some(false));
        let Some((bound, limit)) = broken else { return };
        let actual = match node.as_list() {
            Some(list) => format!("has {}", list.len()),
            None => format!("is {}", subject.quote(node)),
        };
        let fault = format!("must {}, but {actual}", bound.demand(limit));
        let finding = super::finding_on(subject, node, &fault, "change the value to one that the CRD allows");
        subject.report_on(node, finding.with_related(limit.span, "the CRD demands it here"));
    }

    /// `None` if the bound says nothing about such a value.
    fn holds(&self, bound: Bound, limit: &Node, node: &Node) -> Option<bool> {
        Some(match bound {
            Bound::Least(measure) => measure.of(node)? >= number(limit)?,
            Bound::Most(measure) => measure.of(node)? <= number(limit)?,
            Bound::Above => number(node)? > number(limit)?,
            Bound::Below => number(node)? < number(limit)?,
            Bound::Pattern => {
                let compile = || Pattern::new(&limit.text().into(), limit.span, str::to_owned).ok();
                self.pattern.get_or_init(compile).as_ref()?.matches_anywhere(node.as_str()?)
            }
        })
    }
}

impl Bound {
    fn demand(self, limit: &Node) -> String {
        let (side, measure) = match self {
            Self::Least(measure) => ("at least", measure),
            Self::Most(measure) => ("at most", measure),
            Self::Above => ("above", Measure::Number),
            Self::Below => ("below", Measure::Number),
            Self::Pattern => return format!("match {}", quote(limit.text())),
        };
        let count = number(limit).unwrap_or_default() as usize;
        match measure {
            Measure::Number => format!("be {side} {}", limit.text()),
            Measure::Characters => format!("have {side} {}", counted(count, "character")),
            Measure::Items => format!("have {side} {}", counted(count, "item")),
        }
    }
}

impl Measure {
    fn of(self, node: &Node) -> Option<f64> {
        match self {
            Self::Number => number(node),
            Self::Characters => Some(node.as_str()?.chars().count() as f64),
            Self::Items => Some(node.as_list()?.len() as f64),
        }
    }
}

fn number(node: &Node) -> Option<f64> {
    match node.as_scalar()?.value()? {
        Value::Int(integer) => Some(integer as f64),
        Value::Float(float) => Some(float),
        _ => None,
    }
}
