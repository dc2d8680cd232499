//! Finds the rendered object that a dangling reference was probably meant for, in bounded time.

use std::hash::BuildHasher;
use std::sync::OnceLock;

use foldhash::fast::FixedState;
use foldhash::{HashMap, HashSet};

use super::inventory::{Inventory, Product};
use super::references::{is_target_kind, required_by, target_of};
use crate::kube::Identity;
use crate::render::Rendered;

/// The most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// It would be the one, had its placeholders been filled.
    Unsubstituted,
    /// It is the one, with a generator's hash.
    Hash,
    Namespace,
    Kind,
    Spelling,
}

/// An object that is nearly the one wanted, and how it differs.
pub struct NearMiss<'a> {
    pub product: Product<'a>,
    pub miss: Miss,
}

fn without_hash(product: Product<'_>) -> Option<&str> {
    let manifest = product.manifest;
    if manifest.is_hashed { manifest.id.name.rsplit_once('-').map(|(name, _)| name) } else { None }
}

/// The objects of the referrer's own unit that nothing there refers to, where a looser likeness is enough.
pub struct Neighbours<'a> {
    unit: &'a Rendered,
    orphans: OnceLock<Vec<(Identity, Product<'a>)>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(unit: &'a Rendered) -> Self {
        Self { unit, orphans: OnceLock::new() }
    }

    pub fn find(&self, wanted: &Identity, inventory: &Inventory) -> Option<NearMiss<'a>> {
        const MOST_COMPARED: usize = 100;
        let unit = self.unit;
        let orphans = self.orphans.get_or_init(|| {
            let targets =
                |manifest| required_by(manifest).into_iter().map(move |needed| target_of(&needed, unit, manifest));
            let used: HashSet<_> = unit.manifests.iter().flat_map(targets).collect();
            let candidates = unit.manifests.iter().filter(|manifest| is_target_kind(&manifest.id.kind));
            let identified =
                candidates.map(|manifest| (inventory.identity(Product { unit, manifest }), Product { unit, manifest }));
            identified.filter(|(identity, _)| !used.contains(identity)).take(MOST_COMPARED).collect()
        });
        let misses = orphans.iter().filter_map(|(identity, product)| {
            Some(NearMiss { product: *product, miss: self.compare(wanted, identity, *product)? })
        });
        misses.min_by_key(|near| near.miss)
    }

    fn compare(&self, wanted: &Identity, found: &Identity, product: Product) -> Option<Miss> {
        if found.kind != wanted.kind {
            let is_confused = matches!(
                (wanted.kind.as_str(), found.kind.as_str()),
                ("Role", "ClusterRole") | ("ClusterRole", "Role") | ("ConfigMap", "Secret") | ("Secret", "ConfigMap")
            );
            return (is_confused && found.name == wanted.name).then_some(Miss::Kind);
        }
        let fills_to =
            |text: &str, wanted: &str| self.unit.substituted.expand(text).is_some_and(|filled| filled.text == wanted);
        let has_placeholder = found.name.contains('$') || found.namespace.contains('$');
        if has_placeholder && fills_to(&found.name, &wanted.name) {
            Some(Miss::Unsubstituted)
        } else if found.name == wanted.name {
            Some(Miss::Namespace)
        } else if without_hash(product) == Some(&wanted.name) {
            Some(Miss::Hash)
        } else if found.namespace == wanted.namespace
            && is_alike(&wanted.name, without_hash(product).unwrap_or(&found.name))
        {
            Some(Miss::Spelling)
        } else {
            None
        }
    }
}

/// Whether two names differ by a slip, or by one word such as a prefix or a discriminator.
fn is_alike(one: &str, other: &str) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let words: Vec<_> = long.split('-').collect();
    // Two slips in a short word make another word, as `db` and `mq` are.
    let keeps_words = || {
        let others: Vec<_> = short.split('-').collect();
        let is_slip = |(one, other): (&&str, &&str)| strsim::osa_distance(one, other) <= one.len().min(other.len()) / 3;
        others.len() == words.len() && others.iter().zip(&words).all(is_slip)
    };
    let has_slips = || match strsim::osa_distance(short, long) {
        ..=1 => short.len() >= 3,
        2 => keeps_words(),
        _ => false,
    };
    let lacks_word = |at: usize| words[..at].iter().chain(&words[at + 1..]).copied().eq(short.split('-'));
    long.len() <= LONGEST_NAME && (long.len() - short.len() <= 2 && has_slips() || (0..words.len()).any(lacks_word))
}

const LONGEST_NAME: usize = 253;
/// Shorter names are a single slip apart by chance.
const SHORTEST_MISSPELLED: usize = 5;

/// The objects of all units. Two names that are one slip apart become equal when each loses at most one
/// character, so every such spelling is indexed, and a search never meets the other objects.
pub struct Lookalikes<'a> {
    /// By identity without the namespace.
    by_name: HashMap<Identity, Product<'a>>,
    by_unhashed: HashMap<Identity, Product<'a>>,
    /// By identity without the name.
    groups: HashMap<Identity, Group<'a>>,
}

#[derive(Default)]
struct Group<'a> {
    products: Vec<Product<'a>>,
    by_spelling: OnceLock<HashMap<u64, usize>>,
}

/// Hashes of the name, and of the name without each of its characters.
fn spellings(name: &str) -> impl Iterator<Item = u64> {
    let count = if (SHORTEST_MISSPELLED..=LONGEST_NAME).contains(&name.len()) { name.len() + 1 } else { 0 };
    let name = name.as_bytes();
    let mut spelling = Vec::<u8>::with_capacity(name.len());
    (0..count).map(move |at| {
        spelling.clear();
        spelling.extend(name[..at].iter().chain(name.iter().skip(at + 1)));
        FixedState::default().hash_one(&spelling)
    })
}

impl<'a> Lookalikes<'a> {
    pub fn new(products: impl Iterator<Item = (Identity, Product<'a>)>) -> Self {
        let (by_name, by_unhashed, groups) = Default::default();
        let mut all = Self { by_name, by_unhashed, groups };
        for (identity, product) in products.filter(|(identity, _)| is_target_kind(&identity.kind)) {
            all.by_name.entry(identity.in_namespace("")).or_insert(product);
            if let Some(name) = without_hash(product) {
                all.by_unhashed.entry(identity.named(name)).or_insert(product);
            }
            all.groups.entry(identity.named("")).or_default().products.push(product);
        }
        all
    }

    pub fn find(&self, wanted: &Identity) -> Option<NearMiss<'a>> {
        let near = |miss| move |product: &Product<'a>| NearMiss { product: *product, miss };
        let hashed = self.by_unhashed.get(wanted).map(near(Miss::Hash));
        hashed
            .or_else(|| self.by_name.get(&wanted.in_namespace("")).map(near(Miss::Namespace)))
            .or_else(|| self.misspelled(wanted).map(near(Miss::Spelling)))
    }

    fn misspelled(&self, wanted: &Identity) -> Option<&Product<'a>> {
        let group = self.groups.get(&wanted.named(""))?;
        let index = group.by_spelling.get_or_init(|| {
            let products = group.products.iter().enumerate().rev();
            products
                .flat_map(|(at, product)| spellings(&product.manifest.id.name).map(move |hash| (hash, at)))
                .collect()
        });
        let letters = |name: &str| name.replace(|c: char| c.is_ascii_digit(), "");
        spellings(&wanted.name).filter_map(|hash| Some(&group.products[*index.get(&hash)?])).find(|product| {
            // `shard-2` is a sibling of `shard-1`, not a slip for it.
            let name = product.manifest.id.name.as_str();
            strsim::osa_distance(name, &wanted.name) == 1 && letters(name) != letters(&wanted.name)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_alike_by_a_slip_or_one_word() {
        for (one, other) in [
            ("settings", "setitngs"),
            ("job-cm", "job-3-cm"),
            ("prod-web", "web"),
            ("a-1-cm", "a-2-cm"),
            ("cnf", "conf"),
        ] {
            assert!(is_alike(one, other), "{one} {other}");
        }
        for (one, other) in [
            ("postgres-user", "postgres-pass"),
            ("db", "dc"),
            ("db-password", "mq-password"),
            ("s3-creds", "ses-creds"),
            ("web", "web-tls-old"),
        ] {
            assert!(!is_alike(one, other), "{one} {other}");
        }
    }
}
