//! Puts equal changes together, for the formats that people read.

use std::collections::BTreeMap;

use super::lines::{self, Line};
use super::wording;
use crate::base::diag::{counted, listed};
use crate::base::threads::prelude::*;
use crate::commands::diff::change::{Change, Effect, Report, UnitName};
use crate::commands::report::{distinct, grouped};

/// One change, with every object that it is made to.
pub struct Group<'a> {
    pub changes: Vec<&'a Change>,
    pub lines: Vec<Line>,
}

/// All that the same units have in common.
pub struct Section<'a> {
    units: Vec<&'a UnitName>,
    /// What [`wording::folded`] says of these units.
    pub folded: Vec<String>,
    pub groups: Vec<Group<'a>>,
}

/// How soon a reviewer must see a change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Urgency {
    DataLoss,
    Refusal,
    Rename,
    Plain,
}

impl Urgency {
    fn of(change: &Change) -> Self {
        if change.verdict.loses_data {
            Self::DataLoss
        } else if change.verdict.effect == Effect::Refused {
            Self::Refusal
        } else if change.old_name.is_some() && change.new_hash.is_none() {
            Self::Rename
        } else {
            Self::Plain
        }
    }
}

impl<'a> Group<'a> {
    pub fn first(&self) -> &'a Change {
        self.changes[0]
    }

    fn units(&self) -> Vec<&'a UnitName> {
        grouped(&self.changes, |change| &change.unit.label).iter().map(|same| &same[0].unit).collect()
    }

    pub fn unit_names(&self) -> String {
        names_of(&self.units())
    }

    /// As in `the same in 2 more objects: Service/a, Service/b`.
    pub fn other_objects(&self) -> Option<String> {
        let ids: Vec<_> = self.changes.iter().map(|change| change.id.to_string()).collect();
        let others = distinct(&ids).split_off(1);
        (!others.is_empty())
            .then(|| format!("the same in {}: {}", counted(others.len(), "more object"), listed(others)))
    }
}

impl Section<'_> {
    pub fn title(&self) -> String {
        names_of(&self.units)
    }
}

/// As in `east, west: web, db; north: web`.
fn names_of(units: &[&UnitName]) -> String {
    let mut by_cluster = BTreeMap::<_, Vec<_>>::new();
    for unit in units {
        by_cluster.entry(unit.label.cluster()).or_default().push(unit.short.as_str());
    }
    let alike = grouped(&by_cluster, |(cluster, names)| (cluster.is_some(), *names));
    let part = |same: &Vec<(&Option<&str>, &Vec<&str>)>| {
        let clusters: Vec<_> = same.iter().filter_map(|(cluster, _)| **cluster).collect();
        if clusters.is_empty() { listed(same[0].1) } else { format!("{}: {}", clusters.join(", "), listed(same[0].1)) }
    };
    alike.iter().map(part).collect::<Vec<_>>().join("; ")
}

fn groups_of(changes: &[Change]) -> Vec<Group<'_>> {
    let shown: Vec<_> =
        spread(changes).filter(|change| !change.is_folded()).map(|change| (change, lines::of(change))).collect();
    let likeness = |(change, lines): &(&Change, Vec<Line>)| {
        let text: Vec<_> = lines.iter().map(|line| line.text.clone()).collect();
        // A deletion has no lines, and the name is all there is to say of it.
        let id = (text.is_empty() || change.verdict.loses_data).then(|| change.id.to_string());
        (change.verdict.effect.name(), change.verdict.loses_data, wording::reason(change), id, text)
    };
    let mut groups = Vec::new();
    for mut same in grouped(shown, likeness) {
        groups.push(Group { changes: same.iter().map(|(change, _)| *change).collect(), lines: same.swap_remove(0).1 });
    }
    groups
}

/// Losses of data and refusals come first, in sections of their own. Then come the sections that have a rename.
pub fn sections(report: &Report) -> Vec<Section<'_>> {
    let by_unit = grouped(&report.changes, |change| &change.unit.label);
    let order: foldhash::HashMap<_, _> =
        by_unit.iter().enumerate().map(|(at, same)| (&same[0].unit.label, at)).collect();
    let places = |units: &[&UnitName]| {
        let mut places: Vec<_> = units.iter().map(|unit| order[&unit.label]).collect();
        places.sort_unstable();
        places
    };
    let mut sections = BTreeMap::new();
    let section_of = |urgency: Urgency, units: &[&UnitName]| (urgency.min(Urgency::Rename), places(units));
    for group in groups_of(&report.changes) {
        let units = group.units();
        let key = section_of(Urgency::of(group.first()), &units);
        sections.entry(key).or_insert(Section { units, folded: Vec::new(), groups: Vec::new() }).groups.push(group);
    }
    let runs = report.changes.chunk_by(|one, other| one.unit == other.unit);
    let folded = runs.filter_map(|changes| Some((wording::folded(changes)?, &changes[0].unit)));
    for same in grouped(folded, |(line, _)| line.clone()) {
        let units: Vec<_> = same.iter().map(|(_, unit)| *unit).collect();
        let key = section_of(Urgency::Plain, &units);
        sections
            .entry(key)
            .or_insert(Section { units, folded: Vec::new(), groups: Vec::new() })
            .folded
            .push(same[0].0.clone());
    }
    let mut sections: Vec<_> = sections.into_values().collect();
    for section in &mut sections {
        section.groups.sort_by_key(|group| Urgency::of(group.first()));
    }
    sections.sort_by_key(|section| section.groups.first().map_or(Urgency::Plain, |group| Urgency::of(group.first())));
    sections
}
