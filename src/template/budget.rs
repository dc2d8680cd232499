//! Bounds on what one template may cost. They count work, not time, so that they hold alike on every machine.

use std::cell::Cell;

use super::value::{Entries, Value};

const MAX_BYTES: usize = 16 << 20;
pub const MAX_DEPTH: usize = 100;
/// What a list item or dict entry weighs beside its content.
pub const ITEM: usize = 32;
/// The work of evaluating one expression, where touching one byte is 1.
pub const STEP: usize = 128;
const MAX_WORK: usize = 5 * MAX_BYTES;
pub const RUNAWAY: &str = "the template does too much work; look for a runaway loop or recursion";

#[derive(Clone, Copy, Default)]
pub struct Weight {
    pub bytes: usize,
    pub depth: usize,
}

impl Weight {
    fn flat(bytes: usize) -> Self {
        Self { bytes, depth: 0 }
    }

    fn with_item(self, key: &str, item: Self) -> Self {
        Self { bytes: self.bytes + ITEM + key.len() + item.bytes, depth: self.depth.max(item.depth + 1) }
    }

    /// The weight of entries in which every dict is fixed.
    pub fn of_fixed(entries: &Entries) -> Self {
        fn weigh(value: &Value) -> Weight {
            match value {
                Value::Text(text) => Weight::flat(text.len()),
                Value::List(items) => items.iter().fold(Weight::default(), |sum, item| sum.with_item("", weigh(item))),
                Value::Dict(dict) => dict.fixed_weight.unwrap_or_default(),
                _ => Weight::default(),
            }
        }
        entries.iter().fold(Self::default(), |sum, (key, value)| sum.with_item(key, weigh(value)))
    }
}

/// Refuses a value of this size. Functions that can multiply their input ask before they allocate.
pub fn fits(bytes: usize) -> Result<(), String> {
    if bytes > MAX_BYTES { Err(format!("the result is larger than {} MiB", MAX_BYTES >> 20)) } else { Ok(()) }
}

#[derive(Default)]
pub struct Budget {
    spent: Cell<usize>,
}

impl Budget {
    pub fn spend(&self, work: usize) -> Result<(), String> {
        self.spent.set(self.spent.get().saturating_add(work));
        if self.spent.get() > MAX_WORK {
            return Err(RUNAWAY.into());
        }
        Ok(())
    }

    /// Refuses a value that is too large or too deep to walk. A part that occurs twice counts twice.
    pub fn weigh(&self, value: &Value) -> Result<Weight, String> {
        self.weigh_at(value, 0)
    }

    fn weigh_at(&self, value: &Value, depth: usize) -> Result<Weight, String> {
        if depth > MAX_DEPTH {
            return Err(format!("a value is nested more than {MAX_DEPTH} levels deep, or contains itself"));
        }
        let add = |sum: Weight, key: &str, item: &Value| {
            self.spend(ITEM)?;
            let sum = sum.with_item(key, self.weigh_at(item, depth + 1)?);
            fits(sum.bytes).map(|()| sum)
        };
        match value {
            Value::Text(text) => fits(text.len()).and(self.spend(text.len())).map(|()| Weight::flat(text.len())),
            Value::List(items) => items.iter().try_fold(Weight::default(), |sum, item| add(sum, "", item)),
            Value::Dict(dict) => match dict.fixed_weight {
                Some(weight) => Ok(weight),
                None => dict.entries().iter().try_fold(Weight::default(), |sum, (key, item)| add(sum, key, item)),
            },
            _ => Ok(Weight::default()),
        }
    }
}
