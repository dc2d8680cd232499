//! A unit's variables: their values, the settings that won and lost, and their uses.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use crate::base::diag::{Files, Location, MASK, Span, Str};
use crate::engines::flux::{PostBuildRun, Secrecy, Setting, Variable};
use crate::engines::secrecy::Screen;
use crate::render::Rendered;

/// The answer to `explain UNIT`.
#[derive(Serialize)]
pub struct Overview {
    pub unit: String,
    pub unit_kind: &'static str,
    pub cluster: Option<String>,
    pub namespace: String,
    pub path: String,
    /// Whether Flux expands placeholders in this unit at all.
    pub substituted: bool,
    /// The optional sources of variables that no unit produces, each as `KIND/NAME`.
    pub absent_sources: Vec<String>,
    pub variables: Vec<Account>,
    pub objects: Vec<String>,
}

/// One variable. A variable that is read but not set has no `value`.
#[derive(Serialize)]
pub struct Account {
    pub name: String,
    #[serde(flatten)]
    pub winner: Option<Source>,
    /// The settings that lost to the winner, strongest first.
    pub overrides: Vec<Source>,
    pub uses: Vec<Use>,
}

/// One setting of a variable.
#[derive(Serialize)]
pub struct Source {
    pub value: String,
    pub secret: bool,
    pub layer: String,
    pub place: Option<Location>,
    pub values: Vec<ValueRead>,
}

/// A value that a template read. Its content is not shown, since only its destination tells whether it is a secret.
#[derive(Serialize)]
pub struct ValueRead {
    /// Such as `.Values.image.tag`.
    pub path: String,
    /// Where the value is set.
    pub place: Option<Location>,
}

impl ValueRead {
    /// What went into the templates of a units file that are written at `spans`. Each value comes once.
    pub(super) fn all_at(unit: &Rendered, spans: impl IntoIterator<Item = Span>, files: &Files) -> Vec<Self> {
        let Some(entry) = unit.unit.entry() else { return Vec::new() };
        let mut seen = foldhash::HashSet::default();
        let reads = spans.into_iter().flat_map(|span| entry.templates.reads_at(span));
        reads
            .filter(|read| seen.insert(read.span))
            .map(|read| Self { path: read.path.into(), place: Screen::locate(read.span, files) })
            .collect()
    }
}

impl fmt::Display for ValueRead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path)?;
        self.place.iter().try_for_each(|place| write!(f, " at {place}"))
    }
}

/// One placeholder that reads a variable.
#[derive(Serialize)]
pub struct Use {
    pub object: String,
    pub field: String,
    pub place: Option<Location>,
    pub has_default: bool,
}

impl Source {
    /// The settings that a secret overrode are masked too, since they may hold the same password.
    fn new(unit: &Rendered, variable: &Variable, setting: &Setting, value: &str, files: &Files) -> Self {
        let secret = unit.secrecy_of(variable).max(setting.secrecy) != Secrecy::Plain;
        let value = if secret { MASK } else { value }.to_owned();
        Self {
            value,
            secret,
            layer: setting.layer.to_string(),
            place: Screen::locate(setting.span, files),
            values: Vec::new(),
        }
    }

    pub(super) fn winner(unit: &Rendered, variable: &Variable, files: &Files) -> Self {
        // Only the value that wins is evaluated.
        let values = ValueRead::all_at(unit, [variable.setting.span], files);
        Self { values, ..Self::new(unit, variable, &variable.setting, &variable.value, files) }
    }
}

pub fn overview(unit: &Rendered, files: &Files) -> Overview {
    // Finding a column reads the value from its start, so only this many uses in one value get an exact place.
    const MOST_LOCATED: usize = 200;
    let names = unit.substituted.variables.iter().map(|variable| &variable.setting.name).chain(&unit.substituted.used);
    let mut uses: BTreeMap<Str, Vec<Use>> = names.map(|name| (name.clone(), Vec::new())).collect();
    let mut objects = Vec::new();
    for manifest in &unit.manifests {
        let view = unit.view(manifest);
        let object = view.id().to_string();
        // The `-env` ConfigMap only repeats the name of its Job.
        let is_env = unit.additions.env_config_map.as_ref() == Some(&manifest.id);
        for change in if is_env { &[] } else { view.changes() } {
            let readings = unit.substituted.expand(&change.written).map(|expansion| expansion.uses).unwrap_or_default();
            for (at, reading) in readings.into_iter().enumerate() {
                let offset = if at < MOST_LOCATED { reading.expression.start } else { 0 };
                uses.entry(change.written[reading.name].into()).or_default().push(Use {
                    object: object.clone(),
                    field: view.path(change.node),
                    place: Screen::locate(files.inside(change.span, &change.written, offset), files),
                    has_default: reading.has_default,
                });
            }
        }
        objects.push(object);
    }
    let account = |(name, uses): (Str, Vec<Use>)| {
        let variable = unit.substituted.variables.get(&name);
        let overrides = variable.into_iter().flat_map(|variable| {
            variable.overridden.iter().rev().map(|setting| Source::new(unit, variable, setting, &setting.given, files))
        });
        let winner = variable.map(|variable| Source::winner(unit, variable, files));
        Account { name: name.into(), winner, overrides: overrides.collect(), uses }
    };
    let absent = unit.unit.flux_spec().into_iter().flat_map(|spec| spec.absent_sources(&unit.substituted.variables));
    Overview {
        absent_sources: absent.map(|source| format!("{}/{}", source.kind, unit.secrets.screen(&source.name))).collect(),
        unit: unit.unit.label.to_string(),
        unit_kind: unit.unit.label.kind,
        cluster: unit.unit.label.cluster().map(String::from),
        namespace: unit.unit.label.namespace.to_string(),
        path: unit.flux_path(),
        substituted: unit.substituted.run == PostBuildRun::Done,
        variables: uses.into_iter().map(account).collect(),
        objects,
    }
}
