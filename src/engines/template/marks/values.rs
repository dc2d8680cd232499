//! Values with marks. Only scalars, objects and map keys have any: a list or map just holds marked members.

use std::rc::Rc;

use sha2::{Digest, Sha256};

use super::{Mark, Marks, sources_of};
use crate::base::diag::Span;
use crate::engines::template::budget::{Budget, STEP, too_deep};
use crate::engines::template::map::{Entry, Map};
use crate::engines::template::value::{Text, Value};

/// A text, number or object, with its marks. Values of this kind exist only in a run that follows marks.
pub struct Marked {
    pub value: Value,
    /// Never empty. A value that is no text has one range, whose bounds mean nothing.
    pub marks: Marks,
}

impl Marked {
    /// The bytes that the ranges of the marks count in. `None` for a number or an object.
    pub fn text(&self) -> Option<&Text> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// This is separate from `Value::is_true`, which could not be inlined if it called itself.
    #[cold]
    #[inline(never)]
    pub(in crate::engines::template) fn is_true(&self) -> bool {
        self.value.is_true()
    }

    /// This is separate from `Value::kind`, for the same reason.
    #[cold]
    #[inline(never)]
    pub(in crate::engines::template) fn kind(&self) -> &'static str {
        self.value.kind()
    }
}

impl Value {
    /// The value without its own marks. The members of a list or map keep theirs.
    #[inline]
    pub fn plain(&self) -> &Self {
        if let Self::Marked(marked) = self { &marked.value } else { self }
    }

    pub fn marks(&self) -> &Marks {
        if let Self::Marked(marked) = self { &marked.marks } else { Marks::NONE }
    }

    /// For a plain scalar or object. If it is a number, `marks` are those of the text that it was read from.
    #[inline]
    pub fn with_marks(self, marks: Marks) -> Self {
        let marks = match &self {
            _ if marks.is_empty() => return self,
            Self::Text(_) => marks,
            Self::Int(..) | Self::Float(_) | Self::Bytes(_) | Self::Object(_) => {
                let recipe = marks.iter().find_map(|(_, mark)| mark.0.recipe.clone());
                Marks::whole(1, Mark::of(sources_of(marks.iter().map(|(_, mark)| mark)), recipe))
            }
            Self::Nil(_) | Self::Bool(_) | Self::List(..) | Self::Map(..) | Self::Marked(_) => return self,
        };
        Self::Marked(Rc::new(Marked { value: self, marks }))
    }

    /// A scalar or object with `mark` on all of it, in the place of any marks that it had.
    pub fn with_mark(&self, mark: &Mark) -> Self {
        let length = if let Self::Text(text) = self.plain() { text.len() } else { 1 };
        self.plain().clone().with_marks(Marks::whole(length, mark.clone()))
    }
}

impl Entry {
    /// `key` is a text, with or without marks.
    pub fn with_key(key: Value, value: Value, span: Span) -> Self {
        match key {
            Value::Marked(marked) => {
                Self { key: marked.text().cloned().unwrap_or_default(), marked_key: Some(marked), value, span }
            }
            Value::Text(key) => Self { key, marked_key: None, value, span },
            _ => Self { key: Text::new(), marked_key: None, value, span },
        }
    }

    /// The key as a template sees it, with its marks.
    #[inline]
    pub fn key_value(&self) -> Value {
        self.marked_key.clone().map_or_else(|| self.key.clone().into(), Value::Marked)
    }
}

/// Charges the budget for one value of a walk that copies nothing.
fn pay_for_look(budget: &Budget, depth: usize) -> Result<(), String> {
    if depth > crate::base::limits::NESTING { Err(too_deep()) } else { budget.spend(STEP / 4) }
}

/// Every mark of `values`, at any depth.
pub(super) fn marks_in(values: &[Value], budget: &Budget) -> Result<Vec<Mark>, String> {
    fn add(value: &Value, depth: usize, budget: &Budget, found: &mut Vec<Mark>) -> Result<(), String> {
        pay_for_look(budget, depth)?;
        match value {
            Value::Marked(marked) => {
                budget.spend(marked.marks.0.len() * STEP)?;
                found.extend(marked.marks.iter().map(|(_, mark)| mark.clone()));
            }
            Value::List(items, _) => items.iter().try_for_each(|item| add(item, depth + 1, budget, found))?,
            Value::Map(map, _) => {
                for entry in map.known_entries().iter() {
                    if entry.marked_key.is_some() {
                        add(&entry.key_value(), depth, budget, found)?;
                    }
                    add(&entry.value, depth + 1, budget, found)?;
                }
            }
            _ => {}
        }
        Ok(())
    }
    let mut found = Vec::new();
    values.iter().try_for_each(|value| add(value, 0, budget, &mut found))?;
    Ok(found)
}

/// A copy in which `change` has replaced each scalar, object and key. `value` must be known to hold no cycle.
pub(super) fn rewrite(
    value: &Value,
    budget: &Budget,
    change: &mut dyn FnMut(&Value) -> Value,
) -> Result<Value, String> {
    budget.spend(2 * STEP)?;
    Ok(match value {
        Value::List(items, kind) => {
            let items = items.iter().map(|item| rewrite(item, budget, change));
            Value::list_of(*kind, items.collect::<Result<Vec<_>, _>>()?)
        }
        Value::Map(map, kind) => {
            let mut entries = Vec::with_capacity(map.len());
            for entry in map.entries().iter() {
                let key = change(&entry.key_value());
                entries.push(Entry::with_key(key, rewrite(&entry.value, budget, change)?, entry.span));
            }
            Value::Map(Map::from(entries), *kind)
        }
        _ => change(value),
    })
}

/// Adds an argument to the digest of a recipe. A generated part counts by its own recipe, and not by what was drawn.
pub(super) fn add_to_digest(value: &Value, digest: &mut Sha256) {
    let mut add = |bytes: &[u8]| {
        digest.update((bytes.len() as u64).to_le_bytes());
        digest.update(bytes);
    };
    add(value.kind().as_bytes());
    match value {
        Value::Marked(marked) => match (marked.text(), marked.marks.iter().find_map(|(_, mark)| mark.recipe())) {
            (Some(text), _) => add(&marked.marks.with_recipes(text)),
            (None, Some(recipe)) => add(&recipe.digest),
            (None, None) => add_content(&marked.value, digest),
        },
        _ => add_content(value, digest),
    }
}

/// Marks other than those of generated values are ignored. Otherwise moving a value into a Secret would change a
/// recipe.
fn add_content(value: &Value, digest: &mut Sha256) {
    let (members, text) = match value {
        Value::Nil(_) | Value::Marked(_) => (Vec::new(), Vec::new()),
        Value::Bool(flag) => (Vec::new(), vec![u8::from(*flag)]),
        Value::Int(number, _) => (Vec::new(), number.to_le_bytes().into()),
        Value::Float(number) => (Vec::new(), number.to_le_bytes().into()),
        Value::Text(text) | Value::Bytes(text) => (Vec::new(), text.to_vec()),
        Value::List(items, _) => (items.to_vec(), Vec::new()),
        Value::Map(map, _) => {
            (map.entries().iter().flat_map(|entry| [entry.key_value(), entry.value.clone()]).collect(), Vec::new())
        }
        Value::Object(object) => {
            (object.fields().into_iter().map(|(_, value)| value).collect(), object.json_text().into())
        }
    };
    digest.update(((members.len() + text.len()) as u64).to_le_bytes());
    digest.update(text);
    members.iter().for_each(|member| add_to_digest(member, digest));
}
