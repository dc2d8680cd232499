//! Finds the few of many patterns that may match a text, without trying each pattern.

use aho_corasick::AhoCorasick;
use foldhash::HashMap;

/// Trying this many patterns is quicker than building the search.
const FEW: usize = 16;

/// Knows each pattern by one piece of text that all its matches contain.
pub struct Sieve {
    finder: Option<AhoCorasick>,
    /// The patterns of each piece that `finder` searches for.
    by_piece: Vec<Vec<usize>>,
    /// The patterns that must be tried on every text.
    others: Vec<usize>,
}

impl Sieve {
    /// For each pattern, `patterns` has the pieces of text that every match contains. There may be none.
    pub fn new(patterns: &[Vec<String>]) -> Self {
        let passing_all = || Self { finder: None, by_piece: Vec::new(), others: (0..patterns.len()).collect() };
        if patterns.len() <= FEW {
            return passing_all();
        }
        let mut counts = HashMap::<&String, usize>::default();
        patterns.iter().flatten().for_each(|piece| *counts.entry(piece).or_default() += 1);
        let (mut chosen, mut others) = (HashMap::<&String, Vec<usize>>::default(), Vec::new());
        for (at, pieces) in patterns.iter().enumerate() {
            // A piece that many patterns share, such as `.yaml`, would let them all through.
            let pieces = pieces.iter().filter(|piece| !piece.is_empty());
            match pieces.min_by_key(|piece| (counts[piece], std::cmp::Reverse(piece.len()))) {
                Some(rarest) => chosen.entry(rarest).or_default().push(at),
                None => others.push(at),
            }
        }
        let (pieces, by_piece): (Vec<_>, Vec<_>) = chosen.into_iter().unzip();
        match AhoCorasick::new(pieces) {
            Ok(finder) => Self { finder: Some(finder), by_piece, others },
            Err(_) => passing_all(),
        }
    }

    /// The positions of the patterns that may match `text`, in order. The caller has to try them.
    pub fn candidates(&self, text: &str) -> Vec<usize> {
        let Some(finder) = &self.finder else { return self.others.clone() };
        let mut pieces: Vec<_> = finder.find_overlapping_iter(text).map(|found| found.pattern().as_usize()).collect();
        pieces.sort_unstable();
        pieces.dedup();
        let mut all: Vec<_> = pieces.iter().flat_map(|at| &self.by_piece[*at]).chain(&self.others).copied().collect();
        all.sort_unstable();
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_passes_by_its_rarest_piece_or_by_having_none() {
        let mut patterns: Vec<_> = (0..100).map(|at| vec![format!("d{at}"), ".yaml".into()]).collect();
        patterns.extend([vec![], vec![String::new()]]);
        let sieve = Sieve::new(&patterns);
        assert_eq!(sieve.candidates("d42/d42.yaml"), [4, 42, 100, 101]);
        assert_eq!(sieve.candidates("a.yaml"), [100, 101]);
    }
}
