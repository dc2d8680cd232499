//! Warns of entries in the settings file that match nothing, since a typo there would silently change a run.

use foldhash::HashSet;

use super::config::{FILE_NAME, Settings};
use super::{Charts, Project, Rendering, Role, UnitOutcome};
use crate::base::diag::{Diagnostic, Suggestion, did_you_mean};
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;
use crate::engines::flux::SourceRef;

/// Only a run that has seen every unit can tell that an entry fits nothing.
pub fn find(project: &Project, rendering: &Rendering) -> Vec<Diagnostic> {
    let request = &project.request;
    let takes_all_clusters = request.input.clusters.as_ref().is_some_and(Vec::is_empty);
    // A chart that is not rendered rarely holds anything that the settings would name, so it counts as known.
    let is_known =
        |unit: &UnitOutcome| unit.rendered().is_some() || unit.unit.key.kind.is_chart() || unit.role == Role::Skipped;
    let mut warnings = Vec::new();
    if request.input.config.is_none() || !takes_all_clusters || request.charts != Charts::Rendered {
        return warnings;
    }
    for (cluster, settings) in project.config.all_settings() {
        let is_here = |unit: &&UnitOutcome| cluster.is_none_or(|name| unit.unit.key.cluster.name == name);
        let known = Known(rendering.units.iter().filter(is_here).collect());
        warnings.extend(known.unused_sources(settings));
        if known.0.iter().copied().all(is_known) {
            warnings.extend(known.unused_names(settings));
        }
    }
    let all = Known(rendering.units.iter().collect());
    for (prefix, _) in project.config.mirrors.iter() {
        if all.0.iter().copied().all(is_known) && !project.environment.has_asked_for(prefix) && !all.mentions(prefix) {
            warnings.push(Diagnostic::warning(prefix.span, format!("no URL starts with this prefix in {FILE_NAME}")));
        }
    }
    warnings
}

/// The units that one part of the settings file is about.
struct Known<'a>(Vec<&'a UnitOutcome>);

impl Known<'_> {
    fn mentions(&self, text: &str) -> bool {
        let mut manifests = self.0.iter().filter_map(|unit| unit.rendered()).flat_map(|rendered| &rendered.manifests);
        manifests.any(|manifest| manifest.text.contains(text))
    }

    fn unused_sources(&self, settings: &Settings) -> Vec<Diagnostic> {
        if settings.sources.iter().next().is_none() {
            return Vec::new();
        }
        let mut named = HashSet::default();
        for outcome in &self.0 {
            let manifests = outcome.rendered().into_iter().flat_map(|rendered| &rendered.manifests);
            let of_flux = manifests.filter(|manifest| manifest.id.group().ends_with(".fluxcd.io"));
            for object in of_flux.map(|manifest| &manifest.node).chain(&outcome.unit.object) {
                named.insert(source_name(object.text_at(&["kind"]), object.text_at(&["metadata", "name"])));
                add_references(object, &mut named);
            }
            named.extend(outcome.unit.source().map(|source| source_name(&source.kind, &source.name)));
        }
        let unused = |(key, _): &(Text, Text)| {
            let name = SourceRef::parse(key).map(|source| source_name(&source.kind, &source.name))?;
            let is_used = named.iter().any(|other| other.eq_ignore_ascii_case(&name));
            (!is_used).then(|| fits_nothing(key, "source", named.iter().map(String::as_str)))
        };
        settings.sources.0.iter().filter_map(unused).collect()
    }

    fn unused_names(&self, settings: &Settings) -> Vec<Diagnostic> {
        let unit_names = || self.0.iter().map(|outcome| outcome.unit.label.name.as_str());
        let mut warnings = Vec::new();
        for name in &settings.skip {
            // The selection has already warned of a name that is nearly a unit's name.
            let is_near = did_you_mean(name, unit_names()).is_some();
            if !is_near && !self.0.iter().any(|outcome| outcome.unit.key.is_named(name)) {
                warnings.push(fits_nothing(name, "unit", []));
            }
        }
        for object in &settings.external {
            let name = object.rsplit('/').next().unwrap_or_default();
            let is_in_unrendered_chart = self.0.iter().any(|unit| unit.rendered().is_none());
            if !name.contains('*') && !is_in_unrendered_chart && !self.mentions(name) {
                warnings.push(fits_nothing(object, "object that a unit refers to", []));
            }
        }
        let variables =
            self.0.iter().filter_map(|unit| unit.rendered()).flat_map(|rendered| rendered.substituted.used.iter());
        let used: HashSet<_> = variables.map(|name| name.as_str()).collect();
        for entry in settings.vars.0.iter().flat_map(Node::entries).filter(|entry| !used.contains(entry.key.as_str())) {
            warnings.push(fits_nothing(
                &Text::new(entry.key.clone(), entry.key_span),
                "variable that a unit reads",
                used.iter().copied(),
            ));
        }
        warnings
    }
}

fn source_name(kind: &str, name: &str) -> String {
    format!("{kind}/{name}")
}

/// Flux writes every reference to a source as a map with a `kind` and a `name`.
fn add_references(node: &Node, named: &mut HashSet<String>) {
    if let Some((kind, name)) = node.get("kind").zip(node.get("name")) {
        named.insert(source_name(kind.text(), name.text()));
    }
    node.children().for_each(|child| add_references(child, named));
}

fn fits_nothing<'a>(entry: &Text, what: &str, candidates: impl IntoIterator<Item = &'a str>) -> Diagnostic {
    Diagnostic::warning(entry.span, format!("{FILE_NAME} names `{entry}`, which is no {what}"))
        .with_help("remove it")
        .with_suggestion(Suggestion::closest(entry, candidates))
}
