//! The hash that `hash_suffix` puts into the names of a unit's objects, which changes all over the unit with each edit.

use super::fields::{self, Field};
use super::pairing::{Object, Pair};
use crate::base::diag::Str;
use crate::controllers::units::UnitEntry;
use crate::data::kube::Id;
use crate::data::yaml::Node;

/// An object of a unit whose names get a new hash.
pub struct NewHash {
    pub old_suffix: Str,
    pub new_suffix: Str,
    /// The fields that would differ if the hash did not.
    pub other_fields: Vec<Field>,
}

impl NewHash {
    /// `old` and `new` are the trees of `pair` as they may be shown.
    pub fn of(pair: &Pair, id: &Id, old: &Node, new: &Node) -> Option<Self> {
        let [Some(before), Some(after)] = pair.sides() else { return None };
        let (old_suffix, new_suffix) = suffix_of(before).zip(suffix_of(after)).filter(|(old, new)| old != new)?;
        let checksums = checksum_of(before).zip(checksum_of(after));
        let mut rehashed = old.clone();
        rehashed.for_each_mut(&mut |node| {
            let Some(scalar) = node.as_scalar_mut() else { return };
            for (from, to) in checksums.into_iter().chain([(old_suffix, new_suffix)]) {
                if scalar.text.contains(from) {
                    scalar.text = scalar.text.replace(from, to);
                }
            }
        });
        let other_fields = fields::between(id, &rehashed, new).into_iter().map(Field::masked).collect();
        Some(Self { old_suffix: old_suffix.into(), new_suffix: new_suffix.into(), other_fields })
    }
}

fn suffix_of(object: Object<'_>) -> Option<&str> {
    UnitEntry::hash_in_names(&object.rendered.substituted.variables)
}

fn checksum_of(object: Object<'_>) -> Option<&str> {
    UnitEntry::derived_checksum(&object.rendered.substituted.variables)
}
