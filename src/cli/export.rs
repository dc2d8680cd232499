//! `unitize export`

use clap::Args;
use foldhash::HashSet;

use super::console::{Console, yaml_stream};
use super::input_flags::{self, InputFlags, UnitFlags};
use super::{Outcome, Status};
use crate::base::diag::{Diagnostic, Result, bail};
use crate::base::subst::Syntax;
use crate::controllers::units::{Dependents, Export, shielded};
use crate::engines::flux::SourceRef;
use crate::render::Rendered;
use crate::session::Inspected;

#[derive(Args)]
#[command(after_help = "\
A Flux spec cannot add an object, so each -env ConfigMap is printed too, with its Namespace.

Examples:
  unitize export --source-ref GitRepository/platform > clusters/prod/units.yaml")]
pub struct Flags {
    #[command(flatten)]
    units: UnitFlags,
    /// The sourceRef of every Kustomization [default: the unit's own, else GitRepository/flux-system]
    #[arg(long, value_name = "KIND/NAME", value_parser = parse_source_ref)]
    source_ref: Option<SourceRef>,
    #[command(flatten)]
    input: InputFlags,
}

fn parse_source_ref(text: &str) -> Result<SourceRef, &'static str> {
    let parts = text.split_once('/').filter(|(kind, name)| !kind.is_empty() && !name.is_empty() && !name.contains('/'));
    let (kind, name) = parts.ok_or("expected KIND/NAME, such as GitRepository/platform")?;
    Ok(SourceRef { kind: kind.into(), name: name.into(), ..SourceRef::default() })
}

pub fn run(flags: &Flags, console: &Console) -> Outcome {
    let session = flags.input.session(flags.units.selection(), console)?;
    let Inspected { project, rendering } = input_flags::require_success(session.render_to_export(), console)?;
    let (mut plain, mut kustomizations, mut errors) = (Vec::new(), Vec::new(), Vec::new());
    let awaited: HashSet<_> =
        rendering.units.iter().flat_map(|unit| unit.unit.dependencies()).map(|(key, _)| key).collect();
    for rendered in rendering.selected() {
        let dependents = if awaited.contains(&rendered.unit.key) { Dependents::Some } else { Dependents::None };
        match (kustomization(rendered, dependents, flags.source_ref.as_ref()), plain_objects(rendered)) {
            (Ok(text), Ok(objects)) => {
                kustomizations.push(text);
                plain.extend(objects);
            }
            (Err(error), _) | (_, Err(error)) => errors.push(error.in_unit(&rendered.unit.label)),
        }
    }
    if !errors.is_empty() {
        return Err(console.fail(&errors, project.files()));
    }
    let mut seen = HashSet::default();
    let plain = plain.iter().map(String::as_str).filter(|text| seen.insert(*text));
    console.print_all(yaml_stream(plain.chain(kustomizations.iter().map(String::as_str))))?;
    Ok(Status::Fine)
}

fn kustomization(rendered: &Rendered, dependents: Dependents, source: Option<&SourceRef>) -> Result<String> {
    let unit = &rendered.unit;
    let Some(entry) = unit.entry() else {
        bail!(unit.span, "this is a Flux Kustomization already; `export` takes a units file")
    };
    if rendered.substituted.angle_use.is_some() || rendered.substituted.syntax == Syntax::Angle {
        let error = Diagnostic::error(
            rendered.substituted.angle_use.unwrap_or(unit.span),
            "the unit relies on `$<...>`, which Flux does not expand",
        );
        return Err(error.with_help(
            "write `${...}` under `syntax: both` or `flux`, or commit the output of `unitize render` instead",
        ));
    }
    let export = Export {
        unit: entry,
        path: &rendered.flux_path(),
        patches: &rendered.additions.patches,
        variables: &rendered.substituted.variables,
        manifests: &rendered.manifests,
        dependents,
        source,
    };
    export.to_yaml()
}

/// The `-env` ConfigMap, preceded by its Namespace if the unit has that Namespace.
fn plain_objects(rendered: &Rendered) -> Result<Vec<String>> {
    let Some(env) = &rendered.additions.env_config_map else { return Ok(Vec::new()) };
    let namespace =
        rendered.manifests.iter().find(|manifest| manifest.id.is("", "Namespace") && manifest.id.name == env.namespace);
    let config_map = rendered.manifests.iter().find(|manifest| manifest.id == *env);
    namespace.map(|namespace| Ok(namespace.text.clone())).into_iter().chain(config_map.map(shielded)).collect()
}
