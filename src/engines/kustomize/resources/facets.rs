//! The indexes that narrow a search among objects.

use super::{Object, TextIndex};
use crate::data::kube::LabelSelector;
use crate::data::kube::Pattern;
use crate::data::yaml::Node;

/// For up to this many objects, a scan is faster than an index.
pub const SCANNED: usize = 16;
/// Building an index costs about as much as this many scans, and most kustomizations search fewer times than that.
const SEARCHES_BY_SCAN: usize = 4;

/// A property that objects can be looked up by. An object is also found under the ids that it had earlier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Name,
    Namespace,
    Kind,
    /// Each label is indexed both as `KEY` and as `KEY=VALUE`.
    Labels,
    Annotations,
}

/// A condition that every result of a search meets, so that an index can narrow the search.
pub enum Clue<'a> {
    Is(Facet, &'a str),
    IsOneOf(Facet, Vec<String>),
    Matches(Facet, &'a Pattern),
}

/// An index for each facet that has been asked for.
#[derive(Clone, Debug, Default)]
pub struct Facets {
    indexes: Vec<(Facet, TextIndex)>,
    searches: usize,
}

impl Facets {
    /// Indexes an object that is new or has changed.
    pub fn add(&mut self, at: usize, object: &Object) {
        self.indexes.iter_mut().for_each(|(facet, index)| facet.add(index, at, object));
    }

    /// The candidate positions, in order, from the clue that leaves the fewest. `None` if every object must be tried.
    pub fn narrow(&mut self, clues: &[Clue], slots: &[Option<Object>]) -> Option<Vec<usize>> {
        self.searches += 1;
        if slots.len() <= SCANNED || self.searches <= SEARCHES_BY_SCAN {
            return None;
        }
        let mut best: Option<(usize, &Clue)> = None;
        for clue in clues {
            let count = self.look_up(clue, slots).iter().map(|positions| positions.len()).sum();
            if best.is_none_or(|(fewest, _)| count < fewest) {
                best = Some((count, clue));
            }
            if count <= SCANNED {
                break;
            }
        }
        best.map(|(_, clue)| TextIndex::merged(&self.look_up(clue, slots)))
    }

    fn look_up(&mut self, clue: &Clue, slots: &[Option<Object>]) -> Vec<&[usize]> {
        let (Clue::Is(facet, _) | Clue::IsOneOf(facet, _) | Clue::Matches(facet, _)) = *clue;
        let place = self.indexes.iter().position(|(known, _)| *known == facet).unwrap_or_else(|| {
            let mut index = TextIndex::default();
            for (at, slot) in slots.iter().enumerate() {
                slot.iter().for_each(|object| facet.add(&mut index, at, object));
            }
            self.indexes.push((facet, index));
            self.indexes.len() - 1
        });
        let index = &self.indexes[place].1;
        match clue {
            Clue::Is(_, text) => vec![index.get(text)],
            Clue::IsOneOf(_, texts) => texts.iter().map(|text| index.get(text)).collect(),
            Clue::Matches(_, pattern) => match pattern.literal() {
                Some(text) => vec![index.get(text)],
                None => index.matching(pattern, str::is_empty),
            },
        }
    }
}

impl Facet {
    /// What `selector` tells of the objects that it selects, if it is applied to this facet.
    pub fn clues(self, selector: &LabelSelector) -> impl Iterator<Item = Clue<'_>> {
        selector.required_labels().map(move |label| match label.one_of {
            Some(values) => Clue::IsOneOf(self, values.iter().map(|value| format!("{}={value}", label.key)).collect()),
            None => Clue::Is(self, label.key),
        })
    }

    fn add(self, index: &mut TextIndex, at: usize, object: &Object) {
        let mut add = |text: &str| index.add(text, at);
        match self {
            Self::Name => object.ids().for_each(|id| add(&id.name)),
            Self::Kind => object.ids().for_each(|id| add(&id.kind)),
            Self::Namespace => object.ids().flat_map(|id| [&id.namespace, id.effective_namespace()]).for_each(add),
            Self::Labels => add_pairs(object.node().at(&["metadata", "labels"]), add),
            Self::Annotations => add_pairs(object.node().at(&["metadata", "annotations"]), add),
        }
    }
}

fn add_pairs(map: Option<&Node>, mut add: impl FnMut(&str)) {
    /// A label selector cannot contain a value that is longer than this.
    const LONGEST_VALUE: usize = 63;
    for entry in map.into_iter().flat_map(Node::entries) {
        add(&entry.key);
        if entry.value.text().len() <= LONGEST_VALUE {
            add(&format!("{}={}", entry.key, entry.value.text()));
        }
    }
}
