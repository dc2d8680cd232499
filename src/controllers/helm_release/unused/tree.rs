//! The user's values as one tree, with what the chart could read of each.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::UnusedValue;
use super::hints::Hints;
use crate::base::diag::{MASK, Span, Str};
use crate::controllers::helm_release::Layer;
use crate::data::kube::dotted_path;
use crate::data::yaml::Node;
use crate::data::yaml::decode::Text;

const GLOBAL: &str = "global";

/// One value in a [`Tree`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place(usize);

/// How much of a value may be read. Each variant implies the ones before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Use {
    #[default]
    None,
    Named,
    Whole,
}

#[derive(Default)]
struct Value {
    /// Where the user wrote its key, if anywhere.
    key_span: Span,
    /// No message may quote its key.
    has_secret_key: bool,
    value_span: Span,
    entries: BTreeMap<Str, Place>,
    items: Vec<Place>,
    used: Use,
    /// The keys that a template reads from this value.
    asked: BTreeSet<Str>,
    /// The keys that the chart's `values.yaml` has here.
    declared: BTreeSet<Str>,
    /// For the values of a subchart, the values of its parent, whose globals the subchart sees.
    parent_chart: Option<Place>,
}

pub struct Tree(Vec<Value>);

impl Tree {
    pub const ROOT: Place = Place(0);

    pub fn new() -> Self {
        Self(vec![Value::default()])
    }

    pub fn is_empty(&self) -> bool {
        self.0.len() == 1
    }

    pub fn is_all_used(&self) -> bool {
        self.0[Self::ROOT.0].used == Use::Whole
    }

    fn push(&mut self) -> Place {
        self.0.push(Value::default());
        Place(self.0.len() - 1)
    }

    fn entry(&mut self, place: Place, key: &str) -> Place {
        self.0[place.0].entries.get(key).copied().unwrap_or_else(|| {
            let new = self.push();
            self.0[place.0].entries.insert(key.into(), new);
            new
        })
    }

    /// `layer` is the one that `node` is part of. A values file is in none.
    pub fn add(&mut self, place: Place, node: &Node, layer: Option<&Layer>) {
        self.0[place.0].value_span = node.span;
        for entry in node.entries() {
            let inner = self.entry(place, &entry.key);
            self.0[inner.0].key_span = entry.key_span;
            if let Some(layer) = layer.filter(|layer| layer.marks.is_secret(entry.key_span, &entry.key)) {
                // The key is secret, and a snippet of its own line would show it.
                self.0[inner.0].key_span = layer.holder.or(entry.key_span);
                self.0[inner.0].has_secret_key = true;
            }
            self.add(inner, &entry.value, layer);
        }
        for item in node.items() {
            let inner = self.push();
            self.0[place.0].items.push(inner);
            self.add(inner, item, layer);
        }
    }

    /// A `targetPath`, as far as it is made of plain keys.
    pub fn add_path(&mut self, path: &Text) {
        let mut place = Self::ROOT;
        for key in path.split('.').take_while(|key| !key.contains(['\\', '['])) {
            place = self.entry(place, key);
            self.0[place.0].key_span = self.0[place.0].key_span.or(path.span);
        }
    }

    pub fn add_subchart(&mut self, parent: Place, key: &str) -> Place {
        let place = self.entry(parent, key);
        self.0[parent.0].declared.insert(key.into());
        self.0[place.0].parent_chart = Some(parent);
        self.mark(place, Use::Named);
        place
    }

    /// Marks the keys of the chart's defaults as used. The user may set whatever a chart documents, even if no template
    /// reads it any more.
    pub fn declare(&mut self, place: Place, defaults: &Node) {
        for entry in defaults.entries() {
            self.0[place.0].declared.insert(entry.key.clone());
            for inner in self.under(place, &entry.key) {
                self.mark(inner, Use::Named);
                self.declare(inner, &entry.value);
            }
        }
    }

    fn mark(&mut self, place: Place, used: Use) {
        self.0[place.0].used = used.max(self.0[place.0].used);
    }

    fn under(&self, place: Place, key: &str) -> Vec<Place> {
        let holders = std::iter::successors(Some(place), |at| self.0[at.0].parent_chart.filter(|_| key == GLOBAL));
        holders.filter_map(|holder| self.0[holder.0].entries.get(key).copied()).collect()
    }

    pub fn read(&mut self, place: Place, key: &str) -> Vec<Place> {
        if !self.0[place.0].asked.contains(key) {
            self.0[place.0].asked.insert(key.into());
        }
        let found = self.under(place, key);
        found.iter().for_each(|inner| self.mark(*inner, Use::Named));
        found
    }

    pub fn read_path<'k>(&mut self, place: Place, keys: impl IntoIterator<Item = &'k str>) {
        keys.into_iter()
            .fold(vec![place], |places, key| places.into_iter().flat_map(|at| self.read(at, key)).collect());
    }

    /// Reads every child of `place`, as a loop may, or a key that is only known when the chart runs.
    pub fn read_each(&mut self, place: Place) -> Vec<Place> {
        let Value { entries, items, .. } = &self.0[place.0];
        let all: Vec<_> = entries.values().chain(items).copied().chain(self.under(place, GLOBAL)).collect();
        all.iter().for_each(|inner| self.mark(*inner, Use::Named));
        all
    }

    pub fn use_whole(&mut self, place: Place) {
        self.under(place, GLOBAL).into_iter().chain([place]).for_each(|place| self.mark(place, Use::Whole));
    }

    pub fn use_keys(&mut self, keys: &HashSet<&str>) {
        let entries = self.0.iter().flat_map(|value| &value.entries);
        let named: Vec<_> = entries.filter(|(key, _)| keys.contains(key.as_str())).map(|(_, place)| *place).collect();
        named.into_iter().for_each(|place| self.mark(place, Use::Whole));
    }

    /// The topmost keys that nothing reads.
    pub fn unused(&self) -> Vec<UnusedValue> {
        let mut found = Vec::new();
        self.find_unused(Self::ROOT, String::new(), &mut found);
        let unused: HashSet<_> = found.iter().flat_map(|(place, _)| self.all_from(*place)).collect();
        let in_use = self.0.iter().enumerate().filter(|(at, _)| !unused.contains(&Place(*at)));
        let in_use: HashSet<_> = in_use.map(|(_, value)| value.value_span).filter(|span| !span.is_none()).collect();
        // A key may be there only to hold an anchor, whose aliases have its span.
        found.retain(|(place, _)| self.all_from(*place).iter().all(|at| !in_use.contains(&self.0[at.0].value_span)));
        found.into_iter().map(|(_, unused)| unused).collect()
    }

    fn all_from(&self, place: Place) -> Vec<Place> {
        let Value { entries, items, .. } = &self.0[place.0];
        entries.values().chain(items).flat_map(|inner| self.all_from(*inner)).chain([place]).collect()
    }

    fn find_unused(&self, place: Place, path: String, found: &mut Vec<(Place, UnusedValue)>) {
        let value = &self.0[place.0];
        if value.used == Use::Whole {
            return;
        }
        for (at, item) in value.items.iter().enumerate() {
            self.find_unused(*item, format!("{path}[{at}]"), found);
        }
        // If a map is only tested by an `if`, any key makes it true, so none of its keys is unused.
        let is_read_by_key = place == Self::ROOT || !value.asked.is_empty();
        let hints = LazyCell::new(|| self.hints_for(value));
        for (key, inner) in &value.entries {
            let mut path = path.clone();
            dotted_path::push_key(&mut path, if self.0[inner.0].has_secret_key { MASK } else { key });
            match &self.0[inner.0] {
                Value { used: Use::None, key_span, .. } if is_read_by_key => {
                    let (suggestion, declared_under) = (hints.suggestion(key), hints.declared_under(key));
                    found.push((*inner, UnusedValue { span: *key_span, path, suggestion, declared_under }));
                }
                _ => self.find_unused(*inner, path, found),
            }
        }
    }

    fn hints_for<'a>(&'a self, map: &'a Value) -> Hints<'a> {
        let known = map.asked.iter().chain(&map.declared).map(Str::as_str).collect();
        let below = |(key, inner): (&'a Str, &Place)| self.0[inner.0].declared.iter().map(move |deeper| (key, deeper));
        let unused_count = map.entries.values().filter(|inner| self.0[inner.0].used == Use::None).count();
        Hints::new(known, map.entries.iter().flat_map(below), unused_count)
    }
}
