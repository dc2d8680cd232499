//! A CRD's CEL rules, as findings.

use crate::base::budget::Account;
use crate::commands::check::Rule;
use crate::commands::check::subject::{Subject, quote, stands_in};
use crate::data::cel::{Validator, Verdict, Violation};
use crate::data::yaml::Node;

/// `definition` is an item of the CRD's `versions`.
pub fn check(subject: &Subject, validator: &Validator, definition: &Node, account: &Account) {
    let violations = validator.check(definition, subject.root, stands_in, account);
    // A message that the rule computes may quote any value.
    let is_open = !violations.is_empty() && subject.view.masked(subject.root) == *subject.root;
    for violation in &violations {
        let Violation { rule, verdict, .. } = violation;
        let node = violation.place_in(subject.root);
        let (span, source) = (subject.place_of(node), rule.get("rule").unwrap_or(rule));
        let what = match subject.view.path(node) {
            path if path.is_empty() => "the object".to_owned(),
            path => format!("`{path}`"),
        };
        let written = quote(&source.text().split_whitespace().collect::<Vec<_>>().join(" "));
        let finding = match verdict {
            Verdict::Broken(computed) => {
                let own = computed.as_deref().filter(|_| is_open).or_else(|| rule.get("message")?.as_str());
                let message = format!("{what} breaks a rule of its CRD: {}", own.map_or(written.as_str(), str::trim));
                Rule::Schema.error(span, message).with_help(format!("change it so that {written} holds"))
            }
            Verdict::Failed(reason) => Rule::Schema
                .error(span, format!("a rule of the CRD fails on {what}: {reason}"))
                .with_help(format!("the server refuses an object on which it cannot evaluate {written}")),
            Verdict::NotChecked(unsupported) => Rule::Schema
                .warning(span, format!("a rule of the CRD is not checked on {what}: {unsupported} is not supported"))
                .with_help(format!("make sure that {written} holds")),
        };
        subject.report_on(node, finding.with_related(source.span, "the rule"));
    }
}
