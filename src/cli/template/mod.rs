//! `unitize template`

mod chart;
mod others;
mod output;
mod values;

use std::path::Path;

use clap::Args;

use super::build::GoSwitch;
use super::console::Console;
use super::{Outcome, Status, leave_to_exit};
use crate::diag::{Diagnostic, Files, Result, Span, bail};
use crate::environment::Environment;
use crate::helm::{self, Capabilities, Operation, Request, SchemaValidation};
use crate::source::{SourceText, describe};
use crate::template::{Entropy, Release};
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
    /// The release's name [default: release-name], and a chart's folder, archive or URL
    #[arg(value_name = "[NAME] CHART", required = true)]
    arguments: Vec<String>,
    /// .Release.Namespace
    #[arg(short, long, default_value = "default")]
    namespace: String,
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
    let environment = flags.chart.environment(console);
    let output = flags.render(&environment).map_err(|errors| console.fail(&errors, &environment.files))?;
    console.print(&output)?;
    leave_to_exit((environment, output));
    Ok(Status::Fine)
}

impl Flags {
    /// What goes to stdout.
    fn render(&self, environment: &Environment) -> Result<String, Vec<Diagnostic>> {
        self.others.refuse_unsupported()?;
        let entropy = Entropy::real();
        let (name, chart) = self.name_and_chart(&environment.files, entropy)?;
        let chart = self.chart.load(chart, environment)?;
        let skips_schema = self.values.skip_schema_validation;
        let namespace = if self.namespace.is_empty() { "default" } else { &self.namespace };
        let request = Request {
            release: Release { name, namespace: namespace.into(), revision: 1 },
            operation: if self.is_upgrade { Operation::Upgrade } else { Operation::Install },
            values: &self.values.read(environment)?,
            capabilities: &Capabilities::without_cluster(self.kube_version.as_deref(), self.api_versions.clone())?,
            schema_validation: if skips_schema { SchemaValidation::Skipped } else { SchemaValidation::Enforced },
            entropy,
        };
        let documents = chart.render(&request, environment)?;
        leave_to_exit(chart);
        Ok(self.output.deliver(documents, &request.release.name)?)
    }

    fn name_and_chart(&self, files: &Files, entropy: Entropy) -> Result<(String, &str)> {
        match (self.arguments.as_slice(), &self.name_template) {
            ([chart], None) => Ok(("release-name".into(), chart)),
            ([chart], Some(template)) => {
                let source = SourceText::new(files, Path::new("<--name-template>"), template.clone());
                Ok((helm::release_name_from(&source, entropy)?, chart))
            }
            ([name, chart], None) => Ok((name.clone(), chart)),
            ([_, _], Some(_)) => bail!(Span::NONE, "give a name or --name-template, not both"),
            _ => bail!(Span::NONE, "give one chart, and at most one name before it"),
        }
    }
}

fn cannot_read(span: Span, path: &Path, error: &std::io::Error) -> Diagnostic {
    Diagnostic::error(span, format!("cannot read `{}`: {}", path.display(), describe(error)))
}
