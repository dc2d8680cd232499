//! A HelmRelease as a unit.

use std::sync::Arc;

use super::values_sources::ValuesSources;
use super::{Context, Stop};
use crate::diag::{Diagnostic, Result, Span, Spanned, bail, listed};
use crate::flux::unknown::{self, Unknown};
use crate::flux::{Output, Substituted};
use crate::helm::{Operation, SchemaValidation};
use crate::helm_release::{self, Finishing, Installation, PARTLY_KNOWN, Printed, Release};
use crate::render::crds::Crds;
use crate::render::sources::Sources;
use crate::render::unit::{Ancestry, Spec};
use crate::render::{Purpose, Rendered, Unit};
use crate::template::Entropy;
use crate::yaml::Node;

pub fn read(object: &Node, ancestry: &Ancestry) -> Result<Spec> {
    let Some(name) = object.at(&["metadata", "name"]) else {
        bail!(object.span, "the HelmRelease has no `metadata.name`")
    };
    let Some(mut spec) = object.get("spec").cloned() else { bail!(name.span, "the HelmRelease has no `spec`") };
    if ancestry.has_unknown_values {
        // Its values and patches are yet to be parsed.
        unknown::rewrite(&mut spec, unknown::with_stand_ins);
    }
    Ok(Spec::HelmRelease(Box::new(helm_release::Spec::read(&spec)?)))
}

pub fn render(context: &Context, unit: &Arc<Unit>, spec: &helm_release::Spec) -> Result<Rendered, Stop> {
    let (project, request) = (context.project, &context.project.request);
    let chart = project.sources.chart(context, unit, spec)?;
    let (values, sources) = ValuesSources::read(context, unit, spec)?;
    refuse_unknown(context, &sources)?;
    let (name, namespace) = (spec.release_name(&unit.key.name), spec.release_namespace(&unit.key.namespace));
    let entropy = match request.purpose {
        Purpose::Inspected => Entropy::FIXED,
        Purpose::Applied(real) | Purpose::Stored(real) => real.for_part(&[&unit.target.name, &unit.target.kube_config]),
    };
    let skips_schema = spec.install.disables_schema_validation || !sources.left_out.is_empty();
    let crds = Crds { store: &context.store, cluster: &unit.target, release: &unit.key };
    let mut installation = Installation {
        entropy: entropy.for_part(&[&namespace, &name]),
        operation: Operation::Install,
        revision: 1,
        chart,
        name,
        namespace,
        values,
        kube_version: project.kube_version(&unit.target.name),
        built_in: project.built_in_kinds(&unit.target.name),
        custom_apis: crds.apis(),
        schema_validation: if skips_schema { SchemaValidation::Skipped } else { SchemaValidation::Enforced },
    };
    let printed = print(context, unit, &mut installation, &sources);
    crds.note(printed.as_ref().ok().map(|printed| &printed.dependence));
    let mut rendered = finish(context, unit, spec, Release::new(installation, printed?, project.files()), &crds)?;
    for reference in &sources.left_out {
        let message = format!(
            "the chart is rendered without the values of `{}/{}`, which only the cluster has",
            reference.kind, reference.name
        );
        rendered.findings.push(Diagnostic::warning(reference.span, message).under_rule(PARTLY_KNOWN));
    }
    rendered.findings.extend(sources.findings);
    Ok(rendered)
}

fn refuse_unknown(context: &Context, sources: &ValuesSources) -> Result<()> {
    let request = &context.project.request;
    for (reference, unknown) in &sources.unknown {
        let (is_masked, fact, help) = match unknown {
            Unknown::Encrypted => {
                (request.sops.masks_variables(), "are encrypted with SOPS", "use --sops decrypt or --sops mask")
            }
            Unknown::MadeInCluster => (
                request.variables.unknown == unknown::Policy::Mask,
                "are only in the cluster",
                "give a stand-in with another -f, or render without them with --mask-unknown",
            ),
        };
        if !is_masked {
            let message = format!("the values in `{}/{}` {fact}", reference.kind, reference.name);
            return Err(Diagnostic::error(reference.span, message).with_help(help));
        }
    }
    Ok(())
}

/// Runs the templates. What they say of a value that only the cluster has is no verdict on the release.
fn print(
    context: &Context,
    unit: &Unit,
    installation: &mut Installation,
    sources: &ValuesSources,
) -> Result<Arc<Printed>, Stop> {
    let project = context.project;
    let run = |installation: &Installation| {
        project.request.renders.print(installation, &project.environment, project.request.log)
    };
    let mut errors = match run(installation) {
        Ok(printed) => return Ok(printed),
        Err(errors) => errors,
    };
    let unknown = installation.values.unknown_places();
    let is_about_unknown = |error: &Diagnostic| {
        let mut places = std::iter::once(error.span).chain(error.related.iter().map(|(span, _)| *span));
        places.any(|span| unknown.contains(&span))
    };
    if errors.iter().all(is_about_unknown) && installation.schema_validation == SchemaValidation::Enforced {
        installation.schema_validation = SchemaValidation::Skipped;
        return print(context, unit, installation, sources);
    }
    errors = errors.into_iter().map(|error| installation.without_secrets(error)).collect();
    if errors.iter().all(is_about_unknown) || !sources.left_out.is_empty() {
        let message = format!("`{}` is not rendered: its chart needs values that only the cluster has", unit.label);
        let warning =
            Diagnostic::warning(unit.span, message).with_help("give a stand-in for them, or use --sops decrypt");
        return Err(Stop::Lacks(
            errors.iter().fold(warning, |warning, error| warning.with_related(error.span, &error.message)),
        ));
    }
    errors.retain(|error| !is_about_unknown(error));
    Err(Sources::stop_for(
        unit,
        errors.into_iter().map(|error| error.with_related(unit.span, "in this release")).collect(),
    ))
}

fn finish(
    context: &Context,
    unit: &Arc<Unit>,
    spec: &helm_release::Spec,
    release: Release,
    crds: &Crds,
) -> Result<Rendered> {
    let (project, environment) = (context.project, &context.project.environment);
    let finishing = Finishing {
        spec,
        name: Spanned::new(unit.key.name.clone(), unit.span),
        namespace: &unit.key.namespace,
        builder: &project.sources.plain.builder,
        custom_scope: &|id| crds.scope_of(id),
        budget: context.budget,
    };
    let (mut manifests, events) = finishing.run(&release).map_err(|error| release.place_error(error, environment))?;
    if project.request.purpose != Purpose::Inspected {
        release.mask_unknown(&mut manifests, environment)?;
    }
    let output = Output { manifests, substituted: Substituted::default(), events };
    let mut rendered = Rendered::new(unit, release.chart.origin.clone(), output);
    rendered.secrets.add_derived(release.derived_secrets(environment));
    if !matches!(project.request.purpose, Purpose::Applied(_)) {
        rendered.secrets.generated = release.generated(environment);
    }
    rendered.findings.extend(lookup_warning(&release, spec.chart_span()));
    rendered.release = Some(release);
    Ok(rendered)
}

fn lookup_warning(release: &Release, span: Span) -> Option<Diagnostic> {
    (!release.lookups.is_empty()).then(|| {
        let message = format!("the chart calls `lookup` for {}, and finds nothing here", listed(&release.lookups));
        Diagnostic::warning(span, message)
            .under_rule(PARTLY_KNOWN)
            .with_help("in a cluster that has those objects, its output may differ")
    })
}
