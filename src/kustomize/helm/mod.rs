//! `helmCharts`, through the `helm` program.

mod values;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::file::Kustomization;
use super::place::Place;
use crate::diag::{Diagnostic, Result, Span, Spanned, Str, bail};
use crate::kube::{self, Object};
use crate::remote;
use crate::source::{SourceText, describe, paths};
use crate::yaml::decode::{Raw, Text, record};

#[derive(Clone, Debug, Default)]
pub struct HelmOptions {
    pub command: OsString,
    pub kube_version: Option<String>,
    pub api_versions: Vec<String>,
    pub is_debug: bool,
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
        let error = Diagnostic::error(chart.span, "Helm charts are not enabled");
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
    let scratch = tempfile::tempdir().map_err(|error| io_error(&error, chart.span))?;
    let helm = Helm { place, options, globals, chart, scratch: scratch.path() };
    let output = helm.template()?;
    let source = SourceText::decode(place.files(), Path::new(&format!("<helm template {}>", chart.name)), output)?;
    let mut objects = kube::read_objects(&source.text, source.start)
        .map_err(|error| error.with_related(chart.span, "from this chart"))?;
    objects.iter_mut().for_each(|object| object.lineage.is_from_helm = true);
    Ok(objects)
}

fn io_error(error: &std::io::Error, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("cannot use a temporary folder for helm: {}", describe(error)))
}

struct Helm<'a> {
    place: &'a Place<'a>,
    options: &'a HelmOptions,
    globals: &'a HelmGlobals,
    chart: &'a Spanned<HelmChart>,
    scratch: &'a Path,
}

impl Helm<'_> {
    fn template(&self) -> Result<Vec<u8>> {
        let (chart, options) = (self.chart, self.options);
        let home = self.chart_home();
        let is_local = self.place.resolve(&home.join(chart.name.as_str())).is_ok_and(|found| found.is_folder);
        let actual_home = if is_local { home.clone() } else { self.pull(&home)? };
        let mut command = self.command("template");
        command.arg(if chart.release_name.is_empty() { "--generate-name" } else { &chart.release_name });
        command.arg(actual_home.join(chart.name.as_str()));
        command.arg("-f").arg(self.write_values(&home, &actual_home)?);
        for file in &chart.more_values_files {
            command.arg("-f").arg(&self.place.resolve_file(file)?.path);
        }
        let kube_version =
            Some(chart.kube_version.as_str()).filter(|version| !version.is_empty()).or(options.kube_version.as_deref());
        add_values(
            &mut command,
            [("--namespace", chart.namespace.as_str()), ("--name-template", &chart.name_template)],
        );
        add_values(&mut command, kube_version.map(|version| ("--kube-version", version)));
        let from_flags = options.api_versions.iter().map(String::as_str).filter(|_| chart.api_versions.is_empty());
        add_values(
            &mut command,
            chart.api_versions.iter().map(Str::as_str).chain(from_flags).map(|version| ("--api-versions", version)),
        );
        let switches = [
            ("--include-crds", chart.includes_crds),
            ("--skip-tests", chart.skips_tests),
            ("--no-hooks", chart.skips_hooks),
            ("--debug", chart.is_debug || options.is_debug),
            ("--devel", chart.is_devel),
        ];
        command.args(switches.into_iter().filter(|(_, is_on)| *is_on).map(|(switch, _)| switch));
        self.run(command)
    }

    fn chart_home(&self) -> PathBuf {
        let HelmChart { name, version, repository, .. } = &self.chart.value;
        let home = paths::join(
            &self.place.folder,
            if self.globals.chart_home.is_empty() { "charts" } else { &self.globals.chart_home },
        );
        if version.is_empty() || repository.is_empty() { home } else { home.join(format!("{name}-{version}")) }
    }

    /// Pulls into the scratch folder, where kustomize would write into the source tree.
    fn pull(&self, home: &Path) -> Result<PathBuf> {
        let HelmChart { name, version, repository, is_devel, .. } = &self.chart.value;
        if repository.is_empty() {
            bail!(
                name.span,
                "there is no chart `{name}` in `{}`, and no `repo` to pull it from",
                self.place.files().display(home)
            );
        }
        if self.place.environment().remotes.is_offline() {
            bail!(
                repository.span,
                "the chart `{name}` is not in `{}`, and --offline forbids pulling it",
                self.place.files().display(home)
            );
        }
        let pulled = self.scratch.join("charts");
        let mut command = self.command("pull");
        command.args(["--untar", "--untardir"]).arg(&pulled).args(is_devel.then_some("--devel"));
        if repository.starts_with("oci://") {
            command.arg(format!("{}/{name}", repository.trim_end_matches('/')));
        } else {
            command.args(["--repo", repository, name]);
        }
        add_values(&mut command, [("--version", version.as_str())]);
        self.run(command).map(|_| pulled)
    }

    fn command(&self, subcommand: &str) -> Command {
        let config_home = match self.globals.config_home.as_str() {
            "" => self.scratch.join("config"),
            given => given.into(),
        };
        let mut command = Command::new(&self.options.command);
        command.arg(subcommand).stdin(Stdio::null()).env("HELM_CONFIG_HOME", config_home);
        // Plugins live in the data folder, so a tree must not choose it.
        command.env("HELM_CACHE_HOME", self.scratch.join("cache")).env("HELM_DATA_HOME", self.scratch.join("data"));
        command
    }

    fn run(&self, mut command: Command) -> Result<Vec<u8>> {
        let output = command.output().map_err(|error| {
            let message = format!("cannot run `{}`: {}", self.options.command.display(), describe(&error));
            Diagnostic::error(self.chart.span, message).with_help("install helm, or name it with --helm-command")
        })?;
        if !output.status.success() {
            bail!(self.chart.span, "helm failed: {}", remote::redact(String::from_utf8_lossy(&output.stderr).trim()));
        }
        Ok(output.stdout)
    }
}

fn add_values<'a>(command: &mut Command, flags: impl IntoIterator<Item = (&'a str, &'a str)>) {
    command
        .args(flags.into_iter().filter(|(_, value)| !value.is_empty()).map(|(flag, value)| format!("{flag}={value}")));
}
