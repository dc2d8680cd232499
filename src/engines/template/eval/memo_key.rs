//! Sums up the argument of an include, so that two arguments with one key look alike to a template.

use crate::engines::template::budget::Budget;
use crate::engines::template::map::Map;
use crate::engines::template::value::{Nil, Value};

const LONGEST_LIST: usize = 8;
/// The most bytes of key for one list or map in the argument. A walk through nested values writes a key and copies a
/// result at each level, which pays only near the leaves.
const CONTENT_BYTES: usize = 2048;

#[derive(Clone, Copy)]
enum Tag {
    Text,
    Bool,
    Float,
    Int,
    Nil,
    List,
    Map,
    /// A map whose content is not in the key.
    ClosedMap,
}

/// How much of one item of the argument is in its key.
#[derive(Clone, Copy)]
pub enum Cover {
    Whole,
    /// The item is a map that is too large for the key, or holds something that has no key. A result depends on the key
    /// alone only if the template did not look into this map.
    TypeOnly,
}

/// Writes the key of a short list, and says what it covers of each item. `None` if `argument` has no key.
#[inline]
pub fn write(argument: &Value, key: &mut Vec<u8>, budget: &Budget) -> Option<[Cover; LONGEST_LIST]> {
    let Value::List(items, kind) = argument else { return None };
    key.push(*kind as u8);
    let mut covers = [Cover::Whole; LONGEST_LIST];
    for (place, item) in items.iter().enumerate() {
        let (cover, start) = (covers.get_mut(place)?, key.len());
        match item {
            Value::Text(text) => write_text(text, key),
            _ => {
                let is_whole = write_content(item, key, start + CONTENT_BYTES);
                if !budget.affords(key.len() - start) {
                    return None;
                }
                if !is_whole {
                    let Value::Map(_, kind) = item else { return None };
                    key.truncate(start);
                    write_head(Tag::ClosedMap, *kind as u8, 0, key);
                    *cover = Cover::TypeOnly;
                }
            }
        }
    }
    Some(covers)
}

#[inline]
fn write_head(tag: Tag, kind: u8, number: u64, key: &mut Vec<u8>) {
    let mut head = [tag as u8, kind, 0, 0, 0, 0, 0, 0, 0, 0];
    head[2..].copy_from_slice(&number.to_le_bytes());
    key.extend_from_slice(&head);
}

#[inline]
fn write_text(text: &[u8], key: &mut Vec<u8>) {
    write_head(Tag::Text, 0, text.len() as u64, key);
    key.extend_from_slice(text);
}

/// Returns false if `value` holds something that has no key, or if the key would grow past `end`.
fn write_content(value: &Value, key: &mut Vec<u8>, end: usize) -> bool {
    match value {
        _ if key.len() > end => return false,
        Value::Text(text) if text.len() <= CONTENT_BYTES => write_text(text, key),
        Value::Bool(flag) => write_head(Tag::Bool, 0, (*flag).into(), key),
        Value::Float(number) => write_head(Tag::Float, 0, number.to_bits(), key),
        Value::Int(number, kind) => write_head(Tag::Int, *kind as u8, *number as u64, key),
        Value::Nil(nil @ (Nil::Element | Nil::Untyped)) => write_head(Tag::Nil, 0, (*nil == Nil::Element).into(), key),
        Value::List(items, kind) => {
            write_head(Tag::List, *kind as u8, items.len() as u64, key);
            return items.iter().all(|item| write_content(item, key, end));
        }
        Value::Map(map, kind) => {
            let Some(entries) = map.peek() else { return false };
            write_head(Tag::Map, *kind as u8, entries.len() as u64, key);
            return entries.iter().all(|entry| {
                entry.marked_key.is_none() && entry.key.len() <= CONTENT_BYTES && {
                    write_text(&entry.key, key);
                    write_content(&entry.value, key, end)
                }
            });
        }
        _ => return false,
    }
    true
}

/// The maps of an argument that has a key.
#[derive(Default)]
pub struct Maps {
    /// The maps whose content is in the key.
    written: Vec<Map>,
    closed: Vec<Map>,
}

impl Maps {
    pub fn of(argument: &Value, covers: &[Cover]) -> Self {
        let mut maps = Self::default();
        let Value::List(items, _) = argument else { return maps };
        for (item, cover) in items.iter().zip(covers) {
            match cover {
                Cover::Whole => maps.add_written(item),
                Cover::TypeOnly => maps.closed.extend(item.as_map().cloned()),
            }
        }
        maps
    }

    fn add_written(&mut self, value: &Value) {
        match value {
            Value::List(items, _) => items.iter().for_each(|item| self.add_written(item)),
            Value::Map(map, _) => {
                self.written.push(map.clone());
                map.peek().iter().flat_map(|entries| entries.iter()).for_each(|entry| self.add_written(&entry.value));
            }
            _ => {}
        }
    }

    /// A counter that grows whenever a template does something with these maps that its key and result do not show.
    pub fn effects(&self) -> usize {
        self.written.iter().map(Map::changes).chain(self.closed.iter().map(Map::uses)).sum()
    }
}
