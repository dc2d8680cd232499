//! Ties the nodes of a finished object to what was written before substitution, and shows them without secrets.
//!
//! Secrets are found by where they were substituted, not by their text, which an operator or YAML may have changed.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Rendered;
use crate::diag::{MASK, Span, Str};
use crate::flux::Variable;
use crate::kube::{Id, LAST_APPLIED, Manifest, dotted_path};
use crate::subst::{self, Expansion};
use crate::yaml::{Data, Entry, Node};

/// A value or a key that substitution changed.
pub struct Change<'a> {
    pub written: Str,
    pub span: Span,
    /// What the value became, or the value under the key.
    pub node: &'a Node,
    pub is_key: bool,
}

struct Changes<'a> {
    all: Vec<Change<'a>>,
    /// By the node's address and `is_key`.
    places: HashMap<(usize, bool), usize>,
}

#[derive(Clone, Copy)]
struct Place<'a> {
    parent: &'a Node,
    index: usize,
}

/// Nothing is worked out until it is asked for.
pub struct Trace<'a> {
    pub unit: &'a Rendered,
    pub manifest: &'a Manifest,
    root: &'a Node,
    unsubstituted: Option<&'a Node>,
    changes: OnceCell<Changes<'a>>,
    places: OnceCell<HashMap<usize, Place<'a>>>,
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

impl Rendered {
    /// Expands one value by itself. `None` for what parses only as part of the printed object.
    pub fn expand<'t>(&self, text: &'t str) -> Option<Expansion<'t>> {
        subst::expand(text, self.unit.syntax, &|name| self.variables.value(name)).ok()
    }

    /// The names that `text` reads, each once, with their variables if they are set.
    pub fn read_by<'t>(&self, text: &'t str) -> Vec<(&'t str, Option<&Variable>)> {
        let uses = self.expand(text).map(|expansion| expansion.uses).unwrap_or_default();
        let mut seen = foldhash::HashSet::default();
        let names = uses.into_iter().map(|reading| &text[reading.name]).filter(|name| seen.insert(*name));
        names.map(|name| (name, self.variables.get(name))).collect()
    }

    /// `text`, unless it holds one of the `secret_texts`.
    pub fn screen(&self, text: &str) -> Str {
        if self.secret_texts.iter().any(|secret| text.contains(secret.as_str())) { MASK } else { text }.into()
    }

    fn reads_secret(&self, text: &str) -> bool {
        let is_secret = |name: &str| self.variables.get(name).is_some_and(|variable| variable.setting.is_secret);
        self.expand(text).is_none_or(|expansion| expansion.uses.into_iter().any(|used| is_secret(&text[used.name])))
    }
}

impl<'a> Trace<'a> {
    pub fn new(unit: &'a Rendered, manifest: &'a Manifest) -> Self {
        Self::of_revision(unit, manifest, &manifest.node, true)
    }

    /// For a tree from the manifest's history.
    pub fn of_revision(unit: &'a Rendered, manifest: &'a Manifest, root: &'a Node, is_substituted: bool) -> Self {
        let unsubstituted = manifest.unsubstituted.as_ref().filter(|_| is_substituted);
        Self { unit, manifest, root, unsubstituted, changes: OnceCell::new(), places: OnceCell::new() }
    }

    /// In the order of the object.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.gathered().all
    }

    pub fn change_of(&self, node: &Node) -> Option<&Change<'a>> {
        self.find(node, false)
    }

    pub fn key_change_of(&self, entry: &Entry) -> Option<&Change<'a>> {
        self.find(&entry.value, true)
    }

    fn find(&self, node: &Node, is_key: bool) -> Option<&Change<'a>> {
        let changes = self.gathered();
        changes.places.get(&(address(node), is_key)).map(|at| &changes.all[*at])
    }

    fn gathered(&self) -> &Changes<'a> {
        self.changes.get_or_init(|| {
            let mut all = Vec::new();
            match self.unsubstituted {
                Some(old) => self.pair(old, self.root, &mut all),
                None if self.unit.env_config_map.as_ref() == Some(&self.manifest.id) => self.pair_with_job(&mut all),
                None => {}
            }
            let places = all.iter().enumerate().map(|(at, change)| ((address(change.node), change.is_key), at));
            Changes { places: places.collect(), all }
        })
    }

    fn pair(&self, old: &Node, new: &'a Node, found: &mut Vec<Change<'a>>) {
        match (&old.data, &new.data) {
            (Data::Scalar(scalar), _) if old != new && subst::may_expand(&scalar.text) => {
                found.push(Change { written: scalar.text.clone(), span: old.span, node: new, is_key: false });
            }
            (Data::List(old), Data::List(new)) => {
                old.iter().zip(new.iter()).for_each(|(old, new)| self.pair(old, new, found));
            }
            (Data::Map(old), Data::Map(new)) if old.keys().eq(new.keys()) => {
                old.iter().zip(new.iter()).for_each(|(old, new)| self.pair(&old.value, &new.value, found));
            }
            (Data::Map(old), Data::Map(new)) => self.pair_keys(old, new, found),
            _ => {}
        }
    }

    /// Substituted keys are sorted again, and YAML may have respelled them, which leaves only their spans.
    fn pair_keys(&self, old: &[Entry], new: &'a [Entry], found: &mut Vec<Change<'a>>) {
        let expanded =
            |key: &Str| self.unit.expand(key).map_or_else(|| key.clone(), |result| result.text.trim().into());
        let by_key: HashMap<Str, &Entry> =
            old.iter().flat_map(|entry| [(expanded(&entry.key), entry), (entry.key.clone(), entry)]).collect();
        let derived = || old.iter().filter(|entry| subst::may_expand(&entry.key));
        let by_span: HashMap<Span, &Entry> = derived().map(|entry| (entry.key_span, entry)).collect();
        for entry in new {
            let Some(old) = by_key.get(&entry.key).or_else(|| by_span.get(&entry.key_span)) else { continue };
            if old.key != entry.key {
                found.push(Change { written: old.key.clone(), span: old.key_span, node: &entry.value, is_key: true });
            }
            self.pair(&old.value, &entry.value, found);
        }
    }

    /// The `-env` ConfigMap is named after the finished Job.
    fn pair_with_job(&self, found: &mut Vec<Change<'a>>) {
        let job = self.unit.manifests.iter().find(|manifest| manifest.id.is("batch", "Job"));
        let Some(job) = job.and_then(|job| job.unsubstituted.as_ref()) else { return };
        for (key, suffix) in [("name", "-env"), ("namespace", "")] {
            if let Some((old, node)) = job.at(&["metadata", key]).zip(self.root.at(&["metadata", key]))
                && subst::may_expand(old.text())
            {
                let written = format!("{}{suffix}", old.text()).into();
                found.push(Change { written, span: old.span, node, is_key: false });
            }
        }
    }

    fn place(&self, node: &Node) -> Option<Place<'a>> {
        fn add<'a>(parent: &'a Node, places: &mut HashMap<usize, Place<'a>>) {
            for (index, child) in parent.children().enumerate() {
                places.entry(address(child)).or_insert(Place { parent, index });
                add(child, places);
            }
        }
        let places = self.places.get_or_init(|| {
            let mut places = HashMap::default();
            add(self.root, &mut places);
            places
        });
        places.get(&address(node)).copied()
    }

    /// The places from `node` up to the root.
    fn way_up(&self, node: &Node) -> impl Iterator<Item = Place<'a>> {
        std::iter::successors(self.place(node), |place| self.place(place.parent))
    }

    /// The entry that holds `node`, if a map does.
    pub fn entry_of(&self, node: &Node) -> Option<&'a Entry> {
        self.place(node).and_then(|place| place.parent.entries().get(place.index))
    }

    pub fn parent_of(&self, node: &Node) -> Option<&'a Node> {
        self.place(node).map(|place| place.parent)
    }

    fn secret_change(&self, node: &Node, is_key: bool) -> Option<&Change<'a>> {
        self.find(node, is_key).filter(|change| self.unit.reads_secret(&change.written))
    }

    /// Whether `node` is part of a list or map that a secret value became.
    fn is_inside_secret(&self, node: &Node) -> bool {
        !self.changes().is_empty() && self.way_up(node).any(|place| self.secret_change(place.parent, false).is_some())
    }

    /// Whether `node` is among the values of a Secret.
    pub fn is_secret_data(&self, node: &Node) -> bool {
        const APPLIED: [&str; 3] = ["metadata", "annotations", LAST_APPLIED];
        let holders = || [&["data"][..], &["stringData"], &APPLIED].into_iter().filter_map(|keys| self.root.at(keys));
        let is_holder = |node: &Node| holders().any(|holder| std::ptr::eq(holder, node));
        self.manifest.id.kind == "Secret"
            && (is_holder(node) && node.as_map().is_none() || self.way_up(node).any(|place| is_holder(place.parent)))
    }

    /// What to show in place of `node`, if it is secret.
    fn stand_in(&self, node: &Node) -> Option<Str> {
        if self.is_secret_data(node) || self.is_inside_secret(node) || self.unit.screen(node.text()) != node.text() {
            return Some(MASK.into());
        }
        self.secret_change(node, false).map(|change| change.written.clone())
    }

    pub fn is_secret(&self, node: &Node) -> bool {
        self.stand_in(node).is_some()
    }

    /// A scalar's text, or its placeholders if they read a secret.
    pub fn show(&self, node: &Node) -> Str {
        self.stand_in(node).unwrap_or_else(|| node.value_text())
    }

    pub fn show_key(&self, entry: &Entry) -> Str {
        let is_in_value = self.parent_of(&entry.value).is_some_and(|map| self.is_secret_data(map));
        if is_in_value || self.is_inside_secret(&entry.value) {
            return MASK.into();
        }
        self.unit.screen(self.secret_change(&entry.value, true).map_or(&entry.key, |change| &change.written))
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

    /// The object's id, safe to print.
    pub fn id(&self) -> Id {
        let shown = |keys: &[&str]| {
            let above = (1..keys.len()).filter_map(|length| self.root.at(&keys[..length]));
            let own = self.root.at(keys);
            match above.chain(own).find_map(|node| self.secret_change(node, false)) {
                Some(change) => self.unit.screen(&change.written),
                None => self.unit.screen(&own.map(Node::value_text).unwrap_or_default()),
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
        for Place { parent, index } in self.way_up(node).collect::<Vec<_>>().into_iter().rev() {
            match parent.entries().get(index) {
                Some(entry) => dotted_path::push_key(&mut path, &self.show_key(entry)),
                None => path += &format!("[{index}]"),
            }
        }
        path
    }
}
