//! The findings that rendering itself makes: `render-error`, `not-rendered`, `partly-known`, `encrypted` and `symlink`.

use super::{Policies, Rule};
use crate::base::diag::Diagnostic;
use crate::render::Rendering;

/// No policy can silence a render error, since the run has failed whatever is printed.
pub fn render_errors(errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.into_iter().map(|error| Rule::RenderError.claim(error)).collect()
}

/// The findings that the selected units raised while they rendered. Errors of rendering are not among them.
pub fn from_rendering(rendering: &Rendering, policies: &Policies) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for outcome in &rendering.units {
        let gap = outcome.gap().map(|gap| Rule::NotRendered.claim(gap.clone()));
        let rendered = if outcome.is_selected() { outcome.rendered() } else { None };
        let all = gap.into_iter().chain(rendered.into_iter().flat_map(|rendered| rendered.findings.clone()));
        findings.extend(all.filter_map(|finding| policies.of(&outcome.unit).judge(finding, &outcome.unit, None)));
    }
    findings
}
