//! The JSON of large maps that are encoded again and again, as when each of a hundred units hashes all values.

use foldhash::HashMap;

use super::map::Map;
use super::value::Text;
use crate::cache::Cache;
use crate::yaml;

/// A shorter text is not worth keeping.
pub const LEAST_BYTES: usize = 1 << 10;
/// Nor is one from further down in the value.
pub const DEEPEST: usize = 2;

/// For all runs of an engine: YAML maps, by the address of their entries.
pub type OfYaml = Cache<usize, (yaml::Map, Text)>;

/// Maps, each with its count of changes.
pub type Versions = Vec<(Map, usize)>;

/// For one run: maps by their identity. A text is kept from the second time on, with all the maps that it shows.
#[derive(Default)]
pub struct OfMaps(HashMap<usize, Option<(Versions, Text)>>);

impl OfMaps {
    pub fn get(&self, map: &Map) -> Option<&(Versions, Text)> {
        let known = self.0.get(&map.identity())?.as_ref();
        known.filter(|(versions, _)| versions.iter().all(|(map, changes)| map.changes() == *changes))
    }

    /// Returns whether it kept what `known` gives.
    pub fn note(&mut self, map: &Map, known: impl FnOnce() -> (Versions, Text)) -> bool {
        self.0.entry(map.identity()).and_modify(|kept| *kept = Some(known())).or_default().is_some()
    }
}
