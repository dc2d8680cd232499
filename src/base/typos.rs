//! Finds the names that are one typo away from a given name, without comparing it with every name.

use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::fast::FixedState;

pub const LONGEST_NAME: usize = 253;
/// Names shorter than this are often a single typo apart by chance.
const SHORTEST_MISSPELLED: usize = 4;
/// In a shorter name, a changed letter makes another word, as in `prod` and `prom`.
const SHORTEST_WITH_WRONG_LETTER: usize = 5;

/// Two names that are one typo apart become equal when each loses at most one character, so every such spelling is
/// indexed.
pub struct TypoIndex(HashMap<u64, usize>);

impl TypoIndex {
    pub fn new<'n>(names: impl Iterator<Item = &'n str>) -> Self {
        let mut index = HashMap::default();
        for (at, name) in names.enumerate() {
            spellings(name).for_each(|hash| _ = index.entry(hash).or_insert(at));
        }
        Self(index)
    }

    /// The positions of the indexed names that may be one typo away. The caller has to compare them.
    pub fn candidates(&self, name: &str) -> impl Iterator<Item = usize> {
        spellings(name).filter_map(|hash| self.0.get(&hash).copied())
    }
}

/// Hashes of the name, and of the name without each of its characters. Case does not count.
fn spellings(name: &str) -> impl Iterator<Item = u64> {
    let count = if (SHORTEST_MISSPELLED..=LONGEST_NAME).contains(&name.len()) { name.len() + 1 } else { 0 };
    let name = name.as_bytes();
    let mut spelling = Vec::<u8>::with_capacity(name.len());
    (0..count).map(move |at| {
        spelling.clear();
        spelling.extend(name[..at].iter().chain(name.iter().skip(at + 1)).map(u8::to_ascii_lowercase));
        FixedState::default().hash_one(&spelling)
    })
}

/// `shard-2` is a sibling of `shard-1`, not a typo for it.
pub fn is_typo(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
    let is_other_word = one.len() < SHORTEST_WITH_WRONG_LETTER && strsim::hamming(one, other) == Ok(1);
    strsim::osa_distance(one, other) == 1 && letters(one) != letters(other) && !is_other_word
}
