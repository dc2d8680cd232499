//! `patch-no-match`

use std::cell::LazyCell;
use std::sync::OnceLock;

use foldhash::HashSet;

use crate::base::diag::{Diagnostic, Files, Location, Span, Spanned};
use crate::commands::check::{Policy, Rule};
use crate::controllers::Applier;
use crate::data::kube::Manifest;
use crate::engines::kustomize::Event;
use crate::engines::kustomize::resources::Selector;
use crate::files::environment::Environment;
use crate::render::Rendered;

/// Each search for the object that was meant reads the whole unit, so only this many targets get a search.
const MOST_SEARCHES: usize = 20;

/// The targets that selected something in any unit.
pub struct Matched<'a> {
    units: &'a [&'a Rendered],
    files: &'a Files,
    /// The targets are stored by location. A file may be read more than once, so spans cannot be compared.
    locations: OnceLock<HashSet<Location>>,
}

impl<'a> Matched<'a> {
    pub fn new(units: &'a [&'a Rendered], files: &'a Files) -> Self {
        Self { units, files, locations: OnceLock::new() }
    }

    pub fn contains(&self, target: Span) -> bool {
        let locations = self.locations.get_or_init(|| {
            let events = self.units.iter().flat_map(|unit| &unit.events);
            let matched = events.filter(|event| matches!(event, Event::PatchMatched(_)));
            matched.filter_map(|event| self.files.locate(event.span())).collect()
        });
        self.files.locate(target).is_some_and(|location| locations.contains(&location))
    }
}

/// A patch that a component or a parent gives to many units is at fault only if it matches in none of them.
/// `matches_elsewhere` tells whether it matches in another unit.
pub fn check(
    unit: &Rendered,
    environment: &Environment,
    policy: &Policy,
    matches_elsewhere: &dyn Fn(Span) -> bool,
) -> Vec<Diagnostic> {
    let files = &environment.files;
    let inherited = LazyCell::new(|| -> HashSet<_> {
        let spec = if unit.unit.description().applier == Applier::Kubectl { None } else { unit.unit.flux_spec() };
        let patches = spec.into_iter().flat_map(|spec| &spec.patches);
        let targets = patches.filter_map(|patch| Some(patch.target.as_ref()?.span));
        // A parent that renders again parses its patch again, so the spans may differ.
        targets
            .filter(|target| files.path(*target) != files.path(unit.unit.span))
            .map(|span| files.locate(span))
            .collect()
    });
    let (mut findings, mut searches) = (Vec::new(), 0..MOST_SEARCHES);
    for event in &unit.events {
        match event {
            Event::PatchMatchedNothing { target, is_in_component }
                if (*is_in_component || inherited.contains(&files.locate(target.span)))
                    && matches_elsewhere(target.span) => {}
            Event::PatchMatchedNothing { target, .. } if awaits_bootstrap(target.span, unit, files) => {}
            Event::PatchMatchedNothing { target, .. } => {
                let finding = Rule::PatchNoMatch.warning(
                    target.span,
                    format!("the target {} selects nothing", unit.secrets.screen(&target.to_string())),
                );
                let finding = finding.with_help("correct the target, or remove the patch");
                let finding = if searches.next().is_some() { with_candidates(finding, target, unit) } else { finding };
                findings.extend(policy.judge(finding, &unit.unit, None));
            }
            _ => {}
        }
    }
    findings
}

/// Flux's guide has users write their patches beside empty files, which `flux bootstrap` then fills.
fn awaits_bootstrap(target: Span, unit: &Rendered, files: &Files) -> bool {
    files.excerpt(target).is_some_and(|file| file.text.contains("gotk-components.yaml"))
        && !unit.manifests.iter().any(|manifest| manifest.id.name == "kustomize-controller")
}

fn with_candidates(mut finding: Diagnostic, target: &Spanned<Selector>, unit: &Rendered) -> Diagnostic {
    const LISTED: usize = 3;
    let Ok(matcher) = target.compile() else { return finding };
    // Saying that the target fits an object with a secret name would give that name away.
    let is_open = |manifest: &&Manifest| unit.view(manifest).id() == manifest.id;
    let is_literal =
        |manifest: &&Manifest| target.name.contains('$') && manifest.written_id().name == target.name.value;
    if let Some(found) = unit.manifests.iter().find(is_literal) {
        let help = "a target's name is a regular expression; write `\\$\\{` and `\\}`, or select by kind or label";
        return finding.with_help(help).with_related(found.span(), "the object");
    }
    if let Some(found) = unit.manifests.iter().filter(|manifest| matcher.matches_id(&manifest.id)).find(is_open) {
        let written = found.written_id();
        let help = if !matcher.matches_id(&written) {
            finding.message += ": it names a substituted name, and patches run before substitution";
            format!("select by kind or label; at that point the object is still `{written}`")
        } else if matcher.tests_metadata() {
            format!("`{written}` fits, but not by the labels or annotations that it has when the patch runs")
        } else {
            format!("`{written}` is added, or gets its prefix, suffix or namespace, only after this patch runs")
        };
        return finding.with_help(help).with_related(found.span(), "the object");
    }
    let distance = |wanted: &str, actual: &str| match wanted.len().max(actual.len()) {
        _ if wanted.is_empty() => 0,
        0..=253 => strsim::osa_distance(wanted, actual),
        longest => longest,
    };
    let mut nearest: Vec<_> = unit.manifests.iter().map(Manifest::written_id).collect();
    nearest.sort_by_cached_key(|id| (distance(&target.kind, &id.kind).min(3), distance(&target.name, &id.name)));
    let listed: Vec<_> = nearest
        .iter()
        .take(LISTED)
        .map(|id| format!("`{}` ({})", unit.secrets.screen(&id.to_string()), id.api_version))
        .collect();
    finding.with_optional_help((!listed.is_empty()).then(|| format!("the nearest objects are {}", listed.join(", "))))
}
