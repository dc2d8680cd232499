//! Remembers the results of includes that depend on nothing but a few small values.
//!
//! A template reaches maps only through its argument. If the template changed none of those maps, looked only into the
//! ones that its key covers, and used no randomness, the same key gives the same result. Charts that walk their values
//! make most of their calls in this way, on keys, short strings and small maps.

use super::{Run, memo_key};
use crate::base::diag::{Result, Span};
use crate::engines::template::Dialect;
use crate::engines::template::budget::{BYTE, ITEM, STEP};
use crate::engines::template::syntax::Body;
use crate::engines::template::value::Value;

/// How the result of an include is taken.
#[derive(Clone, Copy)]
pub(super) enum Taken {
    AsText,
    AsData,
    NotAtAll,
}

impl Run<'_> {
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
        let covers = if is_plain { memo_key::write(argument, &mut self.key, &self.context.budget) } else { None };
        let Some(covers) = covers else {
            self.spend(self.key.len() / 4, span)?;
            return run(self);
        };
        self.key.extend_from_slice(&(std::ptr::from_ref(body).addr() + taken as usize).to_le_bytes());
        self.spend(2 * STEP + self.key.len() / 4, span)?;
        if let Some(known) = self.memo.get(self.key.as_slice()) {
            return Ok(known.clone());
        }
        let key = Box::<[u8]>::from(self.key.as_slice());
        let maps = memo_key::Maps::of(argument, &covers);
        let effects = self.context.draws.get() + maps.effects();
        let result = run(self)?;
        if self.context.draws.get() + maps.effects() == effects {
            self.spend(2 * ITEM + key.len() * BYTE, span)?;
            self.memo.insert(key, result.clone());
        }
        Ok(result)
    }
}
