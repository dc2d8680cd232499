//! `unitize render`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::check::Verdict;
use super::console::{Console, Failed, json_text, yaml_stream};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit, output_dir};
use crate::diag::Diagnostic;
use crate::flux::{sops, unknown};
use crate::kube::{Id, Manifest};
use crate::render::{self, ForeignSources, Order, Purpose, Rendered};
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
    #[command(flatten)]
    units: UnitFlags,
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
    /// Let --output-dir write what --sops decrypt has decrypted
    #[arg(long, requires = "output_dir")]
    write_plaintext: bool,
    /// Print the units that render although others fail; the status is still 2
    #[arg(long, conflicts_with = "output_dir")]
    keep_going: bool,
    /// Print **UNKNOWN** for a value that only the cluster has, instead of failing
    #[arg(long)]
    mask_unknown: bool,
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
    let mut request = flags.input.request(flags.units.selection(), sops::Policy::Refuse, console)?;
    if request.sops == sops::Policy::Decrypt && flags.output_dir.is_some() && !flags.write_plaintext && !flags.check {
        let error = Diagnostic::general("--sops decrypt would write secrets into --output-dir as plain text");
        return Err(
            console.fail_with(error.with_help("use --sops keep, or say that you mean it with --write-plaintext"))
        );
    }
    request.others = flags.checks.others();
    // What is printed gets applied, so nothing is fetched or made up unless that is asked for.
    if !flags.input.fetch {
        request.input.foreign_sources = ForeignSources::LeftOut;
    }
    if let (Purpose::Applied(entropy), Some(_)) = (request.purpose, &flags.output_dir) {
        request.purpose = Purpose::Stored(entropy);
    }
    if flags.mask_unknown {
        request.variables.unknown = unknown::Policy::Mask;
    }
    let load = if flags.output_dir.is_some() { input_flags::load_all } else { input_flags::load };
    let project = load(request, console)?;
    let visit = if flags.output == Format::Json { |_: &mut Rendered| {} } else { Rendered::forget_trees };
    let (rendering, verdict) = flags.checks.render(&project, visit, console)?;
    match verdict {
        Verdict::Refused => return Ok(Status::Findings),
        Verdict::UnitsFailed if !flags.keep_going => return Err(Failed),
        Verdict::Fine | Verdict::UnitsFailed => {}
    }
    input_flags::hint_at_children(&rendering, console);
    if !rendering.tally().is_whole() {
        console.say(&format!("rendered {}", rendering.tally()));
    }
    if let Some(folder) = &flags.output_dir {
        let mode = if flags.check { output_dir::Mode::Check } else { output_dir::Mode::Write };
        return output_dir::run(folder, mode, &project, &rendering, console);
    }
    let arranged = render::arrange(&rendering, flags.order).map_err(|cycle| console.fail(&[cycle], project.files()))?;
    print(arranged.into_iter().map(|(_, manifest)| manifest), flags.output, console)?;
    leave_to_exit((rendering, project));
    if verdict == Verdict::Fine { Ok(Status::Fine) } else { Err(Failed) }
}

fn print<'a>(manifests: impl Iterator<Item = &'a Manifest>, format: Format, console: &Console) -> Result<(), Failed> {
    match format {
        Format::Yaml => console.print_all(yaml_stream(manifests.map(|manifest| manifest.text.as_str()))),
        Format::Json => {
            let items: Vec<_> = manifests.map(|manifest| json::to_json(&manifest.node)).collect();
            console.print(&json_text(&serde_json::json!({"apiVersion": "v1", "kind": "List", "items": items})))
        }
        Format::Name => console.print_lines(manifests.map(|manifest| kubectl_name(&manifest.id))),
    }
}

fn kubectl_name(id: &Id) -> String {
    let separator = if id.group().is_empty() { "" } else { "." };
    format!("{}{separator}{}/{}", id.kind.to_lowercase(), id.group(), id.name)
}
