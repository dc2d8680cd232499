//! The findings of a run as an editor shows them: screened, merged, and at places in the user's own files.

use foldhash::{HashMap, HashSet};

use super::places::{Place, Places};
use crate::base::diag::{Code, Diagnostic, Rule, Severity, Span, Suggestion, UnitLabel, listed};
use crate::commands::report::distinct;
use crate::data::yaml;
use crate::engines::secrecy::Screen;
use crate::files::environment::Environment;
use crate::files::vfs::paths;
use crate::render::Rendering;

/// One fault, however many units have it. It outlives the run that it is from.
#[derive(Clone)]
pub struct Finding {
    /// `None` for a fault of the run as a whole, such as a wrong flag.
    pub place: Option<Place>,
    pub severity: Severity,
    pub rule: Option<Rule>,
    /// Other places that matter, each with its label.
    pub related: Vec<(Place, String)>,
    message: String,
    help: Option<String>,
    units: Vec<UnitLabel>,
    pub(super) suggestion: Option<Suggestion>,
    /// The fault is in a file that cannot be opened, such as one of a fetched chart. `place` is what leads there.
    pub(super) is_moved: bool,
}

/// All findings of one run.
#[derive(Default)]
pub struct Findings(Vec<Finding>);

impl Finding {
    /// The message, the help and the units, a line each.
    pub fn text(&self) -> String {
        let mut lines = vec![self.message.clone()];
        lines.extend(self.help.iter().map(|help| format!("help: {help}")));
        if !self.units.is_empty() {
            lines.push(Screen::text(&units_in_clusters(&self.units)));
        }
        lines.join("\n")
    }

    /// `unit_span` is where the diagnostic's unit is defined.
    fn new(diagnostic: &Diagnostic, unit_span: Span, screen: &Screen, places: &Places) -> Self {
        let shown = screen.diagnostic(diagnostic);
        let mut related: Vec<_> =
            shown.related.iter().filter_map(|(span, label)| Some((places.of(*span)?, label.clone()))).collect();
        let (mut place, mut message) = (places.of(shown.span), shown.message.clone());
        let is_moved = place.is_none();
        if is_moved {
            place = if related.is_empty() { places.of(unit_span) } else { Some(related.remove(0).0) };
            if let Some(location) = Screen::locate(shown.span, places.files) {
                message += &format!(" (at {})", Screen::text(&location.to_string()));
            }
        }
        // What was masked in the help must not come back in a fix.
        let is_shown =
            |suggestion: &Suggestion| shown.help.as_ref().is_some_and(|help| help.contains(&*suggestion.meant));
        Self {
            place,
            severity: shown.severity,
            rule: shown.rule(),
            related,
            message,
            help: shown.help.clone(),
            units: shown.unit.iter().filter(|unit| !unit.name.is_empty()).cloned().collect(),
            suggestion: shown.suggestion.clone().filter(is_shown),
            is_moved,
        }
    }
}

/// As in `unit apps in prod, staging`.
pub(super) fn units_in_clusters(units: &[UnitLabel]) -> String {
    let names = distinct(units.iter().map(|unit| unit.name.as_str()));
    let clusters = distinct(units.iter().filter_map(UnitLabel::cluster));
    let noun = if names.len() == 1 { "unit" } else { "units" };
    if clusters.is_empty() {
        format!("{noun} {}", listed(names))
    } else {
        format!("{noun} {} in {}", listed(names), listed(clusters))
    }
}

impl Findings {
    /// While some file does not parse, a unit that does not render keeps its findings of `last` in the files that have
    /// not changed.
    pub fn new(diagnostics: &[Diagnostic], rendering: &Rendering, environment: &Environment, last: &Self) -> Self {
        let (screen, places) = (Screen::new(&environment.files), Places::new(environment));
        let unit_spans: HashMap<_, _> = rendering.units.iter().map(|it| (&it.unit.label, it.unit.span)).collect();
        let finding = |diagnostic: &Diagnostic| {
            let unit_span = diagnostic.unit.as_ref().and_then(|unit| unit_spans.get(unit)).copied();
            Finding::new(diagnostic, unit_span.unwrap_or_default(), &screen, &places)
        };
        let mut findings: Vec<_> = diagnostics.iter().map(finding).collect();
        if !last.0.is_empty() && has_syntax_error(&findings) {
            findings.extend(last.still_standing(rendering, &places));
        }
        Self(merged(findings))
    }

    /// For a run whose inputs cannot be read. Editors start the server in any project with YAML, so one without units
    /// gets only a warning.
    pub fn of_failure(errors: &[Diagnostic], environment: &Environment, last: &Self) -> Self {
        let finding = |error: &Diagnostic| match error.code {
            Code::NothingToRender => error.clone().into_warning(),
            _ => Rule::RenderError.claim(error.clone()),
        };
        Self::new(&errors.iter().map(finding).collect::<Vec<_>>(), &Rendering::default(), environment, last)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Finding> {
        self.0.iter()
    }

    /// The findings that `rendering` could not have made again.
    fn still_standing(&self, rendering: &Rendering, places: &Places) -> Vec<Finding> {
        let rendered: HashSet<_> = rendering.rendered().map(|rendered| &rendered.unit.label).collect();
        let is_unchecked = |finding: &&Finding| match &finding.units[..] {
            [] => rendered.is_empty(),
            units => units.iter().any(|unit| !rendered.contains(unit)),
        };
        let mut verdicts = HashMap::default();
        let is_unchanged = |finding: &&Finding| {
            finding.place.as_ref().is_some_and(|place| {
                *verdicts.entry(place.path.clone()).or_insert_with(|| {
                    let now = places.tree.read_text(&place.path, Span::NONE, places.files);
                    now.is_ok_and(|now| now.text == place.text)
                })
            })
        };
        self.iter().filter(is_unchecked).filter(is_unchanged).cloned().collect()
    }
}

fn has_syntax_error(findings: &[Finding]) -> bool {
    let mut seen = HashSet::default();
    let errors = findings.iter().filter(|finding| finding.rule == Some(Rule::RenderError));
    errors
        .filter_map(|finding| finding.place.as_ref())
        .filter(|place| paths::is_yaml(&place.path) && seen.insert(&place.path))
        .any(|place| yaml::parse_all(&place.text, Span::NONE).is_err())
}

/// Makes one finding of those with the same place and message.
fn merged(findings: Vec<Finding>) -> Vec<Finding> {
    let (mut kept, mut positions, mut seen_units) = (Vec::<Finding>::new(), HashMap::default(), HashSet::default());
    for mut finding in findings {
        let start = finding.place.as_ref().map(|place| (place.path.clone(), place.range.start));
        let at = *positions.entry((start, finding.message.clone())).or_insert(kept.len());
        finding.units.retain(|unit| seen_units.insert((at, unit.clone())));
        match kept.get_mut(at) {
            Some(first) => {
                first.severity = first.severity.max(finding.severity);
                first.units.append(&mut finding.units);
            }
            None => kept.push(finding),
        }
    }
    kept
}
