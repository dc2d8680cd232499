//! `unitize template`

mod chart;
mod others;
mod output;
mod values;

use clap::Args;

use super::build::GoSwitch;
use super::console::Console;
use super::{Outcome, Status, leave_to_exit};
use crate::base::diag::{Result, Span, bail};
use crate::engines::helm::{Operation, SchemaValidation};
use crate::files::vfs;
use crate::session::template::{ReleaseName, TemplateSettings, Templated};
use chart::ChartFlags;
use others::OtherHelmFlags;
use output::OutputFlags;
use values::ValuesFlags;

#[derive(Args)]
#[command(
    args_override_self = true,
    override_usage = "unitize template [OPTIONS] [NAME] <CHART>",
    after_help = "\
Examples:
  unitize template web ./chart -n shop -f prod.yaml
  unitize template chart-1.2.0.tgz --set image.tag=v2 -s templates/deployment.yaml
  unitize template oci://registry.example/charts/web --version 1.x
  unitize template ./chart | unitize render -f -"
)]
pub struct Flags {
    /// The release's name [default: release-name], and a chart's folder, archive, URL or REPO/CHART
    #[arg(value_name = "[NAME] CHART", required = true)]
    arguments: Vec<String>,
    /// .Release.Namespace [default: HELM_NAMESPACE, or that of the kubeconfig's context, or default]
    #[arg(short, long)]
    namespace: Option<String>,
    /// A template that gives the release's name
    #[arg(long, value_name = "TEMPLATE")]
    name_template: Option<String>,
    /// Set .Release.IsUpgrade, and not .Release.IsInstall
    #[arg(long, go_switch = ())]
    is_upgrade: bool,
    /// For .Capabilities.KubeVersion
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// More for .Capabilities.APIVersions; repeatable
    #[arg(short, long, value_name = "VERSION", value_delimiter = ',')]
    api_versions: Vec<String>,
    #[command(flatten)]
    chart: ChartFlags,
    #[command(flatten)]
    values: ValuesFlags,
    #[command(flatten)]
    output: OutputFlags,
    #[command(flatten)]
    others: OtherHelmFlags,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let settings = flags.settings(console).map_err(|error| console.fail_with(error))?;
    let environment = settings.new_environment();
    let Templated { release_name, documents, chart } =
        settings.render(&environment).map_err(|errors| console.fail(&errors, &environment.files))?;
    let output =
        flags.output.deliver(documents, &release_name).map_err(|error| console.fail(&[error], &environment.files))?;
    console.warn(&environment.take_warnings(), &environment.files);
    console.print(&output)?;
    leave_to_exit((environment, chart, output));
    Ok(Status::Fine)
}

impl Flags {
    fn settings(&self, console: &Console) -> Result<TemplateSettings> {
        self.others.refuse_unsupported()?;
        let (name, chart) = match (self.arguments.as_slice(), &self.name_template) {
            ([chart], None) => (ReleaseName::Default, chart),
            ([chart], Some(template)) => (ReleaseName::Template(template.clone()), chart),
            ([name, chart], None) => (ReleaseName::Given(name.clone()), chart),
            ([_, _], Some(_)) => bail!(Span::NONE, "give a name or --name-template, not both"),
            _ => bail!(Span::NONE, "give one chart, and at most one name before it"),
        };
        let skips_schema = self.values.skip_schema_validation;
        Ok(TemplateSettings {
            current_folder: vfs::current_folder()?,
            chart: self.chart.settings(chart),
            name,
            namespace: self.namespace.clone(),
            values: self.values.settings(),
            operation: if self.is_upgrade { Operation::Upgrade } else { Operation::Install },
            schema_validation: if skips_schema { SchemaValidation::Skipped } else { SchemaValidation::Enforced },
            crd_files: self.output.crd_files(),
            kube_version: self.kube_version.clone(),
            api_versions: self.api_versions.clone(),
            mirrors: self.chart.mirror.clone(),
            repositories_file: self.chart.repository_config.clone(),
            network: self.chart.network(),
            progress: console.progress(),
        })
    }
}
