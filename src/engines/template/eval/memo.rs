//! Remembers the results of includes that depend on nothing but a few scalars.
//!
//! A template reaches maps only through its argument. If that is a list of scalars and maps, and the template looked into
//! none of those maps and used no randomness, the same scalars give the same result. Charts that walk their values make most
//! of their calls in this way, on keys and short strings.

use super::Run;
use crate::base::diag::{Result, Span};
use crate::engines::template::Dialect;
use crate::engines::template::budget::{BYTE, ITEM, STEP};
use crate::engines::template::syntax::Body;
use crate::engines::template::value::Value;

const LONGEST_LIST: usize = 8;

/// How the result of an include is taken.
#[derive(Clone, Copy)]
pub(super) enum Taken {
    AsText,
    AsData,
    NotAtAll,
}

/// Writes to `key` everything that a template can learn of `argument` without looking into a map. Returns false if the
/// argument cannot be summed up in that way.
#[inline]
fn write_key(argument: &Value, key: &mut Vec<u8>) -> bool {
    let Value::List(items, kind) = argument else { return false };
    key.push(*kind as u8);
    items.len() <= LONGEST_LIST
        && items.iter().all(|item| {
            let (tag, number, text): (u8, u64, &[u8]) = match item {
                Value::Text(text) => (0, text.len() as u64, text),
                Value::Bool(flag) => (1, (*flag).into(), b""),
                Value::Float(number) => (2, number.to_bits(), b""),
                Value::Map(_, kind) => (3, *kind as u64, b""),
                Value::Int(number, kind) => (4 + *kind as u8, *number as u64, b""),
                _ => return false,
            };
            key.push(tag);
            key.extend_from_slice(&number.to_le_bytes());
            key.extend_from_slice(text);
            true
        })
}

impl Run<'_> {
    /// A counter that grows whenever a template uses something that the memo's key for `argument` does not cover.
    fn outside_uses(&self, argument: &Value) -> usize {
        let Value::List(items, _) = argument else { return 0 };
        self.context.draws.get() + items.iter().filter_map(Value::as_map).map(|map| map.uses()).sum::<usize>()
    }

    /// Returns the remembered result, or else calls `run`. A result that holds maps is shared with the memo, so the
    /// caller must copy it.
    #[inline]
    pub(super) fn remembered(
        &mut self,
        span: Span,
        (body, argument, taken): (&Body, &Value, Taken),
        run: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        self.key.clear();
        let is_plain = self.context.recorder.is_none()
            && self.local_definitions.is_empty()
            && self.context.options().dialect == Dialect::Helm;
        if !is_plain || !write_key(argument, &mut self.key) {
            return run(self);
        }
        self.key.extend_from_slice(&(std::ptr::from_ref(body).addr() + taken as usize).to_le_bytes());
        self.spend(2 * STEP + self.key.len() / 4, span)?;
        if let Some(known) = self.memo.get(self.key.as_slice()) {
            return Ok(known.clone());
        }
        let (key, uses) = (Box::<[u8]>::from(self.key.as_slice()), self.outside_uses(argument));
        let result = run(self)?;
        if self.outside_uses(argument) == uses {
            self.spend(2 * ITEM + key.len() * BYTE, span)?;
            self.memo.insert(key, result.clone());
        }
        Ok(result)
    }
}
