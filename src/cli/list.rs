//! `unitize list`

use std::collections::BTreeSet;

use clap::{Args, ValueEnum};
use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::console::{Console, columns, json_text};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status};
use crate::controllers::{Material, Naming};
use crate::data::kube::images;
use crate::engines::secrecy::Screen;
use crate::render::{Project, Rendered, Rendering, UnitKey, UnitOutcome};
use crate::session::Inspected;

#[derive(Args)]
#[command(after_help = "\
Examples:
  unitize list
  unitize list -f clusters/prod --recursive -o json
  unitize list --images")]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
    /// List the container images of the units' objects, one a line
    #[arg(long)]
    images: bool,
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
    cluster: Option<&'a str>,
    unit_kind: &'a str,
    #[serde(skip)]
    naming: Naming,
    name: &'a str,
    namespace: &'a str,
    /// A folder, or the chart of a release.
    path: Option<String>,
    depends_on: Vec<String>,
    /// The objects whose names come from variables or a hash, as `KIND/NAME`.
    derived_names: Vec<String>,
    objects: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let session = flags.input.session(flags.units.selection(), console)?;
    let listed = session.list().map_err(|failure| console.fail_on(failure))?;
    console.warn(&listed.warnings(), listed.project.files());
    let Inspected { project, rendering } = listed;
    let errors = rendering.errors();
    // A unit that fails does not stop the listing. Any other error means that the list cannot be trusted.
    if !rendering.unmatched.is_empty() || !rendering.run_errors.is_empty() {
        return Err(console.fail(&errors, project.files()));
    }
    let rows: Vec<_> = rendering.selected().map(row).collect();
    match flags.output {
        Format::Json if flags.images => console.print(&json_text(&images(&rendering)))?,
        _ if flags.images => console.print_lines(images(&rendering).iter().map(|image| Screen::text(image)))?,
        Format::Text => console.print_lines(tables(&project, &rendering))?,
        Format::Json => console.print(&json_text(&rows))?,
        Format::Name => console.print_lines(rows.iter().map(|row| row.name))?,
    }
    input_flags::hint_at_children(&rendering, console);
    if errors.is_empty() { Ok(Status::Fine) } else { Err(console.fail(&errors, project.files())) }
}

fn images(rendering: &Rendering) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for rendered in rendering.selected() {
        for manifest in &rendered.manifests {
            found.extend(images::of(manifest).into_iter().map(|image| rendered.view(manifest).show(image).into()));
        }
    }
    found
}

fn row(rendered: &Rendered) -> Row<'_> {
    let unit = &rendered.unit;
    let qualified = |other: &UnitKey| {
        if other.namespace == unit.key.namespace {
            other.name.to_string()
        } else {
            format!("{}/{}", other.namespace, other.name)
        }
    };
    let derived = rendered.manifests.iter().filter(|manifest| {
        manifest.written_id().name != manifest.id.name
            || manifest.is_hashed
            || rendered.additions.env_config_map.as_ref() == Some(&manifest.id)
    });
    Row {
        cluster: unit.label.cluster(),
        unit_kind: unit.label.kind,
        naming: unit.description().naming,
        name: &unit.label.name,
        namespace: &unit.label.namespace,
        path: (unit.description().material != Material::InlineTemplates)
            .then(|| rendered.secrets.screen(&rendered.flux_path()).into()),
        depends_on: unit.dependencies().map(|(key, _)| rendered.secrets.screen(&qualified(&key)).into()).collect(),
        derived_names: derived
            .map(|manifest| rendered.view(manifest).id())
            .map(|id| format!("{}/{}", id.kind, id.name))
            .collect(),
        objects: rendered.manifests.len(),
        parent: unit.ancestry.parent.as_ref().map(|parent| rendered.secrets.screen(&qualified(parent)).into()),
    }
}

fn row_of_any(outcome: &UnitOutcome) -> Row<'_> {
    let label = &outcome.unit.label;
    let without_output = || Row {
        unit_kind: label.kind,
        name: &label.name,
        namespace: &label.namespace,
        path: Some(if outcome.errors().is_empty() { "(not rendered)" } else { "(failed)" }.into()),
        cluster: label.cluster(),
        naming: outcome.unit.description().naming,
        depends_on: Vec::new(),
        derived_names: Vec::new(),
        objects: 0,
        parent: None,
    };
    outcome.rendered().map_or_else(without_output, row)
}

/// A table for each cluster, in which each unit is below the one that produces it.
fn tables(project: &Project, rendering: &Rendering) -> Vec<String> {
    let mut lines = Vec::new();
    for cluster in &project.clusters {
        let is_shown = |outcome: &&UnitOutcome| outcome.is_selected() && outcome.unit.key.cluster.name == *cluster;
        let units: Vec<_> = rendering.units.iter().filter(is_shown).collect();
        if !cluster.is_empty() {
            lines.extend((!lines.is_empty()).then(String::new));
            lines.push(format!("cluster {cluster}"));
        }
        lines.extend(table(
            &as_tree(&units).into_iter().map(|(depth, unit)| (depth, row_of_any(unit))).collect::<Vec<_>>(),
        ));
    }
    lines
}

/// The units in depth-first order, each with its depth.
fn as_tree<'a>(units: &[&'a UnitOutcome]) -> Vec<(usize, &'a UnitOutcome)> {
    let keys: HashSet<_> = units.iter().map(|outcome| &outcome.unit.key).collect();
    let mut children = HashMap::<_, Vec<_>>::default();
    for outcome in units {
        children
            .entry(outcome.unit.ancestry.parent.as_ref().filter(|parent| keys.contains(parent)))
            .or_default()
            .push(*outcome);
    }
    // Units that produce each other have no root, and come last.
    let tops = children.remove(&None).unwrap_or_default().into_iter().chain(units.iter().copied());
    let (mut pending, mut seen, mut ordered): (Vec<_>, _, _) =
        (tops.rev().map(|unit| (0, unit)).collect(), HashSet::default(), Vec::new());
    while let Some((depth, outcome)) = pending.pop() {
        if seen.insert(&outcome.unit.key) {
            ordered.push((depth, outcome));
            pending.extend(
                children.remove(&Some(&outcome.unit.key)).into_iter().flatten().rev().map(|child| (depth + 1, child)),
            );
        }
    }
    ordered
}

/// Each row has its depth. The last two columns take a line for each item.
fn table(rows: &[(usize, Row)]) -> Vec<String> {
    let mut lines = vec![["NAMESPACE", "UNIT", "PATH", "DEPENDS ON", "DERIVED NAMES"].map(String::from)];
    for (depth, row) in rows {
        let kind = if row.naming == Naming::Plain { String::new() } else { format!("{}/", row.unit_kind) };
        let name = format!("{}{kind}{}", "  ".repeat(*depth), row.name);
        for at in 0..row.depends_on.len().max(row.derived_names.len()).max(1) {
            let [namespace, name, path] = [row.namespace, &name, row.path.as_deref().unwrap_or_default()]
                .map(|text| if at == 0 { text } else { "" });
            let [dependency, derived] =
                [&row.depends_on, &row.derived_names].map(|list| list.get(at).map_or("", String::as_str));
            lines.push([namespace, name, path, dependency, derived].map(Screen::text));
        }
    }
    columns(&lines)
}
