//! `unitize build`

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::console::{self, Console, yaml_stream};
use super::input_flags::CommonFlags;
use super::{Outcome, Status, leave_to_exit};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::data::kube::Manifest;
use crate::engines::kustomize::{HelmOptions, Options};
use crate::render::Printing;
use crate::session;

#[derive(Args)]
#[command(
    args_override_self = true,
    after_help = "\
With --set, --vars, --env or --syntax, the result is also substituted, as Flux would.

Examples:
  unitize build overlays/prod
  unitize build units/kube-job --set JOB_NAME=backup
  unitize build --enable-helm -o manifests.yaml"
)]
pub struct Flags {
    /// A folder with a kustomization, or a git URL
    #[arg(value_name = "DIR", default_value = ".")]
    target: String,
    /// Write to this file, or one file for each object if it is a folder
    #[arg(short, long, value_name = "PATH")]
    output: Option<PathBuf>,
    /// Whether files may lie outside their kustomization's folder
    #[arg(long, value_name = "RULE", default_value = "LoadRestrictionsRootOnly")]
    load_restrictor: LoadRestrictor,
    /// The order of the objects, unless the kustomization has sortOptions
    #[arg(long, value_name = "ORDER", default_value = "legacy")]
    reorder: Reorder,
    /// Add the label app.kubernetes.io/managed-by
    #[arg(long, go_switch = ())]
    enable_managedby_label: bool,
    #[command(flatten)]
    common: CommonFlags,
    /// Inflate helmCharts by running helm
    #[arg(long, help_heading = "Helm", go_switch = ())]
    enable_helm: bool,
    /// The helm program, or `builtin` to inflate charts without one
    #[arg(long, help_heading = "Helm", value_name = "PATH", default_value = "helm")]
    helm_command: OsString,
    /// For .Capabilities.KubeVersion
    #[arg(long, help_heading = "Helm", value_name = "VERSION")]
    helm_kube_version: Option<String>,
    /// For .Capabilities.APIVersions; repeatable
    #[arg(long, help_heading = "Helm", value_name = "VERSION")]
    helm_api_versions: Vec<String>,
    /// Run helm with --debug
    #[arg(long, help_heading = "Helm", go_switch = ())]
    helm_debug: bool,
    /// In kustomize this enables Helm too. A plugin is refused where a tree names one.
    #[arg(long, hide = true, go_switch = ())]
    enable_alpha_plugins: bool,
    /// These change no output.
    #[arg(long = "enable-exec", alias = "stack-trace", hide = true, go_switch = ())]
    _without_effect: bool,
}

/// A switch that also takes `=true` or `=false`, as Go's do.
pub(super) trait GoSwitch {
    fn go_switch(self, _: ()) -> Self;
}

impl GoSwitch for clap::Arg {
    fn go_switch(self, (): ()) -> Self {
        let optional = self.action(clap::ArgAction::Set).num_args(0..=1).require_equals(true).value_name("BOOL");
        optional
            .default_missing_value("true")
            .default_value("false")
            .hide_default_value(true)
            .hide_possible_values(true)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum LoadRestrictor {
    #[value(name = "LoadRestrictionsRootOnly")]
    RootOnly,
    #[value(name = "LoadRestrictionsNone")]
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Reorder {
    Legacy,
    None,
}

impl Flags {
    fn options(&self) -> Options {
        let helm = HelmOptions {
            kube_version: self.helm_kube_version.clone(),
            api_versions: self.helm_api_versions.clone(),
            is_debug: self.helm_debug,
            ..HelmOptions::for_command(&self.helm_command)
        };
        let is_asked_by_environment =
            std::env::var_os("KUSTOMIZE_ENABLE_MANAGEDBY_LABEL").is_some_and(|value| value == "on");
        Options {
            restricts_loading: self.load_restrictor == LoadRestrictor::RootOnly,
            sorts: self.reorder == Reorder::Legacy,
            adds_managed_by: self.enable_managedby_label || is_asked_by_environment,
            helm: (self.enable_helm || self.enable_alpha_plugins || self.helm_command == "builtin").then_some(helm),
            ..Options::default()
        }
    }
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let settings = flags.common.settings(console).map_err(|error| console.fail_with(error))?;
    let is_for_folder = flags.output.as_deref().is_some_and(console::is_folder);
    let printing = if is_for_folder { Printing::FileForEach } else { Printing::OneStream };
    let built = session::build(&settings, flags.target.clone(), flags.options(), printing);
    let environment = built.environment;
    console.warn(&built.warnings, &environment.files);
    let manifests = built.manifests.map_err(|errors| console.fail(&errors, &environment.files))?;
    let stream = || yaml_stream(manifests.iter().map(|manifest| manifest.text.as_str()));
    let fail = |error: Diagnostic| console.fail(&[error], &environment.files);
    match &flags.output {
        None => console.print_all(stream())?,
        Some(folder) if is_for_folder => write_each(folder, &manifests).map_err(fail)?,
        Some(file) => console::write_file(file, stream()).map_err(fail)?,
    }
    leave_to_exit((manifests, environment));
    Ok(Status::Fine)
}

/// Writes one file for each object, with kustomize's file names. A name includes the namespace only if the objects are
/// in several namespaces.
fn write_each(folder: &Path, manifests: &[Manifest]) -> Result<()> {
    let namespace_of =
        |manifest: &'_ Manifest| (!manifest.id.is_cluster_scoped).then(|| manifest.id.effective_namespace().to_owned());
    let has_several = manifests.iter().filter_map(namespace_of).collect::<BTreeSet<_>>().len() > 1;
    let (mut files, mut taken) = (Vec::new(), BTreeSet::new());
    for manifest @ Manifest { id, .. } in manifests {
        let namespace = namespace_of(manifest).filter(|_| has_several).unwrap_or_default();
        let parts: Vec<_> = [&namespace, id.group(), id.version(), &id.kind, &id.name]
            .into_iter()
            .filter(|part| !part.is_empty())
            .collect();
        let name = parts.join("_").to_lowercase() + ".yaml";
        if name.contains(['/', '\\']) || !taken.insert(name.clone()) {
            bail!(
                manifest.span(),
                "`{id}` cannot have the file `{name}`: the name has a slash, or another object has it too"
            );
        }
        files.push((folder.join(name), manifest.text.as_str()));
    }
    files.into_iter().try_for_each(|(path, text)| console::write_file(&path, [text]))
}
