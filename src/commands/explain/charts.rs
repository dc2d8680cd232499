//! Continues an explanation from a chart's output back to the template, the values, and the variables in those values.

use super::field::{Change, History, Reading};
use super::lines::Listing;
use super::variables::{Source, ValueRead};
use crate::base::diag::{MASK, Span};
use crate::controllers::helm_release::{Provenance, UserValue};
use crate::data::yaml::json;
use crate::engines::flux::unknown;
use crate::engines::secrecy::Screen;
use crate::files::environment::Environment;
use crate::render::{Rendered, Rendering};

/// Adds a chart's templates and values to an explanation. It changes nothing if the unit is not a Helm release.
pub struct ThroughChart<'a> {
    pub unit: &'a Rendered,
    pub rendering: &'a Rendering,
    pub environment: &'a Environment,
}

impl ThroughChart<'_> {
    pub fn listing(&self, mut listing: Listing) -> Listing {
        for line in &mut listing.lines {
            if let Some(found) = self.provenance(line.span) {
                (line.place, line.values) =
                    (Screen::locate(found.chain[0], &self.environment.files), self.reads(&found));
                line.variables.extend(found.values.iter().flat_map(|value| self.readings(value)).map(|read| read.name));
            }
        }
        listing
    }

    /// Each value that the template printed gets a step of its own, before the step of the template.
    pub fn history(&self, mut history: History) -> History {
        for mut change in std::mem::take(&mut history.steps) {
            if let Some(found) = self.provenance(change.span) {
                (change.place, change.values) =
                    (Screen::locate(found.chain[0], &self.environment.files), self.reads(&found));
                let is_hidden = change.value.as_ref().is_some_and(|value| value.to_string().contains(MASK));
                let step = |value| {
                    let step = self.step_of(value);
                    if is_hidden || value.is_secret() { Change { value: Some(MASK.into()), ..step } } else { step }
                };
                history.steps.extend(found.values.iter().filter(|_| change.step == "template").map(step));
            }
            history.steps.push(change);
        }
        history
    }

    fn provenance(&self, span: Span) -> Option<Provenance<'_>> {
        self.unit.release_at(span)?.provenance(span, self.environment)
    }

    fn reads(&self, found: &Provenance) -> Vec<ValueRead> {
        let given = found.values.iter().map(|value| (format!(".Values.{}", value.path), value.span));
        let all = given.chain(found.defaults.iter().map(|read| (read.path.to_string(), read.span)));
        all.map(|(path, span)| ValueRead { path, place: Screen::locate(span, &self.environment.files) }).collect()
    }

    fn step_of(&self, value: &UserValue) -> Change {
        let mut shown = value.node.clone();
        unknown::rewrite(&mut shown, unknown::with_masks);
        Change {
            step: match value.layer {
                None => "valuesFiles",
                Some(layer) if layer.holder.is_none() => "values",
                Some(_) => "valuesFrom",
            },
            span: value.span,
            place: Screen::locate(value.span, &self.environment.files),
            value: Some(json::to_json(&shown)),
            variables: self.readings(value),
            values: Vec::new(),
        }
    }

    /// What was substituted into the value, by the unit that produces the HelmRelease or the ConfigMap.
    fn readings(&self, value: &UserValue) -> Vec<Reading> {
        let holder = value.layer.map_or(Span::NONE, |layer| layer.holder);
        let (written_at, parent) = (holder.or(value.node.span), self.unit.unit.ancestry.parent.as_ref());
        let may_produce = |unit: &&Rendered| match holder.is_none() {
            true => Some(&unit.unit.key) == parent,
            false => unit.unit.target == self.unit.unit.key.cluster,
        };
        for unit in self.rendering.rendered().filter(may_produce) {
            for manifest in unit.manifests.iter().filter(|manifest| manifest.unsubstituted.is_some()) {
                let view = unit.view(manifest);
                let Some(change) = view.changes().iter().find(|change| change.span == written_at) else { continue };
                // A variable's value has no line break, so line numbers in a values file are the same before and after
                // substitution.
                let before =
                    change.node.text().get(..value.node.span.offset as usize).filter(|_| written_at != value.node.span);
                let line = before.and_then(|before| change.written.lines().nth(before.matches('\n').count()));
                let reading = |(name, variable): (&str, Option<_>)| Reading {
                    name: name.to_owned(),
                    source: variable.map(|variable| Source::winner(unit, variable, &self.environment.files)),
                };
                return unit.substituted.read_by(line.unwrap_or(&change.written)).into_iter().map(reading).collect();
            }
        }
        Vec::new()
    }
}
