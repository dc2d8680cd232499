//! The JSON of large maps that are encoded again and again, as when each of a hundred units hashes all values.

use foldhash::HashMap;

use super::map::Map;
use super::value::Text;
use crate::base::cache::Cache;
use crate::data::yaml;

/// A shorter text is not worth keeping.
pub const LEAST_BYTES: usize = 1 << 10;
/// The JSON of a map is kept only if the map is at most this many levels down in the encoded value.
pub const DEEPEST: usize = 2;

/// The JSON of YAML maps, by the address of their entries. All runs of an engine share it.
pub type OfYaml = Cache<usize, (yaml::Map, Text)>;

/// Maps, each with its count of changes.
pub type Versions = Vec<(Map, usize)>;

/// The JSON of one run's maps, by map identity. A text is kept from the second time that its map is encoded, together
/// with all the maps that the text covers.
#[derive(Default)]
pub struct OfMaps(HashMap<usize, Option<(Versions, Text)>>);

impl OfMaps {
    pub fn get(&self, map: &Map) -> Option<&(Versions, Text)> {
        let known = self.0.get(&map.identity())?.as_ref();
        known.filter(|(versions, _)| versions.iter().all(|(map, changes)| map.changes() == *changes))
    }

    /// Notes that `map` was encoded. Returns whether the result of `known` was kept.
    pub fn note(&mut self, map: &Map, known: impl FnOnce() -> (Versions, Text)) -> bool {
        self.0.entry(map.identity()).and_modify(|kept| *kept = Some(known())).or_default().is_some()
    }
}
