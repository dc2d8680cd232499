//! A Flux Kustomization as a unit.

use std::path::Path;
use std::sync::Arc;

use super::variable_sources::VariableSources;
use super::{Context, RenderResult, Stop};
use crate::base::budget::Account;
use crate::base::diag::{Code, Diagnostic, Result, Rule, bail};
use crate::base::subst::{self, Syntax};
use crate::controllers::units::AwaitedJob;
use crate::data::yaml::Node;
use crate::engines::flux::{self, Kustomization, Output, Pipeline, Secrecy, Setting, Unset, sops, unknown};
use crate::files::vfs::paths;
use crate::render::sources::{Artifact, Sources};
use crate::render::unit::{Ancestry, Spec};
use crate::render::{Project, Rendered, Unit};

pub fn read(project: &Project, object: &Node, ancestry: &Ancestry) -> Result<Spec> {
    let Some(name) = object.at(&["metadata", "name"]) else {
        bail!(object.span, "the Kustomization has no `metadata.name`")
    };
    let Some(spec) = object.get("spec") else { bail!(name.span, "the Kustomization has no `spec`") };
    let syntax = project.request.variables.syntax.unwrap_or_default();
    let mut spec = spec.clone();
    if ancestry.has_unknown_values {
        // The spec's patches are still to be parsed as YAML, so each mask is replaced by its plain stand-in word.
        unknown::rewrite(&mut spec, unknown::with_stand_ins);
    }
    let read = flux::Spec::read(&spec).inspect_err(|error| {
        // While the unit cannot be read, nobody can tell whether a variable goes into a Secret, so the line is treated
        // as secret.
        let variables = spec.at(&["postBuild", "substitute"]);
        if variables.is_some_and(|all| all.span == error.span || all.children().any(|value| value.span == error.span)) {
            project.files().mark_secret_line(error.span);
        }
    });
    let mut kustomization = Kustomization::new(read?, syntax);
    let hidden = foldhash::HashMap::from_iter(ancestry.secrets.variables.iter().cloned());
    for setting in &mut kustomization.settings {
        let is_unknown = unknown::is_in(&setting.given) || sops::is_ciphertext(&setting.given);
        setting.secrecy =
            hidden.get(&setting.name).copied().unwrap_or(if is_unknown { Secrecy::Unknown } else { Secrecy::Plain });
    }
    if ancestry.parent.as_ref().is_some_and(|parent| parent.name == name.text()) {
        fill_own_path(&mut kustomization);
    }
    Ok(Spec::Kustomization(Box::new(kustomization)))
}

/// Substitutes a unit's own variables into its path. A unit that produces itself does so in the cluster, starting at
/// the bootstrap, which is not rendered.
fn fill_own_path(kustomization: &mut Kustomization) {
    let is_named = |setting: &&Setting, name: &str| setting.name == name && setting.secrecy == Secrecy::Plain;
    let settings = &kustomization.settings;
    let look_up =
        |name: &str| settings.iter().rfind(|setting| is_named(setting, name)).map(|found| found.given.as_str());
    let filled = subst::expand(&kustomization.spec.path, Syntax::Flux, &look_up).ok();
    if let Some(filled) = filled.filter(|filled| !filled.uses.iter().any(subst::Use::is_missing)) {
        kustomization.spec.path.value = filled.text.as_ref().into();
    }
}

pub fn render(context: &Context, unit: &Arc<Unit>, kustomization: &Kustomization) -> RenderResult {
    render_awaiting(context, unit, kustomization, None, context.account)
}

/// Renders the unit. For an entry of a units file, `awaited` lists the Jobs that the entry's Jobs must wait for inside
/// the cluster.
pub fn render_awaiting(
    context: &Context,
    unit: &Arc<Unit>,
    kustomization: &Kustomization,
    awaited: Option<&[AwaitedJob]>,
    account: &Account,
) -> RenderResult {
    let (project, spec) = (context.project, &kustomization.spec);
    let source = spec.source.seen_from(&unit.key.namespace);
    if let Some(text) = spec.components.iter().chain([&spec.path]).find(|text| unknown::is_in(text)) {
        let message =
            format!("`{}` is not rendered: its folder depends on a value that only the cluster has", unit.label);
        let warning = Diagnostic::warning(text.span, message).with_help("give the value with --set");
        return RenderResult { result: Err(Stop::Lacks(warning)), folder: None };
    }
    let artifact = match project.sources.resolve(context, unit, &source) {
        Ok(artifact) => artifact,
        Err(stop) => return RenderResult { result: Err(stop), folder: None },
    };
    let artifact = artifact.as_ref();
    let folder = match unit.entry() {
        Some(entry) if std::ptr::eq(artifact, project.sources.plain.as_ref()) => entry.folder.clone(),
        _ => paths::join_clamped(&artifact.root, &spec.path),
    };
    let mut result = build(context, unit, kustomization, artifact, &folder, awaited, account);
    if let Err(errors) = &result
        && let Some(error) = errors.iter().find(|error| error.code == Code::StillEncrypted)
        && spec.decryption.is_some()
        && project.request.sops.masks_variables()
    {
        let message = format!("`{}` is not rendered: its build needs a file that SOPS encrypted", unit.label);
        let warning = Diagnostic::warning(error.span, message).with_help("give the key, and use --sops decrypt");
        return RenderResult { result: Err(Stop::Lacks(warning)), folder: artifact.real_folder(&folder) };
    }
    if let Err(errors) = &mut result
        && project.sources.is_repository(artifact)
        && !matches!(source.kind.as_str(), "" | "GitRepository")
    {
        let hint = format!("this source is taken to be the root; if it is not, use --source {source}=DIR");
        for error in errors.iter_mut().filter(|error| error.span != spec.path.span && error.object.is_none()) {
            error.related.push((spec.source.span, hint.clone()));
        }
    }
    let symlinks = artifact.symlink_warnings(&folder, spec);
    match &mut result {
        Ok(rendered) => rendered.findings.extend(symlinks),
        // Flux's artifact lacks the symlinks, so Flux may not fail, or may fail in another way.
        Err(errors) => errors.iter_mut().take(1).for_each(|error| {
            error.related.extend(symlinks.iter().map(|warning| (warning.span, warning.message.clone())));
        }),
    }
    RenderResult {
        result: result.map_err(|errors| Sources::stop_for(unit, errors)),
        folder: artifact.real_folder(&folder),
    }
}

fn build(
    context: &Context,
    unit: &Arc<Unit>,
    kustomization: &Kustomization,
    artifact: &Artifact,
    folder: &Path,
    awaited: Option<&[AwaitedJob]>,
    account: &Account,
) -> Result<Rendered, Vec<Diagnostic>> {
    let (project, spec) = (context.project, &kustomization.spec);
    let sources = VariableSources::look_up(context, unit, spec);
    // A unit that was made up for a missing bootstrap has no span, and does not tell whether the real unit decrypts.
    let decrypts = spec.decryption.is_some() || unit.span.is_none();
    // An entry of a units file always decrypts, because it is also applied without Flux.
    let keyring = project.sources.keyring.as_ref().filter(|_| decrypts || unit.entry().is_some());
    let pipeline = Pipeline {
        kustomization,
        builder: keyring.map_or(&artifact.builder, |keyring| artifact.builder_with(keyring)),
        folder,
        path_span: spec.path.span.or(unit.span),
        read_sources: &|objects| sources.read(objects),
        overrides: project.overrides(&unit.key.cluster.name),
        unset: project.request.variables.unset,
        sops: project.request.sops,
        unknown: project.request.variables.unknown,
        account,
    };
    let path = paths::relative(&artifact.root, folder);
    let mut rendered = match unit.entry() {
        Some(entry) => {
            let (output, additions) = entry.render(&pipeline, awaited)?;
            let warnings = entry.shortcuts.warning().into_iter().collect();
            Rendered { additions, warnings, ..Rendered::new(unit, path, output) }
        }
        None => {
            let (output, findings) = run(pipeline, project, unit)?;
            Rendered { findings, ..Rendered::new(unit, path, output) }
        }
    };
    rendered.findings.extend(sources.into_findings());
    if !decrypts {
        rendered.findings.extend(sops::undecrypted(&rendered.manifests));
    }
    if let Some(span) = rendered.substituted.angle_use
        && unit.entry().is_none()
    {
        let message = "this `$<...>` is expanded here, but Flux in a cluster would leave it as it is";
        let help = "write `${...}`, or use --syntax flux to see what a cluster gets";
        rendered.warnings.push(Diagnostic::warning(span, message).with_help(help));
    }
    Ok(rendered)
}

/// A variable that is not set is only a finding, and the unit still has its output, in two cases: the cluster's Flux is
/// lenient, or an optional source that no unit makes may be made by hand and set the variable. That output is never for
/// applying, which is when unknown values are refused too.
fn run(pipeline: Pipeline, project: &Project, unit: &Unit) -> Result<(Output, Vec<Diagnostic>), Vec<Diagnostic>> {
    let is_lenient = project.features(&unit.key.cluster.name).unset() == Unset::Empty;
    let spec = &pipeline.kustomization.spec;
    let may_go_on = pipeline.unknown == unknown::Policy::Mask
        && pipeline.unset == Unset::Refused
        && (is_lenient || spec.variable_sources().iter().any(|source| source.is_optional));
    let refusals = match pipeline.run() {
        Err(refusals) if may_go_on => refusals,
        result => return Ok((result?, Vec::new())),
    };
    let lenient = Pipeline { unset: Unset::Empty, ..pipeline };
    let Ok(output) = lenient.run() else { return Err(refusals) };
    let hand_made = spec.absent_sources(&output.substituted.variables).next().map(|source| {
        let (kind, namespace, name) = (source.kind.as_str(), &unit.label.namespace, source.name.as_str());
        format!(
            "if the optional {kind} is made by hand and sets it, declare that with --external {kind}/{namespace}/{name}"
        )
    });
    if !is_lenient && hand_made.is_none() {
        return Err(refusals);
    }
    let finding = |mut refusal: Diagnostic| {
        refusal.message +=
            if is_lenient { ", so this cluster's Flux puts in nothing" } else { " by any source that is here" };
        // In a CRD, a placeholder is mostly an example in a description.
        let is_in_crd = refusal.object.as_ref().is_some_and(|object| object.starts_with("CustomResourceDefinition/"));
        let refusal = refusal.with_optional_help(hand_made.clone()).under_rule(Rule::UnsetVariable);
        if is_in_crd || hand_made.is_some() { refusal.into_warning() } else { refusal }
    };
    Ok((output, refusals.into_iter().map(finding).collect()))
}
