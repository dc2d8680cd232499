//! `helmCharts`, through the `helm` program or the built-in engine.

mod builtin;
mod program;
mod values;

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::file::Kustomization;
use super::place::Place;
use crate::base::diag::{Code, Diagnostic, Result, Spanned, Str, bail};
use crate::data::yaml::decode::{Raw, Text, record};
use crate::engines::kustomize::resources::{self, Object};
use crate::engines::template::Entropy;
use crate::files::vfs::{SourceText, paths};

#[derive(Clone, Debug, Default)]
pub struct HelmOptions {
    pub program: HelmProgram,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    pub is_debug: bool,
}

#[derive(Clone, Debug)]
pub enum HelmProgram {
    Command(OsString),
    Builtin(Entropy),
}

/// The default suits commands that compare or check, which need the same passwords and times on every run.
impl Default for HelmProgram {
    fn default() -> Self {
        Self::Builtin(Entropy::FIXED)
    }
}

impl HelmOptions {
    /// The options for a value of `--helm-command`. The output gets applied, so the built-in engine uses real
    /// randomness.
    pub fn for_command(command: &OsStr) -> Self {
        let is_builtin = command == "builtin";
        let program =
            if is_builtin { HelmProgram::Builtin(Entropy::real()) } else { HelmProgram::Command(command.into()) };
        Self { program, ..Self::default() }
    }
}

record! {
    pub struct HelmGlobals {
        "chartHome" chart_home: Text,
        "configHome" config_home: Text,
    }

    pub struct HelmChart {
        "name" name: Text,
        "version" version: Text,
        "repo" repository: Text,
        "releaseName" release_name: Text,
        "namespace" namespace: Text,
        "nameTemplate" name_template: Text,
        "valuesFile" values_file: Text,
        "additionalValuesFiles" more_values_files: Vec<Text>,
        "valuesInline" inline_values: Raw,
        "valuesMerge" values_merge: Text,
        "apiVersions" api_versions: Vec<Str>,
        "kubeVersion" kube_version: Text,
        "includeCRDs" includes_crds: bool,
        "skipHooks" skips_hooks: bool,
        "skipTests" skips_tests: bool,
        "debug" is_debug: bool,
        "devel" is_devel: bool,
    }

    pub struct OldHelmChart {
        "chartName" name: Text,
        "chartVersion" version: Text,
        "chartRepoUrl" repository: Text,
        "chartHome" chart_home: Text,
        "helmHome" config_home: Text,
        "releaseName" release_name: Text,
        "values" values_file: Text,
        "valuesLocal" inline_values: Raw,
        "valuesMerge" values_merge: Text,
        // kustomize accepts these and does nothing with them.
        ignore ["chartRepoName", "helmBin", "releaseNamespace", "extraArgs"]
    }
}

/// A kustomization's charts in either spelling, with their namespaces filled in.
pub fn charts_of(kustomization: &Kustomization, namespace: &Str) -> (HelmGlobals, Vec<Spanned<HelmChart>>) {
    let (mut globals, mut charts) = (HelmGlobals::default(), kustomization.helm_charts.clone());
    for old in &kustomization.old_helm_charts {
        let OldHelmChart {
            name,
            version,
            repository,
            chart_home,
            config_home,
            release_name,
            values_file,
            inline_values,
            values_merge,
        } = old.value.clone();
        let chart = HelmChart {
            name,
            version,
            repository,
            release_name,
            values_file,
            inline_values,
            values_merge,
            ..HelmChart::default()
        };
        charts.push(Spanned::new(chart, old.span));
        globals.chart_home = if chart_home.is_empty() { globals.chart_home } else { chart_home };
        globals.config_home = if config_home.is_empty() { globals.config_home } else { config_home };
    }
    for chart in charts.iter_mut().filter(|chart| chart.namespace.is_empty()) {
        chart.value.namespace.value = namespace.clone();
    }
    (kustomization.helm_globals.clone().unwrap_or(globals), charts)
}

pub fn inflate(place: &Place, globals: &HelmGlobals, chart: &Spanned<HelmChart>) -> Result<Vec<Object>> {
    let Some(options) = &place.builder.options.helm else {
        let error = Diagnostic::error(chart.span, "Helm charts are not enabled").with_code(Code::ChartsNotEnabled);
        return Err(
            error.with_help("use `unitize build --enable-helm`; Flux does not inflate charts in a kustomization")
        );
    };
    if chart.name.is_empty() {
        bail!(chart.span, "the chart has no `name`");
    }
    // helm would read these as options, and some of its options run programs.
    if let Some(text) =
        [&chart.name, &chart.release_name, &chart.repository].into_iter().find(|text| text.starts_with('-'))
    {
        bail!(text.span, "this value must not start with `-`");
    }
    let inflation = Inflation { place, options, globals, chart };
    match &options.program {
        HelmProgram::Builtin(entropy) => inflation.render(*entropy),
        HelmProgram::Command(program) => inflation.objects(program::run(inflation, program)?),
    }
}

/// One entry of `helmCharts`, with the settings around it.
#[derive(Clone, Copy)]
struct Inflation<'a> {
    place: &'a Place<'a>,
    options: &'a HelmOptions,
    globals: &'a HelmGlobals,
    chart: &'a Spanned<HelmChart>,
}

impl Inflation<'_> {
    /// `output` is what `helm template` prints.
    fn objects(&self, output: Vec<u8>) -> Result<Vec<Object>> {
        let label = format!("<helm template {}>", self.chart.name);
        let source = SourceText::decode(self.place.files(), Path::new(&label), output)?;
        let mut objects = resources::read_objects(&source.text, source.start)
            .map_err(|error| error.with_related(self.chart.span, "from this chart"))?;
        objects.iter_mut().for_each(|object| object.lineage.is_from_helm = true);
        Ok(objects)
    }

    fn chart_home(&self) -> PathBuf {
        let HelmChart { name, version, repository, .. } = &self.chart.value;
        let home = paths::join(
            &self.place.folder,
            if self.globals.chart_home.is_empty() { "charts" } else { &self.globals.chart_home },
        );
        if version.is_empty() || repository.is_empty() { home } else { home.join(format!("{name}-{version}")) }
    }

    fn has_chart_in(&self, home: &Path) -> bool {
        self.place.resolve(&home.join(self.chart.name.as_str())).is_ok_and(|found| found.is_folder)
    }

    /// Fails if a chart that is not in `home` has no `repo` to be pulled from.
    fn check_repository(&self, home: &Path) -> Result<()> {
        let HelmChart { name, repository, .. } = &self.chart.value;
        if repository.is_empty() {
            let home = self.place.files().display(home);
            bail!(name.span, "there is no chart `{name}` in `{home}`, and no `repo` to pull it from");
        }
        Ok(())
    }

    /// The chart's `kubeVersion`, or else the version from the command line.
    fn kube_version(&self) -> Option<&str> {
        let own = self.chart.kube_version.as_str();
        if own.is_empty() { self.options.kube_version.as_deref() } else { Some(own) }
    }

    fn api_versions(&self) -> Vec<String> {
        let own = &self.chart.api_versions;
        if own.is_empty() { self.options.api_versions.clone() } else { own.iter().map(Str::to_string).collect() }
    }
}
