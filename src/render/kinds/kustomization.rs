//! A Flux Kustomization as a unit.

use std::path::Path;
use std::sync::Arc;

use super::{Context, Stop, Try};
use crate::diag::{Diagnostic, Result, Spanned, bail};
use crate::flux::{self, Kustomization, Pipeline, VariableSource, Variables};
use crate::kube::{Identity, Object};
use crate::render::sources::Artifact;
use crate::render::store::{Content, Stored};
use crate::render::unit::{Ancestry, Spec};
use crate::render::{MissingSource, Project, Rendered, Unit};
use crate::source::paths;
use crate::yaml::Node;

pub fn read(project: &Project, object: &Node, ancestry: &Ancestry) -> Result<Spec> {
    let Some(name) = object.at(&["metadata", "name"]) else {
        bail!(object.span, "the Kustomization has no `metadata.name`")
    };
    let Some(spec) = object.get("spec") else { bail!(name.span, "the Kustomization has no `spec`") };
    let syntax = project.request.variables.syntax.unwrap_or_default();
    let mut kustomization = Kustomization::new(flux::Spec::read(spec)?, syntax);
    let hidden = foldhash::HashMap::from_iter(ancestry.secrets.variables.iter().cloned());
    for setting in &mut kustomization.settings {
        setting.secrecy = hidden.get(&setting.name).copied().unwrap_or_default();
    }
    Ok(Spec::Kustomization(Box::new(kustomization)))
}

pub fn render(context: &Context, unit: &Arc<Unit>, kustomization: &Kustomization) -> Try {
    let (project, spec) = (context.project, &kustomization.spec);
    let source = spec.source.seen_from(&unit.key.namespace);
    let artifact = match project.sources.resolve(context, unit, &source) {
        Ok(artifact) => artifact,
        Err(stop) => return Try { result: Err(stop), folder: None },
    };
    let artifact = artifact.as_ref();
    let folder = match unit.entry() {
        Some(entry) if std::ptr::eq(artifact, project.sources.plain.as_ref()) => entry.folder.clone(),
        _ => paths::join_clamped(&artifact.root, &spec.path),
    };
    let mut result = build(context, unit, kustomization, artifact, &folder);
    if let Err(errors) = &mut result
        && project.sources.is_repository(artifact)
        && !matches!(source.kind.as_str(), "" | "GitRepository")
    {
        let doubt = format!("this source is taken to be the root; if it is not, use --source {source}=DIR");
        for error in errors.iter_mut().filter(|error| error.span != spec.path.span && error.object.is_none()) {
            error.related.push((spec.source.span, doubt.clone()));
        }
    }
    Try { result: result.map_err(Stop::Failed), folder: Some(folder) }
}

fn build(
    context: &Context,
    unit: &Arc<Unit>,
    kustomization: &Kustomization,
    artifact: &Artifact,
    folder: &Path,
) -> Result<Rendered, Vec<Diagnostic>> {
    let (project, spec) = (context.project, &kustomization.spec);
    // Flux looks for these where the Kustomization is, whatever cluster its objects go to.
    let look_up = |wanted: &Spanned<VariableSource>| {
        context.store.get(Identity::new(&unit.key.cluster, "", &wanted.kind, &unit.key.namespace, &wanted.name))
    };
    let sources: Vec<_> = spec.variable_sources().iter().map(|wanted| (wanted, look_up(wanted))).collect();
    let pipeline = Pipeline {
        kustomization,
        builder: &artifact.builder,
        folder,
        path_span: spec.path.span.or(unit.span),
        read_sources: &|objects| read_sources(project, unit, &sources, objects),
        overrides: &project.overrides,
        unset: project.request.variables.unset,
        sops: project.request.sops,
        budget: context.budget,
    };
    let path = paths::relative(&artifact.root, folder);
    if let Some(entry) = unit.entry() {
        let (output, additions) = entry.render(&pipeline)?;
        let warnings = entry.shortcuts.warning().into_iter().collect();
        return Ok(Rendered { additions, warnings, ..Rendered::new(unit, path, output) });
    }
    let mut rendered = Rendered::new(unit, path, pipeline.run()?);
    if let Some(span) = rendered.substituted.angle_use {
        let message = "this `$<...>` is expanded here, but Flux in a cluster would leave it as it is";
        let help = "write `${...}`, or use --syntax flux to see what a cluster gets";
        rendered.warnings.push(Diagnostic::warning(span, message).with_help(help));
    }
    Ok(rendered)
}

fn read_sources(
    project: &Project,
    unit: &Unit,
    sources: &[(&Spanned<VariableSource>, Option<&Stored>)],
    objects: &[Object],
) -> Result<Variables> {
    let mut variables = Variables::default();
    for (wanted, stored) in sources {
        // A unit may make its own source, which the bootstrap of a cluster applies first.
        let is_wanted = |node: &&Node| wanted.names(node) && project.namespace_of(node) == unit.key.namespace;
        if let Some(Stored { node, content: Content::Known { hidden_keys }, .. }) = stored {
            variables.set_from(node, hidden_keys)?;
        } else if wanted.is_optional {
            continue;
        } else if let Some(node) = objects.iter().map(Object::node).find(is_wanted)
            && unit.target == unit.key.cluster
        {
            variables.set_from(node, &[])?;
        } else if project.request.variables.missing_source == MissingSource::Refused {
            return Err(missing_source(project, unit, wanted));
        }
    }
    Ok(variables)
}

fn missing_source(project: &Project, unit: &Unit, wanted: &Spanned<VariableSource>) -> Diagnostic {
    let (VariableSource { kind, name, .. }, namespace) = (&wanted.value, &unit.label.namespace);
    let message = format!("there is no {kind} `{name}` in the namespace `{namespace}` to take variables from");
    let error = Diagnostic::error(wanted.span, message)
        .with_help("add a file that holds it, or a stand-in for it, with another -f, or mark it `optional: true`");
    match project.objects.iter().find(|object| wanted.names(object)) {
        Some(near) => error.with_related(near.span, format!("this one is in `{}`", project.namespace_of(near))),
        None => error,
    }
}
