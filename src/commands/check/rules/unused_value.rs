//! `unused-value`

use crate::base::diag::Diagnostic;
use crate::commands::check::{Policy, Rule};
use crate::controllers::helm_release::Release;
use crate::render::Rendered;

pub fn check(unit: &Rendered, policy: &Policy) -> Vec<Diagnostic> {
    let releases = unit.releases.iter().filter(|_| !policy.allowed.contains(&Rule::UnusedValue));
    let findings = releases.flat_map(Release::unused_values).map(|value| {
        let finding = Rule::UnusedValue.warning(value.span, format!("the chart never reads `{}`", value.path));
        let help = match value.declared_under {
            Some(key) => format!("the chart has such a value under `{key}`"),
            None => "remove it, or check its indentation".into(),
        };
        finding.with_help(help).with_suggestion(value.suggestion)
    });
    findings.filter_map(|finding| policy.judge(finding, &unit.unit, None)).collect()
}
