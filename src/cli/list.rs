//! `unitize list`

use clap::{Args, ValueEnum};
use serde::Serialize;

use super::console::{Console, json_text};
use super::input_flags::{self, InputFlags};
use super::{Outcome, Status};
use crate::flux::sops;
use crate::kube::Id;
use crate::render::{Rendered, Request};
use crate::report::printable;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize list
  unitize list -f clusters/prod --recursive -o json")]
pub struct Flags {
    /// NAME or NAMESPACE/NAME
    #[arg(value_name = "UNIT")]
    units: Vec<String>,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    #[command(flatten)]
    input: InputFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    /// Only the names of the units
    Name,
}

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    namespace: &'a str,
    path: String,
    depends_on: Vec<String>,
    /// The objects whose names come from variables or a hash, as `KIND/NAME`.
    derived_names: Vec<String>,
    objects: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    // A missing variable is for `render` and `check` to report; the units can be listed all the same.
    let request = Request {
        is_lenient: true,
        allows_missing_sources: true,
        ..flags.input.request(console, Some(sops::Policy::Mask))?
    };
    let project = input_flags::load(request, console)?;
    let rendering = input_flags::require_success(project.render(&flags.units), &project, console)?;
    let rows: Vec<_> = rendering.units.iter().map(row).collect();
    console.print(&match flags.output {
        Format::Text => table(&rows),
        Format::Json => json_text(&rows),
        Format::Name => rows.iter().map(|row| format!("{}\n", row.name)).collect(),
    })?;
    Ok(Status::Fine)
}

fn row(rendered: &Rendered) -> Row<'_> {
    let unit = &rendered.unit;
    let qualified = |namespace: &str, name: &str| {
        if namespace.is_empty() || unit.namespace == namespace {
            name.to_owned()
        } else {
            format!("{namespace}/{name}")
        }
    };
    let derived = rendered.manifests.iter().filter(|manifest| {
        let is_substituted = manifest.unsubstituted.as_ref().is_some_and(|node| Id::of(node).name != manifest.id.name);
        is_substituted || manifest.is_hashed || rendered.env_config_map.as_ref() == Some(&manifest.id)
    });
    Row {
        name: &unit.name,
        namespace: &unit.namespace,
        path: rendered.flux_path(),
        depends_on: unit
            .spec
            .depends_on
            .iter()
            .map(|dependency| qualified(&dependency.namespace, &dependency.name))
            .collect(),
        derived_names: derived
            .map(|manifest| format!("{}/{}", manifest.id.kind, rendered.variables.mask(&manifest.id.name)))
            .collect(),
        objects: rendered.manifests.len(),
        parent: rendered.parent.as_ref().map(|(namespace, name)| qualified(namespace, name)),
    }
}

/// The last two columns take a line for each item.
fn table(rows: &[Row]) -> String {
    let mut lines = vec![["NAMESPACE", "UNIT", "PATH", "DEPENDS ON", "DERIVED NAMES"].map(String::from)];
    for row in rows {
        for at in 0..row.depends_on.len().max(row.derived_names.len()).max(1) {
            let [namespace, name, path] =
                [row.namespace, row.name, &row.path].map(|text| if at == 0 { text } else { "" });
            let [dependency, derived] =
                [&row.depends_on, &row.derived_names].map(|list| list.get(at).map_or("", String::as_str));
            lines.push([namespace, name, path, dependency, derived].map(printable));
        }
    }
    let widths: [usize; 5] =
        std::array::from_fn(|column| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0));
    let padded = |line: &[String; 5]| {
        line.iter()
            .zip(widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width + 2 - cell.chars().count())))
            .collect::<String>()
    };
    lines.iter().map(|line| padded(line).trim_end().to_owned() + "\n").collect()
}
