//! An object as it may be shown.

use std::collections::BTreeSet;
use std::ops::Deref;

use foldhash::HashMap;

use super::fields::SecretFields;
use super::{Inherited, Secrets, Visibility, find_marks, for_each_field};
use crate::base::diag::{MASK, Str};
use crate::data::kube::{Id, Manifest, dotted_path, names};
use crate::data::yaml::{Data, Entry, Node};
use crate::engines::flux::{Change, Secrecy, Substituted, Trace};
use crate::engines::template::marks::NodeMarks;

/// A [`Trace`] that also knows what is secret. Texts, keys, paths and ids from here are safe to print.
pub struct View<'a> {
    trace: Trace<'a>,
    pub(super) secrets: &'a Secrets,
    pub manifest: &'a Manifest,
    fields: SecretFields<'a>,
}

/// Why a value should not be written where others can read it.
#[derive(Clone, PartialEq, Eq)]
pub enum Sensitivity {
    /// The value came from a Secret or was decrypted, or a template made it from such a value.
    Secret,
    /// A template generated the value with the function of this name. The function may have had secret arguments too.
    Generated(Str),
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

    /// A view of the manifest as it was at an earlier step of its build.
    pub fn of_trace(secrets: &'a Secrets, manifest: &'a Manifest, trace: Trace<'a>) -> Self {
        Self { fields: SecretFields::of(trace.root), trace, secrets, manifest }
    }

    /// The secrecy of the most hidden variable that `change` read.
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
    pub fn is_in_secret_field(&self, node: &Node) -> bool {
        self.is_secret_field(node) && node.as_map().is_none()
            || self.way_up(node).any(|place| self.is_secret_field(place.parent))
    }

    /// Whether the key may really be part of a secret value. A value that breaks over lines, or lacks its key, is read
    /// as a key that is invalid or has next to no value.
    pub(super) fn may_be_stray_value(&self, entry: &Entry) -> bool {
        // `=` in base64, which is what is left of a line of base64 that ends in `==`.
        const PADDING: &str = "PQ==";
        let has_no_value =
            entry.value.is_null() || self.manifest.is_generated && matches!(entry.value.text(), "" | PADDING);
        has_no_value || !names::is_data_key(&entry.key) && !entry.key.contains('$')
    }

    /// What to show in place of `node`, if it is secret.
    fn stand_in(&self, node: &Node) -> Option<Str> {
        if self.is_in_secret_field(node) || self.is_inside_secret(node) || self.secrets.is_in_node(node) {
            return Some(MASK.into());
        }
        self.hidden_change(node).map(|change| change.written.clone()).or_else(|| self.secrets.generated_pattern(node))
    }

    /// A quick test. If it fails, no value of the object is secret.
    pub fn may_hold_secret(&self) -> bool {
        self.secrets.can_spread()
            || !self.secrets.places.is_empty()
            || super::fields::may_hold_secret(self.root, &self.manifest.text)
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
        let key = match self.hidden_key_change(entry) {
            Some(change) => change.written.clone(),
            None => self.secrets.pattern_at(entry.key_span, &entry.key).unwrap_or_else(|| entry.key.clone()),
        };
        if self.secrets.marks().is_secret(entry.key_span, &entry.key) || self.secrets.is_in(&key) {
            MASK.into()
        } else {
            key
        }
    }

    /// A copy of `node` that is safe to print.
    pub fn masked(&self, node: &Node) -> Node {
        if let Some(text) = self.stand_in(node) {
            return Node::string(text, node.span);
        }
        let mut masks = HashMap::<Str, usize>::default();
        let entry = |entry: &Entry| {
            let mut key = self.show_key(entry);
            // Two masked keys must not become one.
            if key != entry.key
                && let count @ 2.. = *masks.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1)
            {
                key = format!("{key} ({count})").into();
            }
            Entry { key, value: self.masked(&entry.value), ..entry.clone() }
        };
        match &node.data {
            Data::Scalar(_) => node.clone(),
            Data::List(list) => Node::list(list.iter().map(|item| self.masked(item)), node.span),
            Data::Map(map) => Node::map(map.iter().map(entry), node.span),
        }
    }

    pub fn id(&self) -> Id {
        if !self.secrets.can_spread() && !self.secrets.has_generated() {
            return self.manifest.id.clone();
        }
        let shown = |keys: &[&str]| {
            let mut way_down = (1..=keys.len()).filter_map(|length| self.root.at(&keys[..length]));
            match way_down.find_map(|node| self.hidden_change(node)) {
                Some(change) => self.secrets.screen(&change.written),
                None if self.root.at(keys).is_some_and(|node| self.secrets.is_in_node(node)) => MASK.into(),
                None => {
                    let pattern = self.root.at(keys).and_then(|node| self.secrets.generated_pattern(node));
                    pattern.unwrap_or_else(|| self.root.text_at(keys).into())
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
            None => (self.is_inside_secret(value) || self.secrets.is_in_node(value)).then_some(Secrecy::Secret),
        };
        entries.iter().filter_map(|entry| Some((entry.key.clone(), secrecy(&entry.value)?))).collect()
    }

    /// The scalars of the object that are secret by their origin, or generated. The span of each leads to its origin.
    pub fn sensitive_values(&self) -> Vec<(&'a Node, Sensitivity)> {
        let (mut found, mut pending) = (Vec::new(), vec![self.root]);
        if !self.secrets.can_spread() && !self.secrets.has_generated() {
            return found;
        }
        while let Some(node) = pending.pop() {
            pending.extend(node.children());
            let marks = self.secrets.marks().of_node(node).into_iter().flat_map(|marks| marks.iter());
            let is_substituted =
                || self.change_of(node).is_some_and(|change| self.secrecy_of(change) == Secrecy::Secret);
            if let Some((_, function)) = marks.flat_map(|(_, mark)| mark.draws()).next() {
                found.push((node, Sensitivity::Generated(function.clone())));
            } else if self.secrets.is_in_node(node) || is_substituted() {
                found.push((node, Sensitivity::Secret));
            }
        }
        found.reverse();
        found
    }

    /// The marks that the object's keys and values have for a template that reads it.
    pub fn marks(&self) -> NodeMarks {
        let (secrets, mut marks) = (self.secret_texts(), NodeMarks::default());
        for_each_field(self.root, &mut |span, text, visibility| {
            let own = self.secrets.marks().get(span, text).cloned();
            let own = own.unwrap_or_else(|| find_marks(text, &secrets));
            marks.insert(span, text, if visibility == Visibility::Hidden { own.all_secret(text.len()) } else { own });
        });
        marks
    }

    /// The secret texts that have spread into this object, sorted. They stay secret in each unit that reads it.
    pub fn secret_texts(&self) -> Vec<Str> {
        self.secret_texts_outside(None)
    }

    /// What is secret in the spec of the unit that this object defines.
    pub fn inherited(&self) -> Inherited {
        const VARIABLES: [&str; 3] = ["spec", "postBuild", "substitute"];
        Inherited {
            variables: self.hidden_keys(&VARIABLES),
            texts: self.secret_texts_outside(self.root.at(&VARIABLES)),
        }
    }

    /// Leaves out what was substituted into the values of the map `variables`, since those are followed by name.
    fn secret_texts_outside(&self, variables: Option<&Node>) -> Vec<Str> {
        if !self.secrets.can_spread() {
            return Vec::new();
        }
        let mut texts = BTreeSet::new();
        self.root.for_each_text(&mut |span, text| {
            texts.extend(self.secrets.texts.iter().filter(|secret| text.contains(secret.as_str())).cloned());
            texts.extend(
                self.secrets.marks().get(span, text).into_iter().flat_map(|marks| marks.secret_parts(text.as_bytes())),
            );
        });
        for change in self.changes() {
            let parent = self.parent_of(change.node);
            if !parent.zip(variables).is_some_and(|(parent, variables)| std::ptr::eq(parent, variables)) {
                self.add_substituted_secrets(change, &mut texts);
            }
        }
        texts.into_iter().filter(|text| !text.is_empty()).collect()
    }

    /// Adds what each placeholder that read a secret became, which an operator such as `${A^^}` may have changed.
    fn add_substituted_secrets(&self, change: &Change, texts: &mut BTreeSet<Str>) {
        let reads_secret = |written: &str| {
            let mut read = self.substituted.read_by(written).into_iter().filter_map(|(_, variable)| variable);
            read.any(|variable| variable.setting.secrecy == Secrecy::Secret)
        };
        let key = self.entry_of(change.node).filter(|_| change.is_key).map(|entry| &entry.key);
        let result = key.map_or(change.node.text(), Str::as_str);
        let mut is_followed = false;
        if let Some(expansion) = self.substituted.expand(&change.written) {
            is_followed = true;
            for (source, value) in &expansion.replaced {
                if reads_secret(&change.written[source.clone()]) {
                    let value = expansion.text.get(value.clone()).unwrap_or(&expansion.text).trim();
                    is_followed &= result.contains(value);
                    texts.insert(value.into());
                }
            }
        }
        if is_followed {
            return;
        }
        // YAML made something else of the value, such as a map or another spelling of a number.
        match key {
            Some(key) => texts.extend([key.clone()]),
            None => change.node.for_each_text(&mut |_, text| texts.extend([text.clone()])),
        }
    }
}
