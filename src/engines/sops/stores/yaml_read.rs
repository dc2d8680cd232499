//! Reads an encrypted YAML file.
//!
//! Which node go-yaml gives a comment to depends on the layout in many ways. So a file with comments is taken only
//! if printing it again gives the same text, that is, if it is laid out as sops left it.

use std::collections::VecDeque;

use super::yaml_comments::{self, Found};
use super::{EncryptedFile, remove_metadata, yaml_print};
use crate::base::diag::Span;
use crate::data::yaml::{self, Data, Node, Scalar};
use crate::engines::sops::metadata;
use crate::engines::sops::tree::{Branch, Item, Placement, Unsupported, Value};

/// The indent that sops uses by default, and the indent that `.sops.yaml` commonly sets.
const INDENTS: [usize; 2] = [yaml_print::DEFAULT_INDENT, 2];

pub fn read(text: &str) -> Result<EncryptedFile, String> {
    let parts = yaml::parse_resources(text, Span::NONE).map_err(|error| {
        let before = text.as_bytes().get(..error.span.offset as usize).unwrap_or_default();
        format!("line {}: {}", memchr::memchr_iter(b'\n', before).count() + 1, error.message)
    })?;
    let metadata = parts.iter().flatten().next().and_then(|first| first.get("sops")).map(metadata::flatten);
    Ok(EncryptedFile { metadata: metadata.unwrap_or_default(), documents: documents(text, parts) })
}

fn documents(text: &str, parts: Vec<Option<Node>>) -> Result<Vec<Branch>, Unsupported> {
    // The parser applies merge keys, which sops keeps as they are, and stops at the end of a document.
    if ["<<:", "<< :", "<<\":", "<<':", "\n..."].iter().any(|mark| text.contains(mark)) {
        return Err(Unsupported("a merge key or `...` in YAML"));
    }
    let nodes: Option<Vec<_>> = parts.into_iter().map(|part| part.filter(|node| node.as_map().is_some())).collect();
    let nodes = nodes.ok_or(Unsupported("a YAML document that is empty or not a map"))?;
    let mut reader = Reader { text, comments: yaml_comments::find(text, &nodes) };
    let has_comments = !reader.comments.is_empty();
    let mut documents = nodes.iter().map(|node| reader.map(node, 0)).collect::<Result<Vec<_>, _>>()?;
    let body = text.strip_prefix("---\n").unwrap_or(text).trim_end_matches('\n');
    let prints_the_same =
        |indent| yaml_print::print(&documents, indent).is_ok_and(|printed| printed.trim_end_matches('\n') == body);
    if has_comments && !INDENTS.into_iter().any(prints_the_same) {
        return Err(Unsupported("YAML with comments that is not laid out as sops writes it"));
    }
    documents.iter_mut().for_each(remove_metadata);
    Ok(documents)
}

/// Builds the tree, and gives each comment to the collection in whose column it stands.
struct Reader<'a> {
    text: &'a str,
    /// The comments that are not yet attached to a value, in order.
    comments: VecDeque<Found>,
}

impl Reader<'_> {
    /// `end` is the offset of the first node after this one.
    fn value(&mut self, node: &Node, end: usize) -> Result<Value, Unsupported> {
        match &node.data {
            Data::Scalar(scalar) => typed(scalar),
            Data::Map(_) => self.map(node, end).map(Value::Map),
            Data::List(list) => {
                let mut items = Vec::new();
                for (index, item) in list.iter().enumerate() {
                    self.comments_of_member(item.span, item, &mut items);
                    let next = list.get(index + 1).map_or(end, |next| next.span.offset as usize);
                    items.push(Item::Member(self.value(item, next)?));
                }
                Ok(Value::List(items))
            }
        }
    }

    fn map(&mut self, node: &Node, end: usize) -> Result<Branch, Unsupported> {
        let (entries, mut branch, mut seen) = (node.entries(), Branch::new(), foldhash::HashSet::default());
        for (index, entry) in entries.iter().enumerate() {
            if !entry.key_is_string || !seen.insert(&entry.key) {
                return Err(Unsupported("a YAML key that is repeated or not a string"));
            }
            self.comments_of_member(entry.key_span, &entry.value, &mut branch);
            let next = entries.get(index + 1).map_or(end, |next| next.key_span.offset as usize);
            branch.push(Item::entry(&entry.key, self.value(&entry.value, next)?));
        }
        if let Some(first) = entries.first() {
            while self.comments.front().is_some_and(|found| self.is_foot(found, first.key_span, end)) {
                branch.extend(self.comments.pop_front().map(|found| Item::Comment(found.comment)));
            }
        }
        Ok(branch)
    }

    /// Takes the comments above the member that starts at `start`, and the comment that ends its line.
    fn comments_of_member<T>(&mut self, start: Span, value: &Node, items: &mut Vec<Item<T>>) {
        let start = start.offset as usize;
        while let Some(found) = self.comments.front() {
            let is_inline = found.comment.placement == Placement::Inline && value.as_scalar().is_some();
            if found.offset > start && !(is_inline && self.line_start(found.offset) <= start) {
                break;
            }
            items.extend(self.comments.pop_front().map(|found| Item::Comment(found.comment)));
        }
    }

    fn is_foot(&self, found: &Found, first_key: Span, end: usize) -> bool {
        found.offset < end && self.column(found.offset) == self.column(first_key.offset as usize)
    }

    fn column(&self, offset: usize) -> usize {
        offset - self.line_start(offset)
    }

    fn line_start(&self, offset: usize) -> usize {
        memchr::memrchr(b'\n', self.text.as_bytes().get(..offset).unwrap_or_default()).map_or(0, |at| at + 1)
    }
}

fn typed(scalar: &Scalar) -> Result<Value, Unsupported> {
    const UNUSUAL: Unsupported = Unsupported("a YAML tag or a huge integer");
    if scalar.style.is_tagged {
        return Err(UNUSUAL);
    }
    Ok(match scalar.value().ok_or(UNUSUAL)? {
        yaml::Value::Str => Value::text(&scalar.text),
        yaml::Value::Null => Value::Null,
        yaml::Value::Bool(boolean) => Value::Bool(boolean),
        yaml::Value::Int(integer) => Value::Int(integer.try_into().map_err(|_| UNUSUAL)?),
        yaml::Value::Float(float) => Value::Float(float),
        yaml::Value::Timestamp => {
            // Settling spells a time as Go does.
            let mut node = Node::scalar(scalar.clone(), Span::NONE);
            yaml::settle(&mut node, yaml::Trip::Output).map_err(|_| UNUSUAL)?;
            Value::Time(node.text().into())
        }
    })
}
