//! `patch-drops-null`

use crate::base::diag::{Diagnostic, Span};
use crate::commands::check::{Policy, Rule};
use crate::engines::kustomize::Event;
use crate::render::Rendered;

/// A patch that many units share is at fault only if its null removes nothing anywhere. `works_elsewhere` knows that.
pub fn check(unit: &Rendered, policy: &Policy, works_elsewhere: &dyn Fn(Span) -> bool) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for event in &unit.events {
        if let Event::NullDropped(path) = event
            && !works_elsewhere(path.span)
        {
            let message = format!(
                "the null for `{}` never reaches the chart, so the chart's default stays",
                unit.secrets.screen(path)
            );
            let help =
                "kustomize reads it as \"remove this key\"; write it in the HelmRelease itself, or with `op: add`";
            findings.extend(policy.judge(
                Rule::PatchDropsNull.warning(path.span, message).with_help(help),
                &unit.unit,
                None,
            ));
        }
    }
    findings
}
