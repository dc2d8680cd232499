//! `render-error` and `not-rendered`: what the other rules could not look at.

use super::{Policy, Rule};
use crate::diag::Diagnostic;
use crate::render::Rendering;

/// No policy can silence these, since the run has failed whatever is printed.
pub fn render_errors(errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
    errors.into_iter().map(|error| Rule::RenderError.claim(error)).collect()
}

pub fn not_rendered(rendering: &Rendering, policy: &Policy) -> Vec<Diagnostic> {
    let gaps = rendering.units.iter().filter_map(|outcome| Some((outcome.gap()?, &outcome.unit)));
    gaps.filter_map(|(gap, unit)| policy.judge(Rule::NotRendered.claim(gap.clone()), unit, None)).collect()
}
