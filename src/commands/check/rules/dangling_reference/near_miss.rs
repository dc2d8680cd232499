//! Finds the rendered object that a dangling reference was probably meant for, in bounded time.

use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::needs;
use crate::base::typos::{LONGEST_NAME, TypoIndex, is_typo};
use crate::commands::check::inventory::{Inventory, Product};
use crate::data::kube::{Identity, Manifest, promises};
use crate::data::yaml::Node;
use crate::render::Rendered;

/// A loose likeness is looked for among this many objects of a unit at most.
const MOST_COMPARED: usize = 100;

/// How an object differs from the wanted one. The variants that show a mistake most surely come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// The name would match if its placeholders had been filled.
    Unsubstituted,
    /// The name matches except for a generator's hash.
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

pub fn without_hash(product: Product<'_>) -> Option<&str> {
    let manifest = product.manifest;
    if manifest.is_hashed { manifest.id.name.rsplit_once('-').map(|(name, _)| name) } else { None }
}

/// Whether objects of this kind are useless unless something refers to them. An unused one may then be the object that
/// was meant.
fn exists_to_be_named(kind: &str) -> bool {
    matches!(kind, "ConfigMap" | "Secret" | "ServiceAccount" | "Role" | "ClusterRole") || kind.ends_with("Repository")
}

/// The objects of the referrer's own unit that nothing in that unit refers to. Among these, a loosely similar name is
/// enough for a near miss.
pub struct Neighbours<'a> {
    unit: &'a Rendered,
    orphans: OnceLock<Vec<(Identity, Product<'a>)>>,
    unused_promises: OnceLock<Vec<PromisedSecret<'a>>>,
}

/// A Secret that an operator makes for `maker`, such as the target of an ExternalSecret.
pub struct PromisedSecret<'a> {
    pub identity: Identity,
    pub maker: &'a Manifest,
}

impl<'a> Neighbours<'a> {
    pub fn new(unit: &'a Rendered) -> Self {
        Self { unit, orphans: OnceLock::new(), unused_promises: OnceLock::new() }
    }

    /// A promised Secret of nearly the wanted name, which no other object of the unit mentions.
    pub fn find_promised(&self, wanted: &Identity) -> Option<&PromisedSecret<'a>> {
        let is_near = |own: &Identity| own.named(&wanted.name) == *wanted && is_alike(&own.name, &wanted.name);
        self.unused_promises.get_or_init(|| unused_promises(self.unit)).iter().find(|own| is_near(&own.identity))
    }

    pub fn find(&self, wanted: &Identity, inventory: &Inventory) -> Option<NearMiss<'a>> {
        let unit = self.unit;
        let orphans = self.orphans.get_or_init(|| {
            let targets = |manifest| needs::of(unit, manifest, inventory.schemas).into_iter().map(|need| need.target);
            let used: HashSet<_> = unit.manifests.iter().flat_map(targets).collect();
            let candidates = unit.manifests.iter().filter(|manifest| exists_to_be_named(&manifest.id.kind));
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

fn unused_promises(unit: &Rendered) -> Vec<PromisedSecret<'_>> {
    fn add_texts<'a>(node: &'a Node, texts: &mut HashSet<&'a str>) {
        texts.extend(node.as_str());
        node.children().for_each(|child| add_texts(child, texts));
    }
    let (mut promised, mut mentioned) = (Vec::new(), HashSet::default());
    for maker in &unit.manifests {
        let promises = promises::of(&unit.identity_of(maker), &maker.node);
        if promises.is_empty() {
            add_texts(&maker.node, &mut mentioned);
        }
        promised.extend(promises.into_iter().map(|promise| PromisedSecret { identity: promise.identity, maker }));
    }
    promised.retain(|own| !mentioned.contains(own.identity.name.as_str()));
    promised.truncate(MOST_COMPARED);
    promised
}

/// Whether two names differ by a typo, or by one word such as a prefix or a discriminator.
fn is_alike(one: &str, other: &str) -> bool {
    let (short, long) = if one.len() <= other.len() { (one, other) } else { (other, one) };
    let words: Vec<_> = long.split('-').collect();
    // Two changed letters in a short word make another word, as with `db` and `mq`.
    let keeps_words = || {
        let others: Vec<_> = short.split('-').collect();
        let is_typo = |(one, other): (&&str, &&str)| strsim::osa_distance(one, other) <= one.len().min(other.len()) / 3;
        others.len() == words.len() && others.iter().zip(&words).all(is_typo)
    };
    let has_typos = || match strsim::osa_distance(short, long) {
        ..=1 => short.len() >= 3,
        2 => keeps_words(),
        _ => false,
    };
    let lacks_word = |at: usize| words[..at].iter().chain(&words[at + 1..]).copied().eq(short.split('-'));
    long.len() <= LONGEST_NAME && (long.len() - short.len() <= 2 && has_typos() || (0..words.len()).any(lacks_word))
}

/// The kinds that are mistaken for each other, such as `Issuer` and `ClusterIssuer`, or two kinds of source.
fn has_twin_kinds(identity: &Identity) -> bool {
    identity.group == needs::SOURCES || identity.kind.ends_with("Issuer") || identity.kind.ends_with("SecretStore")
}

fn without_kind(identity: &Identity) -> Identity {
    let kind = if identity.group == needs::SOURCES { "" } else { identity.kind.trim_start_matches("Cluster") };
    Identity { kind: kind.into(), ..identity.in_namespace(if kind.is_empty() { &identity.namespace } else { "" }) }
}

/// The objects of all units, indexed so that a search visits only objects with similar names.
pub struct Lookalikes<'a> {
    /// By identity without the namespace.
    by_name: HashMap<Identity, Product<'a>>,
    /// By group, name and, unless the kind may have none, namespace.
    by_any_kind: HashMap<Identity, Product<'a>>,
    by_unhashed: HashMap<Identity, Product<'a>>,
    /// By identity without the name.
    groups: HashMap<Identity, Group<'a>>,
}

#[derive(Default)]
struct Group<'a> {
    products: Vec<Product<'a>>,
    typos: OnceLock<TypoIndex>,
}

impl<'a> Lookalikes<'a> {
    pub fn new(products: impl Iterator<Item = (Identity, Product<'a>)>) -> Self {
        let (by_name, by_any_kind, by_unhashed, groups) = Default::default();
        let mut all = Self { by_name, by_any_kind, by_unhashed, groups };
        for (identity, product) in products {
            all.by_name.entry(identity.in_namespace("")).or_insert(product);
            all.by_any_kind.entry(without_kind(&identity)).or_insert(product);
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
            .or_else(|| {
                self.by_any_kind.get(&without_kind(wanted)).filter(|_| has_twin_kinds(wanted)).map(near(Miss::Kind))
            })
            .or_else(|| self.misspelled(wanted).map(near(Miss::Spelling)))
    }

    pub fn is_hashed(&self, unhashed: &Identity) -> bool {
        self.by_unhashed.contains_key(unhashed)
    }

    fn misspelled(&self, wanted: &Identity) -> Option<&Product<'a>> {
        let group = self.groups.get(&wanted.named(""))?;
        let name = |product: &Product<'a>| product.manifest.id.name.as_str();
        let typos = group.typos.get_or_init(|| TypoIndex::new(group.products.iter().map(name)));
        typos
            .candidates(&wanted.name)
            .map(|at| &group.products[at])
            .find(|product| is_typo(name(product), &wanted.name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_alike_by_a_typo_or_one_word() {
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
