//! Shows what one file renders to, and what has changed in the units that it goes into.

use std::path::Path;

use foldhash::HashSet;

use super::findings::units_in_clusters;
use super::places::{Places, has_span};
use super::print;
use crate::base::diag::UnitLabel;
use crate::commands::diff::format::{self, Format};
use crate::commands::diff::{Report, Sides};
use crate::commands::report::Color;
use crate::data::kube::Manifest;
use crate::engines::kustomize::FILE_NAMES;
use crate::engines::secrecy::Screen;
use crate::files::environment::Environment;
use crate::render::{Rendering, UnitOutcome};

/// The objects that `path` goes into, as YAML with every secret masked.
pub fn rendered(rendering: &Rendering, environment: &Environment, path: &Path) -> String {
    let mut text = String::new();
    for Share { unit, manifests } in shares(rendering, environment, path) {
        let label = &unit.unit.label;
        let heading = Screen::text(&format!("{} {}", label.kind, units_in_clusters(std::slice::from_ref(label))));
        let Some(rendered) = unit.rendered() else {
            text += &format!("---\n# {heading} does not render; its findings say why\n");
            continue;
        };
        for manifest in manifests {
            text += &format!("---\n# {heading}\n{}", print(rendered.view(manifest).masked(&manifest.node)));
        }
    }
    if text.is_empty() { "# This file goes into no unit that renders.\n".into() } else { text }
}

/// The part of `report` that is about the units that `path` goes into, on either side.
pub fn diff(sides: &Sides, mut report: Report, path: &Path) -> String {
    let shares = [&sides.old, &sides.new].into_iter().flat_map(|side| shares(&side.rendering, &side.environment, path));
    let units: HashSet<&UnitLabel> = shares.map(|share| &share.unit.unit.label).collect();
    report.changes.retain(|change| units.contains(&change.unit.label));
    let mut text = Format::Text.print(&report, Color::Plain);
    if report.finds_no_difference() {
        text.extend(format::remarks(&report).into_iter().map(|remark| remark + "\n"));
        text += "No difference in the units that this file goes into\n";
    }
    text
}

/// A unit that a file goes into, and those of its objects that the file has a part in.
struct Share<'a> {
    unit: &'a UnitOutcome,
    manifests: Vec<&'a Manifest>,
}

fn shares<'a>(rendering: &'a Rendering, environment: &Environment, path: &Path) -> Vec<Share<'a>> {
    let places = Places::new(environment);
    // A kustomization stands for its folder, since listing a file leaves no span in its objects.
    let is_kustomization = FILE_NAMES.iter().any(|name| path.ends_with(name));
    let scope = path.parent().filter(|_| is_kustomization).unwrap_or(path);
    let is_from_here = |node| has_span(node, |span| places.is_in(span, scope));
    let shown_path = environment.files.display(path);
    let mut shares = Vec::new();
    for outcome in &rendering.units {
        let (unit, folder) = (&outcome.unit, rendering.reads.folders.get(&outcome.unit.key));
        let mut releases = outcome.rendered().into_iter().flat_map(|rendered| &rendered.releases);
        let shapes_unit = places.is_in(unit.span, path)
            || unit.object.as_ref().is_some_and(|object| has_span(object, |span| places.is_in(span, path)))
            || folder.is_some_and(|folder| folder == scope)
            || releases.any(|release| Path::new(shown_path.as_str()).starts_with(&release.chart.origin));
        let Some(rendered) = outcome.rendered() else {
            if shapes_unit || folder.is_some_and(|folder| path.starts_with(folder)) {
                shares.push(Share { unit: outcome, manifests: Vec::new() });
            }
            continue;
        };
        let manifests: Vec<_> = rendered.manifests.iter().filter(|it| shapes_unit || is_from_here(&it.node)).collect();
        let sets_variable = || rendered.substituted.used_variables().any(|it| places.is_in(it.setting.span, path));
        if !manifests.is_empty() {
            shares.push(Share { unit: outcome, manifests });
        } else if sets_variable() {
            let substituted = rendered.manifests.iter().filter(|manifest| manifest.unsubstituted.is_some());
            shares.push(Share { unit: outcome, manifests: substituted.collect() });
        }
    }
    shares
}
