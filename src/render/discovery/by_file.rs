//! Things that are looked up by their files, so that no cluster has to look at the files of all others.

use std::path::{Path, PathBuf};

use foldhash::{HashMap, HashSet};

/// Items in their given order, each with a path.
pub struct ByFile<'a, T> {
    items: Vec<T>,
    places: HashMap<&'a Path, Vec<usize>>,
}

impl<'a, T> FromIterator<(&'a Path, T)> for ByFile<'a, T> {
    fn from_iter<I: IntoIterator<Item = (&'a Path, T)>>(pairs: I) -> Self {
        let mut all = Self { items: Vec::new(), places: HashMap::default() };
        for (path, item) in pairs {
            all.places.entry(path).or_default().push(all.items.len());
            all.items.push(item);
        }
        all
    }
}

impl<T: Copy> ByFile<'_, T> {
    pub fn at(&self, path: &Path) -> impl Iterator<Item = T> {
        self.places.get(path).into_iter().flatten().map(|at| self.items[*at])
    }

    /// The items at any of `paths`, in their order. It takes as long as the smaller of the two collections is large.
    pub fn among(&self, paths: &HashSet<PathBuf>) -> Vec<T> {
        let mut places: Vec<_> = if paths.len() < self.places.len() {
            paths.iter().filter_map(|path| self.places.get(path.as_path())).flatten().collect()
        } else {
            self.places.iter().filter(|(path, _)| paths.contains(**path)).flat_map(|(_, places)| places).collect()
        };
        places.sort_unstable();
        places.into_iter().map(|at| self.items[*at]).collect()
    }
}

/// Each of `paths`, and every folder above one.
pub fn with_ancestors<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> HashSet<&'a Path> {
    let mut all = HashSet::default();
    for path in paths {
        // A path that is there already came with its ancestors.
        path.ancestors().all(|above| all.insert(above));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_order_whichever_side_is_smaller() {
        let items: ByFile<_> = ["c", "a", "b", "a"].into_iter().map(Path::new).zip(0..).collect();
        let among = |paths: &[&str]| items.among(&paths.iter().map(PathBuf::from).collect());
        assert_eq!(among(&["a", "c"]), [0, 1, 3]);
        assert_eq!(among(&["a", "c", "x", "y"]), [0, 1, 3]);
    }
}
