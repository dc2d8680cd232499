//! An object as it may be shown.

use std::ops::Deref;

use super::fields::SecretFields;
use super::{Inherited, Secrets};
use crate::diag::{MASK, Str};
use crate::flux::{Change, Secrecy, Substituted, Trace};
use crate::kube::{Id, Manifest, dotted_path, names};
use crate::yaml::{Data, Entry, Node};

/// A [`Trace`] that also knows what is secret. Texts, keys, paths and ids from here are safe to print.
pub struct View<'a> {
    trace: Trace<'a>,
    pub(super) secrets: &'a Secrets,
    pub manifest: &'a Manifest,
    fields: SecretFields<'a>,
}

impl<'a> Deref for View<'a> {
    type Target = Trace<'a>;

    fn deref(&self) -> &Trace<'a> {
        &self.trace
    }
}

impl<'a> View<'a> {
    pub fn new(secrets: &'a Secrets, substituted: &'a Substituted, manifest: &'a Manifest) -> Self {
        Self::of_trace(secrets, manifest, Trace::new(substituted, &manifest.node, manifest.unsubstituted.as_ref()))
    }

    /// For a tree from the manifest's history.
    pub fn of_trace(secrets: &'a Secrets, manifest: &'a Manifest, trace: Trace<'a>) -> Self {
        Self { fields: SecretFields::of(trace.root), trace, secrets, manifest }
    }

    /// That of the most hidden variable that `change` read.
    pub fn secrecy_of(&self, change: &Change) -> Secrecy {
        if !self.secrets.can_spread() {
            return Secrecy::Plain;
        }
        let Some(expansion) = self.substituted.expand(&change.written) else { return Secrecy::Secret };
        let read =
            expansion.uses.into_iter().filter_map(|used| self.substituted.variables.get(&change.written[used.name]));
        read.map(|variable| variable.setting.secrecy).max().unwrap_or_default()
    }

    pub(super) fn hidden_change(&self, node: &Node) -> Option<&Change<'a>> {
        self.change_of(node).filter(|change| self.secrecy_of(change) != Secrecy::Plain)
    }

    pub(super) fn hidden_key_change(&self, entry: &Entry) -> Option<&Change<'a>> {
        self.key_change_of(entry).filter(|change| self.secrecy_of(change) != Secrecy::Plain)
    }

    /// Whether `node` is part of a list or map that a secret value became.
    fn is_inside_secret(&self, node: &Node) -> bool {
        self.secrets.can_spread() && self.way_up(node).any(|place| self.hidden_change(place.parent).is_some())
    }

    /// Whether `entry` of `map` is a field that holds secrets, such as a Secret's `data`.
    pub(super) fn holds_secret(&self, map: &Node, entry: &Entry) -> bool {
        self.fields.holds_secret(map, entry) || self.secrets.places.contains(&entry.key_span)
    }

    fn is_secret_field(&self, node: &Node) -> bool {
        self.parent_of(node).zip(self.entry_of(node)).is_some_and(|(map, entry)| self.holds_secret(map, entry))
    }

    /// Whether `node` is among the values of a secret field. The map of such a field is not: its keys are shown.
    pub(super) fn is_in_secret_field(&self, node: &Node) -> bool {
        self.is_secret_field(node) && node.as_map().is_none()
            || self.way_up(node).any(|place| self.is_secret_field(place.parent))
    }

    /// A value that breaks over lines, or lacks its key, turns into a key that is invalid or has next to no value.
    pub(super) fn may_be_stray_value(&self, entry: &Entry) -> bool {
        // `=` in base64, which is what is left of a line of base64 that ends in `==`.
        const PADDING: &str = "PQ==";
        let has_no_value =
            entry.value.is_null() || self.manifest.is_generated && matches!(entry.value.text(), "" | PADDING);
        has_no_value || !names::is_data_key(&entry.key) && !entry.key.contains('$')
    }

    /// What to show in place of `node`, if it is secret.
    fn stand_in(&self, node: &Node) -> Option<Str> {
        if self.is_in_secret_field(node) || self.is_inside_secret(node) || self.secrets.is_in(node.text()) {
            return Some(MASK.into());
        }
        self.hidden_change(node).map(|change| &change.written).or(self.secrets.generated.pattern_of(node)).cloned()
    }

    pub fn is_secret(&self, node: &Node) -> bool {
        self.stand_in(node).is_some()
    }

    /// A scalar's text, or its placeholders if they read a secret.
    pub fn show(&self, node: &Node) -> Str {
        self.stand_in(node).unwrap_or_else(|| node.value_text())
    }

    pub fn show_key(&self, entry: &Entry) -> Str {
        if let Some(map) = self.parent_of(&entry.value) {
            let is_stray = self.is_secret_field(map) && self.may_be_stray_value(entry);
            if is_stray || self.is_in_secret_field(map) || self.is_inside_secret(&entry.value) {
                return MASK.into();
            }
        }
        self.secrets.screen(self.hidden_key_change(entry).map_or(&entry.key, |change| &change.written))
    }

    /// A copy of `node` that is safe to print.
    pub fn masked(&self, node: &Node) -> Node {
        if let Some(text) = self.stand_in(node) {
            return Node::string(text, node.span);
        }
        let entry =
            |entry: &Entry| Entry { key: self.show_key(entry), value: self.masked(&entry.value), ..entry.clone() };
        match &node.data {
            Data::Scalar(_) => node.clone(),
            Data::List(list) => Node::list(list.iter().map(|item| self.masked(item)), node.span),
            Data::Map(map) => Node::map(map.iter().map(entry), node.span),
        }
    }

    pub fn id(&self) -> Id {
        if !self.secrets.can_spread() && self.secrets.generated.is_empty() {
            return self.manifest.id.clone();
        }
        let shown = |keys: &[&str]| {
            let mut way_down = (1..=keys.len()).filter_map(|length| self.root.at(&keys[..length]));
            match way_down.find_map(|node| self.hidden_change(node)) {
                Some(change) => self.secrets.screen(&change.written),
                None => {
                    let pattern = self.root.at(keys).and_then(|node| self.secrets.generated.pattern_of(node));
                    self.secrets.screen(pattern.map_or(self.root.text_at(keys), Str::as_str))
                }
            }
        };
        Id {
            api_version: shown(&["apiVersion"]),
            kind: shown(&["kind"]),
            name: shown(&["metadata", "name"]),
            namespace: shown(&["metadata", "namespace"]),
            ..self.manifest.id
        }
    }

    /// Where `node` is, as in `spec.containers[0].image` or `data["run.sh"]`.
    pub fn path(&self, node: &Node) -> String {
        let mut path = String::new();
        for place in self.way_up(node).collect::<Vec<_>>().into_iter().rev() {
            match place.parent.entries().get(place.index) {
                Some(entry) => dotted_path::push_key(&mut path, &self.show_key(entry)),
                None => path += &format!("[{}]", place.index),
            }
        }
        path
    }

    /// The keys of the map at `keys` into whose values something secret or unknown has spread.
    pub fn hidden_keys(&self, keys: &[&str]) -> Vec<(Str, Secrecy)> {
        if !self.secrets.can_spread() {
            return Vec::new();
        }
        let entries = self.root.at(keys).map_or(&[][..], Node::entries);
        let secrecy = |value: &Node| match self.hidden_change(value) {
            Some(change) => Some(self.secrecy_of(change)),
            None => (self.is_inside_secret(value) || self.secrets.is_in(value.text())).then_some(Secrecy::Secret),
        };
        entries.iter().filter_map(|entry| Some((entry.key.clone(), secrecy(&entry.value)?))).collect()
    }

    /// For the unit that this object defines.
    pub fn bequest(&self) -> Inherited {
        const VARIABLES: [&str; 3] = ["spec", "postBuild", "substitute"];
        if !self.secrets.can_spread() {
            return Inherited::default();
        }
        let is_variable = |change: &Change| {
            self.parent_of(change.node).zip(self.root.at(&VARIABLES)).is_some_and(|(map, all)| std::ptr::eq(map, all))
        };
        let mut texts = self.secrets.texts.clone();
        texts.extend(
            self.secrets
                .derived
                .iter()
                .filter(|text| self.manifest.text.contains(text.lines().next().unwrap_or_default()))
                .cloned(),
        );
        texts.sort();
        for change in self.changes().iter().filter(|change| !is_variable(change)) {
            let read = self.substituted.read_by(&change.written).into_iter().filter_map(|(_, variable)| variable);
            let hidden = read.filter(|variable| variable.setting.secrecy == Secrecy::Secret);
            texts.extend(hidden.map(|variable| variable.value.trim().into()));
        }
        Inherited { variables: self.hidden_keys(&VARIABLES), texts }
    }
}
