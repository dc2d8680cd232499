//! A unit's variables: their values, the settings that won and lost, and their uses.

use std::collections::BTreeMap;

use foldhash::HashSet;
use serde::Serialize;

use crate::diag::{Files, Location, MASK, Str};
use crate::flux::{Setting, Variable};
use crate::render::{Rendered, Trace};
use crate::report::locate;

#[derive(Serialize)]
pub struct Overview {
    pub unit: String,
    pub namespace: String,
    pub path: String,
    /// Whether Flux expands placeholders in this unit at all.
    pub substituted: bool,
    pub variables: Vec<Account>,
    pub objects: Vec<String>,
}

/// One variable. One that is read but not set has no `value`.
#[derive(Serialize)]
pub struct Account {
    pub name: String,
    #[serde(flatten)]
    pub winner: Option<Source>,
    /// Strongest first.
    pub overrides: Vec<Source>,
    pub uses: Vec<Use>,
}

#[derive(Serialize)]
pub struct Source {
    pub value: String,
    pub secret: bool,
    pub layer: String,
    pub place: Option<Location>,
}

#[derive(Serialize)]
pub struct Use {
    pub object: String,
    pub field: String,
    pub place: Option<Location>,
    pub has_default: bool,
}

impl Source {
    /// What a secret overrode is masked too: it may be the same password.
    fn new(variable: &Variable, setting: &Setting, value: &str, hidden: &Hidden, files: &Files) -> Self {
        let is_secret_now = variable.setting.is_secret || hidden.0.contains(setting.name.as_str());
        let secret = is_secret_now || setting.is_secret || setting.is_encrypted;
        let value = if secret { MASK } else { value }.to_owned();
        Self { value, secret, layer: setting.layer.to_string(), place: locate(setting.span, files) }
    }

    pub(super) fn winner(variable: &Variable, hidden: &Hidden, files: &Files) -> Self {
        Self::new(variable, &variable.setting, &variable.value, hidden, files)
    }
}

/// The variables that go only into Secrets' values, and so are secret wherever they were set.
pub(super) struct Hidden(HashSet<Str>);

impl Hidden {
    pub fn of(unit: &Rendered) -> Self {
        let (mut in_secrets, mut elsewhere) = (HashSet::default(), HashSet::default());
        for trace in unit.manifests.iter().map(|manifest| Trace::new(unit, manifest)) {
            for change in trace.changes() {
                let names = if trace.is_secret_data(change.node) { &mut in_secrets } else { &mut elsewhere };
                names.extend(unit.read_by(&change.written).into_iter().map(|(name, _)| Str::from(name)));
            }
        }
        Self(&in_secrets - &elsewhere)
    }
}

pub fn overview(unit: &Rendered, files: &Files) -> Overview {
    // Finding a column reads the value from its start.
    const MOST_LOCATED: usize = 200;
    let names = unit.variables.iter().map(|variable| &variable.setting.name).chain(&unit.used);
    let mut uses: BTreeMap<Str, Vec<Use>> = names.map(|name| (name.clone(), Vec::new())).collect();
    let mut objects = Vec::new();
    for manifest in &unit.manifests {
        let trace = Trace::new(unit, manifest);
        let object = trace.id().to_string();
        for change in trace.changes().iter().filter(|_| manifest.unsubstituted.is_some()) {
            let readings = unit.expand(&change.written).map(|expansion| expansion.uses).unwrap_or_default();
            for (at, reading) in readings.into_iter().enumerate() {
                let offset = if at < MOST_LOCATED { reading.expression.start } else { 0 };
                uses.entry(change.written[reading.name].into()).or_default().push(Use {
                    object: object.clone(),
                    field: trace.path(change.node),
                    place: locate(files.inside(change.span, &change.written, offset), files),
                    has_default: reading.has_default,
                });
            }
        }
        objects.push(object);
    }
    let hidden = &Hidden::of(unit);
    let account = |(name, uses): (Str, Vec<Use>)| {
        let variable = unit.variables.get(&name);
        let overrides = variable.into_iter().flat_map(|variable| {
            variable
                .overridden
                .iter()
                .rev()
                .map(|setting| Source::new(variable, setting, &setting.given, hidden, files))
        });
        let winner = variable.map(|variable| Source::winner(variable, hidden, files));
        Account { name: name.into(), winner, overrides: overrides.collect(), uses }
    };
    Overview {
        unit: unit.unit.name.to_string(),
        namespace: unit.unit.namespace.to_string(),
        path: unit.flux_path(),
        substituted: unit.is_substituted,
        variables: uses.into_iter().map(account).collect(),
        objects,
    }
}
