//! `unused-variable`

use foldhash::HashSet;

use super::{Policy, Rule};
use crate::diag::{Diagnostic, Span, Str, did_you_mean};
use crate::flux::{Layer, Setting, Spec};
use crate::render::Rendered;

/// Those set on the unit itself.
pub fn unused_in_unit(unit: &Rendered, policy: &Policy) -> Vec<Diagnostic> {
    let settings = unit.unit.settings().iter().filter(|setting| setting.layer == Layer::Unit);
    let unused = settings.filter(|setting| !unit.substituted.used.contains(&setting.name) && !is_switch(unit, setting));
    unused.filter_map(|setting| finding(unit, setting, "the unit never reads it", policy)).collect()
}

/// Flux expands no default and no `$$` unless some variable is set, so the only one may be there for that.
fn is_switch(unit: &Rendered, setting: &Setting) -> bool {
    unit.substituted.variables.iter().nth(1).is_none()
        && !unit.unit.flux_spec().is_some_and(Spec::always_substitutes)
        && unit.manifests.iter().any(|manifest| manifest.unsubstituted.is_some())
        && suggestion(unit, setting).is_none()
}

/// A name that the unit reads, and that has no value of the user's.
fn suggestion(unit: &Rendered, setting: &Setting) -> Option<String> {
    const MOST_COMPARED: usize = 200;
    let is_open = |name: &&str| {
        unit.substituted.variables.get(name).is_none_or(|variable| variable.setting.layer != setting.layer)
    };
    did_you_mean(&setting.name, unit.substituted.used.iter().take(MOST_COMPARED).map(Str::as_str).filter(is_open))
}

fn finding(unit: &Rendered, setting: &Setting, fault: &str, policy: &Policy) -> Option<Diagnostic> {
    let by = if setting.layer == Layer::Set { " with --set" } else { "" };
    let message = format!("`{}` is set{by}, but {fault}", setting.name);
    let help = suggestion(unit, setting).unwrap_or_else(|| "remove it, or read it in an object".into());
    policy.judge(Rule::UnusedVariable.warning(setting.span, message).with_help(help), &unit.unit, None)
}

/// The settings of a file, a template or `--set` that some unit reads.
pub struct Shared(HashSet<(Span, Str)>);

fn shared_settings(unit: &Rendered) -> impl Iterator<Item = &Setting> {
    let all =
        unit.substituted.variables.iter().flat_map(|variable| variable.overridden.iter().chain([&variable.setting]));
    all.filter(|setting| matches!(setting.layer, Layer::File | Layer::Template(_) | Layer::Set))
}

impl Shared {
    pub fn new(units: &[&Rendered]) -> Self {
        let read = units
            .iter()
            .flat_map(|unit| shared_settings(unit).filter(|setting| unit.substituted.used.contains(&setting.name)));
        Self(read.map(|setting| (setting.span, setting.name.clone())).collect())
    }

    pub fn unused(&self, unit: &Rendered, policy: &Policy) -> Vec<Diagnostic> {
        let unused = shared_settings(unit).filter(|setting| !self.0.contains(&(setting.span, setting.name.clone())));
        unused.filter_map(|setting| finding(unit, setting, "no unit reads it", policy)).collect()
    }
}
