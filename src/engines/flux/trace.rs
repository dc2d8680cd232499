//! Ties the nodes of a finished object to what was written before substitution.

use std::cell::OnceCell;

use foldhash::HashMap;

use super::Substituted;
use crate::base::diag::{Span, Str};
use crate::base::subst;
use crate::data::yaml::{Data, Entry, Node};

/// A value or a key that substitution changed.
pub struct Change<'a> {
    pub written: Str,
    pub span: Span,
    /// What the value became, or the value under the key.
    pub node: &'a Node,
    pub is_key: bool,
}

/// Changes by the address of their node.
#[derive(Default)]
struct Changes<'a> {
    all: Vec<Change<'a>>,
    of_values: HashMap<usize, usize>,
    of_keys: HashMap<usize, usize>,
}

/// A map or list, and the index of one of its children.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub parent: &'a Node,
    pub index: usize,
}

/// One object's tree, with each node's parent and placeholders. Nothing is worked out until it is asked for.
pub struct Trace<'a> {
    pub substituted: &'a Substituted,
    pub root: &'a Node,
    unsubstituted: Option<&'a Node>,
    changes: OnceCell<Changes<'a>>,
    places: OnceCell<HashMap<usize, Place<'a>>>,
}

fn address(node: &Node) -> usize {
    std::ptr::from_ref(node).addr()
}

impl<'a> Trace<'a> {
    /// `unsubstituted` is what became `root`, if substitution changed it.
    pub fn new(substituted: &'a Substituted, root: &'a Node, unsubstituted: Option<&'a Node>) -> Self {
        Self { substituted, root, unsubstituted, changes: OnceCell::new(), places: OnceCell::new() }
    }

    /// What substitution changed, in the order of the object's fields.
    pub fn changes(&self) -> &[Change<'a>] {
        &self.gathered().all
    }

    pub fn change_of(&self, node: &Node) -> Option<&Change<'a>> {
        let changes = self.gathered();
        changes.of_values.get(&address(node)).map(|at| &changes.all[*at])
    }

    pub fn key_change_of(&self, entry: &Entry) -> Option<&Change<'a>> {
        let changes = self.gathered();
        changes.of_keys.get(&address(&entry.value)).map(|at| &changes.all[*at])
    }

    fn gathered(&self) -> &Changes<'a> {
        self.changes.get_or_init(|| {
            let mut changes = Changes::default();
            if let Some(old) = self.unsubstituted {
                self.pair(old, self.root, &mut changes.all);
            }
            for (at, change) in changes.all.iter().enumerate() {
                let index = if change.is_key { &mut changes.of_keys } else { &mut changes.of_values };
                index.insert(address(change.node), at);
            }
            changes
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

    /// Pairs old and new keys. Substituted keys are sorted again and YAML may have respelled them, so some can be
    /// paired only by span.
    fn pair_keys(&self, old: &[Entry], new: &'a [Entry], found: &mut Vec<Change<'a>>) {
        let expanded =
            |key: &Str| self.substituted.expand(key).map_or_else(|| key.clone(), |result| result.text.trim().into());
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
    pub fn way_up(&self, node: &Node) -> impl Iterator<Item = Place<'a>> {
        std::iter::successors(self.place(node), |place| self.place(place.parent))
    }

    /// The entry that holds `node`, if a map does.
    pub fn entry_of(&self, node: &Node) -> Option<&'a Entry> {
        self.place(node).and_then(|place| place.parent.entries().get(place.index))
    }

    pub fn parent_of(&self, node: &Node) -> Option<&'a Node> {
        self.place(node).map(|place| place.parent)
    }
}
