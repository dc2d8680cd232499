//! An index from texts to positions, which a pattern can search without trying every text.

use std::collections::BTreeMap;
use std::ops::Bound;

use crate::base::diag::Str;
use crate::data::kube::Pattern;

/// Each list of positions is in order. Nothing is ever taken out, so a hit must be checked.
#[derive(Clone, Debug, Default)]
pub struct TextIndex(BTreeMap<Str, Vec<usize>>);

impl TextIndex {
    pub fn add(&mut self, text: &str, at: usize) {
        let Some(positions) = self.0.get_mut(text) else { return drop(self.0.insert(text.into(), vec![at])) };
        if let Err(place) = positions.binary_search(&at) {
            positions.insert(place, at);
        }
    }

    pub fn get(&self, text: &str) -> &[usize] {
        self.0.get(text).map_or(&[], Vec::as_slice)
    }

    /// The positions of each text that [`Pattern::matches_start`].
    pub fn matching(&self, pattern: &Pattern, accepts_rest: fn(&str) -> bool) -> Vec<&[usize]> {
        let starts = match pattern {
            Pattern::Dotted(dotted) => self.spellings(dotted),
            Pattern::Regex(_) => vec![String::new()],
        };
        let candidates =
            starts.iter().flat_map(|start| self.from(start).take_while(move |(text, _)| text.starts_with(start)));
        candidates.filter(|(text, _)| pattern.matches_start(text, accepts_rest)).map(|(_, found)| &found[..]).collect()
    }

    /// The positions of all `lists`, sorted and without duplicates.
    pub fn merged(lists: &[&[usize]]) -> Vec<usize> {
        let mut positions = lists.concat();
        positions.sort_unstable();
        positions.dedup();
        positions
    }

    fn from(&self, first: &str) -> impl Iterator<Item = (&Str, &Vec<usize>)> + use<'_> {
        self.0.range::<str, _>((Bound::Included(first), Bound::Unbounded))
    }

    /// The prefixes that `dotted` can match: each dot is replaced by every character that an indexed text has there.
    fn spellings(&self, dotted: &str) -> Vec<String> {
        let mut pieces = dotted.split('.');
        let mut starts = Vec::from_iter(pieces.next().map(String::from));
        for piece in pieces {
            let longer = |start| self.characters_after(start).map(move |c| format!("{start}{c}{piece}"));
            starts = starts.iter().map(String::as_str).flat_map(longer).collect();
        }
        starts
    }

    fn characters_after(&self, start: &str) -> impl Iterator<Item = char> {
        let first_from = move |lowest: char| {
            let (text, _) = self.from(&format!("{start}{lowest}")).next()?;
            text.strip_prefix(start)?.chars().next()
        };
        std::iter::successors(first_from('\0'), move |last| first_from((*last..=char::MAX).nth(1)?))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::diag::Span;

    #[test]
    fn a_pattern_finds_what_a_scan_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = || -> String {
            (0..random.usize(..5)).filter_map(|_| random.choice("ab.é\n".chars().collect::<Vec<_>>())).collect()
        };
        let (texts, mut index) = ((0..200).map(|_| text()).collect::<Vec<_>>(), TextIndex::default());
        texts.iter().enumerate().for_each(|(at, text)| index.add(text, at));
        for written in (0..300).map(|_| text()).chain(["a|b+".into()]) {
            let pattern = Pattern::anchored(&written.as_str().into(), Span::NONE).unwrap();
            let scanned: Vec<_> = (0..texts.len()).filter(|at| pattern.matches_whole(&texts[*at])).collect();
            assert_eq!(TextIndex::merged(&index.matching(&pattern, str::is_empty)), scanned, "{written:?}");
        }
    }
}
