//! Lists and maps, which share their items until they are changed.

use ecow::EcoVec;

use super::{Entry, Node, order};

/// How a list or map is written. It outlives parsing because go-yaml quotes more scalars inside a flow
/// collection, which changes their type: `a:` is null, but `{a: }` is printed as `{a: ''}`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CollectionStyle {
    /// By indentation.
    #[default]
    Block,
    /// `[...]` or `{...}`.
    Flow,
}

impl CollectionStyle {
    /// The style that the collection is printed in, given its parent's style. A flow collection cannot hold a block.
    pub(super) fn within(self, parent: Self) -> Self {
        if parent == Self::Flow { Self::Flow } else { self }
    }
}

/// The items of a list or the entries of a map, with what earlier passes have learnt about them.
#[derive(Clone, Debug)]
pub struct Collection<T> {
    items: EcoVec<T>,
    pub style: CollectionStyle,
    /// The items that `settle` must still visit. Every method that changes the items updates this field.
    pub(super) unsettled: Unsettled,
    /// A strategic merge found no blank null or duplicate item to remove here. Every method that changes the items
    /// clears this flag.
    pub is_tidy: bool,
}

/// Which items `settle` could change or move: none, one or all. When it is only one item, a run of patches on a large
/// map or list need not visit every item each time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unsettled(u32);

impl Unsettled {
    pub const ALL: Self = Self(u32::MAX);
    pub const NONE: Self = Self(u32::MAX - 1);

    /// The index of the unsettled item, if there is exactly one.
    pub fn only(self) -> Option<usize> {
        (self.0 < Self::NONE.0).then_some(self.0 as usize)
    }

    /// Marks the item at `at` as unsettled too.
    pub fn and(self, at: usize) -> Self {
        if self == Self::NONE || self.only() == Some(at) { Self(at as u32) } else { Self::ALL }
    }
}

/// A YAML sequence.
pub type List = Collection<Node>;
/// A YAML mapping, in the order written. In a resource, a key may appear twice.
pub type Map = Collection<Entry>;

impl<T> Default for Collection<T> {
    fn default() -> Self {
        Self { items: EcoVec::new(), style: CollectionStyle::Block, unsettled: Unsettled::ALL, is_tidy: false }
    }
}

impl<T: Clone> Collection<T> {
    pub fn items_mut(&mut self) -> &mut [T] {
        self.vec_mut().make_mut()
    }

    pub fn item_mut(&mut self, at: usize) -> &mut T {
        (self.unsettled, self.is_tidy) = (self.unsettled.and(at), false);
        &mut self.items.make_mut()[at]
    }

    pub fn push(&mut self, item: T) {
        (self.unsettled, self.is_tidy) = (self.unsettled.and(self.len()), false);
        self.items.push(item);
    }

    pub fn vec_mut(&mut self) -> &mut EcoVec<T> {
        (self.unsettled, self.is_tidy) = (Unsettled::ALL, false);
        &mut self.items
    }

    /// Sets the style that the collection would have after being printed and read back, and returns the old style. YAML
    /// has no empty block, so `{}` and `[]` come back in flow style, which also applies to items added later.
    pub(super) fn reset_style(&mut self) -> CollectionStyle {
        let reread = if self.items.is_empty() { CollectionStyle::Flow } else { CollectionStyle::Block };
        std::mem::replace(&mut self.style, reread)
    }

    pub(super) fn is_shared_with(&self, other: &Self) -> bool {
        std::ptr::eq(self.items.as_slice(), other.items.as_slice())
    }
}

impl<T> std::ops::Deref for Collection<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.items
    }
}

impl<T: Clone> FromIterator<T> for Collection<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self { items: items.into_iter().collect(), ..Self::default() }
    }
}

impl<T: Clone + PartialEq> PartialEq for Collection<T> {
    fn eq(&self, other: &Self) -> bool {
        self.is_shared_with(other) || self.items == other.items
    }
}

impl Map {
    #[inline]
    pub fn position(&self, key: &str) -> Option<usize> {
        const LARGE: usize = 256;
        let guess = if self.len() > LARGE { self.position_if_sorted(key) } else { None };
        guess.or_else(|| self.iter().position(|entry| entry.key.as_bytes() == key.as_bytes()))
    }

    /// Looks for `key` by binary search. A patched map is in printing order, except for the keys added since it was
    /// sorted. So a hit is certain, but a miss does not prove that the key is absent.
    #[cold]
    fn position_if_sorted(&self, key: &str) -> Option<usize> {
        let at = self.partition_point(|entry| order::precedes(&entry.key, key));
        self.items.get(at).filter(|entry| entry.key == key).map(|_| at)
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.position(key).map(|at| &self[at])
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        let at = self.position(key)?;
        Some(&mut self.item_mut(at).value)
    }

    pub fn get_or_insert(&mut self, key: &str, value: impl FnOnce() -> Node) -> &mut Node {
        let at = self.position(key).unwrap_or_else(|| {
            self.push(Entry::new(key, value()));
            self.len() - 1
        });
        &mut self.item_mut(at).value
    }

    /// Replaces the entry that has the same key as `entry`, or else appends `entry`.
    pub fn put(&mut self, entry: Entry) {
        match self.position(&entry.key) {
            Some(at) => *self.item_mut(at) = entry,
            None => self.push(entry),
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        let at = self.position(key)?;
        Some(self.vec_mut().remove(at).value)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.iter().map(|entry| entry.key.as_str())
    }

    /// For looking up many keys in a map that may be large.
    pub fn index(&self) -> MapIndex<'_> {
        const SCANNED: usize = 24;
        let hashed = || self.iter().enumerate().rev().map(|(at, entry)| (entry.key.as_str(), at)).collect();
        MapIndex { map: self, hashed: (self.len() > SCANNED).then(hashed) }
    }
}

/// Finds keys of one map without a scan for each. Of a repeated key it finds the first, as [`Map::get`] does.
pub struct MapIndex<'a> {
    map: &'a Map,
    hashed: Option<foldhash::HashMap<&'a str, usize>>,
}

impl<'a> MapIndex<'a> {
    pub fn position(&self, key: &str) -> Option<usize> {
        self.hashed.as_ref().map_or_else(|| self.map.position(key), |hashed| hashed.get(key).copied())
    }

    pub fn get(&self, key: &str) -> Option<&'a Node> {
        self.position(key).map(|at| &self.map[at].value)
    }
}
