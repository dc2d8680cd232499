//! Lists and maps, which share their items until they are changed.

use ecow::EcoVec;

use super::{Entry, Node, order};

#[derive(Clone, Debug)]
pub struct Collection<T> {
    items: EcoVec<T>,
    pub is_flow: bool,
    /// Every way of changing the items updates this.
    pub(super) unsettled: Unsettled,
    /// A strategic merge found nothing here to tidy. Every way of changing the items clears this.
    pub is_tidy: bool,
}

/// Which items settling could change or move. Knowing that it is only one keeps a run of patches
/// on a large map or list from visiting all of it each time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Unsettled(u32);

impl Unsettled {
    pub const ALL: Self = Self(u32::MAX);
    pub const NONE: Self = Self(u32::MAX - 1);

    pub fn only(self) -> Option<usize> {
        (self.0 < Self::NONE.0).then_some(self.0 as usize)
    }

    pub fn and(self, at: usize) -> Self {
        if self == Self::NONE || self.only() == Some(at) { Self(at as u32) } else { Self::ALL }
    }
}

pub type List = Collection<Node>;
pub type Map = Collection<Entry>;

impl<T> Default for Collection<T> {
    fn default() -> Self {
        Self { items: EcoVec::new(), is_flow: false, unsettled: Unsettled::ALL, is_tidy: false }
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

    fn is_shared_with(&self, other: &Self) -> bool {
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

    /// A patched map is in printing order, but for what was added since. So a hit is certain, and a miss is not.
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

    /// Replaces the entry with this one's key, or appends it.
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
