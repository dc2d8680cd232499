//! `unitize render`

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::check::report_on;
use super::console::{Console, Failed, json_text, yaml_stream};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status, leave_to_exit, output_dir};
use crate::commands::output_dir::{Mode, Plaintext};
use crate::data::kube::{Id, Manifest};
use crate::data::yaml::json;
use crate::engines::flux::unknown;
use crate::render::{self, Order};
use crate::session::{Destination, Output, RenderOptions, Trees, Verdict, Warnings};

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
    /// Let --output-dir write secrets that are not in the repository as plain text already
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

impl Flags {
    fn options(&self, console: &Console) -> RenderOptions {
        RenderOptions {
            destination: if self.output_dir.is_some() { Destination::Folder } else { Destination::Stream },
            validation: self.checks.validation(),
            warnings: if console.is_quiet() { Warnings::Unwanted } else { Warnings::Wanted },
            trees: if self.output == Format::Json || self.output_dir.is_some() { Trees::Kept } else { Trees::Dropped },
            unknown: if self.mask_unknown { unknown::Policy::Mask } else { unknown::Policy::Refuse },
        }
    }
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let session = flags.checks.session(&flags.input, flags.units.selection(), console)?;
    let Output { project, rendering, verdict, .. } = report_on(session.render(flags.options(console)), console)?;
    match verdict {
        Verdict::Fine => {}
        Verdict::UnitsFailed if flags.keep_going => {}
        Verdict::Refused => return Ok(Status::Findings),
        Verdict::UnitsFailed | Verdict::Failed => return Err(Failed),
    }
    input_flags::hint_at_children(&rendering, console);
    if !rendering.tally().is_whole() {
        console.say(&format!("rendered {}", rendering.tally()));
    }
    if let Some(folder) = &flags.output_dir {
        let plaintext = if flags.write_plaintext { Plaintext::Allowed } else { Plaintext::Refused };
        let mode = if flags.check { Mode::Check } else { Mode::Write(plaintext) };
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
