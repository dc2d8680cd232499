//! A source that kustomize builds, with the flags that `argocd-cm` gives it.

use std::path::Path;

use super::{Gathered, Run};
use crate::base::diag::{Code, Diagnostic, Result, Rule};
use crate::controllers::application::kustomize::{self, BuildOptions, ChartOptions, Flags};
use crate::controllers::application::{self, Repository, Source, Variables};
use crate::engines::helm;
use crate::engines::kustomize::Built;
use crate::render::History;

impl Run<'_> {
    pub(super) fn add_kustomization(
        &self,
        repository: &Repository,
        folder: &Path,
        variables: &Variables,
        gathered: &mut Gathered,
    ) -> Result<()> {
        let source = variables.source;
        let mut flags = Flags::of(source, &self.instance.settings);
        // Argo CD is often installed from outside the repository. A build that needs a flag is then evidence of it.
        let may_have_any_flag = self.unit.is_applied_by_hand()
            || !self.instance.is_known && self.context.project.request.input.clusters.is_some();
        let (mut charts, mut assumed) = (None, Vec::new());
        let Built { objects, events } = loop {
            let error = match self.build(repository, folder, variables, flags, charts.clone()) {
                Ok(built) => break built,
                Err(error) => error,
            };
            match error.code {
                // What a chart is told changes with each CRD, so only a build that has a chart is made to depend on it.
                Code::ChartsNotEnabled if charts.is_none() && (flags.inflates_charts || may_have_any_flag) => {
                    assumed.extend((!flags.inflates_charts).then_some("--enable-helm"));
                    charts = Some(self.chart_options(source)?);
                }
                Code::LoadRestricted if !flags.loads_from_anywhere && may_have_any_flag => {
                    assumed.push("--load-restrictor LoadRestrictionsNone");
                    flags.loads_from_anywhere = true;
                }
                Code::ExternalPlugin if flags.runs_plugins || may_have_any_flag => {
                    let message = "it needs a plugin of kustomize, which is a program that only Argo CD has";
                    return Err(Rule::NotRendered.error(error.span, message));
                }
                _ => return Err(explained(error).with_related(source.path.span, "the Application's path")),
            }
        };
        if !assumed.is_empty() && !self.unit.is_applied_by_hand() {
            let message =
                format!("no argocd-cm is known, so `kustomize.buildOptions` is taken to have {}", assumed.join(" "));
            let help = "name a file with the ConfigMap under `stand_ins` in .unitize.yaml";
            gathered.findings.push(Rule::PartlyKnown.warning(source.path.span, message).with_help(help));
        }
        gathered.objects.extend(objects);
        gathered.events.extend(events);
        Ok(())
    }

    fn build(
        &self,
        repository: &Repository,
        folder: &Path,
        variables: &Variables,
        Flags { loads_from_anywhere, adds_managed_by, .. }: Flags,
        charts: Option<ChartOptions>,
    ) -> Result<Built> {
        let request = &self.context.project.request;
        let options =
            BuildOptions { loads_from_anywhere, adds_managed_by, records: request.history == History::Kept, charts };
        kustomize::build(
            &repository.builder(&options, request.purpose.entropy()),
            folder,
            variables.source,
            variables,
            self.context.account,
        )
    }

    fn chart_options(&self, source: &Source) -> Result<ChartOptions> {
        let (project, cluster) = (self.context.project, &self.unit.target.name);
        let options = source.kustomize.clone().unwrap_or_default().value;
        let mut api_versions: Vec<_> = options.api_versions.iter().map(ToString::to_string).collect();
        if api_versions.is_empty() {
            self.crds.note(None);
            api_versions.extend(
                project
                    .built_in_kinds(cluster)
                    .iter()
                    .flat_map(|served| helm::apis_of(served.api_version, served.kind)),
            );
            api_versions.extend(self.custom_apis().iter().map(ToString::to_string));
        }
        let kube_version = match application::numbers_of_version(&options.kube_version)? {
            Some(written) => written.to_string(),
            None => format!("{}.0", project.kube_version(cluster)),
        };
        Ok(ChartOptions { kube_version, api_versions })
    }
}

/// Says how Argo CD, and not the command line, turns on what a build lacks.
fn explained(error: Diagnostic) -> Diagnostic {
    let flag = match error.code {
        Code::ChartsNotEnabled => "--enable-helm",
        Code::LoadRestricted => "--load-restrictor LoadRestrictionsNone",
        _ => return error,
    };
    error.with_help(format!("Argo CD needs `{flag}` in `kustomize.buildOptions` of argocd-cm; give that ConfigMap too"))
}
