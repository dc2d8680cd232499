//! Maps, which as in Go are changed in place for everyone who holds them.

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::cmp::Ordering;
use std::rc::{Rc, Weak};
use std::sync::Arc;

use super::file_set::FileSet;
use super::marks::Marked;
use super::value::{Text, Value, free};
use crate::base::diag::Span;
use crate::data::yaml::{self, Data, Node};

/// The Go type of a map. It belongs to the reference and not to the map: a subchart's `.Values` is a plain map inside
/// its parent's values.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MapType {
    Any,
    /// An empty map that JSON writes as `null`, and that cannot be changed.
    Nil,
    /// `map[string]string`, in which a missing key gives an empty string.
    Strings,
    NilStrings,
    /// `.Values`, `.Template` and the top `.`, which have methods.
    Values,
    Files,
}

#[derive(Clone)]
pub struct Entry {
    pub key: Text,
    /// The key with its marks, if it has any.
    pub marked_key: Option<Rc<Marked>>,
    pub value: Value,
    /// Where a values file sets the entry: at a scalar, or at the key of a list or map. Merges and copies keep this
    /// span.
    pub span: Span,
}

impl Entry {
    pub fn new(key: impl Into<Text>, value: Value) -> Self {
        Self { key: key.into(), marked_key: None, value, span: Span::NONE }
    }

    fn from_yaml(entry: &yaml::Entry) -> Self {
        Self { span: Self::span_of(entry), ..Self::new(entry.key.clone(), Value::from(&entry.value)) }
    }

    pub(super) fn span_of(entry: &yaml::Entry) -> Span {
        if entry.value.as_scalar().is_some() { entry.value.span } else { entry.key_span }
    }
}

/// A reference to a map. Clones share it.
#[derive(Clone, Default)]
pub struct Map(Rc<Shared>);

#[derive(Default)]
struct Shared {
    /// Sorted by key.
    entries: RefCell<Vec<Entry>>,
    /// While this is set, `entries` has just the keys that were asked for.
    unread: RefCell<Option<Unread>>,
    is_watched: Cell<bool>,
    uses: Cell<usize>,
    changes: Cell<usize>,
}

/// Where a map gets the entries that nobody has asked for yet, so that a run pays only for those that it uses.
#[derive(Clone)]
enum Unread {
    Yaml(yaml::Map),
    /// The methods of `.Files` read single files from here. Any other look into the map reads all files.
    Files(Arc<FileSet>),
}

impl Drop for Shared {
    fn drop(&mut self) {
        let mut orphans = Vec::new();
        self.entries.get_mut().iter_mut().for_each(|entry| entry.value.release_into(&mut orphans));
        if !orphans.is_empty() {
            free(orphans);
        }
    }
}

/// Most keys differ in their first bytes, where a loop beats a call of `memcmp`.
#[inline]
fn compare(a: &[u8], b: &[u8]) -> Ordering {
    match a.first().cmp(&b.first()) {
        Ordering::Equal => a.cmp(b),
        order => order,
    }
}

#[inline]
fn search(entries: &[Entry], key: &[u8]) -> Result<usize, usize> {
    let (mut low, mut high) = (0, entries.len());
    while low < high {
        let middle = usize::midpoint(low, high);
        match compare(&entries[middle].key, key) {
            Ordering::Less => low = middle + 1,
            Ordering::Greater => high = middle,
            Ordering::Equal => return Ok(middle),
        }
    }
    Err(low)
}

impl Map {
    pub fn of<'a>(fields: impl IntoIterator<Item = (&'a str, Value)>) -> Self {
        fields.into_iter().map(|(key, value)| Entry::new(key.as_bytes(), value)).collect()
    }

    fn new(entries: Vec<Entry>, unread: Option<Unread>) -> Self {
        Self(Rc::new(Shared {
            entries: entries.into(),
            unread: unread.into(),
            is_watched: false.into(),
            uses: 0.into(),
            changes: 0.into(),
        }))
    }

    /// Every read and every change goes through this method, which counts the use.
    #[inline]
    fn shared(&self) -> &Shared {
        self.0.uses.set(self.0.uses.get() + 1);
        &self.0
    }

    /// A counter that grows with every read or change of the map.
    pub(super) fn uses(&self) -> usize {
        self.0.uses.get()
    }

    /// A counter that grows with every change of the map itself.
    pub(super) fn changes(&self) -> usize {
        self.0.changes.get()
    }

    /// Looks at the entry with this key.
    #[inline]
    pub fn find<T>(&self, key: &[u8], look: impl FnOnce(&Entry) -> T) -> Option<T> {
        let entries = self.shared().entries.borrow();
        let place = match search(&entries, key) {
            Ok(at) => return Some(look(&entries[at])),
            Err(place) => place,
        };
        drop(entries);
        self.read_one(key, place).as_ref().map(look)
    }

    fn read_one(&self, key: &[u8], place: usize) -> Option<Entry> {
        let unread = self.shared().unread.borrow();
        let entry = match unread.as_ref()? {
            Unread::Yaml(source) => Entry::from_yaml(source.entry(str::from_utf8(key).ok()?)?),
            Unread::Files(files) => {
                files.get(key)?;
                drop(unread);
                self.read_rest();
                return self.find(key, Entry::clone);
            }
        };
        self.shared().entries.borrow_mut().insert(place, entry.clone());
        Some(entry)
    }

    #[inline]
    fn read_all(&self) {
        if self.shared().unread.borrow().is_some() {
            self.read_rest();
        }
    }

    fn read_rest(&self) {
        let mut entries = self.shared().entries.borrow_mut();
        let source = match self.shared().unread.take() {
            None => return,
            Some(Unread::Yaml(source)) => source,
            Some(Unread::Files(files)) => {
                *entries = sorted(files.iter().map(|(name, file)| file.to_entry(name)).collect());
                return;
            }
        };
        let known = entries.len();
        entries.reserve_exact(source.len() - known);
        for entry in source.iter() {
            if search(&entries[..known], entry.key.as_bytes()).is_err() {
                entries.push(Entry::from_yaml(entry));
            }
        }
        entries.sort_unstable_by(|a, b| compare(&a.key, &b.key));
    }

    #[inline]
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Value> {
        self.find(key.as_ref(), |entry| entry.value.clone())
    }

    pub fn contains(&self, key: impl AsRef<[u8]>) -> bool {
        self.find(key.as_ref(), |_| ()).is_some()
    }

    /// In the order of their keys' bytes. The map must not be changed while they are borrowed.
    pub fn entries(&self) -> Ref<'_, [Entry]> {
        self.read_all();
        Ref::map(self.shared().entries.borrow(), Vec::as_slice)
    }

    /// The entries that have been converted from YAML so far. No other entry can have changed, or have marks.
    pub(super) fn known_entries(&self) -> Ref<'_, Vec<Entry>> {
        self.shared().entries.borrow()
    }

    /// As `known_entries`. The caller must keep the keys in order.
    pub(super) fn known_entries_mut(&self) -> RefMut<'_, Vec<Entry>> {
        self.0.changes.set(self.0.changes.get() + 1);
        self.shared().entries.borrow_mut()
    }

    /// The YAML that this map stands for, if nothing has been taken from it, so that nothing in it can have changed.
    pub(super) fn untouched(&self) -> Option<yaml::Map> {
        match &*self.shared().unread.borrow() {
            Some(Unread::Yaml(source)) if self.shared().entries.borrow().is_empty() => Some(source.clone()),
            _ => None,
        }
    }

    /// The files that this map stands for, as long as they have not all been read into it.
    pub(super) fn unread_files(&self) -> Option<Arc<FileSet>> {
        if let Some(Unread::Files(files)) = &*self.shared().unread.borrow() { Some(files.clone()) } else { None }
    }

    pub fn len(&self) -> usize {
        match &*self.shared().unread.borrow() {
            None => self.shared().entries.borrow().len(),
            Some(Unread::Yaml(source)) => source.len(),
            Some(Unread::Files(files)) => files.count(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Replaces the entry that has the same key as `entry`, or else adds `entry`. Returns how many entries had to move.
    pub fn put(&self, entry: Entry) -> usize {
        self.read_all();
        let mut entries = self.known_entries_mut();
        match search(&entries, &entry.key) {
            Ok(at) => {
                entries[at] = entry;
                0
            }
            Err(at) => {
                entries.insert(at, entry);
                entries.len() - at
            }
        }
    }

    pub fn remove(&self, key: &[u8]) {
        self.read_all();
        let mut entries = self.known_entries_mut();
        if let Ok(at) = search(&entries, key) {
            entries.remove(at);
        }
    }

    pub fn retain(&self, keeps: impl FnMut(&Entry) -> bool) {
        self.read_all();
        self.known_entries_mut().retain(keeps);
    }

    /// A new map with `copy` of each value. The YAML that is not yet converted is shared, not copied.
    pub fn copy_with<E>(&self, mut copy: impl FnMut(&Value) -> Result<Value, E>) -> Result<Self, E> {
        let known = self.shared().entries.borrow();
        let mut entries = Vec::with_capacity(known.len());
        for Entry { key, marked_key, value, span } in known.iter() {
            entries.push(Entry { key: key.clone(), marked_key: marked_key.clone(), value: copy(value)?, span: *span });
        }
        Ok(Self::new(entries, self.shared().unread.borrow().clone()))
    }

    /// A new map that shares the values.
    pub fn shallow_copy(&self) -> Self {
        Self::new(self.entries().to_vec(), None)
    }

    /// The value that a path of keys leads to.
    pub fn at<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> Option<Value> {
        path.into_iter().try_fold(self.clone().into(), |value: Value, key| value.as_map()?.get(key))
    }

    /// Tells maps apart for as long as they live.
    pub(super) fn identity(&self) -> usize {
        std::ptr::from_ref(self.shared()).addr()
    }

    #[inline]
    pub(super) fn is_last_holder(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    pub(super) fn release_values(&self, orphans: &mut Vec<Value>) {
        self.0.entries.borrow_mut().iter_mut().for_each(|entry| entry.value.release_into(orphans));
    }
}

/// Of two entries with one key, the later wins.
impl FromIterator<Entry> for Map {
    fn from_iter<I: IntoIterator<Item = Entry>>(entries: I) -> Self {
        Vec::from_iter(entries).into()
    }
}

impl From<Vec<Entry>> for Map {
    fn from(entries: Vec<Entry>) -> Self {
        Self::new(sorted(entries), None)
    }
}

impl From<Arc<FileSet>> for Map {
    fn from(files: Arc<FileSet>) -> Self {
        Self::new(Vec::new(), Some(Unread::Files(files)))
    }
}

/// Of two entries with one key, the later is kept.
#[inline]
fn sorted(mut entries: Vec<Entry>) -> Vec<Entry> {
    if !entries.is_sorted_by(|a, b| compare(&a.key, &b.key).is_lt()) {
        entries.reverse();
        entries.sort_by(|a, b| compare(&a.key, &b.key));
        entries.dedup_by(|a, b| a.key == b.key);
    }
    entries
}

/// For YAML that was read as configuration. Every number becomes a float, as on Helm's way through JSON.
impl From<&Node> for Value {
    fn from(node: &Node) -> Self {
        match &node.data {
            Data::Map(map) => Map::new(Vec::new(), Some(Unread::Yaml(map.clone()))).into(),
            Data::List(list) => list.iter().collect(),
            Data::Scalar(scalar) => match scalar.value() {
                Some(yaml::Value::Null) => Self::NULL,
                Some(yaml::Value::Bool(flag)) => flag.into(),
                Some(yaml::Value::Int(integer)) => Self::Float(integer as f64),
                Some(yaml::Value::Float(float)) => Self::Float(float),
                _ => Self::Text(scalar.text.clone().into()),
            },
        }
    }
}

/// The maps that a run has put lists or maps into. Only such a map can contain itself, and it would then never be
/// freed. So these maps are emptied when the run ends.
#[derive(Default)]
pub struct Cycles(RefCell<Vec<Weak<Shared>>>);

impl Cycles {
    pub fn watch(&self, map: &Map) {
        if !map.0.is_watched.replace(true) {
            self.0.borrow_mut().push(Rc::downgrade(&map.0));
        }
    }
}

impl Drop for Cycles {
    fn drop(&mut self) {
        for map in self.0.get_mut().iter().filter_map(Weak::upgrade) {
            map.entries.take();
        }
    }
}
