//! A source that is a chart. Argo CD runs `helm template` on it, so it is always a first installation.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::{Gathered, Run};
use crate::base::diag::{Diagnostic, Result, Rule, Str};
use crate::controllers::application::helm::{ChartHome, GivenValues, ValueReader};
use crate::controllers::application::{self, HelmOptions, Repository, Source, Variables};
use crate::controllers::helm_release::{Answers, Client, Installation, Layer, Layers, LoadedChart, Release};
use crate::data::yaml::decode::Text;
use crate::engines::helm::{Operation, ReleaseMarks, Role, SchemaValidation};
use crate::engines::secrecy;

impl Run<'_> {
    pub(super) fn add_published_chart(&self, source: &Source, gathered: &mut Gathered) -> Result<(), Vec<Diagnostic>> {
        let chart = self.urls.published_chart(&source.url, &source.chart, &source.revision)?;
        gathered.origins.push(chart.info.origin.clone());
        let version = || chart.info.version.to_string();
        self.add_chart(&chart, ChartHome::Packaged(&chart.chart.root), &self.variables(source, &version), gathered)
    }

    pub(super) fn add_chart_in(
        &self,
        repository: &Arc<Repository>,
        folder: &Path,
        variables: &Variables,
        gathered: &mut Gathered,
    ) -> Result<(), Vec<Diagnostic>> {
        let chart = self.urls.chart_in(repository, folder, variables.source.path.span)?;
        self.add_chart(&chart, ChartHome::Folder(repository, folder), variables, gathered)
    }

    fn add_chart(
        &self,
        chart: &Arc<LoadedChart>,
        home: ChartHome,
        variables: &Variables,
        gathered: &mut Gathered,
    ) -> Result<(), Vec<Diagnostic>> {
        let (project, source, no_options) = (self.context.project, variables.source, HelmOptions::default());
        let (environment, options) = (&project.environment, source.helm.as_deref().unwrap_or(&no_options));
        let open = |other: &Source| {
            source.check_same_revision(other)?;
            self.urls.repository(&other.url, &other.revision)
        };
        let values = ValueReader { spec: self.spec, options, home, variables, open: &open, environment }.read()?;
        let installation = self.installation(chart, options, values)?;
        let printed =
            project.request.renders.print(&installation, environment, self.context.account, project.request.log);
        if options.api_versions.is_empty() {
            self.crds.note(printed.as_ref().ok().map(|printed| &printed.dependence));
        }
        let printed = printed.map_err(|errors| self.failure_of(&installation, errors))?;
        let release = Release::new(installation, printed, project.files());
        for (document, start) in release.documents() {
            if document.role == Role::Crd && options.skips_crds || document.role == Role::Test && options.skips_tests {
                continue;
            }
            let objects = application::objects_in(&document.text, start);
            let objects = objects.map_err(|error| release.place_error(error, environment))?;
            gathered.objects.extend(objects.into_iter().map(|node| self.object(node, "template")));
        }
        gathered.releases.push(release);
        Ok(())
    }

    fn installation(
        &self,
        chart: &Arc<LoadedChart>,
        options: &HelmOptions,
        values: GivenValues,
    ) -> Result<Installation> {
        let (project, unit, secrets) = (self.context.project, self.unit, &self.unit.ancestry.secrets.texts);
        let or = |given: &Text, default: &Str| if given.is_empty() { default.clone() } else { given.value.clone() };
        let name = or(&options.release_name, &unit.key.name);
        let namespace = or(&options.namespace, &or(&self.spec.destination.namespace, &"default".into()));
        let files =
            values.files.into_iter().map(|file| Layer::of_file(format!("valueFiles {}", file.name), file.document));
        let values = Layers {
            preserved: Vec::new(),
            referenced: files.collect(),
            inline: Layer::inline(values.inline.as_ref(), secrets.clone()),
            flags: values.flags.into_iter().map(|flag| Layer::of_flag(flag, secrets.clone())).collect(),
        };
        let kube_version = application::numbers_of_version(&options.kube_version)?;
        let client = Client::Template { kube_version, api_versions: options.api_versions.clone() };
        Ok(Installation {
            entropy: project.request.purpose.entropy_in(&unit.target).for_part(&[&namespace, &name]),
            marks: ReleaseMarks {
                name: secrecy::find_marks(&name, secrets),
                namespace: secrecy::find_marks(&namespace, secrets),
            },
            chart: chart.clone(),
            name,
            namespace,
            values,
            client,
            kube_version: project.kube_version(&unit.target.name),
            built_in: project.built_in_kinds(&unit.target.name),
            custom_apis: self.custom_apis(),
            schema_validation: match options.skips_schema_validation {
                true => SchemaValidation::Skipped,
                false => SchemaValidation::Enforced,
            },
            operation: Operation::Install,
            revision: 1,
            answers: Answers::default(),
        })
    }

    /// What the destination's CRDs serve. The cluster that Argo CD runs in has those of Argo CD, whoever installed it.
    pub(super) fn custom_apis(&self) -> BTreeSet<Str> {
        let mut apis = self.crds.apis();
        if self.unit.target == self.unit.key.cluster {
            apis.extend(application::own_apis());
        }
        apis
    }

    fn failure_of(&self, installation: &Installation, errors: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let (redactor, unknown) = (installation.values.redactor(), installation.values.unknown_places());
        let is_about_unknown = |error: &Diagnostic| {
            let mut places = std::iter::once(error.span).chain(error.related.iter().map(|(span, _)| *span));
            places.any(|span| unknown.contains(&span))
        };
        if errors.iter().all(is_about_unknown) {
            let message = "its chart needs values that only the cluster has";
            return vec![Rule::NotRendered.error(self.unit.span, message)];
        }
        let in_application = |mut error: Diagnostic| {
            redactor.diagnostic(&mut error);
            error.with_related(self.unit.span, "in this Application")
        };
        errors.into_iter().map(in_application).collect()
    }
}
