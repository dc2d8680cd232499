//! Keeps the passwords, keys and times that charts generated in an earlier run.
//!
//! A stored value is kept for as long as the functions and arguments that made it stay the same, whatever else changes
//! in its file. Values that come from the same call of a random function (a *draw*), such as a key and its certificate,
//! are kept or made anew together.

mod field;
mod record;

use std::collections::BTreeMap;
use std::path::Path;

use foldhash::{HashMap, HashSet};
pub use record::Records;

use self::field::Pattern;
use self::record::{FieldRecord, ValueRecord};
use super::Layout;
use super::index::{self, Index};
use super::plan::read_if_file;
use crate::base::diag::Span;
use crate::base::threads::prelude::*;
use crate::data::kube::{Manifest, dotted_path};
use crate::data::yaml::{self, Dialect, Node, Quote, Scalar, Tag, Trip};
use crate::engines::template::marks::{Form, Mark, Marks, NodeMarks};

/// The objects of one unit that hold generated values.
pub struct GeneratedFiles<'a> {
    pub marks: &'a NodeMarks,
    /// Each object with the path of its file.
    pub objects: Vec<(String, &'a Manifest)>,
}

/// One scalar that holds generated values.
struct Field<'a> {
    /// The index of the field's object in [`GeneratedFiles`].
    object: usize,
    path: String,
    /// The index of each child on the path from the object to the scalar.
    route: Vec<usize>,
    pattern: Pattern<'a>,
    stored: Option<Node>,
    values: Vec<Value<'a>>,
}

struct Value<'a> {
    fresh: &'a [u8],
    mark: &'a Mark,
    fingerprint: String,
    /// The stored value, as long as it is to be kept.
    kept: Option<Vec<u8>>,
    /// The value is in an annotation such as a checksum, which exists to restart pods when another value changes.
    is_trigger: bool,
}

impl Layout<'_> {
    /// Replaces freshly generated values with the values that `folder` already holds.
    pub fn keep_generated(&mut self, folder: &Path) {
        // An index that cannot be read is ignored here, since the plan reports it.
        let index = read_if_file(folder, index::FILE_NAME).and_then(|bytes| Index::parse(&bytes, folder).ok());
        let old_records = index.map(|index| index.generated).unwrap_or_default();
        let files: Vec<_> = spread(&self.generated).flat_map_iter(|unit| unit.keep(folder, &old_records)).collect();
        for KeptFile { path, text, records } in files {
            self.files.insert(path.clone(), text.into());
            self.records.insert(path, records);
        }
    }
}

struct KeptFile {
    path: String,
    text: String,
    records: BTreeMap<String, FieldRecord>,
}

impl GeneratedFiles<'_> {
    fn keep(&self, folder: &Path, old_records: &Records) -> Vec<KeptFile> {
        let mut fields = Vec::new();
        for (object, (file, manifest)) in self.objects.iter().enumerate() {
            let text = read_if_file(folder, file).and_then(|bytes| String::from_utf8(bytes).ok());
            let stored = text.and_then(|text| yaml::parse_first(&text, Span::NONE, Dialect::Config).ok());
            let first = fields.len();
            let mut search = FieldSearch { marks: self.marks, object, file, route: Vec::new(), fields: &mut fields };
            search.visit(&manifest.node, stored.as_ref(), "");
            for field in &mut fields[first..] {
                field.read_stored(old_records.get(file));
            }
        }
        renew_together(&mut fields.iter_mut().flat_map(|field| &mut field.values).collect::<Vec<_>>());
        let by_object = fields.chunk_by(|one, other| one.object == other.object);
        by_object.map(|fields| write_file(&self.objects[fields[0].object], fields)).collect()
    }
}

/// Finds the generated fields of one object, and what the stored object has in their places.
struct FieldSearch<'a, 'b> {
    marks: &'a NodeMarks,
    object: usize,
    file: &'b str,
    route: Vec<usize>,
    fields: &'b mut Vec<Field<'a>>,
}

impl<'a> FieldSearch<'a, '_> {
    fn visit(&mut self, node: &'a Node, stored: Option<&Node>, path: &str) {
        if let Some(marks) = self.marks.of_node(node).filter(|marks| marks.has_generated()) {
            self.add(node, marks, stored, path);
        }
        let stored_entries = stored.and_then(Node::as_map).map(|map| map.index());
        for (at, entry) in node.entries().iter().enumerate() {
            let mut path = path.to_owned();
            dotted_path::push_key(&mut path, &entry.key);
            self.visit_child(at, &entry.value, stored_entries.as_ref().and_then(|index| index.get(&entry.key)), &path);
        }
        // An item with a name, such as a container or a variable, may move in its list.
        let stored_items = stored.map_or(&[][..], Node::items);
        let (places, stored_places) = (places_by_name(node.items()), places_by_name(stored_items));
        for (at, item) in node.items().iter().enumerate() {
            let name = item.get("name").filter(|name| self.marks.of_node(name).is_none()).map(Node::text);
            match name.filter(|name| places.get(name) == Some(&at)) {
                Some(name) => {
                    let stored = stored_places.get(name).map(|at| &stored_items[*at]);
                    self.visit_child(at, item, stored, &format!("{path}[name={name}]"));
                }
                None => self.visit_child(at, item, stored_items.get(at), &format!("{path}[{at}]")),
            }
        }
    }

    fn visit_child(&mut self, at: usize, child: &'a Node, stored: Option<&Node>, path: &str) {
        self.route.push(at);
        self.visit(child, stored, path);
        self.route.pop();
    }

    fn add(&mut self, node: &'a Node, marks: &'a Marks, stored: Option<&Node>, path: &str) {
        let pattern = Pattern::new(node.text().as_bytes(), marks);
        let value = |(fresh, mark): (&'a [u8], &'a Mark)| Value {
            fresh,
            mark,
            fingerprint: record::fingerprint(mark, &format!("{} {path}", self.file)),
            kept: None,
            is_trigger: path.contains("metadata.annotations") && is_checksum(fresh, mark),
        };
        let values = pattern.values().into_iter().map(value).collect();
        let stored = stored.filter(|stored| stored.as_scalar().is_some()).cloned();
        let (object, route) = (self.object, self.route.clone());
        self.fields.push(Field { object, path: path.to_owned(), route, pattern, stored, values });
    }
}

/// The place of the first item that has each name.
fn places_by_name(items: &[Node]) -> HashMap<&str, usize> {
    items.iter().enumerate().rev().filter_map(|(at, item)| Some((item.get("name")?.text(), at))).collect()
}

fn is_checksum(text: &[u8], mark: &Mark) -> bool {
    text.iter().all(u8::is_ascii_hexdigit) && mark.recipe().is_some_and(|recipe| recipe.form == Form::Opaque)
}

impl Field<'_> {
    /// Keeps each stored value whose arguments have not changed. `records` are the index's records for the field's
    /// file.
    fn read_stored(&mut self, records: Option<&BTreeMap<String, FieldRecord>>) {
        let Some(stored) = self.stored.as_ref().map(|stored| stored.text().as_bytes()) else { return };
        let Some(records) = records else {
            // An index of version 1 has no records, so a stored value is kept if the same function could have produced
            // it.
            for (value, stored) in self.values.iter_mut().zip(self.pattern.read(stored).unwrap_or_default()) {
                let [text, fresh] = [&stored[..], value.fresh].map(String::from_utf8_lossy);
                if value.mark.recipe().is_some_and(|recipe| recipe.may_have_given(&text, &fresh)) {
                    value.kept = Some(stored);
                }
            }
            return;
        };
        let Some(record) = records.get(&self.path) else { return };
        let texts = if record.text == record::digest(stored) {
            record.values.iter().map(|value| field::value_at(stored, &value.at)).collect()
        } else {
            self.pattern.read(stored)
        };
        let mut unused: Vec<_> = record.values.iter().zip(texts.unwrap_or_default()).collect();
        for value in &mut self.values {
            if let Some(at) = unused.iter().position(|(record, _)| record.recipe == value.fingerprint) {
                value.kept = Some(unused.remove(at).1);
            }
        }
    }
}

/// Makes the values of one unit consistent: the values that come from one random call are either all stored or all
/// fresh.
fn renew_together(values: &mut [&mut Value]) {
    let draws = |value: &Value| value.mark.draws().map(|(number, _)| number).collect::<Vec<_>>();
    // A new field may hold a value that another field has stored.
    let known: HashMap<_, _> =
        values.iter().filter_map(|value| Some(((value.fresh, draws(value)), value.kept.clone()?))).collect();
    for value in values.iter_mut().filter(|value| value.kept.is_none()) {
        value.kept = known.get(&(value.fresh, draws(value))).cloned();
    }
    loop {
        let renewed = values.iter().filter(|value| value.kept.is_none() && !value.is_trigger);
        let renewed: HashSet<_> = renewed.flat_map(|value| draws(value)).collect();
        let mut has_changed = false;
        for value in values.iter_mut().filter(|value| value.kept.is_some()) {
            if value.is_trigger && !renewed.is_empty() || draws(value).iter().any(|draw| renewed.contains(draw)) {
                (value.kept, has_changed) = (None, true);
            }
        }
        if !has_changed {
            return;
        }
    }
}

fn write_file((path, manifest): &(String, &Manifest), fields: &[Field]) -> KeptFile {
    let (mut object, mut records) = (manifest.node.clone(), BTreeMap::new());
    for field in fields {
        let mut values = field.values.iter().map(|value| value.kept.as_deref().unwrap_or(value.fresh));
        let (text, positions) = field.pattern.write(&mut values);
        let record = |(value, at): (&Value, _)| ValueRecord { recipe: value.fingerprint.clone(), at };
        let values = field.values.iter().zip(positions).map(record).collect();
        records.insert(field.path.clone(), FieldRecord { text: record::digest(&text), values });
        if let Some(node) = field.route.iter().try_fold(&mut object, |node, at| node.child_mut(*at))
            && node.text().as_bytes() != text
        {
            *node = match &field.stored {
                Some(stored) if stored.text().as_bytes() == text => stored.clone(),
                _ => Node::scalar(Scalar::new(&*String::from_utf8_lossy(&text), Tag::Str, Quote::Double), node.span),
            };
        }
    }
    // `settle` picks the quotes. If it fails, the strings keep their double quotes, which can print any text.
    yaml::settle(&mut object, Trip::Output).ok();
    KeptFile { path: path.clone(), text: yaml::emit(&object), records }
}
