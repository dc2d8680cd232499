//! A HelmRelease as a unit.

use std::sync::Arc;

use super::values_sources::ValuesSources;
use super::{Context, Stop};
use crate::base::budget::Account;
use crate::base::diag::{Diagnostic, Result, Rule, Span, Spanned, Str, bail, listed};
use crate::controllers::Features;
use crate::controllers::helm_release::{self, Answers, Client, Finishing, Installation, Printed, Release, Scope};
use crate::data::kube::Id;
use crate::data::yaml::Node;
use crate::engines::flux::unknown::{self, Unknown};
use crate::engines::flux::{Output, Substituted, sops};
use crate::engines::helm::{Operation, ReleaseMarks, SchemaValidation};
use crate::engines::kustomize::Event;
use crate::engines::secrecy;
use crate::engines::template::marks::{Marks, Source};
use crate::render::crds::Crds;
use crate::render::sources::Sources;
use crate::render::unit::{Ancestry, Spec};
use crate::render::{Project, Rendered, Unit};

pub fn read(object: &Node, ancestry: &Ancestry, features: Features) -> Result<Spec> {
    let Some(name) = object.at(&["metadata", "name"]) else {
        bail!(object.span, "the HelmRelease has no `metadata.name`")
    };
    let Some(mut spec) = object.get("spec").cloned() else { bail!(name.span, "the HelmRelease has no `spec`") };
    if ancestry.has_unknown_values {
        // The spec's values and patches are still to be parsed as YAML, so each mask is replaced by its plain stand-in
        // word.
        unknown::rewrite(&mut spec, unknown::with_stand_ins);
    }
    Ok(Spec::HelmRelease(Box::new(helm_release::Spec { features, ..helm_release::Spec::read(&spec)? })))
}

pub fn render(context: &Context, unit: &Arc<Unit>, spec: &helm_release::Spec) -> Result<Rendered, Stop> {
    let (project, request) = (context.project, &context.project.request);
    let chart = project.sources.chart(context, unit, spec)?;
    let (mut values, sources) = ValuesSources::read(context, unit, spec)?;
    values.unmark_public_keys(&chart);
    refuse_unknown(context, &sources)?;
    let (name, namespace) = (spec.release_name(&unit.key.name), spec.release_namespace(&unit.key.namespace));
    let entropy = request.purpose.entropy_in(&unit.target);
    let crds = Crds { store: &context.store, cluster: &unit.target, release: &unit.key };
    let mut installation = Installation {
        entropy: entropy.for_part(&[&namespace, &name]),
        operation: Operation::Install,
        revision: 1,
        client: Client::HelmController,
        answers: Answers::default(),
        marks: ReleaseMarks {
            name: marks_of_name(&name, unit, spec),
            namespace: secrecy::find_marks(&namespace, &unit.ancestry.secrets.texts),
        },
        chart,
        name,
        namespace,
        values,
        kube_version: project.kube_version(&unit.target.name),
        built_in: project.built_in_kinds(&unit.target.name),
        custom_apis: crds.apis(),
        schema_validation: SchemaValidation::Enforced,
    };
    let predecessor = request.predecessors.get(&unit.key).filter(|last| last.is_upgraded_to(&installation));
    let action = if predecessor.is_some() { &spec.upgrade } else { &spec.install };
    if action.disables_schema_validation || !sources.left_out.is_empty() {
        installation.schema_validation = SchemaValidation::Skipped;
    }
    let preserved_from = predecessor.filter(|_| action.preserves_values);
    if let Some(last) = preserved_from {
        installation.values.preserved = last.preserved_values(&installation.chart);
    }
    let printed = print(context, unit, &mut installation, &sources);
    crds.note(printed.as_ref().ok().map(|printed| &printed.dependence));
    let release = Release::new(installation, printed?, project.files());
    let mut rendered = finish(project, unit, spec, release, &|id| crds.scope_of(id), context.account)?;
    rendered.find_inline_secrets(project);
    for reference in &sources.left_out {
        let message = format!(
            "the chart is rendered without the values of `{}/{}`, which only the cluster has",
            reference.kind, reference.name
        );
        rendered.findings.push(Diagnostic::warning(reference.span, message).under_rule(Rule::PartlyKnown));
    }
    if preserved_from.is_some() {
        let message = "`upgrade.preserveValues` keeps the values and defaults of all earlier releases, and only the base's are known";
        rendered.findings.push(Diagnostic::warning(unit.span, message).under_rule(Rule::PartlyKnown));
    }
    rendered.findings.extend(sources.findings);
    Ok(rendered)
}

/// The marks on the name of a release. helm-controller truncates a long name and ends it with a hash. If the name held
/// a secret, both the truncated part and the hash may come from that secret.
fn marks_of_name(name: &Str, unit: &Unit, spec: &helm_release::Spec) -> Marks {
    let secrets = &unit.ancestry.secrets.texts;
    let parts = match spec.release_name.as_str() {
        "" => [&spec.target_namespace, &unit.key.name],
        _ => [&spec.release_name.value; 2],
    };
    let is_cut = !name.ends_with(parts[1].as_str());
    let has_secret = parts.iter().any(|part| secrecy::find_marks(part, secrets).has(&Source::Secret));
    secrecy::find_marks(name, if is_cut && has_secret { std::slice::from_ref(name) } else { secrets })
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

/// Runs the templates. An error that they raise about a value that only the cluster has does not show that the release
/// is broken.
fn print(
    context: &Context,
    unit: &Unit,
    installation: &mut Installation,
    sources: &ValuesSources,
) -> Result<Arc<Printed>, Stop> {
    let project = context.project;
    let run = |installation: &Installation| {
        project.request.renders.print(installation, &project.environment, context.account, project.request.log)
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
    let redactor = installation.values.redactor();
    errors.iter_mut().for_each(|error| redactor.diagnostic(error));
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

impl Project {
    /// The unit `first` with the objects of `release`, for which its templates have been run again.
    pub(in crate::render) fn finish_again(
        &self,
        first: &Rendered,
        release: Release,
        custom_scope: &dyn Fn(&Id) -> Option<Scope>,
    ) -> Result<Rendered, Vec<Diagnostic>> {
        let Some(spec) = first.unit.helm_spec() else { return Err(Vec::new()) };
        let mut rendered = finish(self, &first.unit, spec, release, custom_scope, &Account::default())?;
        sops::apply(self.request.sops, &mut rendered.manifests)?;
        let is_about_lookup =
            |finding: &Diagnostic| finding.rule() == Some(Rule::PartlyKnown) && finding.span == spec.chart_span();
        rendered.findings.extend(first.findings.iter().filter(|finding| !is_about_lookup(finding)).cloned());
        Ok(rendered)
    }
}

/// `custom_scope` says what the cluster's CRDs say of a kind.
fn finish(
    project: &Project,
    unit: &Arc<Unit>,
    spec: &helm_release::Spec,
    release: Release,
    custom_scope: &dyn Fn(&Id) -> Option<Scope>,
    account: &Account,
) -> Result<Rendered> {
    let environment = &project.environment;
    let finishing = Finishing {
        spec,
        name: Spanned::new(unit.key.name.clone(), unit.span),
        namespace: &unit.key.namespace,
        builder: &project.sources.plain.builder,
        custom_scope,
        account,
    };
    let (manifests, mut events) = finishing.run(&release).map_err(|error| release.place_error(error, environment))?;
    // Helm writes the name into an annotation of each object.
    let name_marks = marks_of_name(&release.name, unit, spec);
    let secret_names = name_marks.secret_parts(release.name.as_bytes());
    events.extend(secret_names.map(|name| Event::SecretCopied(Spanned::new(name, unit.span))));
    let output = Output { manifests, substituted: Substituted::default(), events };
    let mut rendered = Rendered::new(unit, release.chart.origin.clone(), output);
    rendered.findings.extend(lookup_warning(&release, spec.chart_span()));
    rendered.add_releases(vec![release], project)?;
    Ok(rendered)
}

fn lookup_warning(release: &Release, span: Span) -> Option<Diagnostic> {
    (!release.lookups.is_empty()).then(|| {
        let message = format!("the chart calls `lookup` for {}, and finds nothing here", listed(&release.lookups));
        Diagnostic::warning(span, message)
            .under_rule(Rule::PartlyKnown)
            .with_help("in a cluster that has those objects, its output may differ")
    })
}
