//! What the user may have meant by a key that the chart never reads.

use foldhash::HashMap;

use crate::base::diag::{Str, Suggestion, closest};
use crate::base::typos::TypoIndex;

/// If comparing each unused key of a map with each known key would take more comparisons, only single typos are found.
const MOST_COMPARISONS: usize = 500_000;

/// What the chart knows of one map.
pub struct Hints<'a> {
    known: Vec<&'a str>,
    /// `None` if there are few enough keys to compare them all.
    index: Option<TypoIndex>,
    /// For each key that the chart has one level deeper, the first key of this map that leads there.
    deeper: HashMap<&'a str, &'a Str>,
}

impl<'a> Hints<'a> {
    /// `deeper` has pairs of a key of this map and a key that the chart has below that key.
    pub fn new(known: Vec<&'a str>, deeper: impl Iterator<Item = (&'a Str, &'a Str)>, unused_count: usize) -> Self {
        let is_large = known.len().saturating_mul(unused_count) > MOST_COMPARISONS;
        let mut hints =
            Self { index: is_large.then(|| TypoIndex::new(known.iter().copied())), known, deeper: HashMap::default() };
        for (outer, inner) in deeper {
            hints.deeper.entry(inner).or_insert(outer);
        }
        hints
    }

    pub fn declared_under(&self, key: &str) -> Option<Str> {
        self.deeper.get(key).copied().cloned()
    }

    pub fn suggestion(&self, key: &str) -> Option<Suggestion> {
        let meant = match &self.index {
            Some(index) => closest(key, index.candidates(key).map(|at| self.known[at])),
            None => closest(key, self.known.iter().copied()).or_else(|| self.with_same_start(key)),
        };
        meant.map(|meant| Suggestion::new(key, meant))
    }

    /// Finds `replicaCount` for `replicas`, unless the key itself is known one level deeper.
    fn with_same_start(&self, key: &str) -> Option<&'a str> {
        if self.deeper.contains_key(key) {
            return None;
        }
        let starts_alike = |other: &&str| {
            let shared = key.bytes().zip(other.bytes()).take_while(|(one, two)| one.eq_ignore_ascii_case(two)).count();
            shared >= 5.max(key.len().min(other.len()) * 3 / 4).max(key.len() / 2)
        };
        self.known.iter().copied().filter(starts_alike).min_by_key(|other| other.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_single_typo_is_found_however_many_keys_there_are() {
        let known: Vec<_> = (0..1000).map(|at| format!("setting{at}")).collect();
        for unused_count in [1, 1_000_000] {
            let hints = Hints::new(known.iter().map(String::as_str).collect(), std::iter::empty(), unused_count);
            assert_eq!(hints.suggestion("settign417").unwrap().meant, "setting417");
            assert!(hints.suggestion("colour").is_none());
        }
    }
}
