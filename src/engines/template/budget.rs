//! Bounds on what a run may cost. They count work, not time, so that they hold alike on every machine.
//!
//! A unit of work is about a nanosecond, and each byte that is kept costs at least two. So one counter bounds both time
//! and memory.

use std::cell::Cell;

use super::map::Entry;
use crate::base::diag::{Code, Diagnostic};
use crate::base::limits;

pub(super) const RUNAWAY: &str = "the template does too much work; look for a runaway loop or recursion";

/// The longest string, and the longest output of one template.
pub const TEXT_BYTES: usize = 64 << 20;
/// Blocks, calls and includes that are open at once. Helm lets a template include itself 1,000 times.
pub const DEPTH: usize = 4000;

/// The work of evaluating one expression.
pub const STEP: usize = 12;
/// The work of reading or making one byte.
pub const BYTE: usize = 2;
/// The work of making or printing one item of a list or map.
pub const ITEM: usize = 96;
/// The work of keeping a new list or map, without its items.
pub const COLLECTION: usize = 2 * ITEM;
/// The work of keeping one entry of a map.
const ENTRY: usize = size_of::<Entry>() * BYTE;
/// The allocator may round the entries of a larger map up to twice their size.
const SMALL_MAP: usize = 4096;

#[derive(Clone, Copy)]
pub struct Work(pub(super) usize);

impl Work {
    /// The work that all templates of one release may do together.
    pub const CHART: Self = Self(1_500_000_000);
    /// The work that one templated string of a units file may do.
    pub const STRING: Self = Self(200_000_000);
    /// A small budget, so that a runaway template ends quickly in a test.
    #[cfg(any(test, feature = "fuzzing"))]
    pub const BRIEF: Self = Self(20_000_000);
}

pub struct Budget {
    left: Cell<usize>,
}

impl Budget {
    pub fn new(work: Work) -> Self {
        Self { left: Cell::new(work.0) }
    }

    /// Spends `work`, and returns whether any budget is left.
    #[inline]
    pub fn affords(&self, work: usize) -> bool {
        let left = self.left.get().saturating_sub(work);
        self.left.set(left);
        left > 0
    }

    #[inline]
    pub fn spend(&self, work: usize) -> Result<(), String> {
        if self.affords(work) { Ok(()) } else { Err(runaway()) }
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }

    /// Once the budget is spent every step fails, so that is the cause of whatever error ended the run.
    pub fn classify(&self, error: Diagnostic) -> Diagnostic {
        if !self.is_spent() {
            return error;
        }
        let mut error = error.with_code(Code::WorkLimit);
        error.message = runaway();
        error
    }

    /// Charges the budget for a string. Functions that can multiply their input ask before they allocate.
    #[inline]
    pub fn allocate(&self, bytes: usize) -> Result<(), String> {
        fits(bytes)?;
        self.spend(bytes * BYTE)
    }

    /// Charges the budget for handling `count` values.
    pub fn visit_all(&self, count: usize) -> Result<(), String> {
        self.spend(count.saturating_mul(ITEM))
    }

    /// Charges the budget for a new map of `count` entries, beyond the `ITEM` that visiting each of them costs.
    #[inline]
    pub fn keep_map(&self, count: usize) -> Result<(), String> {
        let each = if count > SMALL_MAP { 2 * ENTRY } else { ENTRY };
        self.spend(count.saturating_mul(each.saturating_sub(ITEM)))
    }

    /// Charges the budget for one value of a walk, `depth` levels down.
    #[inline]
    pub fn visit(&self, depth: usize) -> Result<(), String> {
        if depth > limits::NESTING { Err(too_deep()) } else { self.spend(ITEM) }
    }
}

#[inline]
pub fn fits(bytes: usize) -> Result<(), String> {
    if bytes > TEXT_BYTES { Err(too_long()) } else { Ok(()) }
}

#[cold]
fn runaway() -> String {
    RUNAWAY.into()
}

#[cold]
pub fn too_long() -> String {
    format!("the result is larger than {} MiB", limits::in_mib(TEXT_BYTES))
}

#[cold]
pub fn too_deep() -> String {
    format!("a value is nested more than {} levels deep, or contains itself", limits::NESTING)
}
