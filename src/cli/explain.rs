//! `unitize explain`

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::console::{Console, json_text};
use super::input_flags::{self, InputFlags};
use super::{Outcome, Status};
use crate::diag::{Diagnostic, Files, Location, Result};
use crate::explain::{self, History, Listing, Overview, Source};
use crate::flux::sops;
use crate::render::{Rendered, Request};
use crate::report::printable;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize explain backup
  unitize explain backup Job/backup-default
  unitize explain backup Job/backup-default 'spec.template.spec.containers[0].image'")]
pub struct Flags {
    /// NAME or NAMESPACE/NAME
    #[arg(value_name = "UNIT")]
    unit: String,
    /// An object of the unit, also as KIND/NAMESPACE/NAME
    #[arg(value_name = "KIND/NAME")]
    object: Option<String>,
    /// A JSON pointer or a dotted path
    #[arg(value_name = "FIELD")]
    field: Option<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Format {
    fn write<T: Serialize>(self, data: &T, lines: fn(&T) -> Vec<String>) -> String {
        match self {
            Self::Text => lines(data).iter().map(|line| printable(line.trim_end()) + "\n").collect(),
            Self::Json => json_text(data),
        }
    }
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    // A variable that is not set is one of the things to explain.
    let request = flags.input.request(console, Some(sops::Policy::Mask))?;
    let project = input_flags::load(Request { is_lenient: true, records: flags.field.is_some(), ..request }, console)?;
    let rendering = input_flags::require_success(project.render(std::slice::from_ref(&flags.unit)), &project, console)?;
    // With --recursive, the units below it are rendered too.
    let is_named = |Rendered { unit, .. }: &&Rendered| {
        unit.name == flags.unit.as_str() || flags.unit.split_once('/') == Some((&unit.namespace, &unit.name))
    };
    let unit = rendering.units.iter().find(is_named);
    let unit = unit.ok_or_else(|| Diagnostic::general(format!("`{}` is not rendered", flags.unit)));
    let text = unit.and_then(|unit| answer(flags, unit, project.files()));
    console.print(&text.map_err(|error| console.fail(&[error], project.files()))?).map(|()| Status::Fine)
}

fn answer(flags: &Flags, unit: &Rendered, files: &Files) -> Result<String> {
    let manifest = flags.object.as_ref().map(|object| explain::find_object(unit, object)).transpose()?;
    Ok(match (manifest, &flags.field) {
        (None, _) => flags.output.write(&explain::overview(unit, files), overview_lines),
        (Some(manifest), None) => flags.output.write(&explain::listing(unit, manifest, files)?, listing_lines),
        (Some(manifest), Some(field)) => {
            flags.output.write(&explain::history(unit, manifest, field, files)?, history_lines)
        }
    })
}

fn at(place: &Option<Location>) -> String {
    place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default()
}

fn value(source: &Source) -> String {
    if source.secret { source.value.clone() } else { serde_json::Value::from(source.value.as_str()).to_string() }
}

fn overview_lines(overview: &Overview) -> Vec<String> {
    let mut lines = vec![format!("unit {}/{}, built from {}", overview.namespace, overview.unit, overview.path)];
    if !overview.substituted {
        lines.push("nothing is substituted: the unit has no variables".into());
    }
    for account in &overview.variables {
        lines.push(String::new());
        match &account.winner {
            Some(source) => lines.extend([
                format!("{} = {}", account.name, value(source)),
                format!("  from {}{}", source.layer, at(&source.place)),
            ]),
            None => lines.push(format!("{} is not set", account.name)),
        }
        let overrides = account.overrides.iter();
        lines.extend(
            overrides.map(|lost| format!("  overrides {} from {}{}", value(lost), lost.layer, at(&lost.place))),
        );
        lines.extend(account.uses.iter().map(|used| {
            let effect = match (&account.winner, used.has_default) {
                (Some(_), _) => "",
                (None, true) => ", which has a default",
                (None, false) => ", which has no default",
            };
            format!("  used{} in {} {}{effect}", at(&used.place), used.object, used.field)
        }));
        lines.extend(account.uses.is_empty().then(|| "  not used".to_owned()));
    }
    lines.extend([String::new(), "objects".into()]);
    lines.extend(overview.objects.iter().map(|object| format!("  {object}")));
    lines
}

fn listing_lines(listing: &Listing) -> Vec<String> {
    const WIDEST: usize = 72;
    let widths = listing.lines.iter().map(|line| line.text.chars().count());
    let width = widths.filter(|width| *width <= WIDEST).max().unwrap_or(0);
    let with_origin = |line: &explain::Line| {
        let place = line.place.as_ref().map(Location::to_string).unwrap_or_default();
        let variables =
            if line.variables.is_empty() { String::new() } else { format!(" ({})", line.variables.join(", ")) };
        format!("{:width$}  # {place}{variables}", line.text)
    };
    listing.lines.iter().map(with_origin).collect()
}

fn history_lines(history: &History) -> Vec<String> {
    let mut lines = vec![format!("{} {}", history.object, history.field)];
    for change in &history.steps {
        lines.extend([String::new(), format!("{}{}", change.step, at(&change.place))]);
        let text = match &change.value {
            None => "(removed)".into(),
            Some(serde_json::Value::String(text)) if text.contains('\n') => text.clone(),
            Some(value) => json_text(value),
        };
        lines.extend(text.lines().map(|line| format!("  {line}")));
        lines.extend(change.variables.iter().map(|reading| match &reading.source {
            Some(source) => {
                format!("  with {} = {} from {}{}", reading.name, value(source), source.layer, at(&source.place))
            }
            None => format!("  with {} not set", reading.name),
        }));
    }
    lines
}
