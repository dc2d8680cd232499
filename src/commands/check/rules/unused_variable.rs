//! `unused-variable`

use foldhash::HashSet;

use crate::base::diag::{Diagnostic, Files, Location, Span, Str, Suggestion};
use crate::commands::check::{Policy, Rule};
use crate::engines::flux::{Layer, PostBuildRun, Setting, Spec};
use crate::render::{Project, Rendered, Rendering, Unit};

/// Checks the variables that are written in the unit itself.
pub fn unused_in_unit(unit: &Rendered, files: &Files, policy: &Policy) -> Vec<Diagnostic> {
    let settings = unit.unit.settings().iter().filter(|setting| setting.layer == Layer::Unit);
    let unused = settings
        .filter(|setting| !unit.substituted.used.contains(&setting.name) && !enables_substitution(unit, setting));
    let own = unused.filter(|setting| !is_from_parent(unit, setting, files));
    own.filter_map(|setting| finding(unit, setting, "the unit never reads it", policy)).collect()
}

/// Whether a parent's patch or template put the variable into this unit, and so perhaps into many units.
fn is_from_parent(unit: &Rendered, setting: &Setting, files: &Files) -> bool {
    let Unit { ancestry, span, .. } = &*unit.unit;
    let is_templated = ancestry.parent.as_ref().is_some_and(|parent| parent.kind.name() != "Kustomization");
    is_templated || ancestry.parent.is_some() && files.path(setting.span) != files.path(*span)
}

/// Flux expands no default and no `$$` unless some variable is set, so a unit's only variable may be there just
/// to turn substitution on.
fn enables_substitution(unit: &Rendered, setting: &Setting) -> bool {
    unit.substituted.variables.iter().nth(1).is_none()
        && !unit.unit.flux_spec().is_some_and(Spec::always_substitutes)
        && unit.manifests.iter().any(|manifest| manifest.unsubstituted.is_some())
        && suggestion(unit, setting).is_none()
}

/// Suggests a similar variable that the unit does read, and that is not set beside this one.
fn suggestion(unit: &Rendered, setting: &Setting) -> Option<Suggestion> {
    const MOST_COMPARED: usize = 200;
    let is_open = |name: &&str| {
        unit.substituted.variables.get(name).is_none_or(|variable| variable.setting.layer != setting.layer)
    };
    Suggestion::closest(
        &setting.name,
        unit.substituted.used.iter().take(MOST_COMPARED).map(Str::as_str).filter(is_open),
    )
}

fn finding(unit: &Rendered, setting: &Setting, fault: &str, policy: &Policy) -> Option<Diagnostic> {
    let by = if setting.layer == Layer::Set { " with --set" } else { "" };
    let message = format!("`{}` is set{by}, but {fault}", setting.name);
    let finding = Rule::UnusedVariable.warning(setting.span, message).with_help("remove it, or read it in an object");
    policy.judge(finding.with_suggestion(suggestion(unit, setting)), &unit.unit, None)
}

/// The settings of a file, a template, a parent or `--set` that some unit reads. A file may be read more than once, so
/// the settings are identified by location and not by span.
pub struct Shared<'a> {
    read: HashSet<(Option<Location>, Str)>,
    files: &'a Files,
}

fn shared_settings<'a>(unit: &'a Rendered, files: &'a Files) -> impl Iterator<Item = &'a Setting> {
    let all =
        unit.substituted.variables.iter().flat_map(|variable| variable.overridden.iter().chain([&variable.setting]));
    all.filter(move |setting| match setting.layer {
        Layer::File | Layer::Template(_) | Layer::Set => true,
        Layer::Unit => is_from_parent(unit, setting, files),
        _ => false,
    })
}

impl<'a> Shared<'a> {
    pub fn new(units: &[&Rendered], files: &'a Files) -> Self {
        let is_read = |unit: &Rendered, setting: &Setting| unit.substituted.used.contains(&setting.name);
        let read =
            units.iter().flat_map(|unit| shared_settings(unit, files).filter(move |setting| is_read(unit, setting)));
        Self { read: read.map(|setting| (files.locate(setting.span), setting.name.clone())).collect(), files }
    }

    pub fn unused(&self, unit: &Rendered, policy: &Policy) -> Vec<Diagnostic> {
        let is_read = |setting: &Setting| self.read.contains(&(self.files.locate(setting.span), setting.name.clone()));
        let is_needed = |setting: &Setting| setting.layer == Layer::Unit && enables_substitution(unit, setting);
        let unused = shared_settings(unit, self.files).filter(|setting| !is_read(setting) && !is_needed(setting));
        unused.filter_map(|setting| finding(unit, setting, "no unit reads it", policy)).collect()
    }
}

/// A warning if the command line gives variables, and no selected unit would take any.
pub fn unreached(project: &Project, rendering: &Rendering) -> Option<Diagnostic> {
    let mut units = rendering.selected().peekable();
    let is_unreached = project.request.variables.gives_any()
        && rendering.tally().is_whole()
        && units.peek().is_some()
        && units.all(|unit| unit.substituted.run == PostBuildRun::Absent);
    is_unreached.then(|| {
        Diagnostic::warning(Span::NONE, "the variables of the command line reach no unit, since none has `postBuild`")
            .with_help("Flux substitutes only in a Kustomization that has it; add `postBuild: {}`")
    })
}
