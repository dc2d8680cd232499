//! Bounds on what a run may cost. They count work, not time, so that they hold alike on every machine.
//!
//! A unit of work is about a nanosecond, and each byte that is kept costs at least two. So one counter bounds both time
//! and memory.

use std::cell::Cell;

use crate::limits;

pub const RUNAWAY: &str = "the template does too much work; look for a runaway loop or recursion";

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

#[derive(Clone, Copy)]
pub struct Work(pub(super) usize);

impl Work {
    /// For all templates of a release.
    pub const CHART: Self = Self(1_500_000_000);
    /// For one string of a units file.
    pub const STRING: Self = Self(200_000_000);
    /// So that a runaway takes a test no time.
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

    /// Spends, and says whether any is left.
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

    /// Pays for a string. Functions that can multiply their input ask before they allocate.
    #[inline]
    pub fn allocate(&self, bytes: usize) -> Result<(), String> {
        fits(bytes)?;
        self.spend(bytes * BYTE)
    }

    /// Pays for handling `count` values.
    pub fn visit_all(&self, count: usize) -> Result<(), String> {
        self.spend(count.saturating_mul(ITEM))
    }

    /// Pays for one value of a walk, `depth` levels down.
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
fn too_deep() -> String {
    format!("a value is nested more than {} levels deep, or contains itself", limits::NESTING)
}
