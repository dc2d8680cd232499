//! What `apply` refuses before it reaches a cluster.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use super::task::setting;
use crate::base::diag::{Diagnostic, Result, Span, Str, did_you_mean};
use crate::data::kube::Manifest;
use crate::data::yaml::Entry;
use crate::engines::flux::unknown;
use crate::render::{Outcome, Project, Reason, Rendering, Unit, UnitOutcome};

fn leave_out(unit: &Unit, span: Span, message: impl Into<String>) -> Diagnostic {
    let help = format!("leave it out with --skip {}", unit.label);
    Diagnostic::error(span, message).with_help(help).in_unit(&unit.label)
}

pub fn check_target(unit: &Unit) -> Result<()> {
    if unit.target.kube_config.is_empty() {
        return Ok(());
    }
    let span = setting(unit, "kubeConfig").map_or(unit.span, |config| config.span);
    Err(leave_out(unit, span, "the unit's objects go to another cluster through `kubeConfig`, which is not followed"))
}

/// An error for each selected unit whose output is not what its cluster should get.
pub fn of_units(rendering: &Rendering) -> Vec<Diagnostic> {
    rendering.units.iter().filter(|unit| unit.is_selected()).filter_map(|unit| check_output(unit).err()).collect()
}

/// An error for each `--set` that no selected unit reads. Otherwise a mistyped `DRY_RUN` would let the Job run for
/// real.
pub fn of_parameters(project: &Project, rendering: &Rendering) -> Vec<Diagnostic> {
    let mut errors = Vec::new();
    for (name, _) in &project.request.variables.set {
        if rendering.selected().any(|unit| unit.substituted.used.contains(name.as_str())) {
            continue;
        }
        let variables = rendering.selected().flat_map(|unit| &unit.substituted.used);
        let entries =
            rendering.selected().filter_map(|unit| unit.unit.entry()).flat_map(|entry| entry.shortcuts.env_values());
        let known = variables.chain(entries.map(|entry| &entry.key)).map(Str::as_str);
        let help = did_you_mean(name, known)
            .unwrap_or_else(|| format!("to hand it to a script, give the unit's `env` an entry `{name}`"));
        let message = format!("--set {name} reaches nothing: no selected unit has that variable or entry of `env`");
        errors.push(Diagnostic::general(message).with_help(help));
    }
    errors
}

fn check_output(UnitOutcome { unit, outcome, .. }: &UnitOutcome) -> Result<()> {
    let rendered = match outcome {
        Outcome::Rendered(rendered) => rendered,
        Outcome::NotRendered(Reason::Lacks(warning)) => {
            return Err(leave_out(unit, unit.span, format!("the unit cannot be applied: {}", warning.message)));
        }
        _ => return Err(leave_out(unit, unit.span, "the unit cannot be applied, since it is not rendered")),
    };
    if let Some(suspend) = setting(unit, "suspend").filter(|suspend| suspend.text() == "true") {
        return Err(leave_out(unit, suspend.span, "the unit is suspended"));
    }
    if let Some(masked) = rendered.manifests.iter().find(|manifest| has_mask(manifest)) {
        let error = leave_out(unit, masked.span(), "the object has a mask in place of a value");
        return Err(error.in_object(rendered.view(masked).id()));
    }
    Ok(())
}

/// An input may be the output of `--sops mask`, which encodes the masks under a Secret's `data`.
fn has_mask(manifest: &Manifest) -> bool {
    let decoded = |entry: &Entry| BASE64_STANDARD.decode(entry.value.text()).unwrap_or_default();
    let is_mask = |entry: &Entry| unknown::is_in(&String::from_utf8_lossy(&decoded(entry)));
    unknown::is_in(&manifest.text) || manifest.id.is_secret() && manifest.data().any(is_mask)
}
