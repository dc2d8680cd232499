//! The indexes that narrow a search among objects.

use super::{Object, Pattern, TextIndex};
use crate::yaml::Node;

/// Up to here a scan beats an index.
pub const SCANNED: usize = 16;
/// An index costs about as much as this many scans, and most kustomizations search less often.
const SEARCHES_BY_SCAN: usize = 4;

/// What objects can be looked up by. Earlier ids count too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Facet {
    Name,
    Namespace,
    Kind,
    /// Both `KEY` and `KEY=VALUE`.
    Labels,
    Annotations,
}

/// Something that holds of every object that a search will accept.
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
    /// For an object that is new or has changed.
    pub fn add(&mut self, at: usize, object: &Object) {
        self.indexes.iter_mut().for_each(|(facet, index)| facet.add(index, at, object));
    }

    /// The fewest positions that one of `clues` leaves, in order. `None` if all must be tried.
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
    /// A selector cannot spell a longer value.
    const LONGEST_VALUE: usize = 63;
    for entry in map.into_iter().flat_map(Node::entries) {
        add(&entry.key);
        if entry.value.text().len() <= LONGEST_VALUE {
            add(&format!("{}={}", entry.key, entry.value.text()));
        }
    }
}
