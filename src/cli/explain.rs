//! `unitize explain`

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::console::{Console, Failed, json_text};
use super::input_flags::{self, InputFlags};
use super::{Outcome, Status};
use crate::base::diag::{Location, Result};
use crate::commands::explain::{self, History, Listing, Overview, Source, ThroughChart, ValueRead};
use crate::render::Selection;
use crate::session::Inspected;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize explain backup
  unitize explain backup Job/backup-default
  unitize explain backup Job/backup-default 'spec.template.spec.containers[0].image'")]
pub struct Flags {
    /// NAME, NAMESPACE/NAME or KIND/NAMESPACE/NAME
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
    fn print<T: Serialize>(self, data: &T, lines: fn(&T) -> Vec<String>, console: &Console) -> Result<(), Failed> {
        match self {
            Self::Text => console.print_lines(lines(data).iter().map(|line| line.trim_end())),
            Self::Json => console.print(&json_text(data)),
        }
    }
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let selection = Selection { names: vec![flags.unit.clone()], ..Selection::default() };
    let explained = flags.input.session(selection, console)?.explain(flags.field.as_deref());
    let Inspected { project, rendering } = input_flags::require_success(explained, console)?;
    let (files, format) = (project.files(), flags.output);
    let fail = |error| console.fail(&[error], files);
    let unit = explain::find_unit(&rendering, &flags.unit, flags.object.as_deref()).map_err(fail)?;
    let through_chart = ThroughChart { unit, rendering: &rendering, environment: &project.environment };
    let manifest = flags.object.as_ref().map(|object| explain::find_object(unit, object)).transpose().map_err(fail)?;
    match (manifest, &flags.field) {
        (None, _) => format.print(&explain::overview(unit, files), overview_lines, console)?,
        (Some(manifest), None) => format.print(
            &through_chart.listing(explain::listing(unit, manifest, files).map_err(fail)?),
            listing_lines,
            console,
        )?,
        (Some(manifest), Some(field)) => format.print(
            &through_chart.history(explain::history(unit, manifest, field, files).map_err(fail)?),
            history_lines,
            console,
        )?,
    }
    Ok(Status::Fine)
}

fn at(place: &Option<Location>) -> String {
    place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default()
}

fn value(source: &Source) -> String {
    if source.secret { source.value.clone() } else { serde_json::Value::from(source.value.as_str()).to_string() }
}

fn reading_lines<'a>(indent: &'a str, values: &'a [ValueRead]) -> impl Iterator<Item = String> {
    values.iter().map(move |value| format!("{indent}reading {value}"))
}

fn overview_lines(overview: &Overview) -> Vec<String> {
    let mut lines = vec![format!("unit {}/{}, built from {}", overview.namespace, overview.unit, overview.path)];
    if !overview.substituted {
        lines.push("nothing is substituted: the unit has no variables".into());
    }
    lines.extend(overview.absent_sources.iter().map(|source| format!("no unit produces the optional source {source}")));
    for account in &overview.variables {
        lines.push(String::new());
        match &account.winner {
            Some(source) => lines.extend([
                format!("{} = {}", account.name, value(source)),
                format!("  from {}{}", source.layer, at(&source.place)),
            ]),
            None => lines.push(format!("{} is not set", account.name)),
        }
        lines.extend(account.winner.iter().flat_map(|source| reading_lines("    ", &source.values)));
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
        let inputs: Vec<_> =
            line.variables.iter().cloned().chain(line.values.iter().map(ValueRead::to_string)).collect();
        let inputs = if inputs.is_empty() { String::new() } else { format!(" ({})", inputs.join(", ")) };
        format!("{:width$}  # {place}{inputs}", line.text)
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
        lines.extend(reading_lines("  ", &change.values));
        for explain::Reading { name, source } in &change.variables {
            let Some(source) = source else {
                lines.push(format!("  with {name} not set"));
                continue;
            };
            lines.push(format!("  with {name} = {} from {}{}", value(source), source.layer, at(&source.place)));
            lines.extend(reading_lines("    ", &source.values));
        }
    }
    lines
}
