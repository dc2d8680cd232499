//! Inflates a chart by running the user's `helm`.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{HelmChart, Inflation};
use crate::base::diag::{Diagnostic, Result, Span, bail};
use crate::files::remote;
use crate::files::vfs::{PathError, Tree, describe};

/// What `helm template` prints.
pub fn run(inflation: Inflation, program: &OsStr) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().map_err(|error| io_error(&error, inflation.chart.span))?;
    Helm { inflation, program, scratch: scratch.path() }.template()
}

fn io_error(error: &std::io::Error, span: Span) -> Diagnostic {
    Diagnostic::error(span, format!("cannot use a temporary folder for helm: {}", describe(error)))
}

struct Helm<'a> {
    inflation: Inflation<'a>,
    program: &'a OsStr,
    scratch: &'a Path,
}

impl Helm<'_> {
    fn template(&self) -> Result<Vec<u8>> {
        let Inflation { place, chart, options, .. } = self.inflation;
        let home = self.inflation.chart_home();
        let actual_home = if self.inflation.has_chart_in(&home) { home.clone() } else { self.pull(&home)? };
        let values = self.scratch.join("values.yaml");
        let read = |inside: &Path, span| {
            Tree::unconfined(place.environment().disk.clone()).read_text(&actual_home.join(inside), span, place.files())
        };
        let text = self.inflation.values(&home, if home == actual_home { None } else { Some(&read) })?.text;
        std::fs::write(&values, text.as_bytes()).map_err(|error| io_error(&error, chart.span))?;
        let mut command = self.command("template");
        command.arg(if chart.release_name.is_empty() { "--generate-name" } else { &chart.release_name });
        let folder = actual_home.join(chart.name.as_str());
        command.arg(if home == actual_home { self.on_disk(&folder, chart.span)? } else { folder });
        command.arg("-f").arg(values);
        for file in &chart.more_values_files {
            command.arg("-f").arg(self.on_disk(&place.resolve_file(file)?.path, file.span)?);
        }
        add_values(
            &mut command,
            [("--namespace", chart.namespace.as_str()), ("--name-template", &chart.name_template)],
        );
        add_values(&mut command, self.inflation.kube_version().map(|version| ("--kube-version", version)));
        let api_versions = self.inflation.api_versions();
        add_values(&mut command, api_versions.iter().map(|version| ("--api-versions", version.as_str())));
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

    /// A path at which helm can read a file or folder of the kustomization. The files of a remote base exist only as
    /// git objects, so they are copied to the scratch folder.
    fn on_disk(&self, path: &Path, span: Span) -> Result<PathBuf> {
        let place = self.inflation.place;
        if !place.is_remote() {
            return Ok(path.to_owned());
        }
        let parent = tempfile::tempdir_in(self.scratch).map_err(|error| io_error(&error, span))?.keep();
        let copy = parent.join(path.file_name().unwrap_or_default());
        copy_out(&place.tree, path, &copy, &mut 0)
            .map_err(|error| error.at(span, &place.tree.shown(path), place.files()))?;
        Ok(copy)
    }

    /// Pulls the chart into the scratch folder. kustomize would write it into the source tree instead.
    fn pull(&self, home: &Path) -> Result<PathBuf> {
        let HelmChart { name, version, repository, is_devel, .. } = &self.inflation.chart.value;
        self.inflation.check_repository(home)?;
        if self.inflation.place.environment().remotes.is_offline() {
            bail!(
                repository.span,
                "the chart `{name}` is not in `{}`, and --offline forbids pulling it",
                self.inflation.place.files().display(home)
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
        let config_home = match self.inflation.globals.config_home.as_str() {
            "" => self.scratch.join("config"),
            given => given.into(),
        };
        let mut command = Command::new(self.program);
        command.arg(subcommand).stdin(Stdio::null()).env("HELM_CONFIG_HOME", config_home);
        // helm loads plugins from its data folder, so the rendered files must not be able to choose that folder.
        command.env("HELM_CACHE_HOME", self.scratch.join("cache")).env("HELM_DATA_HOME", self.scratch.join("data"));
        command
    }

    fn run(&self, mut command: Command) -> Result<Vec<u8>> {
        let output = command.output().map_err(|error| {
            let message = format!("cannot run `{}`: {}", self.program.display(), describe(&error));
            Diagnostic::error(self.inflation.chart.span, message)
                .with_help("install helm, or name it with --helm-command")
        })?;
        if !output.status.success() {
            bail!(
                self.inflation.chart.span,
                "helm failed: {}",
                remote::redact(String::from_utf8_lossy(&output.stderr).trim())
            );
        }
        Ok(output.stdout)
    }
}

/// Symlinks are followed, as helm would follow them. `entries` counts what has been copied.
fn copy_out(tree: &Tree, from: &Path, to: &Path, entries: &mut usize) -> Result<(), PathError> {
    const MOST_ENTRIES: usize = 100_000;
    *entries += 1;
    if *entries > MOST_ENTRIES {
        return Err(std::io::Error::other(format!("it has more than {MOST_ENTRIES} files")).into());
    }
    let found = tree.resolve(from)?;
    if !found.is_folder {
        return Ok(std::fs::write(to, tree.read(&found)?)?);
    }
    std::fs::create_dir(to)?;
    for (inner, _) in tree.list(&found.path)? {
        copy_out(tree, &inner, &to.join(inner.file_name().unwrap_or_default()), entries)?;
    }
    Ok(())
}

fn add_values<'a>(command: &mut Command, flags: impl IntoIterator<Item = (&'a str, &'a str)>) {
    command
        .args(flags.into_iter().filter(|(_, value)| !value.is_empty()).map(|(flag, value)| format!("{flag}={value}")));
}
