//! The fields in which two trees differ.

use foldhash::HashMap;

use super::align;
use crate::base::diag::Span;
use crate::data::kube::{Id, Schema, Schemas, dotted_path};
use crate::data::yaml::{self, Data, Map, Node};
use crate::engines::secrecy::token::{self, Masker};

/// One field that differs.
pub struct Field {
    pub path: String,
    /// `None` where the field is absent.
    pub old: Option<Node>,
    pub new: Option<Node>,
    /// The items of a list changed places. `old` and `new` are their keys.
    pub is_reorder: bool,
    /// A label that changes only with the version of the chart.
    pub carries_version: bool,
}

impl Field {
    fn new(path: &str, old: Option<Node>, new: Option<Node>) -> Self {
        Self { path: path.to_owned(), old, new, is_reorder: false, carries_version: false }
    }

    /// With masks in the place of tokens.
    pub fn masked(self) -> Self {
        let [old, new] = [&self.old, &self.new].map(|side| side.as_ref().map(yaml::emit));
        let [before, after] = Masker::pair(old.as_deref(), new.as_deref());
        Self {
            path: token::masked(&self.path),
            old: self.old.map(|node| before.tree(&node)),
            new: self.new.map(|node| after.tree(&node)),
            ..self
        }
    }
}

/// The fields that differ between `old` and `new`, which are both versions of the object `id`.
pub fn between(id: &Id, old: &Node, new: &Node) -> Vec<Field> {
    let (mut walk, schemas) = (Walk::default(), Schemas::default());
    // The table of merge keys predates some API versions. Those have the same keys as `v1`, which is the fallback.
    let schema = [id.api_version.to_string(), format!("{}/v1", id.group())];
    walk.values(Some(old), Some(new), schema.iter().find_map(|version| schemas.of_kind(version, &id.kind)));
    walk.fields
}

#[derive(Default)]
struct Walk {
    path: String,
    fields: Vec<Field>,
}

impl Walk {
    fn values(&mut self, old: Option<&Node>, new: Option<&Node>, schema: Option<Schema>) {
        match (old.map(|node| &node.data), new.map(|node| &node.data)) {
            (Some(Data::Map(old)), Some(Data::Map(new))) => self.maps(old, new, schema),
            (Some(Data::List(old)), Some(Data::List(new))) if !old.is_empty() && !new.is_empty() => {
                if old != new {
                    self.lists(old, new, schema);
                }
            }
            _ if old == new => {}
            _ => self.fields.push(Field::new(&self.path, old.cloned(), new.cloned())),
        }
    }

    fn below(
        &mut self,
        step: impl FnOnce(&mut String),
        old: Option<&Node>,
        new: Option<&Node>,
        schema: Option<Schema>,
    ) {
        let length = self.path.len();
        step(&mut self.path);
        self.values(old, new, schema);
        self.path.truncate(length);
    }

    fn item(&mut self, label: &str, old: Option<&Node>, new: Option<&Node>, list: Option<Schema>) {
        self.below(|path| path.extend(["[", label, "]"]), old, new, list.and_then(Schema::item));
    }

    fn maps(&mut self, old: &Map, new: &Map, schema: Option<Schema>) {
        let (old_index, new_index) = (old.index(), new.index());
        let added = new.keys().filter(|key| old_index.get(key).is_none());
        let mut keys: Vec<_> = old.keys().chain(added).collect();
        keys.sort();
        for key in keys {
            let schema = schema.and_then(|schema| schema.field(key));
            self.below(|path| dotted_path::push_key(path, key), old_index.get(key), new_index.get(key), schema);
        }
    }

    fn lists(&mut self, old: &[Node], new: &[Node], schema: Option<Schema>) {
        // Most lists of a custom resource also identify their items by `name`.
        let keys = schema.and_then(Schema::merge_keys).unwrap_or_else(|| vec!["name"]);
        // The merge keys after the first have defaults, so they are used only if the earlier keys do not tell the items
        // apart.
        let labelled =
            (1..=keys.len()).find_map(|count| Labels::of(old, &keys[..count]).zip(Labels::of(new, &keys[..count])));
        let Some((old_labels, new_labels)) = labelled else { return self.sequences(old, new, schema) };
        let (before, after) = (old_labels.shared_with(&new_labels), new_labels.shared_with(&old_labels));
        if before != after {
            let list = |labels: Vec<&str>| {
                let key =
                    |label: &str| Node::string(label.split_once('=').map_or(label, |(_, value)| value), Span::NONE);
                Some(Node::list(labels.into_iter().map(key), Span::NONE))
            };
            self.fields.push(Field { is_reorder: true, ..Field::new(&self.path, list(before), list(after)) });
        }
        for (label, item) in old_labels.in_order.iter().zip(old) {
            self.item(label, Some(item), new_labels.places.get(label).map(|at| &new[*at]), schema);
        }
        for (label, item) in new_labels.in_order.iter().zip(new) {
            if !old_labels.places.contains_key(label) {
                self.item(label, None, Some(item), schema);
            }
        }
    }

    /// Compares lists whose items have no keys. An item's path has its index on the new side, unless the item is only
    /// on the old side.
    fn sequences(&mut self, old: &[Node], new: &[Node], schema: Option<Schema>) {
        let [old_texts, new_texts]: [Vec<_>; 2] = [old, new].map(|items| items.iter().map(yaml::emit).collect());
        for mut edit in align::edits(&old_texts, &new_texts) {
            for _ in 0..edit.old.len().max(edit.new.len()) {
                let (old_at, new_at) = (edit.old.next(), edit.new.next());
                let label = new_at.or(old_at).unwrap_or_default().to_string();
                self.item(&label, old_at.map(|at| &old[at]), new_at.map(|at| &new[at]), schema);
            }
        }
    }
}

/// What a path calls each item of a list.
struct Labels {
    in_order: Vec<String>,
    places: HashMap<String, usize>,
}

impl Labels {
    /// `None` unless the keys tell all items apart.
    fn of(items: &[Node], keys: &[&str]) -> Option<Self> {
        let label = |item: &Node| {
            item.get(keys[0])?.as_scalar()?;
            let conditions = keys.iter().filter_map(|key| Some(dotted_path::condition(key, item.get(key)?.text())));
            Some(conditions.collect::<Vec<_>>().join(","))
        };
        let in_order: Vec<_> = items.iter().map(label).collect::<Option<_>>()?;
        let places: HashMap<_, _> = in_order.iter().cloned().zip(0..).collect();
        (places.len() == items.len()).then_some(Self { in_order, places })
    }

    fn shared_with(&self, other: &Self) -> Vec<&str> {
        self.in_order.iter().filter(|label| other.places.contains_key(*label)).map(String::as_str).collect()
    }
}
