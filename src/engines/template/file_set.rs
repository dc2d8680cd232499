//! The files behind `.Files`. Most of them are documents and tests that no template reads, so each is read on demand.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::map::Entry;
use super::value::{Text, Value};
use crate::base::diag::{Result, Str};

/// The files in the order in which they were added. Of two files with one name, templates see the later one.
#[derive(Default)]
pub struct FileSet {
    files: Vec<(Str, FileContent)>,
    places: HashMap<Str, usize>,
}

pub struct FileContent {
    size: usize,
    read: Box<dyn Fn() -> Result<Text> + Send + Sync>,
    bytes: OnceLock<Result<Text>>,
}

impl FileSet {
    pub fn iter(&self) -> std::slice::Iter<'_, (Str, FileContent)> {
        self.files.iter()
    }

    /// The number of different names.
    pub fn count(&self) -> usize {
        self.places.len()
    }

    pub fn get(&self, name: &[u8]) -> Option<&FileContent> {
        self.places.get(str::from_utf8(name).ok()?).map(|place| &self.files[*place].1)
    }

    /// Fails if a template was given an empty text for a file that could not be read.
    pub fn check_reads(&self) -> Result<()> {
        let failure = self.files.iter().find_map(|(_, content)| content.bytes.get()?.as_ref().err());
        failure.map_or(Ok(()), |error| Err(error.clone()))
    }
}

impl FromIterator<(Str, FileContent)> for FileSet {
    fn from_iter<I: IntoIterator<Item = (Str, FileContent)>>(files: I) -> Self {
        let files = Vec::from_iter(files);
        let places = files.iter().enumerate().map(|(place, (name, _))| (name.clone(), place)).collect();
        Self { files, places }
    }
}

impl FileContent {
    pub fn known(bytes: Text) -> Self {
        Self::on_demand(bytes.len(), move || Ok(bytes.clone()))
    }

    /// `read` is called at most once.
    pub fn on_demand(size: usize, read: impl Fn() -> Result<Text> + Send + Sync + 'static) -> Self {
        Self { size, read: Box::new(read), bytes: OnceLock::new() }
    }

    pub fn size(&self) -> usize {
        self.size
    }

    pub fn bytes(&self) -> Result<&Text> {
        self.bytes.get_or_init(&self.read).as_ref().map_err(Clone::clone)
    }

    /// Looking into a map cannot fail, so a failed read gives an empty text here. `FileSet::check_reads` reports it.
    pub(super) fn for_template(&self) -> Text {
        self.bytes().cloned().unwrap_or_default()
    }

    pub(super) fn to_entry(&self, name: &Str) -> Entry {
        Entry::new(name.clone(), Value::Bytes(self.for_template()))
    }
}
