//! One fault is one finding.

use foldhash::HashMap;

use super::Rule;
use crate::base::diag::{Diagnostic, Files, Span};

/// Where a rule finds fault with a value, these other rules find the same fault at the same place.
fn implied_by(rule: Rule) -> &'static [Rule] {
    match rule {
        Rule::InvalidName => &[Rule::LeftoverPlaceholder, Rule::DanglingReference],
        Rule::TypeChange | Rule::ValueDamaged => &[Rule::InvalidImage],
        _ => &[],
    }
}

pub fn without_repeats(mut findings: Vec<Diagnostic>, files: &Files) -> Vec<Diagnostic> {
    let mut implied = HashMap::default();
    for finding in &findings {
        for rule in finding.rule().map_or(&[][..], implied_by) {
            implied.insert((*rule, finding.span, finding.object.clone()), finding.severity);
        }
    }
    findings.retain(|finding| {
        let graver = finding.rule().and_then(|rule| implied.get(&(rule, finding.span, finding.object.clone())));
        graver.is_none_or(|severity| *severity < finding.severity)
    });
    merge_inherited(findings, files)
}

/// Some mistakes are met by many units or objects: a variable of a template, an absent object, an old API. The first
/// finding stays, and lists the places of the others.
fn merge_inherited(findings: Vec<Diagnostic>, files: &Files) -> Vec<Diagnostic> {
    const MOST_RELATED: usize = 5;
    let (mut kept, mut places) = (Vec::<Diagnostic>::new(), HashMap::default());
    for finding in findings {
        let cluster = finding.unit.as_ref().map(|unit| unit.cluster.clone());
        let key = match finding.rule() {
            Some(Rule::UnusedVariable | Rule::UnusedAllow) => {
                Some((None, files.locate(finding.span), finding.message.clone()))
            }
            Some(id) if id == Rule::DeprecatedApi || id == Rule::DanglingReference && finding.related.is_empty() => {
                Some((cluster, None, finding.message.clone()))
            }
            _ => None,
        };
        match key.map(|key| *places.entry(key).or_insert(kept.len())).and_then(|at| kept.get_mut(at)) {
            Some(first) if first.severity >= finding.severity => {
                let is_new = |span: Span| files.locate(span) != files.locate(finding.span);
                if first.related.len() < MOST_RELATED
                    && is_new(first.span)
                    && first.related.iter().all(|(span, _)| is_new(*span))
                {
                    first.related.push((finding.span, "also here".into()));
                }
            }
            _ => kept.push(finding),
        }
    }
    kept
}
