//! Finds the name that a misspelt one was meant to be.

const LONGEST_COMPARED: usize = 300;

/// The candidate for which `name` is most likely a typo, if any candidate is near enough.
pub fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > LONGEST_COMPARED {
        return None;
    }
    let (allowed, written) = ((name.len() / 3).clamp(1, 4), Written::new(name));
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed && *candidate != name)
        .map(|candidate| (written.edits_to(candidate), candidate))
        .filter(|(distance, _)| *distance <= allowed && *distance < name.len())
        .min()
        .map(|(_, candidate)| candidate)
}

/// A name that is about to be compared with many others.
struct Written {
    lower: String,
    /// For each ASCII character, a bit for each place that has it. `None` if the name does not fit such a table.
    places: Option<[u64; 128]>,
}

impl Written {
    fn new(name: &str) -> Self {
        let lower = name.to_lowercase();
        let places = (lower.is_ascii() && (1..=64).contains(&lower.len())).then(|| {
            let mut places = [0; 128];
            lower.bytes().enumerate().for_each(|(at, byte)| places[usize::from(byte)] |= 1 << at);
            places
        });
        Self { lower, places }
    }

    /// How many characters must be added, removed, changed or swapped with a neighbour. Case does not count.
    ///
    /// This is Hyyrö's method, which keeps a column of the usual table in two numbers: the rows where the count of
    /// edits rises, and the rows where it falls. It allocates nothing, and is many times quicker than `strsim`.
    fn edits_to(&self, other: &str) -> usize {
        let Some(places) = self.places.as_ref().filter(|_| other.is_ascii()) else {
            return strsim::osa_distance(&self.lower, &other.to_lowercase());
        };
        let (mut edits, last_row) = (self.lower.len(), 1 << (self.lower.len() - 1));
        let (mut rises, mut falls, mut is_free, mut earlier_matches) = (u64::MAX, 0_u64, 0_u64, 0_u64);
        for byte in other.bytes() {
            let matches = places[usize::from(byte.to_ascii_lowercase())];
            let swaps = ((!is_free & matches) << 1) & earlier_matches;
            is_free = ((matches & rises).wrapping_add(rises) ^ rises) | matches | falls | swaps;
            let (grows, shrinks) = (falls | !(is_free | rises), is_free & rises);
            edits = edits + usize::from(grows & last_row != 0) - usize::from(shrinks & last_row != 0);
            let (grows, shrinks) = ((grows << 1) | 1, shrinks << 1);
            (rises, falls, earlier_matches) = (shrinks | !(is_free | grows), grows & is_free, matches);
        }
        edits
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn suggests_for_typos_but_not_for_unrelated_names() {
        assert_eq!(closest("scirpt", ["env", "script"]), Some("script"));
        assert_eq!(closest("job_name", ["JOB_NAME"]), Some("JOB_NAME"));
        assert_eq!(closest("volumes", ["env", "script"]), None);
    }

    #[test]
    fn edits_are_counted_as_strsim_does() {
        let mut random = fastrand::Rng::with_seed(1);
        for longest in [4, 8, 70].into_iter().cycle().take(6000) {
            let mut word =
                || String::from_iter((0..random.usize(..longest)).filter_map(|_| random.choice(['a', 'b', 'A', 'c'])));
            let (one, other) = (word(), word());
            let edits = strsim::osa_distance(&one.to_lowercase(), &other.to_lowercase());
            assert_eq!(Written::new(&one).edits_to(&other), edits, "{one} {other}");
        }
    }
}
