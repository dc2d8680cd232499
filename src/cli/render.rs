//! `unitize render`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::console::{Console, json_text, yaml_stream};
use super::input_flags::{self, InputFlags};
use super::{Outcome, Status, leave_to_exit, output_dir};
use crate::kube::{Id, Manifest};
use crate::render::{self, Order, Request};
use crate::yaml::json;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize render --validate | kubectl apply -f -
  unitize render backup --set JOB_TARGET_NAMESPACE=staging
  unitize render -f clusters/prod --recursive -o name
  unitize render --output-dir rendered --check
  helm template ./chart | unitize render -f -")]
pub struct Flags {
    /// NAME or NAMESPACE/NAME
    #[arg(value_name = "UNIT")]
    units: Vec<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "yaml")]
    output: Format,
    /// The order of the objects
    #[arg(long, default_value = "apply")]
    order: Order,
    /// Write one file for each object here, and remove those that an earlier run wrote and this one does not
    #[arg(long, value_name = "DIR", conflicts_with_all = ["output", "order"])]
    output_dir: Option<PathBuf>,
    /// Write nothing: list the stale files of --output-dir, and exit with 1 if there are any
    #[arg(long, requires = "output_dir", conflicts_with_all = ["output", "order"])]
    check: bool,
    #[command(flatten)]
    checks: super::check::RenderFlags,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Format {
    Yaml,
    /// One v1 List
    Json,
    /// As `kubectl -o name` prints
    Name,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let request = Request { keeps_unselected: flags.checks.validate, ..flags.input.request(console, None)? };
    let project = input_flags::load(request, console)?;
    let needs_trees = flags.output == Format::Json;
    let Some(rendering) = flags.checks.render(&project, &flags.units, needs_trees, console)? else {
        return Ok(Status::Findings);
    };
    if let Some(folder) = &flags.output_dir {
        let target = output_dir::Target { folder, only_checks: flags.check, is_partial: !flags.units.is_empty() };
        return output_dir::run(&target, &rendering, project.files(), console);
    }
    let arranged = render::arrange(&rendering, flags.order).map_err(|cycle| console.fail(&[cycle], project.files()))?;
    print(arranged.into_iter().map(|(_, manifest)| manifest), flags.output, console)?;
    leave_to_exit((rendering, project));
    Ok(Status::Fine)
}

fn print<'a>(
    manifests: impl Iterator<Item = &'a Manifest>,
    format: Format,
    console: &Console,
) -> Result<(), super::Failed> {
    match format {
        Format::Yaml => console.print_all(yaml_stream(manifests.map(|manifest| manifest.text.as_str()))),
        Format::Json => {
            let items: Vec<_> = manifests.map(|manifest| json::to_json(&manifest.node)).collect();
            console.print(&json_text(&serde_json::json!({"apiVersion": "v1", "kind": "List", "items": items})))
        }
        Format::Name => console.print(&manifests.map(|manifest| kubectl_name(&manifest.id) + "\n").collect::<String>()),
    }
}

fn kubectl_name(id: &Id) -> String {
    let separator = if id.group().is_empty() { "" } else { "." };
    format!("{}{separator}{}/{}", id.kind.to_lowercase(), id.group(), id.name)
}
