//! Finds where two sequences differ, in close to linear time and with no clock involved.

use std::hash::Hash;
use std::ops::Range;

use foldhash::HashMap;
use similar::{Algorithm, DiffTag};

/// Myers' algorithm is quadratic at worst, so longer stretches are first cut at items that both sides have.
const LONGEST_EXACT: usize = 600;

/// A stretch of the old sequence, and what took its place. Either may be empty.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

#[derive(Clone, Copy, PartialEq)]
enum Anchors {
    /// Items that occur once on each side.
    Unique,
    /// Pairs the n-th occurrence of an item on one side with its n-th occurrence on the other.
    Counted,
}

pub fn edits<T: Hash + Eq>(old: &[T], new: &[T]) -> Vec<Edit> {
    let mut numbers = HashMap::<&T, usize>::default();
    let [old, new]: [Vec<usize>; 2] = [old, new].map(|items| {
        let numbered = |item| {
            let next = numbers.len();
            *numbers.entry(item).or_insert(next)
        };
        items.iter().map(numbered).collect()
    });
    let mut aligner = Aligner { old: &old, new: &new, edits: Vec::new() };
    aligner.align(Edit { old: 0..old.len(), new: 0..new.len() }, &[Anchors::Unique, Anchors::Counted]);
    aligner.edits
}

struct Aligner<'a> {
    old: &'a [usize],
    new: &'a [usize],
    edits: Vec<Edit>,
}

impl Aligner<'_> {
    fn align(&mut self, Edit { mut old, mut new }: Edit, ways: &[Anchors]) {
        while !old.is_empty() && !new.is_empty() && self.old[old.start] == self.new[new.start] {
            (old.start, new.start) = (old.start + 1, new.start + 1);
        }
        while !old.is_empty() && !new.is_empty() && self.old[old.end - 1] == self.new[new.end - 1] {
            (old.end, new.end) = (old.end - 1, new.end - 1);
        }
        match ways.split_first() {
            _ if old.is_empty() || new.is_empty() => self.push(Edit { old, new }),
            _ if old.len() + new.len() <= LONGEST_EXACT => self.align_exactly(Edit { old, new }),
            None => self.push(Edit { old, new }),
            Some((way, others)) => {
                let (mut old_at, mut new_at) = (old.start, new.start);
                for (old_anchor, new_anchor) in longest_rising(&self.candidates(&old, &new, *way)) {
                    self.align(Edit { old: old_at..old_anchor, new: new_at..new_anchor }, others);
                    (old_at, new_at) = (old_anchor + 1, new_anchor + 1);
                }
                self.align(Edit { old: old_at..old.end, new: new_at..new.end }, others);
            }
        }
    }

    fn align_exactly(&mut self, Edit { old, new }: Edit) {
        let (mut old_at, mut new_at) = (old.start, new.start);
        for operation in similar::capture_diff(Algorithm::Myers, self.old, old, self.new, new) {
            let (tag, old, new) = operation.as_tag_tuple();
            let edit = Edit { old: old_at..old_at + old.len(), new: new_at..new_at + new.len() };
            (old_at, new_at) = (edit.old.end, edit.new.end);
            if tag != DiffTag::Equal {
                self.push(edit);
            }
        }
    }

    /// Places of equal items, in the order of the old side.
    fn candidates(&self, old: &Range<usize>, new: &Range<usize>, way: Anchors) -> Vec<(usize, usize)> {
        let mut places = HashMap::<usize, [Vec<usize>; 2]>::default();
        old.clone().for_each(|at| places.entry(self.old[at]).or_default()[0].push(at));
        new.clone().for_each(|at| places.entry(self.new[at]).or_default()[1].push(at));
        let usable =
            places.into_values().filter(|[old, new]| way == Anchors::Counted || old.len() == 1 && new.len() == 1);
        let mut pairs: Vec<_> = usable.flat_map(|[old, new]| old.into_iter().zip(new)).collect();
        pairs.sort_unstable();
        pairs
    }

    fn push(&mut self, edit: Edit) {
        match self.edits.last_mut() {
            _ if edit.old.is_empty() && edit.new.is_empty() => {}
            Some(last) if last.old.end == edit.old.start => (last.old.end, last.new.end) = (edit.old.end, edit.new.end),
            _ => self.edits.push(edit),
        }
    }
}

/// The longest subsequence of `pairs` in which the second positions increase too.
fn longest_rising(pairs: &[(usize, usize)]) -> Vec<(usize, usize)> {
    // For each length, `ends` has the last pair of the subsequence of that length that ends lowest.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (at, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|end| pairs[*end].1 < pair.1);
        previous.push(length.checked_sub(1).map(|shorter| ends[shorter]));
        match ends.get_mut(length) {
            Some(end) => *end = at,
            None => ends.push(at),
        }
    }
    let mut run: Vec<_> = std::iter::successors(ends.last().copied(), |at| previous[*at]).map(|at| pairs[at]).collect();
    run.reverse();
    run
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edits_turn_the_old_sequence_into_the_new() {
        let mut random = fastrand::Rng::with_seed(6);
        for _ in 0..300 {
            let (length, kinds) = (random.choice([5, 40, 1500]).unwrap(), random.choice([2, 20, 100_000]).unwrap());
            let old: Vec<u32> = (0..random.usize(..length)).map(|_| random.u32(..kinds)).collect();
            let mut new = old.clone();
            for _ in 0..random.usize(..12) {
                let start = random.usize(..=new.len());
                let end = new.len().min(start + random.usize(..4));
                new.splice(start..end, (0..random.usize(..4)).map(|_| random.u32(..kinds)));
            }
            let (mut rebuilt, mut copied) = (Vec::<u32>::new(), 0);
            for edit in edits(&old, &new) {
                rebuilt.extend(&old[copied..edit.old.start]);
                assert_eq!(rebuilt.len(), edit.new.start);
                rebuilt.extend(&new[edit.new]);
                copied = edit.old.end;
            }
            rebuilt.extend(&old[copied..]);
            assert_eq!(rebuilt, new);
        }
    }

    #[test]
    fn distant_edits_of_a_long_sequence_stay_small() {
        for kinds in [7, 100_000] {
            let old: Vec<u32> = (0..5000).map(|at| at % kinds).collect();
            let mut new = old.clone();
            new.insert(4990, u32::MAX);
            new.insert(10, u32::MAX);
            assert_eq!(
                edits(&old, &new),
                [Edit { old: 10..10, new: 10..11 }, Edit { old: 4990..4990, new: 4991..4992 }]
            );
        }
    }
}
